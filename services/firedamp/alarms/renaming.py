"""Gives a device's baselines and records to the name by which it reports from now on."""

from collections.abc import Iterable

from firedamp.alarms import inherited, present
from firedamp.alarms.devices import WatchedDevices, is_real
from firedamp.alarms.extent import worst
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import Alarm
from firedamp.alarms.recovery import Recovery
from firedamp.detection.detector import Detector
from firedamp.domain.errors import FiredampError
from firedamp_schemas.alarms import GAS_KINDS, AlarmEvent, Kind
from firedamp_schemas.names import DeviceKey


def is_held_back(
    former: Iterable[AlarmEvent], heir: Iterable[AlarmEvent], *, has_moved: bool
) -> bool:
    """Whether a rename must wait for these latest events of the two names.

    Once the readings have moved to the new name, only they can end an active alarm, so it goes too.
    """
    waiting = [one for one in former if not one.active] if has_moved else [*former, *heir]
    return any(one.kind in GAS_KINDS and one.needs_attention for one in waiting)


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
        has_moved = False
        if heir and heir.channels:
            last_ms = self._detector.newest_ms(former.row) or 0
            if (heir.memory.first_reading or 0) < last_ms:
                raise FiredampError(
                    f"{key} reported while {former.key} did, so it is another device"
                )
            has_moved = (self._detector.newest_ms(heir.row) or 0) > last_ms
        if is_held_back(_latest(former), _latest(heir) if heir else [], has_moved=has_moved):
            raise FiredampError("one of the two names has a gas alarm: wait until that is settled")

    def hand_down(self, former: WatchedDevice, key: DeviceKey, wall_ms: int) -> list[AlarmEvent]:
        """Remove the former device, and raise its gas alarms under the new name.

        The next tick announces the faults that have come along.
        """
        record, old = self._watched.save(former), former.memory
        self._watched.remove(former)
        heir = self._watched.require(key)
        new = heir.memory
        # A rename must not put a working device out of service.
        if heir.channels or new.out_of_service:
            old.out_of_service = new.out_of_service
            old.taken_out_by, old.taken_out_at = new.taken_out_by, new.taken_out_at
        is_renewed = any(one.action != "bump_test" for one in new.maintenance)
        if former.channels and not is_renewed:
            heir = self._watched.load(key, record)
            heir.memory.alarms = {kind: _lasting(kind, one) for kind, one in old.alarms.items()}
            present.await_afresh(heir, self._detector)
            self._detector.expect(heir.row)
        for kind in GAS_KINDS & old.alarms.keys():
            _carry_gas(old.alarms[kind], new.alarms.setdefault(kind, Alarm()))
        old.alarms = new.alarms
        old.maintenance += new.maintenance
        old.channel_due |= new.channel_due
        old.test = new.test
        self._recovery.reinstate(key, old, replayed=False)
        # Once the store has both names' events as one device's, these must be the latest.
        return [event for kind in sorted(GAS_KINDS) for event in heir.settle(kind, wall_ms + 1)]


def _latest(device: WatchedDevice) -> list[AlarmEvent]:
    return [alarm.latest for alarm in device.memory.alarms.values() if alarm.latest]


def _carry_gas(former: Alarm, heir: Alarm) -> None:
    """The alarm stays as severe as it was, so a latch goes along too."""
    if former.reasons and former.latest:
        heir.reasons = inherited.inherit(former.reasons, heir.reasons)
        heir.least_severity = worst(heir.least_severity, former.latest.severity)


def _lasting(kind: Kind, alarm: Alarm) -> Alarm:
    """The reasons that the readings would not bring back."""
    return Alarm(
        reasons={
            name: reason
            for name, reason in alarm.reasons.items()
            if kind is Kind.DRIFT or reason.code in inherited.ENDED_BY_PEOPLE
        }
    )
