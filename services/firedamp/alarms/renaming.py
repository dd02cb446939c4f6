"""Gives a device's baselines and records to the name by which it reports from now on."""

from firedamp.alarms import inherited, present
from firedamp.alarms.devices import WatchedDevices, is_real
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import Alarm
from firedamp.alarms.recovery import Recovery
from firedamp.detection.detector import Detector
from firedamp.domain.errors import FiredampError
from firedamp_schemas.alarms import GAS_KINDS, Kind
from firedamp_schemas.names import DeviceKey


class Renaming:
    def __init__(self, watched: WatchedDevices, detector: Detector, recovery: Recovery) -> None:
        self._watched, self._detector, self._recovery = watched, detector, recovery

    def check(self, former: WatchedDevice, key: DeviceKey) -> None:
        """Refuse what would end a gas alarm, or mix the histories of two devices."""
        if key == former.key or not is_real(former.key):
            raise FiredampError(f"{former.key} cannot take the name {key.device}")
        if former.profile and former.profile.key == former.key:
            raise FiredampError(
                f"{former.key} is in the inventory: give it its new name there, "
                "and the old one in a column `formerly`"
            )
        heir = self._watched.devices.get(key)
        for device in filter(None, (former, heir)):
            if any((one := device.latest(kind)) and one.needs_attention for kind in GAS_KINDS):
                raise FiredampError(f"{device.key} has a gas alarm: wait until that is settled")
        if heir and heir.channels:
            last_ms = self._detector.newest_ms(former.row) or 0
            if (heir.memory.first_reading or 0) < last_ms:
                raise FiredampError(
                    f"{key} reported while {former.key} did, so it is another device"
                )

    def hand_down(self, former: WatchedDevice, key: DeviceKey) -> None:
        """Remove the former device. The next tick announces the faults that have come along."""
        record, old = self._watched.save(former), former.memory
        self._watched.remove(former)
        heir = self._watched.require(key)
        new = heir.memory
        if heir.channels or new.out_of_service:  # A new name must not quieten a device at work.
            old.out_of_service = new.out_of_service
            old.taken_out_by, old.taken_out_at = new.taken_out_by, new.taken_out_at
        is_renewed = any(one.action != "bump_test" for one in new.maintenance)
        if former.channels and not is_renewed:
            heir = self._watched.load(key, record)
            heir.memory.alarms = {kind: _lasting(kind, one) for kind, one in old.alarms.items()}
            present.await_afresh(heir, self._detector)
            self._detector.expect(heir.row)
        old.alarms = new.alarms
        old.maintenance += new.maintenance
        old.channel_due |= new.channel_due
        old.test = new.test
        self._recovery.reinstate(key, old, replayed=False)


def _lasting(kind: Kind, alarm: Alarm) -> Alarm:
    """The reasons that the readings would not bring back."""
    return Alarm(
        reasons={
            name: reason
            for name, reason in alarm.reasons.items()
            if kind is Kind.DRIFT or reason.code in inherited.ENDED_BY_PEOPLE
        }
    )
