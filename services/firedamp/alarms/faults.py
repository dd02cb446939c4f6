"""Faults of a whole device or gateway: silence, a clock, a lack of room, and reported ones."""

from typing import Any

from firedamp.alarms import wording
from firedamp.alarms.devices import NETWORK, WatchedDevices, is_real
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import Reason
from firedamp.detection.config import DetectionConfig
from firedamp.detection.detector import Detector
from firedamp.detection.findings import Condition, Finding
from firedamp_schemas.alarms import AlarmEvent, Kind, Severity
from firedamp_schemas.names import SERVICES_SITE, DeviceKey

_ITSELF = DeviceKey(SERVICES_SITE, "detector")
_SILENCES = frozenset({"silent", "gateway"})
_SETTINGS_BEHIND = {"devices": ("max_devices",), "channels": ("max_channels", "max_total_channels")}
"""The faults that say something is not watched, and the settings that make room for it."""


class DeviceFaults:
    def __init__(
        self, config: DetectionConfig, watched: WatchedDevices, detector: Detector
    ) -> None:
        self._config, self._watched, self._detector = config, watched, detector

    def report(
        self, key: DeviceKey, cause: str, summary: str | None, time_ms: int
    ) -> list[AlarmEvent]:
        """Raise or, with no summary, end a fault."""
        watched = self._watched
        if summary is None:
            device = watched.devices.get(key)
        else:
            device = watched.admit(key) if is_real(key) else watched.require(key)
        if device is None:
            return []
        severity = Severity.MEDIUM if is_real(key) else Severity.HIGH
        reason = None if summary is None else Reason(cause, None, severity, summary)
        if reason:
            reason.evidence = self._room_for(cause)
        return _set_reason(device, cause, reason, time_ms)

    def no_room_for_device(self, time_ms: int) -> list[AlarmEvent]:
        limit = self._config.max_devices
        summary = f"Devices beyond the limit of {limit:,} (max_devices) are not watched"
        return self.report(_ITSELF, "devices", summary, time_ms)

    def no_room_for_channel(self, key: DeviceKey, channel: str, time_ms: int) -> list[AlarmEvent]:
        summary = f"{channel} and further channels are past the limit, and not watched"
        return self.report(key, "channels", summary, time_ms)

    def of_finding(self, finding: Finding, time_ms: int) -> list[AlarmEvent]:
        """A gateway's fault covers its silent devices, but one in a gas alarm gets its own too."""
        device, events = self._watched.by_row[finding.device], []
        if Condition.CLOCK in {finding.before, finding.after}:
            reason = wording.clock_step(finding.lasted) if finding.after else None
            return _set_reason(device, "clock_step", reason, time_ms)
        if Condition.CUT_OFF in {finding.before, finding.after}:
            gateway = self._watched.gateway_of(device)
            events += self._set_gateway(gateway, time_ms, down=bool(finding.after))
        in_alarm = device.is_active(Kind.LEAK) or device.is_active(Kind.LIMIT)
        reason = None
        if finding.after == Condition.SILENT or (finding.after and in_alarm):
            offline = self._detector.device_summary(device.row).offline
            reason = wording.silence(
                finding.lasted, ever_heard=finding.heard, offline=offline, in_alarm=in_alarm
            )
        return events + _set_reason(device, "silent", reason, time_ms)

    def after_removal(self, device: WatchedDevice, wall_ms: int) -> list[AlarmEvent]:
        events = self.report(_ITSELF, "devices", None, wall_ms)
        gateway = self._watched.devices.get(self._watched.gateway_of(device))
        return events + (self._review_gateway(gateway, wall_ms) if gateway else [])

    def after_restart(self, device: WatchedDevice, wall_ms: int) -> list[AlarmEvent]:
        """End the faults that new settings may have outdated.

        Any that still holds is raised again.
        """
        events = []
        if self._is_cut_off(device):  # The inventory may have put it behind another gateway.
            events += self._set_gateway(self._watched.gateway_of(device), wall_ms, down=True)
        if not device.is_active(Kind.FAULT):
            return events
        events += self._review_gateway(device, wall_ms)
        for cause in _SETTINGS_BEHIND:
            reason = device.alarm(Kind.FAULT).reasons.get(cause)
            if reason and reason.evidence != self._room_for(cause):
                events += _set_reason(device, cause, None, wall_ms)
        return events

    def _is_cut_off(self, device: WatchedDevice) -> bool:
        return Condition.CUT_OFF in self._detector.device_summary(device.row).conditions

    def _room_for(self, cause: str) -> dict[str, Any]:
        return {name: getattr(self._config, name) for name in _SETTINGS_BEHIND.get(cause, ())}

    def _review_gateway(self, gateway: WatchedDevice, wall_ms: int) -> list[AlarmEvent]:
        """A gateway's fault lasts only while some device behind it is missed."""
        watched, reasons = self._watched, gateway.alarm(Kind.FAULT).reasons
        if "gateway" not in reasons:
            return []
        if any(
            self._is_cut_off(each)
            for each in watched.devices.values()
            if watched.gateway_of(each) == gateway.key
        ):
            return self._set_gateway(gateway.key, wall_ms, down=True)
        if reasons["gateway"].inherited is not None and watched.behind[gateway.key]:
            return []  # A detector that has lost its state does not yet count any device as silent.
        del reasons["gateway"]
        ending: dict[str, Any] = {"summary": "No device is missed any more", "acknowledged": True}
        return gateway.settle(Kind.FAULT, wall_ms, **({} if reasons else ending))

    def _set_gateway(self, key: DeviceKey, time_ms: int, *, down: bool) -> list[AlarmEvent]:
        behind = "of this site" if key.device == NETWORK else f"behind {key.device}"
        reason = wording.cut_off(len(self._watched.behind[key]), behind) if down else None
        return _set_reason(self._watched.require(key), "gateway", reason, time_ms)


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
