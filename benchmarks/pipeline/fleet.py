"""A whole fleet at 1 Hz for minutes on end: what is lost, memory, and how late alarms are."""

import argparse
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from benchmarks.pipeline.load import Fleet
from benchmarks.pipeline.rig import Service, rig, settle
from firedamp.bus.address import Broker
from firedamp.bus.session import Session
from firedamp.domain.time import now_ms
from firedamp.runtime.service import background
from firedamp_schemas import topics
from firedamp_schemas.alarms import AlarmEvent, Change, Kind

HISTORY_S = 1_200
LEAKS_PER_S = 2


@contextmanager
def alarm_delays(url: str) -> Iterator[list[int]]:
    """A leak's time is that of the deciding reading, which is when that reading was sent."""
    delays_ms: list[int] = []

    def listen(stop: threading.Event) -> None:
        with Session(Broker(url), [topics.alarm(topics.ANY_DEVICE, Kind.LEAK)]) as session:
            while not stop.is_set():
                for message in session.receive(0.1):
                    event = AlarmEvent.model_validate_json(message.payload)
                    if event.event is Change.RAISED:
                        delays_ms.append(message.arrival_ms - event.time)

    with background(listen, threading.Event()):
        yield delays_ms


@contextmanager
def memory_trace(services: list[Service]) -> Iterator[list[list[float]]]:
    samples: list[list[float]] = []

    def sample(stop: threading.Event) -> None:
        while not stop.wait(1):
            samples.append([service.memory_mb for service in services])

    with background(sample, threading.Event()):
        yield samples


def send_history(fleet: Fleet) -> int:
    """Enough clean air for a baseline, sparse at first and ending at 1 Hz."""
    end_ms = now_ms()
    spans = (
        range(end_ms - HISTORY_S * 1000, end_ms - 60_000, 5_000),
        range(end_ms - 60_000, end_ms, 1_000),
    )
    for times in spans:
        for device in range(fleet.devices):
            fleet.send([fleet.rows(device, times)])
    return fleet.devices * sum(map(len, spans))


def measure(devices: int, seconds: int, *, embedded: bool) -> None:
    with rig() as bench:
        names = ["up"] if embedded else ["ingest", "stream"]
        services = [bench.start(name) for name in names]
        port = bench.embedded_port if embedded else bench.broker.port
        count_stored = partial(bench.stored, embedded=embedded)
        count_judged = partial(services[-1].counter, "readings", "stream")
        with Fleet(port, devices, ids=True) as fleet:
            sent = send_history(fleet)
            settle(count_stored, sent)
            settle(count_judged, sent)
            cpu_before = [service.cpu_s for service in services]
            with (
                alarm_delays(f"mqtt://127.0.0.1:{port}") as delays_ms,
                memory_trace(services) as memory,
            ):
                # One more than a divisor of the fleet, so that each leak is at a new device.
                sent += fleet.run(seconds, leak_every=devices // LEAKS_PER_S + 1)
                cpu_after = [service.cpu_s for service in services]
                stored, judged = settle(count_stored, sent), settle(count_judged, sent)

    servers = "`up`" if embedded else "Mosquitto and InfluxDB"
    print(f"{devices:,} devices at 1 Hz for {seconds} s, on {servers}")
    print(f"  readings: {sent:,} sent, {stored:,} stored, {judged:,} judged")
    p50, p99, worst = np.percentile(delays_ms, [50, 99, 100]).round()
    print(f"  {len(delays_ms)} leak alarms, in ms: median {p50:g}, p99 {p99:g}, worst {worst:g}")
    for column, name in enumerate(names):
        quarters = [round(part[:, column].max()) for part in np.array_split(np.array(memory), 4)]
        share = (cpu_after[column] - cpu_before[column]) / seconds
        print(f"  {name}: {share:.0%} of a core; most MB in each quarter of the run: {quarters}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=2_000)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--embedded", action="store_true", help="measure `firedamp up`")
    arguments = parser.parse_args()
    measure(arguments.devices, arguments.seconds, embedded=arguments.embedded)


if __name__ == "__main__":
    main()
