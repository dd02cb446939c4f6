"""Lays out a channel's history for an SVG template. Positions are per cent from the top left."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firedamp.console.fleet import is_watched
from firedamp.console.formatting import Clock
from firedamp.console.history import ReadingExtremes
from firedamp.domain.phrases import number
from firedamp.domain.time import Span
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.state import ChannelState, DeviceState
from firedamp_schemas.times import DAY_MS, HOUR_MS, MINUTE_MS

WINDOWS = {
    "5m": 5 * MINUTE_MS,
    "15m": 15 * MINUTE_MS,
    "1h": HOUR_MS,
    "6h": 6 * HOUR_MS,
    "24h": DAY_MS,
    "7d": 7 * DAY_MS,
}
_TICKS_MS = (2 * MINUTE_MS, 5 * MINUTE_MS, 15 * MINUTE_MS, 2 * HOUR_MS, 6 * HOUR_MS, 2 * DAY_MS)
_ENOUGH_READINGS = 30
_GAP_IN_INTERVALS = 3.5

Floats = NDArray[np.float64]


class ChartMark(NamedTuple):
    position: float
    label: str


class Stretch(NamedTuple):
    start: float
    width: float


@dataclass(frozen=True)
class Chart:
    channel: str
    unit: str | None
    watched: bool
    least: float
    greatest: float
    latest: float | None
    """The middle of the last step, where steps are short enough for that to mean something."""
    signal: str
    """An SVG path around the least and greatest readings, broken where there are none."""
    baseline: str
    threshold: str
    levels: list[ChartMark]
    alarms: list[Stretch]
    value_ticks: list[ChartMark]
    time_ticks: list[ChartMark]


def end_of(device: DeviceState, now_ms: int) -> int | None:
    """None for the present. A device that has long been silent shows its last readings instead."""
    last = device.last_reading
    return last + MINUTE_MS if last is not None and now_ms - last > DAY_MS else None


def fitting_window(device: DeviceState, alarms: Sequence[AlarmEvent], now_ms: int) -> str:
    """The shortest window with enough readings in it, and some time before the alarms began."""
    end_ms = end_of(device, now_ms) or now_ms
    starts = [alarm.raised_at or alarm.time for alarm in alarms if alarm.needs_attention]
    earliest_ms = min([device.last_reading or end_ms, *starts])
    readings_ms = (device.interval_s or 0) * 1000 * _ENOUGH_READINGS
    needed_ms = max(readings_ms, (end_ms - earliest_ms) * 1.25)
    return next((name for name, size in WINDOWS.items() if size >= needed_ms), "7d")


def draw(
    trace: ReadingExtremes,
    channel: str,
    state: ChannelState,
    alarms: Sequence[AlarmEvent],
    clock: Clock,
) -> Chart | None:
    """None if the channel has no reading in the trace."""
    times, lows, highs = _series(trace, channel)
    if not len(times):
        return None
    base_times, baseline = _figure(trace, channel, "baseline", state.baseline, times)
    threshold_times, threshold = _figure(trace, channel, "threshold", state.threshold, times)
    scale = _Scale(np.concatenate([lows, highs, baseline, threshold]))
    x = _across(trace.span, times)
    return Chart(
        channel=channel,
        unit=state.unit,
        watched=is_watched(state),
        least=float(lows.min()),
        greatest=float(highs.max()),
        latest=float(lows[-1] / 2 + highs[-1] / 2) if trace.step_ms < MINUTE_MS else None,
        signal="".join(
            _path(np.r_[x[run], x[run][::-1]], scale.y(np.r_[highs[run], lows[run][::-1]])) + "Z"
            for run in _unbroken_runs(times, trace.step_ms)
        ),
        baseline=_path(_across(trace.span, base_times), scale.y(baseline)),
        threshold=_path(_across(trace.span, threshold_times), scale.y(threshold)),
        levels=[
            ChartMark(float(scale.y(value)), f"{label} {number(value)}")
            for value, label in _set_points(state)
            if scale.bottom <= value <= scale.top
        ],
        alarms=[stretch for alarm in alarms if (stretch := _stretch(trace.span, alarm)).width],
        value_ticks=[ChartMark(float(scale.y(value)), scale.label(value)) for value in scale.ticks],
        time_ticks=_time_ticks(trace.span, clock),
    )


class _Scale:
    """A range with round ends that holds the values."""

    def __init__(self, values: Floats) -> None:
        least, greatest = map(float, np.clip([values.min(), values.max()], -1e300, 1e300))
        spread = max(greatest - least, abs(greatest) * 1e-3)
        rough = (spread if spread > 1e-300 else 1) / 4
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(size * power for size in (1, 2, 5, 10, 20) if size * power >= rough)
        first, last = math.floor(least / step), math.floor(greatest / step) + 1
        self.ticks = [index * step for index in range(first, last + 1)]
        self.bottom, self.top = self.ticks[0], self.ticks[-1]

    def y(self, values: Floats | float) -> Floats:
        inside = np.clip(values, self.bottom, self.top)
        return np.asarray((100 * (self.top - inside) / (self.top - self.bottom)).round(2))

    def label(self, tick: float) -> str:
        largest = max(self.top, -self.bottom)
        for size, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
            if tick and 10 * size <= largest < 1e13:
                return number(tick / size, 6) + prefix
        return number(tick, 6)


def _series(trace: ReadingExtremes, channel: str) -> tuple[Floats, Floats, Floats]:
    """The middle of each step in which the channel has readings, with its least and greatest."""
    if channel not in trace.lows.channels:
        return np.empty(0), np.empty(0), np.empty(0)
    column = trace.lows.channels.index(channel)
    lows, highs = trace.lows.values[:, column], trace.highs.values[:, column]
    present = ~np.isnan(lows)
    middles = trace.lows.times[present].astype(np.float64) + trace.step_ms / 2
    return middles, lows[present], highs[present]


def _figure(
    trace: ReadingExtremes, channel: str, name: str, present: float | None, reading_times: Floats
) -> tuple[Floats, Floats]:
    """The history of one of the detector's figures. It is stored only once a minute, so its
    present value carries it up to the last reading."""
    rows = [
        (float(point.time_ms), float(point.fields[name]))
        for point in trace.baselines
        if point.tags.get("channel") == channel and name in point.fields
    ]
    if present is not None:
        rows.append((reading_times[-1], present))
    times, values = np.array(sorted(rows), np.float64).reshape(-1, 2).T
    return times, values


def _unbroken_runs(times: Floats, step_ms: int) -> list[NDArray[np.intp]]:
    intervals = np.diff(times)
    usual = np.median(intervals) if len(intervals) else step_ms
    breaks = np.flatnonzero(intervals > _GAP_IN_INTERVALS * usual) + 1
    return np.split(np.arange(len(times)), breaks)


def _across(span: Span, times: Floats) -> Floats:
    return np.clip(100 * (times - span.start_ms) / (span.end_ms - span.start_ms), 0, 100).round(2)


def _path(x: Floats, y: Floats) -> str:
    thinned = slice(None, None, 1 + len(x) // 1000)
    points = zip(x[thinned].tolist(), y[thinned].tolist(), strict=True)
    return "M" + "L".join(f"{left:g} {top:g}" for left, top in points) if len(x) else ""


def _set_points(state: ChannelState) -> list[tuple[float, str]]:
    if state.limits is None:
        return []
    named = (state.limits.low, "low limit"), (state.limits.high, "high limit")
    return [(value, label) for value, label in named if value is not None]


def _stretch(span: Span, alarm: AlarmEvent) -> Stretch:
    """Once an operator has acted on an ended alarm, its event no longer says when it ended."""
    began = alarm.raised_at or alarm.time
    ended = span.end_ms if alarm.active else began if alarm.author else alarm.time
    start, end = _across(span, np.array([began, ended], np.float64)).tolist()
    return Stretch(start, round(max(end - start, 0), 2))


def _time_ticks(span: Span, clock: Clock) -> list[ChartMark]:
    window_ms = span.end_ms - span.start_ms
    step_ms = next((step for step in _TICKS_MS if window_ms <= 4 * step), _TICKS_MS[-1])
    offset_ms = (clock.local(span.end_ms).utcoffset() or timedelta()) // timedelta(milliseconds=1)
    first = span.start_ms + -(span.start_ms + offset_ms) % step_ms
    return [
        ChartMark(
            round(100 * (tick - span.start_ms) / window_ms, 2),
            clock.date(tick + HOUR_MS) if step_ms >= DAY_MS else f"{clock.local(tick):%H:%M}",
        )
        for tick in range(first, span.end_ms, step_ms)
    ]
