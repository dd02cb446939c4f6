"""The services' heartbeats."""

import time
from collections.abc import Iterator
from contextlib import suppress

from pydantic import ValidationError

from firedamp.bus.address import Broker
from firedamp.bus.requests import read_retained
from firedamp.bus.session import Session
from firedamp.domain.time import now_ms
from firedamp.operations.doctor.diagnosis import ClockOffsets, Diagnosis, fail, ok, warn
from firedamp.runtime.link import HEARTBEAT_S
from firedamp_schemas import topics
from firedamp_schemas.health import Health

PATIENCE_S = 3 * HEARTBEAT_S
_WHEN_ABSENT = {
    "ingest": (fail, "no reading is being stored"),
    "stream": (fail, "no alarm can be raised"),
    "nightly": (warn, "there will be no reports or gas signatures"),
    "console": (warn, "alarms can be handled only from the command line"),
}


def check_services(broker: Broker, clocks: ClockOffsets) -> Iterator[Diagnosis]:
    running = _running(broker, clocks)
    for health in running:
        for problem in health.problems.values():
            yield fail(health.service, f"{health.instance}: {problem}", "its log has the details")
        if not health.problems:
            yield ok(health.service, f"{health.instance} is running")
        if rejected := health.counters.get("rejected"):
            yield warn(
                health.service,
                f"it could not read {rejected:,.0f} of the messages since it started",
                "`firedamp rejected list` shows them, each with its reason",
            )
    for service, (report, consequence) in _WHEN_ABSENT.items():
        if not any(health.service == service for health in running):
            yield report(
                service,
                f"it is not running, so {consequence}",
                f"start `firedamp {service}` on this broker; if it has stopped, its log says why",
            )


def _running(broker: Broker, clocks: ClockOffsets) -> list[Health]:
    """A retained heartbeat that is not recent is a dead service's, or shows a wrong clock.

    Waiting for a live one tells which.
    """
    filters = [topics.health(topics.ANY)]
    retained = [_parse(payload) for payload in read_retained(broker, filters).values()]
    known = {health.instance: health for health in retained if health}
    running = {
        instance: health
        for instance, health in known.items()
        if 0 <= now_ms() - health.time < 2 * HEARTBEAT_S * 1000
    }
    deadline = time.monotonic() + PATIENCE_S
    with Session(broker, filters) as session:
        while known.keys() - running.keys() and time.monotonic() < deadline:
            for message in session.receive(0.05):
                if not message.retained and (health := _parse(message.payload)):
                    running[health.instance] = health
                    clocks[health.instance] = (health.time - message.arrival_ms) / 1000
    return [running[instance] for instance in sorted(running)]


def _parse(payload: bytes) -> Health | None:
    with suppress(ValidationError):
        return Health.model_validate_json(payload)
    return None
