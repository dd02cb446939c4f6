"""`firedamp-edge check`: one reading of each sensor, and one call on the broker and the sink."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from firedamp_edge.core.clock import Clock
from firedamp_edge.core.spool_format import to_json
from firedamp_edge.core.transport import BAD_LOGIN
from firedamp_edge.pi.settings import Settings
from firedamp_edge.pi.transport import Connection

_SENSOR_WAIT_S = 20
"""An SGP41 conditions itself for 10 s before its first value."""
_BROKER_WAIT_S = 20
_SINK_WAIT_S = 8


def _wait(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def _report(verdict: str, subject: str, detail: object) -> None:
    print(f"{verdict:<5}{subject}: {detail}")


def _check_sensors(settings: Settings, clock: Clock) -> bool:
    samplers = [(settings.label(device), each) for device, each in settings.samplers.items()]
    names = [label + name for label, sampler in samplers for name in sampler.channels]
    values: dict[str, float] = {}
    problems: dict[str, str] = {}

    def each_has_answered() -> bool:
        for _, sampler in samplers:
            sampler.prepare()
        for label, sampler in samplers:
            sample = zip(sampler.channels, sampler.sample(clock.uptime_ms()), strict=True)
            for name, value in sample:
                if value is not None:
                    values.setdefault(label + name, value)
            problems.update({label + name: text for name, text in sampler.problems().items()})
        return len(values.keys() | problems) == len(names)

    _wait(each_has_answered, _SENSOR_WAIT_S)
    for name in names:
        if name in values:
            _report("ok", name, values[name])
        else:
            _report("FAIL", name, problems.get(name, f"no value in {_SENSOR_WAIT_S} s"))
    return len(values) == len(names)


@contextmanager
def _connect(settings: Settings) -> Iterator[Connection]:
    """A connection that stands, or has said why it cannot."""
    # The agent's own client id would throw a running agent off, but a login may be tied to it.
    broker, own_id = settings.broker, settings.broker.client_id
    for client_id in f"{own_id}-check", own_id:
        broker.client_id = client_id
        with Connection(broker, settings.samplers, lambda: None, announces=False) as connection:
            _wait(lambda: connection.number or connection.condition.problem, _BROKER_WAIT_S)
            if connection.condition.problem != BAD_LOGIN or client_id == own_id:
                yield connection
                return


def _check_broker(settings: Settings) -> bool:
    url = settings.broker.url
    with _connect(settings) as connection:
        if not connection.number:
            _report("FAIL", url, connection.condition.problem or "no answer")
            return False
        _report("ok", url, "connected")
        transport = next((each for each in connection.transports.values() if each.connection), None)
        if transport is None or transport.fault:
            _report("FAIL", "login", transport.fault if transport else "the connection was lost")
            return False

        probe = f"check-{secrets.token_hex(6)}"
        transport.publish(to_json({"id": probe, "channels": [], "rows": []}))
        if _wait(lambda: probe.encode() in b"".join(transport.poll()), _SINK_WAIT_S):
            _report("ok", "sink", "it sent a receipt")
        else:
            doubt = "Firedamp is not running, or this login may not publish as this device"
            _report("note", "sink", f"no receipt, so readings would wait in the spool: {doubt}")
    return True


def check(settings: Settings) -> int:
    clock = Clock(settings.time)
    clock.update()
    if clock.offset_ms is None:
        _report("note", "clock", "not synchronised, so the agent will ask the sink for the time")
    sensors_work = _check_sensors(settings, clock)
    broker_works = _check_broker(settings)
    return 0 if sensors_work and broker_works else 1
