"""Lays out a channel's history for an SVG template. Positions are per cent from the top left."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firedamp.console.axes import Floats, Scale, Tick, across, time_ticks
from firedamp.console.fleet import is_watched
from firedamp.console.formatting import Clock, words
from firedamp.console.past_alarms import PastAlarm
from firedamp.domain.phrases import exact
from firedamp.domain.time import Span
from firedamp.store.outline import Outline
from firedamp_schemas.alarms import Kind
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.state import ChannelState, DeviceState, Maintenance
from firedamp_schemas.times import MINUTE_MS

_GAP_IN_INTERVALS = 3.5


@dataclass(frozen=True)
class SensorHistory:
    """What is known of one device over the charted period."""

    key: DeviceKey
    state: DeviceState | None
    outline: Outline
    alarms: Sequence[PastAlarm] = ()
    upkeep: Sequence[Maintenance] = ()

    @property
    def name(self) -> str:
        return (self.state and self.state.name) or self.key.device

    def channel(self, name: str) -> ChannelState | None:
        return self.state.channels.get(name) if self.state else None


class Line(NamedTuple):
    sensor: int
    """Its place among the charted sensors, which gives its colour."""
    name: str
    least: float
    greatest: float
    signal: str
    """An SVG path around the least and greatest readings, broken where there are none."""
    baseline: str
    threshold: str


class Stretch(NamedTuple):
    start: float
    width: float
    kind: Kind
    label: str


@dataclass(frozen=True)
class Chart:
    channel: str
    unit: str | None
    watched: bool
    span: Span
    lines: list[Line]
    levels: dict[str, Tick]
    """The set points in view."""
    alarms: list[Stretch]
    upkeep: list[Tick]
    value_ticks: list[Tick]
    time_ticks: list[Tick]


class _Curve(NamedTuple):
    times: Floats
    values: Floats


def draw(channel: str, sensors: Sequence[SensorHistory], clock: Clock) -> Chart | None:
    """None if no sensor has a reading of the channel in the period."""
    curves = {index: found for index, one in enumerate(sensors) if (found := _curves(one, channel))}
    if not curves:
        return None
    drawn = [sensors[index] for index in curves]
    span, state = drawn[0].outline.span, drawn[0].channel(channel)
    scale = Scale(np.concatenate([curve.values for own in curves.values() for curve in own]))
    watched = state is None or is_watched(state)
    return Chart(
        channel=channel,
        unit=state.unit if state else None,
        watched=watched,
        span=span,
        lines=[_line(index, sensors[index], own, scale) for index, own in curves.items()],
        levels={
            name: Tick(float(scale.y(value)), f"{name} limit {exact(value)}")
            for name, value in _set_points(state).items()
            if scale.bottom <= value <= scale.top
        },
        alarms=[
            _stretch(span, alarm, sensor.name, clock)
            for sensor in drawn
            for alarm in sensor.alarms
            if channel in alarm.channels
            or (watched and (alarm.kind is Kind.LEAK or not alarm.channels))
        ],
        upkeep=[
            Tick(float(across(span, one.time)), f"{words(one.action)}, {clock.time(one.time)}")
            for sensor in drawn
            for one in sensor.upkeep
            if watched and one.channel in {None, channel}
        ],
        value_ticks=[Tick(float(scale.y(value)), scale.label(value)) for value in scale.ticks],
        time_ticks=time_ticks(span, clock),
    )


def _curves(sensor: SensorHistory, channel: str) -> list[_Curve]:
    """The lows, the highs, the baseline and the threshold."""
    lows, highs = (_Curve(*sensor.outline.series(name, channel)) for name in ("low", "high"))
    if not len(lows.times):
        return []
    learned = (_learned(sensor, channel, name, lows.times) for name in ("baseline", "threshold"))
    return [lows, highs, *learned]


def _learned(sensor: SensorHistory, channel: str, figure: str, reading_times: Floats) -> _Curve:
    """One of the detector's figures, under every reading.

    It is stored once a minute, so a backlog that is judged in a moment has none of its own. The
    figures on either side of it stand in.
    """
    times, values = sensor.outline.series(figure, channel)
    present = getattr(sensor.channel(channel), figure, None)
    last_ms = sensor.state.last_reading if sensor.state else None
    if present is not None and last_ms is not None:
        is_near = last_ms < sensor.outline.span.end_ms + MINUTE_MS
        if not len(times) or (is_near and last_ms > times[-1]):
            times, values = np.r_[times, last_ms], np.r_[values, present]
    if not len(times):
        return _Curve(times, values)
    return _Curve(reading_times, np.interp(reading_times, times, values))


def _line(index: int, sensor: SensorHistory, curves: list[_Curve], scale: Scale) -> Line:
    lows, highs, *learned = curves
    x = across(sensor.outline.span, lows.times)
    runs = _unbroken_runs(lows.times, sensor.outline.step_ms)
    signal = "".join(
        _path(
            np.r_[x[run], x[run][::-1]], scale.y(np.r_[highs.values[run], lows.values[run][::-1]])
        )
        + "Z"
        for run in runs
    )
    baseline, threshold = (
        "".join(_path(x[run], scale.y(one.values[run])) for run in runs) if len(one.times) else ""
        for one in learned
    )
    least, greatest = float(lows.values.min()), float(highs.values.max())
    return Line(index, sensor.name, least, greatest, signal, baseline, threshold)


def _unbroken_runs(times: Floats, step_ms: int) -> list[NDArray[np.intp]]:
    intervals = np.diff(times)
    usual = np.median(intervals) if len(intervals) else step_ms
    breaks = np.flatnonzero(intervals > _GAP_IN_INTERVALS * usual) + 1
    return np.split(np.arange(len(times)), breaks)


def _path(x: Floats, y: Floats) -> str:
    points = zip(x.tolist(), y.tolist(), strict=True)
    return "M" + "L".join(f"{left:g} {top:g}" for left, top in points)


def _set_points(state: ChannelState | None) -> dict[str, float]:
    if state is None or state.limits is None:
        return {}
    named = {"low": state.limits.low, "high": state.limits.high}
    return {name: value for name, value in named.items() if value is not None}


def _stretch(span: Span, alarm: PastAlarm, sensor: str, clock: Clock) -> Stretch:
    start, end = across(span, [alarm.start_ms, alarm.end_ms or clock.now_ms]).tolist()
    label = f"{words(alarm.kind)} at {sensor}, {clock.time(alarm.start_ms)}"
    return Stretch(start, round(max(end - start, 0), 2), alarm.kind, label)
