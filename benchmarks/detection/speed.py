"""Throughput and memory, in CPU time. Run it alone in a process: it reports the process's peak."""

import resource
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from firedamp.alarms.panel import AlarmPanel, warm_up
from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp_schemas.names import DeviceKey

CHANNELS = tuple(f"mq{number}_mv" for number in range(2, 10))
_START_MS = 1_800_000_000_000


def batches(devices: int, interval_s: float, rounds: int, count: int) -> Iterator[Readings]:
    """Clean readings of eight gas channels: in each batch, `rounds` of them from every device."""
    keys = tuple(DeviceKey("site", f"device-{number}") for number in range(devices))
    index = np.tile(np.arange(devices, dtype=np.int32), rounds)
    random = np.random.default_rng(0)
    for batch in range(count):
        ticks = np.repeat(np.arange(rounds) + batch * rounds, devices)
        times = _START_MS + (ticks * interval_s * 1000).astype(np.int64)
        yield Readings(keys, CHANNELS, index, times, random.normal(400, 2, (len(index), 8)))


def _cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def readings_per_second(panel: AlarmPanel, source: Iterator[Readings], untimed: int) -> float:
    rows = seconds = 0.0
    for number, readings in enumerate(source):
        spent = _cpu_seconds(partial(panel.observe, readings))
        if number >= untimed:
            rows, seconds = rows + len(readings), seconds + spent
    return rows / seconds


def half_space_trees_per_second() -> float:
    from river import anomaly

    model = anomaly.HalfSpaceTrees(limits=dict.fromkeys(CHANNELS, (380, 420)), seed=0)
    rows = [
        dict(zip(CHANNELS, row, strict=True))
        for row in next(batches(1, 1, 4000, 1)).values.tolist()
    ]
    model.learn_one(rows[0])
    return len(rows) / _cpu_seconds(
        lambda: [(model.score_one(x), model.learn_one(x)) for x in rows]
    )


def main() -> None:
    warm_up()
    print("\nReadings of 8 gas channels per CPU-second")
    for label, devices, interval_s, rounds, count, untimed in (
        ("200 devices at 1 Hz, 20,000 rows a batch", 200, 1, 100, 60, 10),
        ("200 devices, 1 a minute, 20,000 rows a batch", 200, 60, 100, 40, 1),
        ("10,000 devices at 1 Hz, 1 row each a batch", 10_000, 1, 1, 120, 70),
    ):
        panel = AlarmPanel(DetectionConfig(), Inventory())
        rate = readings_per_second(panel, batches(devices, interval_s, rounds, count), untimed)
        print(f"  {label:48} {rate:10,.0f}")
    sizes: list[int] = []
    seconds = _cpu_seconds(lambda: sizes.extend(len(record) for _, record in panel.snapshot()))
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"  {'river HalfSpaceTrees, 1 device':48} {half_space_trees_per_second():10,.0f}")
    print(f"10,000 devices: peak memory {peak_mb:.0f} MB")
    print(f"Their snapshot: {sum(sizes) / 1e6:.0f} MB in {seconds:.2f} CPU-seconds")


if __name__ == "__main__":
    main()
