"""What a chart needs of a device's history, at a cost that does not grow with its length.

A long span is drawn from `reading_hour`, which holds one point for each hour with readings. Hours
that it lacks, or that late readings have changed, are read from the readings, and added. So it is
only a cache, and may be deleted.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firedamp.domain.errors import FiredampError
from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.domain.steps import reduce_to_steps
from firedamp.domain.time import Span, now_ms
from firedamp.store.base import Store
from firedamp.store.late_hours import MARK, SETTLED_MS, read_marks
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import DAY_MS, HOUR_MS

MEASUREMENT = "reading_hour"
_LEARNED = ("baseline", "threshold")
_MOST_QUERIES = 24
_CARRIED_MS = 7 * DAY_MS
"""How far before a span to look for a baseline, if it has none at its start."""


class Outline(NamedTuple):
    """Each step's least and greatest reading, so that no spike is averaged away."""

    span: Span
    step_ms: int
    table: Readings
    """Its columns are named as in `low:co_ppm`, for `low`, `high`, `baseline` and `threshold`."""

    @property
    def channels(self) -> list[str]:
        names = self.table.channels
        return [name.removeprefix("low:") for name in names if name.startswith("low:")]

    def series(self, figure: str, channel: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The middle of each step that has the figure, and its value there."""
        if (name := f"{figure}:{channel}") not in self.table.channels:
            return np.empty(0), np.empty(0)
        values = self.table.values[:, self.table.channels.index(name)]
        present = ~np.isnan(values)
        return self.table.times[present].astype(np.float64) + self.step_ms / 2, values[present]


def read_outline(store: Store, device: DeviceKey, span: Span, steps: int) -> Outline:
    """In about that many steps. A baseline may come from before the span."""
    step_ms = max((span.end_ms - span.start_ms) // steps, 1)
    if step_ms >= HOUR_MS / 2:
        step_ms = round(step_ms / HOUR_MS + 0.01) * HOUR_MS
        return Outline(span, step_ms, _joined(device, fill_hours(store, device, span), step_ms))
    parts = _read(store, device, span, step_ms)
    readings, learned = parts[0], parts[2:]
    if len(readings) and all(
        part.times[0] > readings.times[0] + steps * step_ms / 20 for part in learned
    ):
        before = Span(span.start_ms - _CARRIED_MS, span.start_ms)
        parts += [part[-1:] for part in _learned(store, device, before, HOUR_MS)]
    return Outline(span, step_ms, _joined(device, parts, step_ms))


def fill_hours(
    store: Store, device: DeviceKey, span: Span, *, afresh: bool = False
) -> list[Readings]:
    """Add the hours that are missing, or all of them, and return the span's hours in parts."""
    span = Span(span.start_ms // HOUR_MS * HOUR_MS, -(-span.end_ms // HOUR_MS) * HOUR_MS)
    marks = read_marks(store, device.site, span)
    known = _table(device, [] if afresh else _still_true(store, device, span, marks))
    parts = [known]
    for gap in _gaps(span, known.times):
        hours = _joined(device, _read(store, device, gap, HOUR_MS), HOUR_MS)
        parts.append(hours)
        if settled := list(_points(device, hours[hours.times <= now_ms() - SETTLED_MS], marks)):
            with suppress(FiredampError):  # A store that takes no writes can still be charted.
                store.write_points(settled)
    return parts


def _still_true(
    store: Store, device: DeviceKey, span: Span, marks: Mapping[int, float]
) -> list[Point]:
    return [
        point._replace(fields={name: one for name, one in point.fields.items() if name != MARK})
        for point in store.read_points(MEASUREMENT, span, device._asdict())
        if point.fields.get(MARK) == marks.get(point.time_ms, 0.0)
    ]


def _gaps(span: Span, known: NDArray[np.int64]) -> list[Span]:
    """The hours that are not known."""
    edges = np.r_[span.start_ms - HOUR_MS, known, span.end_ms]
    before = np.flatnonzero(np.diff(edges) > HOUR_MS)
    if not len(before):
        return []
    starts, ends = edges[before] + HOUR_MS, edges[before + 1]
    # Gaps that lie close together are read as one, so that sparse readings take few queries.
    between = starts[1:] - ends[:-1]
    widest = np.sort(np.argsort(-between, kind="stable")[: _MOST_QUERIES - 1])
    cuts = widest[between[widest] > 0]
    bounds = np.c_[starts[np.r_[0, cuts + 1]], ends[np.r_[cuts, -1]]]
    return [Span(*pair) for pair in bounds.tolist()]


def _read(store: Store, device: DeviceKey, span: Span, step_ms: int) -> list[Readings]:
    lows, highs = store.extremes(device, span, step_ms)
    extremes = [
        Readings.of_device(
            device, [f"{figure}:{name}" for name in one.channels], one.times, one.values
        )
        for figure, one in (("low", lows), ("high", highs))
    ]
    return extremes + _learned(store, device, span, step_ms)


def _learned(store: Store, device: DeviceKey, span: Span, step_ms: int) -> list[Readings]:
    """A part for each channel that has a baseline."""
    by_channel = defaultdict(list)
    for point in store.sample_points("baseline", _LEARNED, span, device._asdict(), step_ms):
        by_channel[point.tags.get("channel", "")].append(point)
    return [_table(device, points, f":{channel}") for channel, points in by_channel.items()]


def _table(device: DeviceKey, points: list[Point], suffix: str = "") -> Readings:
    names = sorted(set[str]().union(*(point.fields for point in points)))
    columns = [[point.fields.get(name, np.nan) for point in points] for name in names]
    values = np.array(columns, np.float64).reshape(len(names), len(points)).T
    times = [point.time_ms for point in points]
    return Readings.of_device(device, [name + suffix for name in names], times, values)


def _joined(device: DeviceKey, parts: Iterable[Readings], step_ms: int) -> Readings:
    mean, least, greatest = reduce_to_steps(device, filter(len, parts), step_ms)
    figures = np.array([name.partition(":")[0] for name in mean.channels], str)
    values = np.where(figures == "low", least.values, mean.values)
    values = np.where(figures == "high", greatest.values, values)
    return Readings.of_device(device, mean.channels, mean.times, values)


def _points(device: DeviceKey, hours: Readings, marks: Mapping[int, float]) -> Iterator[Point]:
    lows = [column for column, name in enumerate(hours.channels) if name.startswith("low:")]
    hours = hours[np.flatnonzero(~np.isnan(hours.values[:, lows]).all(axis=1))]
    for time_ms, row in zip(hours.times.tolist(), hours.values.tolist(), strict=True):
        fields = dict(zip(hours.channels, row, strict=True)) | {MARK: marks.get(time_ms, 0.0)}
        yield Point(MEASUREMENT, device._asdict(), time_ms, fields)
