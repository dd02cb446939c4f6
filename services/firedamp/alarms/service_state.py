"""A device that is being tested with gas or is out of service, and its way back.

Its alarms are recorded all the while, but annunciated only if they outlast that time.
"""

from collections.abc import Collection

from firedamp.alarms import present
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import GasTest
from firedamp.detection.detector import Detector
from firedamp.detection.findings import Condition
from firedamp_schemas.alarms import GAS_KINDS, AlarmEvent, Change, Kind, Severity

_LAG_INTERVALS, _LEAST_LAG_S = 2.5, 5.0
"""How long the readings may take to show what is at the sensor now."""
_FALLING = 0.97
_GAS_IN_THE_AIR = Condition.GAS | Condition.LOW | Condition.HIGH


def close_test(
    device: WatchedDevice, detector: Detector, test: GasTest, *, ended_at: int | None = None
) -> None:
    """Note that no more test gas is coming. `ended_at` is when the operator turned it off."""
    gas, interval_s = present.gas_by_channel(device, detector), present.interval_s(device, detector)
    may_be_unseen = not test.gas_seen and interval_s >= _LEAST_LAG_S
    lag_ms = round(1000 * max(_LAG_INTERVALS * interval_s, _LEAST_LAG_S))
    wait_ms = lag_ms if gas or may_be_unseen else 0
    test.awaited = (detector.newest_ms(device.row) or 0) + wait_ms
    if ended_at is not None:
        test.check_at, test.gas = ended_at + wait_ms, gas


def review_test(
    device: WatchedDevice, detector: Detector, wall_ms: int, author: str | None = None
) -> list[AlarmEvent]:
    """End the test if its gas has cleared, if the gas stays too long, or if its time is up."""
    test = device.memory.test
    if test is None:
        return []
    if wall_ms < test.until:
        if test.awaited is None:
            return []
        overdue = test.check_at is not None and wall_ms >= test.check_at
        if not overdue and (detector.newest_ms(device.row) or 0) < test.awaited:
            return []
        if gas := present.gas_by_channel(device, detector):
            if test.check_at is None:
                return []
            if all(each < _FALLING * test.gas.get(name, 0.0) for name, each in gas.items()):
                close_test(device, detector, test, ended_at=wall_ms)
                return []
    events = dismiss_gas_that_has_gone(device, detector, wall_ms)
    device.memory.test = None
    return events + sync_service(device, detector, wall_ms, author)


def end_spent_test(device: WatchedDevice, detector: Detector, time_ms: int) -> list[AlarmEvent]:
    """End a finished test before a reading is judged, so that real gas does not wait for a tick."""
    test = device.memory.test
    if test is None or test.awaited is None or time_ms <= test.awaited:
        return []
    if present.gas_reasons(device):
        return []
    device.memory.test = None
    return sync_service(device, detector, time_ms)


def dismiss_gas_that_has_gone(
    device: WatchedDevice, detector: Detector, wall_ms: int
) -> list[AlarmEvent]:
    """End the reasons that test gas gave, without the usual wait before an alarm clears."""
    reasons, kept = present.gas_reasons(device), {*present.gas_by_channel(device, detector)}
    kept.update(one.channel or "" for kind, _, one in reasons if not device.alarm(kind).began_aside)
    for kind, name, reason in reasons:
        channel = device.channels.get(reason.channel or "")
        if channel and channel.name not in kept and reason.code != "slow":
            detector.dismiss(channel, _GAS_IN_THE_AIR)
            device.note_reported(kind, reason.since, detector.newest_ms(device.row) or 0)
            device.end_reason(kind, name)
    return device.settle_all(sorted(GAS_KINDS), wall_ms, ending="The gas has gone")


def renew_calibrated(device: WatchedDevice, detector: Detector, wall_ms: int) -> list[AlarmEvent]:
    """Learn afresh the channels that were calibrated in a test, as each gets back to clean air."""
    if device.memory.test or not (waiting := device.memory.awaiting_clean_air):
        return []
    in_gas = {*present.gas_by_channel(device, detector)}
    in_gas.update(reason.channel or "" for _, _, reason in present.gas_reasons(device))
    clean = [name for name in waiting if name not in in_gas]
    return renew(device, detector, clean, wall_ms, "The sensor was calibrated") if clean else []


def renew(
    device: WatchedDevice,
    detector: Detector,
    names: Collection[str],
    wall_ms: int,
    why: str,
    author: str | None = None,
) -> list[AlarmEvent]:
    """Learn these channels afresh, taking the present air for clean."""
    # Older readings had another baseline, so they must not raise a late alarm.
    device.note_reported(Kind.LEAK, 0, detector.newest_ms(device.row) or 0)
    memory = device.memory
    memory.awaiting_clean_air = [name for name in memory.awaiting_clean_air if name not in names]
    for name in names:
        if (channel := device.channels.get(name)) and channel.description.role.learned:
            detector.restart(channel)
            device.forget_learning(name)
    return device.settle_all((Kind.LEAK, Kind.DRIFT), wall_ms, ending=why, author=author)


def sync_service(
    device: WatchedDevice, detector: Detector, wall_ms: int, author: str | None = None
) -> list[AlarmEvent]:
    """Make the kernels and the alarms follow whether the device is in service."""
    aside = device.set_aside is not None
    detector.set_paused(device.row, aside)
    events = []
    for kind, alarm in device.memory.alarms.items():
        latest = alarm.latest
        if not latest or latest.out_of_service == aside or (aside and not latest.standing):
            continue
        fields = {}
        if not aside:
            # An alarm that ended out of service needs no acknowledgement, but one that stands does.
            fields["acknowledged"] = not latest.standing
            alarm.began_aside = False
            if latest.active and latest.severity is Severity.CRITICAL:
                fields["latched"] = kind in device.config.latching
                alarm.end_shelving()  # It may have been shelved as test gas.
        change = Change.OUT_OF_SERVICE if aside else Change.IN_SERVICE
        events.append(device.repeat(kind, change, wall_ms, author=author, **fields))
    return events
