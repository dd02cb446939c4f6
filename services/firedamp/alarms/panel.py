"""The alarm panel: readings and commands in, alarm events out.

It is deterministic: the same calls give the same events, across snapshots too.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby

import numpy as np

from firedamp.alarms import device_state, present, snapshot, timers
from firedamp.alarms.conditions import RowFindings
from firedamp.alarms.desk import CommandDesk
from firedamp.alarms.devices import NETWORK, WatchedDevices, is_real
from firedamp.alarms.faults import DeviceFaults
from firedamp.alarms.incidents.book import SNAPSHOT_NAMES, IncidentBook
from firedamp.alarms.listing import ListingCheck
from firedamp.alarms.locating import BatchLocator
from firedamp.alarms.recovery import Recovery
from firedamp.detection.config import DetectionConfig
from firedamp.detection.detector import Detector, Part
from firedamp.detection.findings import NONE, Finding
from firedamp.detection.glance import passed_set_points
from firedamp.detection.tuning import Tuning
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.fingerprint.matching import Matcher
from firedamp_schemas.alarms import GAS_KINDS, AlarmEvent, Kind
from firedamp_schemas.commands import Command, CommandResult
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.signatures import Signatures
from firedamp_schemas.state import DeviceState, Phase


class AlarmPanel:
    """Judges readings, and keeps every device's alarms.

    Parameters
    ----------
    recorded
        Measure silence by the readings' own times, in place of `tick`.
    without
        Leave an algorithm out, to measure what it adds.
    tuning
        Other values than the defaults, to measure what they change.
    """

    def __init__(
        self,
        config: DetectionConfig,
        inventory: Inventory,
        *,
        recorded: bool = False,
        without: Part | None = None,
        tuning: Tuning | None = None,
    ) -> None:
        self._config = config
        self._detector = Detector(config, recorded=recorded, without=without, tuning=tuning)
        self._watched = WatchedDevices(config, inventory, self._detector)
        self._faults = DeviceFaults(config, self._watched, self._detector)
        self._locator = BatchLocator(self._watched, self._faults)
        self.recovery = Recovery(self._watched, self._detector)
        self._desk = CommandDesk(self._watched, self._detector, self._faults, self.recovery)
        self.incidents = IncidentBook(config, inventory)
        self._listing = ListingCheck(config, self._watched, self._detector, self._faults)
        self._matchers: dict[str, Matcher] = {}
        self._timers: dict[DeviceKey, int] = {}
        self._unannounced = set(inventory.devices)
        """Devices whose saved or listed state the next tick has to look at."""

    @property
    def devices(self) -> Sequence[DeviceKey]:
        """Every device that is listed or has been seen."""
        return [
            key
            for key, device in self._watched.devices.items()
            if is_real(key) and not present.is_forgotten(device, self._detector)
        ]

    @property
    def size_bytes(self) -> int:
        """About how large a snapshot would be."""
        return self._detector.tables.size_bytes

    def alarms(self) -> list[AlarmEvent]:
        """The latest event of each device and kind."""
        devices = self._watched.devices.values()
        return [one.latest for each in devices for one in each.memory.alarms.values() if one.latest]

    def state(self, key: DeviceKey, *, habits: bool = True) -> DeviceState:
        """Listing a device's habits takes longer than all the rest."""
        if device := self._watched.devices.get(key):
            return device_state.describe(device, self._detector, habits=habits)
        return DeviceState(site=key.site, device=key.device, phase=Phase.UNWATCHED)

    def phase(self, key: DeviceKey) -> Phase:
        device = self._watched.devices.get(key)
        return device_state.phase_of(device, self._detector) if device else Phase.UNWATCHED

    def observe(self, readings: Readings) -> list[AlarmEvent]:
        if not len(readings):
            return []
        events: list[AlarmEvent] = []
        for findings in self._scan(readings, events):
            events += self._interpret(findings, None)
        events += self.recovery.observe(readings)
        for fault in self.incidents.observe(readings, events, self._is_set_aside):
            key = DeviceKey(fault.site, fault.device or NETWORK)
            events += self._faults.report(key, "wind", fault.summary, fault.time_ms)
        return self._noted(events)

    def glance(self, readings: Readings) -> list[AlarmEvent]:
        """Raise set-point alarms with no compiled code. Never mix it with `observe`."""
        members, slots, member_of_row = self._locator.locate(readings, None)
        by_row = members[member_of_row], slots[member_of_row]
        return self._interpret(passed_set_points(self._detector.tables, readings, *by_row), None)

    def _is_set_aside(self, key: DeviceKey) -> bool:
        device = self._watched.devices.get(key)
        return device is not None and device.set_aside is not None

    def study(self, history: Iterable[Readings]) -> int:
        """Learn from the history of devices that have never reported, and return their number.

        Nobody can act on what happened then, so it raises nothing. Gas that is still there is
        found again in the first live readings.
        """
        devices = self._watched.devices
        met = {key for key, device in devices.items() if self._detector.newest_ms(device.row)}
        for batch in history:
            is_new = np.array([key not in met for key in batch.devices], np.bool_)
            if len(new := batch[is_new[batch.device_index]]):
                deque(self._scan(new, None), maxlen=0)
        studied = [
            device
            for key, device in devices.items()
            if key not in met and self._detector.newest_ms(device.row)
        ]
        for device in studied:
            present.await_afresh(device, self._detector)
            device.alarm(Kind.FAULT).reasons.pop("silent", None)
            for kind in GAS_KINDS:
                device.note_reported(kind, 0, self._detector.newest_ms(device.row) or 0)
        return len(studied)

    def _scan(self, readings: Readings, events: list[AlarmEvent] | None) -> Iterator[list[Finding]]:
        return self._detector.scan(readings, *self._locator.locate(readings, events))

    def _interpret(self, findings: list[Finding], wall_ms: int | None) -> list[AlarmEvent]:
        events: list[AlarmEvent] = []
        by_row, channels = self._watched.by_row, self._detector.channels
        for (_, of_device), group in groupby(findings, lambda one: (one.row, one.gauge == NONE)):
            if of_device:
                for one in sorted(group, key=lambda one: (one.time, by_row[one.device].key)):
                    events += self._faults.of_finding(one, wall_ms or round(1000 * one.time))
                continue
            ordered = sorted(group, key=lambda one: channels[one.gauge].name)
            device = by_row[ordered[0].device]
            time_ms = round(1000 * min(one.time for one in ordered))
            matcher = self._matchers.get(device.key.site)
            events += RowFindings(device, self._detector, matcher, time_ms).events(ordered)
        return events

    def tick(self, wall_ms: int, listened_s: float) -> list[AlarmEvent]:
        """Let time pass. Only `listened_s`, spent connected and caught up, counts as silence."""
        events: list[AlarmEvent] = []
        for key in self.recovery.take_unsettled():
            events += self.recovery.announce(key, wall_ms)
            self._unannounced.add(key)
            self._set_timer(key)
        for key in sorted(self._unannounced & self._watched.devices.keys()):
            device = self._watched.devices[key]
            if device.profile:
                self._detector.expect(device.row)
            events += self._faults.after_restart(device, wall_ms)
            for kind, alarm in list(device.memory.alarms.items()):
                if not alarm.reasons:  # New settings have taken its channel away.
                    events += device.settle(kind, wall_ms)
        self._unannounced.clear()
        events += self._listing.review(wall_ms, listened_s)
        events += self._interpret(self._detector.call_roll(listened_s), wall_ms)
        for key in sorted(key for key, due in self._timers.items() if due <= wall_ms):
            # The device may have been handed to another panel.
            if timed := self._watched.devices.get(key):
                events += timers.run_timers(timed, self._detector, wall_ms)
            self._set_timer(key)
        self.incidents.note(events)
        return self._noted(events)

    def _noted(self, events: list[AlarmEvent]) -> list[AlarmEvent]:
        for key in {event.key for event in events}:
            self._set_timer(key)
        return events

    def _set_timer(self, key: DeviceKey) -> None:
        device = self._watched.devices.get(key)
        if device and (due := timers.next_timer(device)) is not None:
            self._timers[key] = due
        else:
            self._timers.pop(key, None)

    def earlier_answer(self, key: DeviceKey, command: Command) -> CommandResult | None:
        """The answer that this command already got, since MQTT may deliver a message twice."""
        return self._desk.earlier_answer(key, command)

    def apply(
        self, key: DeviceKey, command: Command, wall_ms: int
    ) -> tuple[CommandResult, list[AlarmEvent]]:
        """Carry out an operator's command, or say why not. A repeat gets the first answer."""
        result, events = self._desk.apply(key, command, wall_ms)
        self.incidents.note(events)
        if key not in self._watched.devices:
            self.incidents.estimates.forget(key)
        self._set_timer(key)
        return result, events

    def set_fault(
        self, key: DeviceKey, cause: str, summary: str | None, wall_ms: int
    ) -> list[AlarmEvent]:
        """Raise or, with no summary, end a fault that was found elsewhere."""
        return self._faults.report(key, cause, summary, wall_ms)

    def set_presence(self, key: DeviceKey, online: bool, wall_ms: int) -> list[AlarmEvent]:
        """Note a device's status.

        Being offline shortens the wait for silence, but raises nothing by itself, since links drop
        and devices sleep. A gateway has one connection, so its status holds for the devices behind
        it.
        """
        for device in (self._watched.devices.get(key), *self._watched.behind.get(key, ())):
            if device:
                self._detector.set_offline(device.row, not online)
        return []

    def set_ranges(self, key: DeviceKey, ranges: Mapping[str, tuple[float, float]]) -> None:
        """Take the ranges that a device's drivers report. Configured ones win."""
        if (device := self._watched.admit(key)) is None:
            return
        for name, (low, high) in ranges.items():
            if name in device.channels or len(device.memory.ranges) < self._config.max_channels:
                device.memory.ranges[name] = float(low), float(high)
            if channel := device.channels.get(name):
                self._watched.configure_channel(device, channel)

    def use_signatures(self, site: str, signatures: Signatures) -> None:
        self._watched.sites[site].signatures = signatures
        self._matchers[site] = Matcher(signatures.signatures)
        for key, device in self._watched.devices.items():
            if key.site == site:
                self._detector.stop_at_findings(device.row)

    def prepare_snapshot(self) -> bool:
        """Take a short step towards a quick `snapshot`. True once there are none left to take."""
        return self._watched.prepare_to_save()

    def snapshot(self) -> Iterator[tuple[str, bytes]]:
        """A record for each site and each device as it is now, however late it is read."""
        sites = [
            (site, snapshot.pack(snapshot.SITE, memory))
            for site, memory in self._watched.sites.items()
        ]
        return chain(sites, self._watched.save_all(), list(self.incidents.snapshot()))

    def restore(self, key: str, record: bytes) -> None:
        """Take back one record, in any order. A damaged one raises, and changes nothing."""
        site, _, name = key.partition("/")
        if name in SNAPSHOT_NAMES:
            self.incidents.restore(key, record)
            return
        if name:
            device = self._watched.load(DeviceKey(site, name), record)
            self._unannounced.add(device.key)
            self._set_timer(device.key)
            return
        saved, _ = snapshot.unpack(snapshot.SITE, key, record)
        memory = self._watched.sites[site]
        memory.zones, memory.gas_names = saved.zones, saved.gas_names
        memory.answers = saved.answers
        if saved.signatures:
            self.use_signatures(site, saved.signatures)


def warm_up() -> None:
    """Compile or load the kernels, so that the first reading does not wait for them."""
    panel = AlarmPanel(DetectionConfig(), Inventory())
    panel.observe(Readings.of_device(DeviceKey("site", "device"), ["ppm"], [1000], [1.0]))
    panel.tick(1000, 0.0)
