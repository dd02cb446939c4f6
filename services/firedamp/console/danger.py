"""How bad the air at a sensor is now. An alarm's event only says how bad it was at the time."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from statistics import median
from typing import NamedTuple

from firedamp.domain.channels import Role
from firedamp.domain.phrases import exact, number
from firedamp.domain.setpoints import Description
from firedamp_schemas.alarms import AlarmEvent, Kind, Severity
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.state import ChannelState, DeviceState, Limits

READING_DIGITS = 4
_ABOUT_THE_READING = frozenset({"gas", "low", "high"})
"""The causes whose sentences quote a reading, and so go out of date."""
_LOGARITHMIC = frozenset(role.value for role in Role if role.logarithmic)


class Tier(IntEnum):
    ENDED = 0
    AWAITING_RESET = 1
    HARMLESS = 2
    LEAK = 3
    PAST_LOW = 4
    """Past a low set point, or the limit on an average."""
    PAST_HIGH = 5


class Danger(NamedTuple):
    """Compares as a tuple. `amount` is in multiples of a set point or of a leak threshold."""

    tier: Tier
    amount: float


@dataclass(frozen=True)
class Reading:
    """The newest value of a channel that is in alarm."""

    channel: str
    state: ChannelState
    value: float

    @property
    def text(self) -> str:
        return f"{number(self.value, READING_DIGITS)} {self.state.unit or ''}".rstrip()

    @property
    def set_point(self) -> tuple[str, float, bool] | None:
        """The gravest set point passed: its name, its value, and whether it lies below air."""
        return next((one for one in _set_points(self.state) if self._is_past(*one[1:])), None)

    def _is_past(self, point: float, falling: bool) -> bool:
        return self.value <= point if falling else self.value >= point

    def danger(self, usual_threshold: float | None) -> Danger:
        if past := self.set_point:
            name, point, falling = past
            # Oxygen's set points lie close to clean air, so its distance counts from there.
            clean = (self.state.baseline or 0.0) if self.state.role == Role.OXYGEN else 0.0
            beyond = (point - self.value if falling else self.value - point) / (
                abs(point - clean) or 1
            )
            return Danger(Tier.PAST_HIGH if name == "high" else Tier.PAST_LOW, 1 + beyond)
        rise = _rise(self.state, self.value)
        return Danger(Tier.LEAK, rise / usual_threshold if usual_threshold else rise)

    def sentence(self) -> str:
        baseline, begins = self.state.baseline, f"{self.channel} is {self.text}"
        if past := self.set_point:
            name, point, falling = past
            side = "below" if falling else "above"
            return f"{begins}, at or {side} its {name} set point of {exact(point)}"
        if baseline is None:
            return begins
        side = "below" if self.value < baseline else "above"
        gap = abs(self.value - baseline)
        return f"{begins}, which is {number(gap)} {side} its baseline"


@dataclass(frozen=True)
class Sensor:
    """A device's gas alarms, with what it reads now."""

    alarms: list[AlarmEvent]
    """The one that matters most comes first."""
    device: DeviceState | None
    reading: Reading | None
    danger: Danger

    @property
    def alarm(self) -> AlarmEvent:
        return self.alarms[0]

    @property
    def began(self) -> int:
        return min(alarm.raised_at or alarm.time for alarm in self.alarms)

    @property
    def rank(self) -> tuple[Danger, int, int, str]:
        return self.danger, self.alarm.severity.rank, self.began, self.alarm.device

    @property
    def sentence(self) -> str:
        alarm, reading = self.alarm, self.reading
        is_current = alarm.active and not alarm.late and reading is not None
        quotes = not alarm.causes or alarm.causes[0].code in _ABOUT_THE_READING
        if reading and is_current and quotes and reading.state.role != Role.VERDICT:
            return reading.sentence()
        return alarm.summary


def assess(alarms: Iterable[AlarmEvent], devices: Mapping[DeviceKey, DeviceState]) -> list[Sensor]:
    """The devices that have these gas alarms, most endangered first."""
    by_device: dict[DeviceKey, list[AlarmEvent]] = defaultdict(list)
    for alarm in alarms:
        by_device[alarm.key].append(alarm)
    usual = _usual_thresholds(devices[key] for key in by_device if key in devices)
    sensors = [_sensor(own, devices.get(key), usual) for key, own in by_device.items()]
    return sorted(sensors, key=lambda sensor: sensor.rank, reverse=True)


def _sensor(
    alarms: list[AlarmEvent], device: DeviceState | None, usual: Mapping[str, float]
) -> Sensor:
    alarms.sort(
        key=lambda one: (one.active, one.standing, one.kind is Kind.LIMIT, one.severity.rank),
        reverse=True,
    )
    lead = alarms[0]
    measured = [
        (reading.danger(usual.get(reading.channel)), reading)
        for alarm in alarms
        if alarm.active == lead.active
        for reading in _readings(alarm, device)
    ]
    danger, reading = max(measured, key=lambda pair: pair[0], default=(None, None))
    tier, amount = danger or Danger(Tier.LEAK, 0.0)
    if not lead.active:
        tier = Tier.AWAITING_RESET if lead.standing else Tier.ENDED
    elif lead.kind is Kind.LIMIT and tier < Tier.PAST_LOW:
        # An average, or a reading that has just dipped. With no reading, trust the alarm.
        is_grave = reading is None and lead.severity is Severity.CRITICAL
        tier, amount = Tier.PAST_HIGH if is_grave else Tier.PAST_LOW, 0.0
    elif lead.severity is Severity.LOW and tier is Tier.LEAK:
        tier = Tier.HARMLESS
    return Sensor(alarms, device, reading, Danger(tier, amount))


def _readings(alarm: AlarmEvent, device: DeviceState | None) -> Iterator[Reading]:
    """The device's present readings, but none while its state is still older than the alarm."""
    if device is None or (device.last_reading or 0) < (alarm.raised_at or 0):
        return
    named = [cause.channel for cause in alarm.causes if cause.channel]
    for name in dict.fromkeys(named):
        if (state := device.channels.get(name)) and state.value is not None:
            yield Reading(name, state, state.value)


def _usual_thresholds(devices: Iterable[DeviceState]) -> dict[str, float]:
    """One scale for each channel name.

    With a scale of its own, a quiet sensor would outrank one in more gas.
    """
    rises = defaultdict(list)
    for device in devices:
        for name, state in device.channels.items():
            if state.threshold is not None and (rise := _rise(state, state.threshold)) > 0:
                rises[name].append(rise)
    return {name: median(found) for name, found in rises.items()}


def _rise(state: ChannelState, value: float) -> float:
    """How far a value lies from the baseline, towards gas. A resistance counts by its ratio."""
    if state.baseline is None:
        return 0.0
    by_ratio = state.role in _LOGARITHMIC and value > 0 and state.baseline > 0
    change = math.log(value / state.baseline) if by_ratio else value - state.baseline
    return -change if state.direction == "falls" else change


def _set_points(state: ChannelState) -> Iterator[tuple[str, float, bool]]:
    if limits := state.limits:
        if limits.high is not None:
            yield "high", limits.high, _high_falls(state, limits)
        if limits.low is not None:
            yield "low", limits.low, limits.falling


def _high_falls(state: ChannelState, limits: Limits) -> bool:
    return Description(Role(state.role), state.gas, state.unit, limits, state.range).high_falls
