"""A channel's clean-air level over a stretch of history, with hindsight.

Gas only ever pushes a signal one way. So a regression on time and weather is first laid along the
bottom of the readings, and then takes in more of them for as long as they look like its own noise.
"""

from dataclasses import dataclass

import numpy as np

from firedamp.analysis.arrays import Floats, Mask

_LOWEST_SHARE = 0.03
_LEAST_CLEAN_SHARE = 0.25
_CLEAN_WITHIN = 3
_LEAST_DAYS_FOR_WEATHER = 0.25
"""In less time, a leak could pass for a change of weather."""
_LEAST_DAYS_FOR_TREND = 0.9
_DAYS_BETWEEN_KNOTS = 3
_FROZEN_ROWS = 10


@dataclass(frozen=True)
class Baseline:
    """All in the unit of the signal, which rises with gas."""

    clean: Floats
    """What clean air would read at each time."""
    noise: float
    """The scatter from one reading to the next."""
    spread: float
    """Of clean readings about the baseline: noise, and whatever the weather does not explain."""
    level: float
    """At the end, in average weather."""
    slope_per_day: float | None
    """None if the history is too short to tell drift from the time of day."""


class Regressors:
    """A level, a trend that may bend every few days, and the weather: shared by all channels."""

    def __init__(self, days: Floats, weather: Floats) -> None:
        self.days = days - days[0]
        length = float(self.days[-1])
        self.has_trend = length >= _LEAST_DAYS_FOR_TREND
        knots = np.linspace(0, length, max(1, round(length / _DAYS_BETWEEN_KNOTS)) + 1)
        if self.has_trend:
            trend = [np.interp(self.days, knots, peak) for peak in np.eye(len(knots))[1:]]
        else:
            trend = []
        varying = weather[:, weather.std(axis=0) > 1e-9]
        if length < _LEAST_DAYS_FOR_WEATHER:
            varying = varying[:, :0]
        scaled = (varying - varying.mean(axis=0)) / varying.std(axis=0)
        self._slow = 1 + len(trend)
        self.table = np.column_stack([np.ones(len(days)), *trend, scaled, scaled**2 - 1])

    def solve(self, signal: Floats, weights: Floats) -> Floats:
        weighted = self.table.T * weights
        ridge = np.diag(np.r_[0, np.full(len(weighted) - 1, 1e-4 * weights.sum())])
        return np.linalg.solve(weighted @ self.table + ridge, weighted @ signal)

    def trend(self, coefficients: Floats) -> Floats:
        return self.table[:, : self._slow] @ coefficients[: self._slow]


def fit_baseline(regressors: Regressors, signal: Floats, least_noise: float) -> Baseline:
    """`signal` has NaN for what is missing, and at least two values that are not."""
    usable = np.isfinite(signal) & ~frozen_rows(signal)
    least_noise = max(least_noise, _quantum(signal[usable]) / 2)
    signal = np.where(usable, signal, 0)
    bottom = regressors.table @ _along_the_bottom(regressors, signal, usable, least_noise)
    baseline, clean = _grow(regressors, signal, usable, bottom, least_noise)
    beginning = np.flatnonzero(usable)[: max(1, int(_LOWEST_SHARE * usable.sum()))]
    if clean[usable].mean() < _LEAST_CLEAN_SHARE and clean[beginning].mean() < 0.5:
        # A passing dip is likelier than gas that was there from the start and almost never left.
        first = np.full(len(signal), np.median(signal[beginning]))
        baseline, _ = _grow(regressors, signal, usable, first, least_noise)
    return baseline


def _grow(
    regressors: Regressors, signal: Floats, usable: Mask, start: Floats, least_noise: float
) -> tuple[Baseline, Mask]:
    """Refit from the readings nearest to a first guess, until no more of them look clean."""
    steps = np.abs(np.diff(signal[usable]))
    misses = np.abs(signal - start)
    clean = usable & (misses <= np.quantile(misses[usable], _LOWEST_SHARE))
    for _ in range(50):
        coefficients = regressors.solve(signal, clean.astype(np.float64))
        residuals = signal - regressors.table @ coefficients
        noise = max(_noise(steps[clean[usable][:-1]]), least_noise)
        spread = max(float(residuals[clean].std()), noise)
        before, clean = clean, usable & (np.abs(residuals) <= _CLEAN_WITHIN * spread)
        if np.array_equal(before, clean):
            break
    trend = regressors.trend(coefficients)
    slope = float(np.polyfit(regressors.days, trend, 1)[0]) if regressors.has_trend else None
    return Baseline(regressors.table @ coefficients, noise, spread, float(trend[-1]), slope), clean


def runs_of(mask: Mask) -> list[tuple[int, int]]:
    """The start and the end of each stretch that is true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _along_the_bottom(regressors: Regressors, signal: Floats, usable: Mask, noise: float) -> Floats:
    """Quantile regression, by reweighted least squares from a flat line."""
    residuals = signal - np.quantile(signal[usable], _LOWEST_SHARE)
    for _ in range(15):
        tilt = np.where(residuals > 0, _LOWEST_SHARE, 1 - _LOWEST_SHARE)
        coefficients = regressors.solve(signal, usable * tilt / np.maximum(abs(residuals), noise))
        residuals = signal - regressors.table @ coefficients
    return coefficients


def _noise(steps: Floats) -> float:
    """From the steps between readings. Their median would be 0 on a coarse converter."""
    return float(np.quantile(steps, 0.95) / (1.96 * np.sqrt(2))) if len(steps) else 0.0


def _quantum(values: Floats) -> float:
    """The converter's step, or a tenth of the extent if only gas ever moves the signal."""
    steps, extent = np.abs(np.diff(values)), np.ptp(values)
    return float(min(steps[steps > 0].min(initial=extent), extent / 10))


def frozen_rows(signal: Floats) -> Mask:
    """Stretches at one value, such as a dropout to zero, in a signal that otherwise moves."""
    frozen = np.zeros(len(signal), np.bool_)
    repeats = np.diff(signal) == 0
    if 2 * repeats.sum() < np.isfinite(signal).sum() - 2:
        for start, end in runs_of(repeats):
            frozen[start : end + 1] = end - start >= _FROZEN_ROWS
    return frozen
