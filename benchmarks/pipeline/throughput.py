"""Messages per CPU-second beside the baseline, and batched ingest beside InfluxDB's own pace."""

import time
from functools import partial

import httpx
import numpy as np

from benchmarks.pipeline.load import CHANNELS, Fleet
from benchmarks.pipeline.rig import rig, settle
from firedamp.domain.readings import Readings
from firedamp.domain.time import now_ms
from firedamp.store.influx import LINES_PER_WRITE
from firedamp.store.line_protocol import encode_readings
from firedamp_schemas.names import DeviceKey

DEVICES = 4_000
SECONDS = 20
BATCHED_DEVICES, BATCHED_MESSAGES, BATCHED_ROWS = 200, 50, 100


def messages_per_cpu_second(name: str, *, live: bool, version: str = "auto") -> float:
    """Live devices report at 1 Hz and ask for receipts. Otherwise the messages come in a burst."""
    with rig() as bench, Fleet(bench.broker.port, DEVICES, ids=live) as fleet:
        service = bench.start(name, version)
        handled = partial(service.counter, "readings", name) if name == "stream" else bench.stored
        start_ms = now_ms() - (0 if live else SECONDS * 1000)
        # Each device is met beforehand, and the detector gets its baseline.
        history = range(start_ms - (300_000 if name == "stream" else 2_000), start_ms, 2_000)
        fleet.send(
            fleet.rows(device, history) if name == "stream" else fleet.reading(device, history[0])
            for device in range(DEVICES)
        )
        already = settle(handled, DEVICES * len(history))
        time.sleep(3)
        before = service.cpu_s
        if live:
            fleet.run(SECONDS)
        else:
            fleet.send(
                fleet.reading(device, start_ms + second * 1000)
                for second in range(SECONDS)
                for device in range(DEVICES)
            )
        count = settle(handled, already + DEVICES * SECONDS) - already
        assert count == DEVICES * SECONDS, f"{name} handled only {count} readings"
        return count / (service.cpu_s - before)


def _batched_times(message: int) -> range:
    start_ms = 1_790_000_000_000 + message * BATCHED_ROWS * 1000
    return range(start_ms, start_ms + BATCHED_ROWS * 1000, 1000)


def batched_rows_per_second() -> float:
    total = BATCHED_DEVICES * BATCHED_MESSAGES * BATCHED_ROWS
    with rig() as bench, Fleet(bench.broker.port, BATCHED_DEVICES) as fleet:
        ingest = bench.start("ingest")
        packets = [
            fleet.rows(device, _batched_times(message))
            for message in range(BATCHED_MESSAGES)
            for device in range(BATCHED_DEVICES)
        ]
        started = time.monotonic()
        fleet.send(packets)
        while ingest.counter("readings_drained", "ingest") < total:
            time.sleep(0.1)
        elapsed = time.monotonic() - started
        assert bench.stored() == total
        return total / elapsed


def influxdb_rows_per_second() -> float:
    """The same shape of data as ready-made lines, one request after another."""
    random = np.random.default_rng(0)
    lines = [
        line
        for message in range(BATCHED_MESSAGES)
        for device in range(BATCHED_DEVICES)
        for line in encode_readings(
            Readings.of_device(
                DeviceKey("site0", f"sensor{device}"),
                CHANNELS,
                _batched_times(message),
                random.normal(40, 0.1, (BATCHED_ROWS, len(CHANNELS))).round(3),
            )
        )
    ]
    bodies = [
        b"\n".join(lines[at : at + LINES_PER_WRITE]) for at in range(0, len(lines), LINES_PER_WRITE)
    ]
    with rig() as bench, httpx.Client(base_url=bench.database.server, trust_env=False) as http:
        started = time.monotonic()
        for body in bodies:
            http.post(
                "/write?db=firedamp&precision=ms", content=body, timeout=60
            ).raise_for_status()
        return len(lines) / (time.monotonic() - started)


def main() -> None:
    for live, title in (
        (False, "in a burst"),
        (True, f"{DEVICES:,} devices at 1 Hz, with receipts"),
    ):
        print(f"One reading a message, {title}: messages per CPU-second")
        baseline = messages_per_cpu_second("baseline", live=live)
        print(f"  {'baseline':<20}{baseline:>9,.0f}")
        for name, version in (("ingest", "5"), ("ingest", "3.1.1"), ("stream", "5")):
            rate = messages_per_cpu_second(name, live=live, version=version)
            print(f"  {f'{name}, MQTT {version}':<20}{rate:>9,.0f}  {rate / baseline:.1f}x")
    print(f"{BATCHED_ROWS} readings a message: readings stored per second")
    ceiling, rate = influxdb_rows_per_second(), batched_rows_per_second()
    print(f"  {'ready-made lines':<20}{ceiling:>9,.0f}")
    print(f"  {'ingest':<20}{rate:>9,.0f}  {rate / ceiling:.0%}")


if __name__ == "__main__":
    main()
