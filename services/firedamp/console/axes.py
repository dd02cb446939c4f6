"""A chart's two axes. Positions are per cent from the top left."""

import math
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firedamp.console.formatting import Clock
from firedamp.domain.phrases import number
from firedamp.domain.time import Span
from firedamp_schemas.times import DAY_MS, to_ms

Floats = NDArray[np.float64]

_MOST_TICKS = 5
"""A phone has room for this many labels."""
_CLOCK_STEPS_S = (5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200)
_DAY_STEPS = (1, 2, 4, 7, 14)
_MONTH_STEPS = (1, 2, 3, 6, 12, 24, 60, 120)
_MONTH_MS = 30.5 * DAY_MS


class Tick(NamedTuple):
    position: float
    label: str


class Scale:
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


def across(span: Span, times: ArrayLike) -> Floats:
    shares = (np.asarray(times, np.float64) - span.start_ms) / (span.end_ms - span.start_ms)
    return np.asarray(np.clip(100 * shares, 0, 100).round(2))


def time_ticks(span: Span, clock: Clock) -> list[Tick]:
    """Ticks at round times of the reader's zone, also across a change of its clocks."""
    moments = ((to_ms(moment), label) for moment, label in _round_times(span, clock))
    return [
        Tick(float(across(span, time_ms)), label)
        for time_ms, label in moments
        if span.start_ms <= time_ms < span.end_ms
    ]


def _round_times(span: Span, clock: Clock) -> Iterator[tuple[datetime, str]]:
    least_ms = (span.end_ms - span.start_ms) / _MOST_TICKS
    first = clock.local(span.start_ms)
    midnight = datetime.combine(first.date(), time(), clock.zone)
    counts = range(_MOST_TICKS + 2)
    if seconds := next((step for step in _CLOCK_STEPS_S if 1000 * step >= least_ms), None):
        step = timedelta(seconds=seconds)
        for moment in (midnight + ((first - midnight) // step + n) * step for n in counts):
            label = f"{moment:%H:%M:%S}" if seconds < 60 else f"{moment:%H:%M}"
            yield moment, _day(moment) if moment.time() == time() else label
    elif days := next((step for step in _DAY_STEPS if DAY_MS * step >= least_ms), None):
        midnight -= timedelta(days=(first.toordinal() - 1) % days)  # Weeks begin on Mondays.
        for moment in (midnight + timedelta(days=days * n) for n in counts):
            yield moment, _day(moment)
    else:
        months = next(step for step in _MONTH_STEPS if _MONTH_MS * step >= least_ms)
        for n in counts:
            year, month = divmod(((12 * first.year + first.month - 1) // months + n) * months, 12)
            moment = datetime(year, month + 1, 1, tzinfo=clock.zone)
            yield moment, f"{moment:%b}" if month else str(year)


def _day(day: date) -> str:
    return f"{day.day} {day:%b}"
