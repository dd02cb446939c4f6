"""After a restart, brings the alarms into line with what people did and were told.

The journal is replayed under today's settings and today's detector, so it may end otherwise than
it did. The records then decide each alarm's id and who answered it. The replay decides what is
present, and whatever differs is announced.
"""

from collections.abc import Iterable, KeysView, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

from firedamp.alarms import inherited, service_state, snapshot
from firedamp.alarms.devices import WatchedDevices
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import Alarm, DeviceMemory, Reason, SiteMemory
from firedamp.detection.detector import Detector
from firedamp.domain.readings import Readings
from firedamp_schemas.alarms import GAS_KINDS, AlarmEvent, Kind
from firedamp_schemas.names import DeviceKey

_NOT_RECORDS = {"drift", "ranges", "first_reading", "zones", "signatures", "answers"}
"""The fields of a device's or a site's memory that change with no event or command."""


class Lesson(NamedTuple):
    """What decides the part of a device's history from which it is learned again."""

    device: DeviceKey
    renewed_ms: int
    """Its last calibration or new baseline."""
    leak_began_ms: int | None


class Recovery:
    """Restores a panel's alarms.

    `replayed` is true where the detector has seen again all the readings that were judged before.
    """

    def __init__(self, watched: WatchedDevices, detector: Detector) -> None:
        self._watched, self._detector = watched, detector
        self._unsettled: set[DeviceKey] = set()
        self._heirs: set[DeviceKey] = set()
        """The devices that may have inherited reasons."""
        self._dead_gateways: set[DeviceKey] = set()
        """Those whose inherited fault ends with a reading from any device behind them."""

    @property
    def keys(self) -> KeysView[DeviceKey]:
        """Every device, with the stand-ins that only carry faults."""
        return self._watched.devices.keys()

    def device_records(self, key: DeviceKey) -> dict[str, Any]:
        device = self._watched.devices.get(key)
        return snapshot.DEVICE.filled_fields(device.memory, _NOT_RECORDS) if device else {}

    def site_records(self, site: str) -> dict[str, Any]:
        memory = self._watched.sites.get(site)
        return snapshot.SITE.filled_fields(memory, _NOT_RECORDS) if memory else {}

    def reinstate_site(self, site: str, told: SiteMemory) -> None:
        _copy_records(told, self._watched.sites[site])

    def reinstate(self, key: DeviceKey, told: DeviceMemory, *, replayed: bool) -> None:
        device = self._watched.require(key)
        self._align(device, told.alarms, replayed)
        told.alarms = device.memory.alarms
        told.exposure = device.memory.exposure or told.exposure
        _copy_records(told, device.memory)

    def recall(self, key: DeviceKey, told: Iterable[AlarmEvent], *, replayed: bool) -> None:
        """Reinstate the alarms of a device of which only the latest events are known."""
        device = self._watched.require(key)
        alarms = {kind: Alarm() for kind in device.memory.alarms if device.latest(kind)}
        for event in told:
            same = event == device.latest(event.kind)
            alarms[event.kind] = device.alarm(event.kind) if same else alarm_behind(event)
        self._align(device, device.memory.alarms | alarms, replayed)

    def adopt(self, event: AlarmEvent) -> bool:
        """Take in an alarm of which nothing is known here, unless a newer one has its place."""
        device = self._watched.admit(event.key)
        if device is None or device.latest(event.kind):
            return False
        alarms = device.memory.alarms | {event.kind: alarm_behind(event)}
        self._align(device, alarms, replayed=False)
        return True

    def lesson_for(self, key: DeviceKey) -> Lesson:
        device = self._watched.devices.get(key)
        if device is None:
            return Lesson(key, 0, None)
        upkeep = [one.time for one in device.memory.maintenance if one.action != "bump_test"]
        leak = device.latest(Kind.LEAK)
        return Lesson(key, max(upkeep, default=0), leak.raised_at if leak and leak.active else None)

    @property
    def listened_s(self) -> float:
        """The present time on the clock by which silence is measured."""
        return self._detector.clock

    def hand_over(self, key: DeviceKey) -> bytes | None:
        """Give up a device, and return what was learned of it if it has reported."""
        device = self._watched.require(key)
        record = self._watched.save(device) if device.channels else None
        self._watched.remove(device)
        return record

    def relearn(self, lesson: Lesson, record: bytes) -> None:
        """Take what another panel has learned of a device, unless it was renewed or forgotten."""
        key = lesson.device
        if key not in self.keys or self.lesson_for(key).renewed_ms != lesson.renewed_ms:
            return
        live = self._watched.require(key).memory
        device = self._watched.load(key, record)
        self.reinstate(key, live, replayed=False)
        device.memory.ranges = live.ranges
        for channel in device.channels.values():
            self._watched.configure_channel(device, channel)

    def seed(self, key: DeviceKey, record: bytes) -> None:
        """Take what an import has learned of a device, unless it has reported."""
        device = self._watched.admit(key)
        if device is None or self._detector.newest_ms(device.row):
            return
        live, seeded = device.memory, self._watched.load(key, record)
        for kind, alarm in live.alarms.items():
            # The detector begins to wait for the device anew, and would never end this reason.
            alarm.reasons.pop("silent", None)
            seeded.alarm(kind).reasons = alarm.reasons
        self.reinstate(key, live, replayed=True)

    def take_unsettled(self) -> list[DeviceKey]:
        """The devices that have been reinstated since the last call."""
        keys, self._unsettled = self._unsettled, set()
        return sorted(keys & self.keys)

    def announce(self, key: DeviceKey, wall_ms: int) -> list[AlarmEvent]:
        """The events that tell people how a reinstated device's alarms differ from before."""
        device, events = self._watched.devices[key], []
        read_ms = self._detector.newest_ms(device.row) or wall_ms
        for kind in list(device.memory.alarms):
            events += device.settle(kind, wall_ms if kind is Kind.FAULT else read_ms)
        return events + service_state.sync_service(device, self._detector, wall_ms)

    def observe(self, readings: Readings) -> list[AlarmEvent]:
        """Check the inherited alarms against a batch that the detector has judged."""
        events = self._revive_gateways(readings) if self._dead_gateways else []
        if not self._heirs:
            return events
        for index, key in enumerate(readings.devices):
            if key not in self._heirs:
                continue
            device = self._watched.devices.get(key)
            if device and inherited.reasons_of(device):
                events += inherited.review(device, readings[readings.device_index == index])
            else:
                self._heirs.remove(key)
        return events

    def _revive_gateways(self, readings: Readings) -> list[AlarmEvent]:
        watched, events = self._watched, []
        for index, key in enumerate(readings.devices):
            device = watched.devices.get(key)
            if device is None or (name := watched.gateway_of(device)) not in self._dead_gateways:
                continue
            self._dead_gateways.remove(name)
            if (gateway := watched.devices.get(name)) and inherited.is_dead_gateway(gateway):
                gateway.end_reason(Kind.FAULT, "gateway")
                heard_ms = readings.times[readings.device_index == index].max(initial=0)
                events += gateway.settle(Kind.FAULT, int(heard_ms))
        return events

    def _align(self, device: WatchedDevice, told: Mapping[Kind, Alarm], replayed: bool) -> None:
        for kind in [*device.memory.alarms, *told]:
            found, alarm = device.alarm(kind), told.get(kind) or Alarm()
            same = (found.latest, found.shelved_until) == (alarm.latest, alarm.shelved_until)
            if found is alarm or (same and replayed):
                continue
            # A set point needs no history, but a leak can be ended only by the baseline that it was
            # raised against.
            if replayed and (kind is not Kind.LEAK or found.reasons):
                alarm.reasons = found.reasons
            else:
                alarm.reasons = inherited.inherit(alarm.reasons, found.reasons)
            device.memory.alarms[kind] = alarm
        self._unsettled.add(device.key)
        self._heirs.add(device.key)
        if inherited.is_dead_gateway(device):
            self._dead_gateways.add(device.key)


def alarm_behind(event: AlarmEvent) -> Alarm:
    """Rebuild as much of an alarm as its latest event shows."""
    alarm = Alarm(latest=event, shelved_until=event.shelved_until)
    if event.shelved_until:
        alarm.shelving_reason = event.reason
    if not event.active:
        return alarm
    if event.kind is Kind.LEAK:
        alarm.least_severity = event.severity
    if event.kind in GAS_KINDS and not (event.acknowledged or event.suppressed):
        alarm.escalate_at = 0
    lead = dict(event.evidence)
    others: Any = lead.pop("others", {})
    for cause in event.causes:
        evidence = others.get(f"{cause.channel or 'device'}: {cause.code}", lead)
        name = f"{cause.code}:{cause.channel}" if cause.channel else cause.code
        severity = cause.severity or event.severity
        reason = Reason(cause.code, cause.channel, severity, cause.summary, dict(evidence))
        reason.strength = cause.strength or evidence.get("strength") or 0.0
        reason.since = event.raised_at or event.time
        alarm.reasons[name] = reason
    return alarm


def _copy_records(source: DeviceMemory | SiteMemory, target: DeviceMemory | SiteMemory) -> None:
    for field in fields(source):
        if field.name not in _NOT_RECORDS:
            setattr(target, field.name, getattr(source, field.name))
