"""What the store remembers of alarms and upkeep, for when the worker's own records do not."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue

from firedamp.alarms.decisions import reinstate_decisions
from firedamp.alarms.devices import is_real
from firedamp.alarms.memory import DeviceMemory, SiteMemory
from firedamp.alarms.recovery import alarm_behind
from firedamp.domain.errors import FiredampError
from firedamp.domain.points import Point
from firedamp.settings import Settings
from firedamp.state.outbox import Outbox
from firedamp.store.base import Store
from firedamp.store.documents import document_in, documents_in
from firedamp.store.incidents import read_incidents
from firedamp.store.upkeep import upkeep_in
from firedamp_schemas.alarms import AlarmEvent, Change
from firedamp_schemas.commands import Action, Command
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.names import SERVICES_SITE, DeviceKey
from firedamp_schemas.state import Maintenance
from firedamp_schemas.times import DAY_MS

PATIENCE_S = 5


@dataclass
class Recalled:
    devices: dict[DeviceKey, DeviceMemory] = field(
        default_factory=partial(defaultdict, DeviceMemory)
    )
    sites: dict[str, SiteMemory] = field(default_factory=partial(defaultdict, SiteMemory))
    incidents: list[IncidentRecord] = field(default_factory=list)
    """Those that were under way."""

    def events(self, key: DeviceKey) -> list[AlarmEvent]:
        alarms = self.devices[key].alarms.values() if key in self.devices else ()
        return [alarm.latest for alarm in alarms if alarm.latest]


def recall_in_time(settings: Settings, store: Store, outbox: Outbox) -> Recalled | None:
    """None if the store is down or slow, since alarms must not wait for it."""
    answers: SimpleQueue[Recalled | None] = SimpleQueue()

    def ask() -> None:
        try:
            answers.put(recall(settings, store, outbox))
        except FiredampError:  # The drain reports it.
            answers.put(None)

    threading.Thread(target=ask, daemon=True).start()
    try:
        return answers.get(timeout=PATIENCE_S)
    except Empty:
        return None


def recall(settings: Settings, store: Store, outbox: Outbox) -> Recalled:
    waiting = outbox.waiting_points()  # First, since they may be moving into the store.

    def is_ours(site: str) -> bool:
        return not settings.sites or site in settings.sites or site == SERVICES_SITE

    def points(source: Iterable[Point], measurement: str) -> list[Point]:
        return [
            point
            for point in source
            if point.measurement == measurement and is_ours(point.tags["site"])
        ]

    recalled = Recalled()
    of_alarms = points([*store.read_points("alarm_event"), *waiting], "alarm_event")
    told = _latest(documents_in(of_alarms, AlarmEvent))
    commands = points([*store.read_points("command"), *waiting], "command")
    if not (told or commands):
        return recalled  # No worker has run on this store, so nothing can have been lost.
    recalled.devices |= {key: DeviceMemory() for key in store.devices() if is_ours(key.site)}
    for event in told:
        recalled.devices[event.key].alarms[event.kind] = alarm_behind(event)
    _follow_commands(recalled, commands, settings)
    if named := {event.incident.id for event in told if event.incident}:
        stored = read_incidents(store, sites=settings.sites)
        recalled.incidents = [one for one in stored if one.id in named and one.end is None]
    return recalled


def _follow_commands(recalled: Recalled, commands: list[Point], settings: Settings) -> None:
    forgotten: dict[DeviceKey, int] = {}
    # A point that was moving into the store is there twice.
    for point in {(one.time_ms, str(one.fields.get("id"))): one for one in commands}.values():
        key = DeviceKey(point.tags["site"], point.tags["device"])
        if point.fields.get("ok") and (command := document_in(point, Command)):
            if command.action is Action.FORGET:
                forgotten[key] = point.time_ms
            elif command.signature and command.name:
                recalled.sites[key.site].gas_names[command.signature] = command.name
            elif is_real(key):
                _note(recalled.devices[key], command, upkeep_in(point), settings)
                if decisions := point.fields.get("decisions"):
                    reinstate_decisions(recalled.devices[key], str(decisions))
    for key, time_ms in forgotten.items():
        if all(event.time <= time_ms for event in recalled.events(key)):
            recalled.devices.pop(key, None)


def _latest(events: Iterable[AlarmEvent]) -> list[AlarmEvent]:
    """The last event of each device's last alarm of each kind.

    Commands are timed by the wall clock and the rest by the readings, so time alone cannot say.
    """
    return list({(event.key, event.kind): event for event in sorted(events, key=_stage)}.values())


def _stage(event: AlarmEvent) -> tuple[int, bool, int, bool]:
    return (
        event.raised_at or event.time,
        not event.active,
        event.time,
        event.event is not Change.RAISED,
    )


def _note(
    memory: DeviceMemory, command: Command, record: Maintenance | None, settings: Settings
) -> None:
    """The first release stored no decisions, so what its commands show of them is noted too."""
    if record:
        memory.maintenance.append(record)
    if record and command.action is Action.CALIBRATE and record.passed is not False:
        interval_ms = round(DAY_MS * settings.detection.calibration_interval_days)
        memory.calibration_due = record.time + interval_ms
    if command.action in {Action.OUT_OF_SERVICE, Action.IN_SERVICE}:
        memory.out_of_service = command.reason if command.action is Action.OUT_OF_SERVICE else None
