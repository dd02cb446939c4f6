"""Decides which incident each leak alarm belongs to.

It needs no clock. An incident ends with its last alarm, and goes on if gas returns in time, so the
same events give the same incidents whenever and in whatever batches they come. Where the wind
tells one release from another, an incident is that release instead, from its start to its end.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from pydantic import TypeAdapter

from firedamp.alarms import snapshot
from firedamp.alarms.incidents import estimates
from firedamp.alarms.incidents.estimates import Estimates, is_of_gas
from firedamp.alarms.incidents.tracked import TrackedIncident, began_ms, rise_of
from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.plume.emission import Emission
from firedamp.plume.site import WindFault
from firedamp_schemas.alarms import AlarmEvent, Change, Kind
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import DAY_MS, to_ms

_SAVED_AS = "_incidents"
SNAPSHOT_NAMES = frozenset({_SAVED_AS, estimates.SAVED_AS})
"""These names take the place of a device's name in the keys that `snapshot` yields."""
_ADMITS_FOR_MS = DAY_MS
"""An older incident goes on only while its gas never stops, so that puffs cannot prolong it."""
_MUCH_MORE = 10
"""This many times an incident's peak, at a sensor that it has not reached, is another release."""
_KEPT_ENDED = 16
"""How many ended incidents each zone keeps, for alarms in readings that arrive late."""
_SAVED = snapshot.Form(TypeAdapter(list[TrackedIncident]))


class IncidentBook:
    def __init__(self, config: DetectionConfig, inventory: Inventory | None = None) -> None:
        self.estimates = Estimates(inventory or Inventory(), config.methane_lel_percent)
        self._gap_ms = round(1000 * config.incident_gap_s)
        self._clears_after_ms = round(1000 * config.clear_after_s)
        self._zones: defaultdict[tuple[str, str | None], list[TrackedIncident]] = defaultdict(list)
        """Each zone's incidents, newest first. Devices with no zone count as one zone."""
        self._in_alarm: dict[DeviceKey, TrackedIncident] = {}
        self._changed: dict[str, TrackedIncident] = {}

    def observe(
        self,
        readings: Readings,
        events: Sequence[AlarmEvent],
        is_set_aside: Callable[[DeviceKey], bool],
    ) -> list[WindFault]:
        """Take in a batch of readings and the events that it gave. Return the faults of vanes."""
        faults = self.estimates.observe(readings, is_set_aside)
        self.note(events)
        self._attribute(self.estimates.after_batch())
        return faults

    def finish(self) -> None:
        """Conclude the open estimates, because a recording has ended."""
        self._attribute(self.estimates.finish())

    def note(self, events: Sequence[AlarmEvent]) -> None:
        """Follow the leak alarms among these events, and write its incident into each."""
        for event in events:
            if event.kind is Kind.LEAK:
                self._attribute(self.estimates.before(event))
                self._follow(event)

    def take_changes(self) -> list[IncidentRecord]:
        """The records that have changed since the last call."""
        changed, self._changed = self._changed, {}
        return [incident.record() for incident in changed.values()]

    def open_ids(self) -> set[str]:
        return {each.id for zone in self._zones.values() for each in zone if each.is_open}

    def align(self, alarms: Iterable[AlarmEvent]) -> None:
        """After a restart, follow the alarms that people were told of.

        Under new settings, replaying the journal may have raised other alarms. Those are dropped.
        """
        told = {
            event.key: event
            for event in alarms
            if event.kind is Kind.LEAK and event.active and event.incident
        }
        for key, incident in list(self._in_alarm.items()):
            event = told.get(key)
            is_same = event and event.id == incident.witnesses[key.device].alarm
            # The wind may have moved it to this incident since its latest event.
            named = event and event.incident and event.incident.id
            if is_same and (named == incident.id or incident.emission):
                del told[key]
            else:
                self._leave(incident, key, incident.latest_ms, incident.gas_seen_ms)
        self._changed.clear()
        for incident in (
            each for zone in self._zones.values() for each in zone if each.is_emitting
        ):
            if incident.emission and not self.estimates.is_followed(incident.emission):
                self._estimate(
                    incident, replace(incident.emission, end_ms=incident.emission.seen_ms)
                )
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
            self._leave(incident, event.key, event.time, self._gas_seen_ms(event))
        event.incident = incident.summary()
        self.estimates.remember(event)
        self._changed[incident.id] = incident

    def _gas_seen_ms(self, ending: AlarmEvent) -> int:
        """When the gas of a cleared alarm was last seen. The wait before clearing varies."""
        if ending.author:
            return ending.time
        if isinstance(seen := ending.evidence.get("gas_last_seen"), str):
            return min(to_ms(datetime.fromisoformat(seen)), ending.time)
        return ending.time - self._clears_after_ms

    def _leave(self, incident: TrackedIncident, key: DeviceKey, time_ms: int, seen_ms: int) -> None:
        incident.leave(key.device, time_ms, seen_ms)
        del self._in_alarm[key]
        self._changed[incident.id] = incident

    def _incident_for(self, event: AlarmEvent) -> TrackedIncident:
        zone = self._zones[event.site, event.zone]
        # An alarm that stood through an upgrade, or a loss of state, already names its incident.
        named = event.incident.id if event.incident else None
        if not named and (emitting := self._emitting_at(event)):
            return emitting
        willing = [
            each for each in zone if (each.id == named if named else self._admits(each, event))
        ]
        if willing:
            return next((each for each in willing if event.device in each.witnesses), willing[0])
        return self._open(event, named or event.id)

    def _open(self, event: AlarmEvent, incident_id: str) -> TrackedIncident:
        zone = self._zones[event.site, event.zone]
        ended = [incident for incident in zone if not incident.is_open]
        for incident in ended[_KEPT_ENDED - 1 :]:
            zone.remove(incident)
        zone.insert(0, TrackedIncident.opened_by(event, incident_id))
        return zone[0]

    def _admits(self, incident: TrackedIncident, event: AlarmEvent) -> bool:
        time_ms, witness = began_ms(event), incident.witnesses.get(event.device)
        if (emission := incident.emission) and self.estimates.is_placed(event.key):
            return emission.start_ms <= time_ms <= (emission.end_ms or 0) + self._clears_after_ms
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

    def _of_site(self, site: str) -> list[TrackedIncident]:
        return [each for (its, _), zone in self._zones.items() if its == site for each in zone]

    def _emitting_at(self, event: AlarmEvent) -> TrackedIncident | None:
        """The release under way that is likeliest to have raised this alarm."""
        if not self.estimates.is_placed(event.key):
            return None
        likelihoods = [
            ((event.device in emission.devices, emission.seen_ms, each.id), each)
            for each in self._of_site(event.site)
            if (emission := each.emission) and each.is_emitting and is_of_gas(event, emission)
        ]
        return max(likelihoods, key=lambda pair: pair[0])[1] if likelihoods else None

    def _attribute(self, emissions: Iterable[Emission]) -> None:
        """Give each estimate to its incident. A release that has raised no alarm has none."""
        for emission in emissions:
            incidents = self._of_site(emission.site)
            known = {each.emission.id: each for each in incidents if each.emission}
            if incident := known.get(emission.id) or self._incident_of(emission, incidents):
                self._estimate(incident, emission)

    def _estimate(self, incident: TrackedIncident, emission: Emission) -> None:
        incident.emission = emission
        for device, witness in incident.witnesses.items():
            own = witness.inherited and self.estimates.peak_of(emission, witness.sighting)
            if own and own > witness.excess:
                incident.set_peak(device, own)
        self._changed[incident.id] = incident

    def _incident_of(
        self, emission: Emission, incidents: list[TrackedIncident]
    ) -> TrackedIncident | None:
        """The incident that its alarms opened, or a new one if they went to another release."""
        if not (alarms := self.estimates.alarms_of(emission)):
            return None
        named = {event.incident.id for event in alarms if event.incident}
        holders = [each for each in incidents if each.id in named]
        if unexplained := [each for each in holders if not each.emission]:
            return min(unexplained, key=lambda each: (each.start_ms, each.id))
        if any(each.emission and each.emission.is_mixed_with(emission) for each in holders):
            return None
        incident = self._open(alarms[0], f"{alarms[0].id}-{zlib.crc32(emission.id.encode()):08x}")
        for event in alarms:
            if held := self._in_alarm.get(event.key):
                self._leave(held, event.key, emission.start_ms, emission.start_ms)
                held.disown(event.device, emission.start_ms)
                self._in_alarm[event.key] = incident
            incident.join(event)
            incident.measure(event)
            if not held:
                incident.leave(event.device, event.time, event.time)
            for earlier in (each for each in holders if event.device in each.witnesses):
                self._share_peak(event, earlier, incident, emission)
        incident.start_ms = max(incident.start_ms, emission.start_ms)
        incident.raised_ms = max(incident.raised_ms, emission.start_ms)
        return incident

    def _share_peak(
        self, event: AlarmEvent, earlier: TrackedIncident, later: TrackedIncident, found: Emission
    ) -> None:
        """An alarm spans two releases. Its peak goes to the one that gave the device more gas.

        The other takes the highest minute that the wind ascribes to it.
        """
        before, after = earlier.witnesses[event.device], later.witnesses[event.device]
        own = self.estimates.peak_of(found, after.sighting)
        earlier_own = earlier.emission and self.estimates.peak_of(earlier.emission, before.sighting)
        if not (own and earlier_own):
            return
        if own < earlier_own:
            after.inherited = event.id, rise_of(event)
            later.set_peak(event.device, own)
            earlier_own = max(earlier_own, before.excess)
        earlier.set_peak(event.device, earlier_own)
        self._changed[earlier.id] = earlier

    def snapshot(self) -> Iterator[tuple[str, bytes]]:
        """Yield a record for each site that has had incidents."""
        sites: defaultdict[str, list[TrackedIncident]] = defaultdict(list)
        for (site, _), incidents in self._zones.items():
            sites[site] += incidents
        for site, incidents in sites.items():
            yield f"{site}/{_SAVED_AS}", snapshot.pack(_SAVED, incidents)
        yield from self.estimates.snapshot()

    def restore(self, key: str, record: bytes) -> None:
        if key.endswith(f"/{estimates.SAVED_AS}"):
            self.estimates.restore(key, record)
            return
        incidents, _ = snapshot.unpack(_SAVED, key, record)
        for incident in incidents:
            self._zones[incident.site, incident.zone].append(incident)
            for device, witness in incident.witnesses.items():
                if witness.alarm:
                    self._in_alarm[DeviceKey(incident.site, device)] = incident
