"""Compares the inventory with what devices really send, so that no listed limit is lost unseen."""

from firedamp.alarms import present
from firedamp.alarms.devices import WatchedDevices
from firedamp.alarms.faults import DeviceFaults
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.detection.config import DetectionConfig
from firedamp.detection.detector import Detector
from firedamp.domain.phrases import listed
from firedamp_schemas.alarms import AlarmEvent, Kind
from firedamp_schemas.names import DeviceKey

_CAUSE = "inventory"
_INTERVALS_TO_WAIT = 3


class ListingCheck:
    def __init__(
        self,
        config: DetectionConfig,
        watched: WatchedDevices,
        detector: Detector,
        faults: DeviceFaults,
    ) -> None:
        self._config, self._watched = config, watched
        self._detector, self._faults = detector, faults
        self._patience_s: dict[DeviceKey, float] = {}
        """For each device whose limits lack a channel, how much longer to wait for it."""

    def review(self, wall_ms: int, listened_s: float) -> list[AlarmEvent]:
        events: list[AlarmEvent] = []
        devices, changed = self._watched.devices, self._watched.take_changed()
        for key in self._patience_s:
            self._patience_s[key] -= listened_s
        due = {key for key, left_s in self._patience_s.items() if left_s <= 0}
        for key in sorted(changed | due):
            if device := devices.get(key):
                events += self._retire_namesake(device, wall_ms)
                events += self._check_limits(device, wall_ms)
            else:
                self._patience_s.pop(key, None)
        return events

    def _retire_namesake(self, device: WatchedDevice, wall_ms: int) -> list[AlarmEvent]:
        """Once `Pump room` reports, the listed `PUMP ROOM` is no longer waited for."""
        if device.profile is None or device.profile.key == device.key or not device.channels:
            return []
        namesake = self._watched.devices.get(device.profile.key)
        if namesake is None or namesake.channels:
            return []
        namesake.memory.forgotten = True
        present.await_afresh(namesake, self._detector)
        return self._faults.report(namesake.key, "silent", None, wall_ms)

    def _check_limits(self, device: WatchedDevice, wall_ms: int) -> list[AlarmEvent]:
        key, profile = device.key, device.profile
        lost = profile.limits_without_channel(device.channels) if profile else []
        stands = device.is_active(Kind.FAULT) and _CAUSE in device.alarm(Kind.FAULT).reasons
        if not (profile and lost and device.channels):
            self._patience_s.pop(key, None)
            return self._faults.report(key, _CAUSE, None, wall_ms) if stands else []
        # Some devices send each channel in a message of its own.
        wait_s = max(self._config.silent_after_s, _INTERVALS_TO_WAIT * (profile.interval_s or 0))
        if self._patience_s.setdefault(key, wait_s) > 0 and not stands:
            return []
        del self._patience_s[key]
        summary = (
            f"The inventory's limits for {listed(lost)} are not in force, "
            f"as the device sends only {listed(list(device.channels))}"
        )
        return self._faults.report(key, _CAUSE, summary, wall_ms)
