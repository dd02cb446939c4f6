"""Decides which incident each leak alarm belongs to.

It needs no clock. An incident ends with its last alarm, and goes on if gas returns in time, so the
same events give the same incidents whenever and in whatever batches they come.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pydantic import TypeAdapter

from firedamp.alarms import snapshot
from firedamp.alarms.incidents.tracked import TrackedIncident, began_ms, rise_of
from firedamp.detection.config import DetectionConfig
from firedamp.domain.readings import Readings
from firedamp_schemas.alarms import AlarmEvent, Change, Kind
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import DAY_MS

_SAVED_AS = "_incidents"
SNAPSHOT_NAMES = frozenset({_SAVED_AS})
"""What takes a device's place in the keys that `snapshot` yields."""
_ADMITS_FOR_MS = DAY_MS
"""After this, only gas that has never gone keeps an incident going, so that puffs cannot."""
_MUCH_MORE = 10
"""So many times an incident's peak, in a place that it has not reached, is another release."""
_KEPT_ENDED = 16
"""In each zone, for alarms in readings that arrive late."""
_SAVED = snapshot.Form(TypeAdapter(list[TrackedIncident]))


class IncidentBook:
    def __init__(self, config: DetectionConfig) -> None:
        self._gap_ms = round(1000 * config.incident_gap_s)
        self._clears_after_ms = round(1000 * config.clear_after_s)
        self._zones: defaultdict[tuple[str, str | None], list[TrackedIncident]] = defaultdict(list)
        """The newest first. Devices with no zone share their site's."""
        self._in_alarm: dict[DeviceKey, TrackedIncident] = {}
        self._changed: dict[str, TrackedIncident] = {}

    def observe(self, readings: Readings, events: Sequence[AlarmEvent]) -> None:
        """Take in a batch of readings, and the events that it gave."""
        self.note(events)

    def finish(self) -> None:
        """A recording has ended."""

    def note(self, events: Sequence[AlarmEvent]) -> None:
        """Follow the leak alarms among these events, and write its incident into each."""
        for event in events:
            if event.kind is Kind.LEAK:
                self._follow(event)

    def take_changes(self) -> list[IncidentRecord]:
        """The records that have changed since the last call."""
        changed, self._changed = self._changed, {}
        return [incident.record() for incident in changed.values()]

    def open_ids(self) -> set[str]:
        return {each.id for zone in self._zones.values() for each in zone if each.is_open}

    def align(self, alarms: Iterable[AlarmEvent]) -> None:
        """After a restart, follow the alarms that people were told of.

        Under new settings the journal may have given others, which are no news now.
        """
        told = {
            event.key: event
            for event in alarms
            if event.kind is Kind.LEAK and event.active and event.incident
        }
        for key, incident in list(self._in_alarm.items()):
            event, followed = told.get(key), (incident.witnesses[key.device].alarm, incident.id)
            if event and event.incident and (event.id, event.incident.id) == followed:
                del told[key]
            else:
                self._leave(incident, key, incident.latest_ms, incident.gas_seen_ms)
        self._changed.clear()
        self.note([event.model_copy(update={"event": Change.UPDATED}) for event in told.values()])

    def _follow(self, event: AlarmEvent) -> None:
        incident = self._in_alarm.get(event.key)
        if incident and incident.witnesses[event.device].alarm != event.id:
            self._leave(incident, event.key, event.time, event.time)  # Its device's state was lost.
            incident = None
        if incident is None:
            if event.event is Change.RAISED:
                event.incident = None
            stood = event.active or event.event is Change.CLEARED
            if event.out_of_service or not stood:  # Test gas is no release.
                return
            incident = self._in_alarm[event.key] = self._incident_for(event)
            incident.join(event)
        incident.measure(event)
        if not event.active:
            waited_ms = 0 if event.author else self._clears_after_ms
            self._leave(incident, event.key, event.time, event.time - waited_ms)
        event.incident = incident.summary()
        self._changed[incident.id] = incident

    def _leave(self, incident: TrackedIncident, key: DeviceKey, time_ms: int, seen_ms: int) -> None:
        incident.leave(key.device, time_ms, seen_ms)
        del self._in_alarm[key]
        self._changed[incident.id] = incident

    def _incident_for(self, event: AlarmEvent) -> TrackedIncident:
        zone = self._zones[event.site, event.zone]
        # An alarm that stood through an upgrade, or a loss of state, already names its incident.
        named = event.incident.id if event.incident else None
        willing = [
            each for each in zone if (each.id == named if named else self._admits(each, event))
        ]
        if willing:
            return next((each for each in willing if event.device in each.witnesses), willing[0])
        ended = [incident for incident in zone if not incident.is_open]
        for incident in ended[_KEPT_ENDED - 1 :]:
            zone.remove(incident)
        zone.insert(0, TrackedIncident.opened_by(event, named or event.id))
        return zone[0]

    def _admits(self, incident: TrackedIncident, event: AlarmEvent) -> bool:
        time_ms, witness = began_ms(event), incident.witnesses.get(event.device)
        age_ms = time_ms - incident.start_ms
        if age_ms < -self._gap_ms:
            return False
        if not incident.is_open and time_ms > incident.latest_ms + self._gap_ms:
            return False
        if age_ms > _ADMITS_FOR_MS:
            # An alarm that a dead sensor holds must not swallow next month's leak.
            recent = witness is not None and time_ms - witness.latest_ms <= _ADMITS_FOR_MS
            return incident.is_open and recent
        settled = age_ms > self._gap_ms and incident.rise > 0
        return not (settled and witness is None and rise_of(event) >= _MUCH_MORE * incident.rise)

    def snapshot(self) -> Iterator[tuple[str, bytes]]:
        """Yield a record for each site that has had incidents."""
        sites: defaultdict[str, list[TrackedIncident]] = defaultdict(list)
        for (site, _), incidents in self._zones.items():
            sites[site] += incidents
        for site, incidents in sites.items():
            yield f"{site}/{_SAVED_AS}", snapshot.pack(_SAVED, incidents)

    def restore(self, key: str, record: bytes) -> None:
        incidents, _ = snapshot.unpack(_SAVED, key, record)
        for incident in incidents:
            self._zones[incident.site, incident.zone].append(incident)
            for device, witness in incident.witnesses.items():
                if witness.alarm:
                    self._in_alarm[DeviceKey(incident.site, device)] = incident
