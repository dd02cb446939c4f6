"""A whole fleet at 1 Hz for minutes on end: what is lost, memory, and how late alarms are."""

import argparse
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from benchmarks.pipeline.load import Fleet
from benchmarks.pipeline.rig import cpu_s, memory_mb, rig, settle
from firedamp.bus.address import Broker
from firedamp.bus.loopback import allow_many_connections
from firedamp.bus.session import Session
from firedamp.domain.time import now_ms
from firedamp.runtime.service import background
from firedamp_schemas import topics
from firedamp_schemas.alarms import AlarmEvent, Change, Kind
from support.processes import Process

HISTORY_S = 1_200
LEAKS_PER_S = 2
_CALM_S = 5
"""No leak begins this near the end, so that each has time to be confirmed."""
_CATCH_UPS = 3
_APART = "ingest", "stream"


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
def memory_trace(programs: Collection[Process]) -> Iterator[list[list[float]]]:
    samples: list[list[float]] = []

    def sample(stop: threading.Event) -> None:
        while not stop.wait(1):
            samples.append([*map(memory_mb, programs)])

    with background(sample, threading.Event()):
        yield samples


def send_history(fleet: Fleet, end_ms: int | None = None) -> int:
    """Enough clean air for a baseline, sparse at first and ending at 1 Hz."""
    end_ms = end_ms or now_ms()
    spans = (
        range(end_ms - HISTORY_S * 1000, end_ms - 60_000, 5_000),
        range(end_ms - 60_000, end_ms, 1_000),
    )
    for times in spans:
        for device in range(fleet.devices):
            fleet.send([fleet.rows(device, times)])
    return fleet.devices * sum(map(len, spans))


def catch_up(fleet: Fleet, since_ms: int, until_ms: int) -> int:
    """Fill the time that the history took to digest, which would otherwise be a gap."""
    times = range(since_ms, until_ms, 1_000)
    for device in range(fleet.devices if times else 0):
        fleet.send([fleet.rows(device, times)])
    return fleet.devices * len(times)


def measure(devices: int, agents: int, seconds: int, *, embedded: bool) -> None:
    allow_many_connections()
    with rig() as bench:
        services = {name: bench.start(name) for name in (["up"] if embedded else _APART)}
        ingest, stream = (services.get(name) or services["up"] for name in _APART)
        servers = {} if embedded else {"Mosquitto": bench.broker, "InfluxDB": bench.database}
        programs: dict[str, Process] = {**services, **servers}
        port = bench.embedded_port if embedded else bench.broker.port

        def digest(sent: int) -> int:
            settle(partial(ingest.counter, "readings_drained", "ingest"), sent)
            return settle(partial(stream.counter, "readings", "stream"), sent)

        with Fleet(port, devices, ids=True) as fleet:
            fleet.connect_agents(agents)
            digest(sent := send_history(fleet, filled_ms := now_ms()))
            for _ in range(_CATCH_UPS):
                digest(sent := sent + catch_up(fleet, filled_ms, filled_ms := now_ms()))
            cpu_before, started = [*map(cpu_s, programs.values())], time.monotonic()
            with (
                alarm_delays(f"mqtt://127.0.0.1:{port}") as delays_ms,
                memory_trace(programs.values()) as memory,
            ):
                # One more than a divisor of the fleet, so that each leak is at a new device.
                leak_every, leaks = devices // LEAKS_PER_S + 1, LEAKS_PER_S * (seconds - _CALM_S)
                sent += fleet.run(seconds, leak_every, leaks)
                cpu_after, took_s = [*map(cpu_s, programs.values())], time.monotonic() - started
                judged = digest(sent)
            receipts = settle(fleet.count_receipts, agents * seconds)
            stored = bench.stored(embedded=embedded)

    print(f"{devices:,} devices at 1 Hz, {agents:,} of them on connections of their own")
    print(f"  {seconds} s of readings took {took_s:.1f} s to send")
    print(f"  readings: {sent:,} sent, {stored:,} stored, {judged:,} judged")
    print(f"  receipts on those connections: {receipts:,} of {agents * seconds:,}")
    p50, p99, worst = np.percentile(delays_ms or [np.nan], [50, 99, 100]).round()
    print(f"  {len(delays_ms)} alarms for {len(fleet.in_gas_until)} leaks")
    print(f"  their delay in ms: median {p50:g}, p99 {p99:g}, worst {worst:g}")
    worsts = [max(part, default=0) for part in np.array_split(delays_ms, 10)]
    print(f"  the worst in each tenth of the run: {list(map(int, worsts))}")
    tenths = np.array_split(np.array(memory), min(10, len(memory)))
    for column, name in enumerate(programs):
        peaks = [round(part[:, column].max()) for part in tenths]
        share = (cpu_after[column] - cpu_before[column]) / took_s
        print(f"  {name}: {share:.0%} of a core; most MB in each tenth of the run: {peaks}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=2_000)
    parser.add_argument("--agents", type=int, default=0, help="devices with their own connection")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--embedded", action="store_true", help="measure `firedamp up`")
    arguments = parser.parse_args()
    measure(arguments.devices, arguments.agents, arguments.seconds, embedded=arguments.embedded)


if __name__ == "__main__":
    main()
