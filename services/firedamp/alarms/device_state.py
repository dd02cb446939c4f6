"""A device's state as operators see it."""

import math
from collections.abc import Iterable

from firedamp.alarms import register
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import DeviceMemory
from firedamp.alarms.wording import figure
from firedamp.detection import findings
from firedamp.detection.detector import Detector
from firedamp.detection.findings import ChannelPhase, DeviceSummary
from firedamp.detection.tables import Channel
from firedamp_schemas.state import ChannelState, DeviceState, Habit, OutOfService, Phase

_SHOWN_RECORDS = 20
_PHASE_NAMES = {phase: phase.name.lower() for phase in ChannelPhase}


def describe(device: WatchedDevice, detector: Detector, *, habits: bool = True) -> DeviceState:
    now, memory, profile = detector.device_summary(device.row), device.memory, device.profile
    alarms = memory.alarms.items()
    channels = {
        name: of_channel(device, detector, one, habits=habits)
        for name, one in device.channels.items()
    }
    sensors = register.entries(device)
    return DeviceState(
        site=device.key.site,
        device=device.key.device,
        phase=_phase(device, now, (each.phase for each in channels.values())),
        name=profile.name if profile else None,
        zone=device.zone_name,
        model=profile.model if profile else None,
        listed=profile is not None and profile.key == device.key,
        first_reading=memory.first_reading,
        last_reading=now.newest_ms,
        interval_s=figure(now.interval) or None,
        channels=channels,
        alarms=[kind for kind, alarm in alarms if alarm.latest and alarm.latest.standing],
        shelved={kind: alarm.shelved_until for kind, alarm in alarms if alarm.shelved_until},
        out_of_service=_out_of_service(memory),
        calibration_due=register.device_due(device, sensors),
        sensors=sensors,
        maintenance=memory.maintenance[-_SHOWN_RECORDS:],
        marks=[mark.listed for mark in memory.marks],
    )


def _out_of_service(memory: DeviceMemory) -> OutOfService | None:
    if (reason := memory.out_of_service) is None:
        return None
    return OutOfService(reason=reason, author=memory.taken_out_by, time=memory.taken_out_at)


def phase_of(device: WatchedDevice, detector: Detector) -> Phase:
    """The device's phase alone, which is far cheaper to find than its whole description."""
    learned = (one for one in device.channels.values() if one.description.role.learned)
    phases = (_PHASE_NAMES[detector.summary(one).phase] for one in learned)
    return _phase(device, detector.device_summary(device.row), phases)


def _phase(device: WatchedDevice, now: DeviceSummary, of_channels: Iterable[str | None]) -> Phase:
    if device.set_aside:
        return Phase.OUT_OF_SERVICE if device.memory.out_of_service else Phase.TESTING
    if now.newest_ms is None:
        return Phase.WAITING if device.profile else Phase.UNWATCHED
    if not now.expected:
        return Phase.WAITING
    if now.is_silent:
        return Phase.SILENT
    phases = set(filter(None, of_channels))
    if not phases:
        return Phase.UNWATCHED
    return Phase.WARMING_UP if _PHASE_NAMES[ChannelPhase.STARTING] in phases else Phase.WATCHING


def habit_id(habit: findings.Habit) -> str:
    return f"habit-{habit.number}"


def _listed(habit: findings.Habit) -> Habit:
    return Habit(
        id=habit_id(habit),
        days=habit.days,
        hour_utc=round(habit.hour, 1) % 24,
        usual=float(f"{habit.usual:.4g}"),
        most=float(f"{habit.most:.4g}"),
        duration_s=round(habit.lasts),
        revoked=habit.revoked,
    )


def of_channel(
    device: WatchedDevice, detector: Detector, channel: Channel, *, habits: bool = True
) -> ChannelState:
    description, now = channel.description, detector.summary(channel)
    has_baseline, history = description.role.learned, device.memory.drift.get(channel.name)
    return ChannelState(
        role=description.role,
        direction=("falls" if description.falls else "rises") if has_baseline else None,
        phase=_PHASE_NAMES[now.phase] if has_baseline else None,
        gas=description.gas,
        unit=description.unit,
        value=None if math.isnan(now.value) else now.value,
        baseline=figure(now.baseline),
        threshold=figure(now.threshold),
        drift=history.percent if history else None,
        drift_per_month=history.percent_per_month if history else None,
        limits=description.limits,
        twa=figure(now.twa),
        stel=figure(now.stel),
        range=description.range or device.memory.ranges.get(channel.name),
        habits=[*map(_listed, detector.habits(channel))] if habits else [],
    )
