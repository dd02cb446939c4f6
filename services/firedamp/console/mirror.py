"""A copy in memory of what the services have retained at the broker, and how far to trust it."""

import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from pydantic import BaseModel

from firedamp.domain.messages import Message
from firedamp_schemas import topics
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.health import Health
from firedamp_schemas.names import SERVICES_SITE, DeviceKey
from firedamp_schemas.plans import SitePlan
from firedamp_schemas.signatures import Signatures
from firedamp_schemas.state import DeviceState

QUIET_AFTER_S = 20
"""A service is doubted after this time, which is four missed heartbeats."""
REPUBLISHED_WITHIN_S = 180
"""Within this time, a running stream service has published all that it still knows of."""


Model = TypeVar("Model", bound=BaseModel)


class Service(BaseModel):
    health: Health
    running: bool


class _Heartbeat(NamedTuple):
    health: Health
    quiet_at: float


@dataclass(frozen=True)
class MirrorView:
    alarms: list[AlarmEvent]
    """The latest event of each device and kind."""
    devices: dict[DeviceKey, DeviceState]
    signatures: dict[str, Signatures]
    services: list[Service]
    doubts: list[str]
    """Why this may not be how things stand now. Empty when it is live."""
    strays: dict[DeviceKey, str] = field(default_factory=dict)
    """For a silent device, a topic with its name in it that is in use."""
    plans: dict[str, SitePlan] = field(default_factory=dict)

    def alarms_of(self, key: DeviceKey) -> list[AlarmEvent]:
        return [alarm for alarm in self.alarms if alarm.key == key]


def filters(sites: Sequence[str]) -> list[str]:
    """Health and alarms come first, so that they are the last thing a crowded broker drops."""
    devices = topics.devices_of(sites)
    alarmed = [*devices, DeviceKey(SERVICES_SITE, topics.ANY)] if sites else devices
    return [
        topics.health(topics.ANY),
        *(topics.alarm(key, topics.ANY) for key in alarmed),
        *(topics.signatures(key.site) for key in devices),
        *(topics.plan(key.site) for key in devices),
        *(topics.state(key) for key in devices),
    ]


class Mirror:
    """Fed by the broker's thread and read by the web server's."""

    def __init__(self, sites: Sequence[str] = ()) -> None:
        self._sites = [*sites, SERVICES_SITE] if sites else []
        self._caught_up: set[str] = set()
        """The services whose alarms have all arrived since they or this connection began."""
        self._lock = threading.Lock()
        self._alarms: dict[str, AlarmEvent] = {}
        self._states: dict[str, DeviceState] = {}
        self._signatures: dict[str, Signatures] = {}
        self._plans: dict[str, SitePlan] = {}
        self._heartbeats: dict[str, _Heartbeat] = {}
        self._strays: dict[DeviceKey, str] = {}
        self._unreadable: set[str] = set()
        self._unconfirmed: set[str] = set()
        self._doubted_at = 0.0
        self._connected = False

    def set_connected(self, connected: bool) -> None:
        with self._lock:
            if self._connected and not connected:
                self._unconfirmed = {*self._alarms, *self._states, *self._unreadable}
                self._caught_up.clear()
            self._connected = connected

    def take(self, messages: Iterable[Message]) -> None:
        for message in messages:
            with self._lock:
                self._unconfirmed.discard(message.topic)
                self._unreadable.discard(message.topic)
                try:
                    self._file(message)
                except ValueError:
                    self._unreadable.add(message.topic)

    def note_stray(self, key: DeviceKey, topic: str) -> None:
        with self._lock:
            self._strays[key] = topic

    def sweep(self) -> None:
        """Drop what was deleted while the broker was out of reach, once that is certain."""
        with self._lock:
            if not self._unconfirmed or self._outage(self._services()):
                self._doubted_at = time.monotonic()
            elif time.monotonic() - self._doubted_at > REPUBLISHED_WITHIN_S:
                for topic in self._unconfirmed:
                    self._alarms.pop(topic, None)
                    self._states.pop(topic, None)
                self._unreadable -= self._unconfirmed
                self._unconfirmed.clear()

    def snapshot(self) -> MirrorView:
        with self._lock:
            services = self._services()
            doubts = [outage] if (outage := self._outage(services)) else []
            if self._unreadable:
                doubts.append(f"The message on {min(self._unreadable)} cannot be read.")
            if missing := self._missing_alarms():
                doubts.append(f"The broker has not delivered {missing} of the standing alarms.")
            if not doubts and (behind := self._catch_up(services)):
                doubts.append(behind)
            return MirrorView(
                list(self._alarms.values()),
                {state.key: state for state in self._states.values()},
                {topic.split("/")[1]: known for topic, known in self._signatures.items()},
                services,
                doubts,
                dict(self._strays),
                {plan.site: plan for plan in self._plans.values()},
            )

    def _file(self, message: Message) -> None:
        match message.topic.split("/")[2:]:
            case ["signatures"]:
                _keep(self._signatures, Signatures, message)
            case ["plan"]:
                _keep(self._plans, SitePlan, message)
            # Names with an underscore are reserved for what is not a device.
            case [device, "state"] if not device.startswith("_"):
                before = self._states.get(message.topic)
                _keep(self._states, DeviceState, message)
                after = self._states.get(message.topic)
                if before and (after is None or after.last_reading != before.last_reading):
                    self._strays.pop(before.key, None)
            case [_, "alarms", _]:
                _keep(self._alarms, AlarmEvent, message)
            case [instance, "health"] if message.payload:
                health = Health.model_validate_json(message.payload)
                # A retained heartbeat may be a dead service's last, so its age counts. One that
                # arrives live is fresh, whatever the sender's clock says.
                age_s = max(0, message.arrival_ms - health.time) / 1000 if message.retained else 0
                quiet_at = time.monotonic() + QUIET_AFTER_S - age_s
                self._heartbeats[instance] = _Heartbeat(health, quiet_at)
            case [instance, "health"] if instance in self._heartbeats:
                self._heartbeats[instance] = self._heartbeats[instance]._replace(quiet_at=0)

    def _services(self) -> list[Service]:
        now = time.monotonic()
        return [
            Service(health=beat.health, running=self._connected and now < beat.quiet_at)
            for _, beat in sorted(self._heartbeats.items())
        ]

    def _catch_up(self, services: Sequence[Service]) -> str | None:
        """A doubt, if some of a service's alarms have yet to arrive.

        Its heartbeat can overtake them, so it gives their number.
        """
        for health in [one.health for one in services if one.running]:
            if health.alarm_topics is None:
                self._caught_up.discard(health.instance)
                return "The stream service is starting, and has yet to list its alarms."
            if health.instance not in self._caught_up:
                if health.undelivered(self._alarms.keys() - self._unconfirmed, self._sites):
                    return "The alarms are still arriving from the broker."
                self._caught_up.add(health.instance)
        return None

    def _missing_alarms(self) -> int:
        """Count the missing alarms. A broker with a short queue drops retained ones silently."""
        return sum(
            topics.alarm(state.key, kind) not in self._alarms
            for state in self._states.values()
            for kind in state.alarms
        )

    def _outage(self, services: Sequence[Service]) -> str | None:
        if not self._connected:
            return "The console cannot reach the broker."
        streams = [one.health for one in services if one.running and one.health.service == "stream"]
        if not streams:
            return "The stream service is not running, so no reading is being judged."
        if all(stream.sites for stream in streams):
            served = {SERVICES_SITE, *(site for stream in streams for site in stream.sites)}
            if unserved := sorted({state.site for state in self._states.values()} - served):
                return f"No stream service is running for {', '.join(unserved)}."
        return None


def _keep(shelf: dict[str, Model], model: type[Model], message: Message) -> None:
    if message.payload:
        shelf[message.topic] = model.model_validate_json(message.payload)
    else:
        shelf.pop(message.topic, None)
