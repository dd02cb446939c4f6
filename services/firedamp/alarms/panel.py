"""The alarm panel: readings and commands in, alarm events out.

It is deterministic: the same calls give the same events, across snapshots too.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firedamp.alarms import commands, device_state, snapshot, wording
from firedamp.alarms.conditions import RowFindings
from firedamp.alarms.devices import NETWORK, WatchedDevices, is_real
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import Answer, Reason
from firedamp.detection.config import DetectionConfig
from firedamp.detection.detector import Detector, Finding, Part
from firedamp.detection.kernels.layout import CLOCK, CUT_OFF, NONE, SILENT
from firedamp.domain.errors import FiredampError
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.fingerprint.matching import Matcher
from firedamp_schemas.alarms import AlarmEvent, Change, Kind, Severity
from firedamp_schemas.commands import Action, Command, CommandResult
from firedamp_schemas.names import SERVICES_SITE, DeviceKey
from firedamp_schemas.signatures import Signatures
from firedamp_schemas.state import DeviceState, Phase

_ITSELF = DeviceKey(SERVICES_SITE, "detector")
_SILENCES = frozenset({"silent", "gateway"})
_KEPT_ANSWERS = 1000


class AlarmPanel:
    """Judges readings, and keeps every device's alarms.

    Parameters
    ----------
    recorded
        Measure silence by the readings' own times, in place of `tick`.
    without
        Leave an algorithm out, to measure what it adds.
    """

    def __init__(
        self,
        config: DetectionConfig,
        inventory: Inventory,
        *,
        recorded: bool = False,
        without: Part | None = None,
    ) -> None:
        self._config = config
        self._detector = Detector(config, recorded, without)
        self._watched = WatchedDevices(config, inventory, self._detector)
        self._matchers: dict[str, Matcher] = {}
        self._timers: dict[DeviceKey, int] = {}
        self._unannounced = set(inventory.devices)
        """Devices whose saved or listed state the next tick has to look at."""

    @property
    def devices(self) -> Sequence[DeviceKey]:
        """Every device that is listed or has been seen."""
        return [key for key in self._watched.devices if is_real(key)]

    @property
    def size_bytes(self) -> int:
        """About how large a snapshot would be."""
        return self._detector.size_bytes

    def alarms(self) -> list[AlarmEvent]:
        """The latest event of each device and kind."""
        devices = self._watched.devices.values()
        return [one.latest for each in devices for one in each.memory.alarms.values() if one.latest]

    def state(self, key: DeviceKey) -> DeviceState:
        if device := self._watched.devices.get(key):
            return device_state.describe(device, self._detector)
        return DeviceState(site=key.site, device=key.device, phase=Phase.UNWATCHED)

    def regimes(self, key: DeviceKey, channel: str) -> list[tuple[float, float]]:
        """The ranges of a channel's values that DenStream holds as established."""
        return device_state.regimes(self._watched.devices[key].channels[channel], self._detector)

    def observe(self, readings: Readings) -> list[AlarmEvent]:
        if not len(readings):
            return []
        events: list[AlarmEvent] = []
        present, member_of_row = _compact(readings)
        devices = [self._watched.admit(readings.devices[index]) for index in present]
        members = np.array([device.row if device else NONE for device in devices], np.int32)
        if None in devices:
            limit = self._config.max_devices
            summary = f"Devices beyond the limit of {limit:,} (max_devices) are not watched"
            events += self.set_fault(_ITSELF, "devices", summary, int(readings.times[0]))
        slots = self._slots(readings, devices, member_of_row, events)
        for findings in self._detector.scan(readings, members, slots, member_of_row):
            events += self._interpret(findings, None)
        return self._noted(events)

    def _slots(
        self,
        readings: Readings,
        devices: list[WatchedDevice | None],
        member_of_row: NDArray[np.int32],
        events: list[AlarmEvent],
    ) -> NDArray[np.int32]:
        """Each device's gauge for each column, adding channels in the order that they appear."""
        names, width = readings.channels, len(readings.channels)
        known = [device.slots if device else {} for device in devices]
        flat = [gauges.get(name, NONE) for gauges in known for name in names]
        slots = np.array(flat, np.int32).reshape(len(devices), width)
        if NONE not in flat:
            return slots
        rows, columns = np.nonzero((slots == NONE)[member_of_row] & ~np.isnan(readings.values))
        _, firsts = np.unique(member_of_row[rows] * np.int64(width) + columns, return_index=True)
        for first in np.sort(firsts):
            member, column = member_of_row[rows[first]], columns[first]
            if (device := devices[member]) is None:
                continue
            if channel := self._watched.add_channel(device, names[column]):
                slots[member, column] = channel.gauge
            else:
                summary = (
                    f"{names[column]} and further channels are past the limit, and not watched"
                )
                time_ms = int(readings.times[rows[first]])
                events += self.set_fault(device.key, "channels", summary, time_ms)
        return slots

    def _interpret(self, findings: list[Finding], wall_ms: int | None) -> list[AlarmEvent]:
        events: list[AlarmEvent] = []
        by_row, channels = self._watched.by_row, self._detector.channels
        for (_, of_device), group in groupby(findings, lambda one: (one.row, one.gauge == NONE)):
            if of_device:
                for one in sorted(group, key=lambda one: (one.time, by_row[one.device].key)):
                    events += self._of_device(one, wall_ms or round(1000 * one.time))
                continue
            ordered = sorted(group, key=lambda one: channels[one.gauge].name)
            device = by_row[ordered[0].device]
            time_ms = round(1000 * min(one.time for one in ordered))
            matcher = self._matchers.get(device.key.site)
            events += RowFindings(device, self._detector, matcher, time_ms).events(ordered)
        return events

    def _of_device(self, finding: Finding, time_ms: int) -> list[AlarmEvent]:
        """A gateway takes the blame for its devices, but a gas alarm gets its own fault too."""
        device, events = self._watched.by_row[finding.device], []
        if CLOCK in {finding.before, finding.after}:
            reason = wording.clock_step(finding.lasted) if finding.after else None
            return _set_reason(device, "clock_step", reason, time_ms)
        if CUT_OFF in {finding.before, finding.after}:
            key = self._watched.gateway_of(device)
            gateway = self._watched.require(key)
            behind = "of this site" if key.device == NETWORK else f"behind {key.device}"
            reason = wording.cut_off(self._watched.behind[key], behind) if finding.after else None
            events += _set_reason(gateway, "gateway", reason, time_ms)
        in_alarm = device.is_active(Kind.LEAK) or device.is_active(Kind.LIMIT)
        reason = None
        if finding.after == SILENT or (finding.after and in_alarm):
            row = self._detector.devices[device.row]
            reason = wording.silence(
                finding.lasted, ever_heard=finding.heard, offline=row["offline"], in_alarm=in_alarm
            )
        return events + _set_reason(device, "silent", reason, time_ms)

    def tick(self, wall_ms: int, listened_s: float) -> list[AlarmEvent]:
        """Let time pass. Only `listened_s`, spent connected and caught up, counts as silence."""
        events: list[AlarmEvent] = []
        for key in sorted(self._unannounced & self._watched.devices.keys()):
            device = self._watched.devices[key]
            row = self._detector.devices[device.row]
            if device.profile and not row["expected"]:
                row["expected"], row["heard"] = True, self._detector.rules["clock"]
            for kind, alarm in list(device.memory.alarms.items()):
                if not alarm.reasons:  # New settings have taken its channel away.
                    events += device.settle(kind, wall_ms)
        self._unannounced.clear()
        events += self._interpret(self._detector.call_roll(listened_s), wall_ms)
        for key in sorted(key for key, due in self._timers.items() if due <= wall_ms):
            events += commands.run_timers(self._watched.devices[key], self._detector, wall_ms)
            self._set_timer(key)
        return self._noted(events)

    def _noted(self, events: list[AlarmEvent]) -> list[AlarmEvent]:
        for key in {event.key for event in events}:
            self._set_timer(key)
        return events

    def _set_timer(self, key: DeviceKey) -> None:
        device = self._watched.devices.get(key)
        if device and (due := commands.next_timer(device)) is not None:
            self._timers[key] = due
        else:
            self._timers.pop(key, None)

    def earlier_answer(self, key: DeviceKey, command: Command) -> CommandResult | None:
        """What this command was told before. MQTT may deliver a message twice."""
        site = self._watched.sites.get(key.site)
        answer = site.answers.get(_answer_name(key, command)) if site else None
        return answer.result if answer else None

    def apply(
        self, key: DeviceKey, command: Command, wall_ms: int
    ) -> tuple[CommandResult, list[AlarmEvent]]:
        """Carry out an operator's command, or say why not. A repeat gets the first answer."""
        if earlier := self.earlier_answer(key, command):
            return earlier, []
        try:
            message, events = self._carry_out(key, command, wall_ms)
        except FiredampError as refusal:
            result, events = CommandResult(id=command.id, ok=False, message=str(refusal)), []
        else:
            result = CommandResult(id=command.id, ok=True, message=message)
            self._set_timer(key)
        if site := self._watched.sites.get(key.site):
            kept = [item for item in site.answers.items() if item[1].expires >= wall_ms]
            site.answers = dict(kept[1 - _KEPT_ANSWERS :])
            site.answers[_answer_name(key, command)] = Answer(result, command.expires)
        return result, events

    def _carry_out(
        self, key: DeviceKey, command: Command, wall_ms: int
    ) -> tuple[str, list[AlarmEvent]]:
        if wall_ms > command.expires:
            raise FiredampError("the command expired before it arrived")
        if command.action is Action.NAME:
            return self._name(key.site, command, wall_ms)
        device = self._watched.devices.get(key)
        if device is None:
            raise FiredampError(f"there is no device {key}")
        if command.action is Action.FORGET:
            return self._forget(device, command, wall_ms)
        operation = commands.Operation(device, self._detector, command, wall_ms)
        return operation.run(), operation.events

    def _name(self, site: str, command: Command, wall_ms: int) -> tuple[str, list[AlarmEvent]]:
        memory, signature = self._watched.sites.get(site), command.signature or ""
        published = memory.signatures.signatures if memory and memory.signatures else []
        if memory is None or signature not in {*memory.gas_names, *(one.id for one in published)}:
            raise FiredampError(f"site {site} has no signature {signature}")
        memory.gas_names[signature] = command.name or signature
        events = []
        for key, device in sorted(self._watched.devices.items()):
            exposure = device.memory.exposure
            if key.site == site and exposure and exposure.signature == signature:
                events += device.settle(Kind.LEAK, wall_ms, news=True, author=command.author)
        return f"{signature} is now called {command.name}", events

    def _forget(
        self, device: WatchedDevice, command: Command, wall_ms: int
    ) -> tuple[str, list[AlarmEvent]]:
        if device.profile:
            raise FiredampError(f"{device.key} is in the inventory: take it out of there first")
        ended = {"active": False, "latched": False, "acknowledged": True, "shelved_until": None}
        fields = {"summary": "The device was removed", "author": command.author, **ended}
        events = [
            device.announce(
                kind, Change.CLEARED if latest.active else Change.RESET, wall_ms, **fields
            )
            for kind in Kind
            if (latest := device.latest(kind)) and latest.needs_attention
        ]
        self._watched.remove(device)
        return f"{device.key} is forgotten", events + self.set_fault(
            _ITSELF, "devices", None, wall_ms
        )

    def set_fault(
        self, key: DeviceKey, cause: str, summary: str | None, wall_ms: int
    ) -> list[AlarmEvent]:
        """Raise or, with no summary, end a fault that was found elsewhere."""
        watched = self._watched
        if summary is None:
            device = watched.devices.get(key)
        else:
            device = watched.admit(key) if is_real(key) else watched.require(key)
        if device is None:
            return []
        severity = Severity.MEDIUM if is_real(key) else Severity.HIGH
        reason = None if summary is None else Reason(cause, None, severity, summary)
        return _set_reason(device, cause, reason, wall_ms)

    def set_presence(self, key: DeviceKey, online: bool, wall_ms: int) -> list[AlarmEvent]:
        """A last will shortens the wait. Alone it raises nothing: links drop, devices sleep."""
        if device := self._watched.devices.get(key):
            self._detector.devices[device.row]["offline"] = not online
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
                self._detector.devices[device.row]["fingerprinted"] = True

    def snapshot(self) -> Iterator[tuple[str, bytes]]:
        """Yield a record for each site and each device."""
        for site, memory in self._watched.sites.items():
            yield site, snapshot.pack(snapshot.SITE, memory)
        for key, device in self._watched.devices.items():
            yield str(key), self._watched.save(device)

    def restore(self, key: str, record: bytes) -> None:
        """Take back one record, in any order. A damaged one raises, and changes nothing."""
        site, _, name = key.partition("/")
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


def _answer_name(key: DeviceKey, command: Command) -> str:
    return f"{key.device}/{command.id}"


def _compact(readings: Readings) -> tuple[list[int], NDArray[np.int32]]:
    """The batch's devices that have rows, and each row's position among them."""
    has_rows = np.zeros(len(readings.devices), np.bool_)
    has_rows[readings.device_index] = True
    positions = np.cumsum(has_rows, dtype=np.int32) - 1
    return np.flatnonzero(has_rows).tolist(), positions[readings.device_index]


def _set_reason(
    device: WatchedDevice, name: str, reason: Reason | None, time_ms: int
) -> list[AlarmEvent]:
    """Set or drop one reason for the device's fault alarm."""
    if reason:
        device.alarm(Kind.FAULT).reasons[name] = reason
    elif device.is_active(Kind.FAULT):
        device.alarm(Kind.FAULT).reasons.pop(name, None)
    else:
        return []
    over = name in _SILENCES and not device.alarm(Kind.FAULT).reasons
    fields: dict[str, Any] = {"summary": "Readings are arriving again"} if over else {}
    return device.settle(Kind.FAULT, time_ms, **fields)


def warm_up() -> None:
    """Compile or load the kernels, so that the first reading does not wait for them."""
    panel = AlarmPanel(DetectionConfig(), Inventory())
    panel.observe(Readings.of_device(DeviceKey("site", "device"), ["ppm"], [1000], [1.0]))
    panel.tick(1000, 0.0)
