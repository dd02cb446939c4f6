"""The multivariate EWMA chart (Lowry, Woodall, Champ and Rigdon, 1992), and its limit.

A chart is a vector: the variance of one smoothed coordinate, then the smoothed residual. It
takes whitened residuals, which in control are independent with mean 0 and variance 1.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels.summary import Floats

VARIANCE, SMOOTHED = range(2)

# Beyond these, the run-length equation needs more nodes or more precision than it is given.
LEAST_SMOOTHING = 0.001
LONGEST_RUN = 1e9


def shape(width: int) -> tuple[int]:
    """Return the shape of a chart."""
    return (SMOOTHED + width,)


@compiled(allocates=False, inline=True)
def smoothing_over(elapsed: float, time_constant: float) -> float:
    """Return the smoothing that forgets by real time, for a point `elapsed` after the last."""
    return -math.expm1(-max(elapsed, 0.0) / time_constant)


@compiled(allocates=False, reorder_sums=True)
def update(chart: Floats, residual: Floats, smoothing: float) -> float:
    """Chart a residual and return T².

    The variance starts at its asymptote, as the published limits assume. It stays there while
    `smoothing` is constant, and otherwise follows it, so uneven sampling keeps T² in scale.
    """
    keep = 1 - smoothing
    before = chart[VARIANCE] if chart[VARIANCE] > 0 else smoothing / (2 - smoothing)
    variance: float = keep * keep * before + smoothing * smoothing
    chart[VARIANCE] = variance
    total = 0.0
    for axis in range(len(residual)):
        smoothed = keep * chart[SMOOTHED + axis] + smoothing * residual[axis]
        chart[SMOOTHED + axis] = smoothed
        total += smoothed * smoothed
    return total / variance if variance > 0 else 0.0


@compiled(allocates=False, inline=True)
def reset(chart: Floats) -> None:
    """Start the chart again from zero."""
    for index in range(len(chart)):
        chart[index] = 0.0


@compiled(allocates=False, reorder_sums=True)
def whiten(whitener: Floats, gap: Floats, residual: Floats) -> None:
    """Multiply a gap from the mean by the triangular matrix that `fit_whitener` writes."""
    for axis in range(len(gap)):
        row, total = whitener[axis], 0.0
        for other in range(axis + 1):
            total += row[other] * gap[other]
        residual[axis] = total


@compiled(allocates=False)
def update_many(
    chart: Floats,
    whitener: Floats,
    gaps: Floats,
    smoothings: Floats,
    restart_above: float,
    scratch: Floats,
    statistics: Floats,
) -> None:
    """Chart gaps from the mean in order, and write each T²."""
    for index in range(len(gaps)):
        whiten(whitener, gaps[index], scratch)
        statistics[index] = update(chart, scratch, smoothings[index])
        if statistics[index] > restart_above:
            reset(chart)


@compiled(allocates=False, reorder_sums=True)
def fit_whitener(whitener: Floats, scatter: Floats, divisor: float, mean: Floats) -> None:
    """Write the inverse Cholesky factor of `scatter / divisor`, read from its lower triangle.

    An axis that is constant, or fixed by the others, is allowed rounding error and no more.
    """
    for axis in range(len(mean)):
        row, variance = whitener[axis], scatter[axis, axis] / divisor
        for other in range(len(mean)):
            row[other] = 0.0
        # Gram-Schmidt: take away what each earlier whitened axis explains of this one.
        unexplained, covariances = variance, scatter[axis]
        for earlier in range(axis):
            basis, loading = whitener[earlier], 0.0
            for other in range(earlier + 1):
                loading += basis[other] * covariances[other]
            loading /= divisor
            unexplained -= loading * loading
            for other in range(earlier + 1):
                row[other] -= loading * basis[other]
        row[axis] = 1.0
        rounding = 1e-12 * variance + 1e-24 * mean[axis] ** 2 + 1e-100
        scale = 1 / math.sqrt(max(unexplained, rounding))
        for other in range(axis + 1):
            row[other] *= scale


@functools.lru_cache(maxsize=256)
def control_limit(width: int, smoothing: float, run_length: float) -> float:
    """Return the limit on T² that gives a false alarm every `run_length` updates on average."""
    # Laurent and Massart's bound on the tail of χ² gives a limit that is surely too high.
    tail = math.log(2 * run_length)
    low, high = 0.0, width + 2 * math.sqrt(width * tail) + 2 * tail
    while high - low > 1e-4 * min(high, 1.0):
        middle = (low + high) / 2
        if average_run_length(width, smoothing, middle) < run_length:
            low = middle
        else:
            high = middle
    return (low + high) / 2


def average_run_length(width: int, smoothing: float, limit: float) -> float:
    """Solve Rigdon's integral equation for the mean number of updates to a false alarm.

    The state is the length of the smoothed vector over `smoothing`. Its next square is a
    noncentral χ², which is a Poisson mixture of central ones: a product of two tables.
    """
    longest = math.sqrt(limit / (smoothing * (2 - smoothing)))
    nodes, node_weights = _quadrature(16 * math.ceil(longest / 8 + 1.5))
    lengths = longest * (nodes + 1) / 2
    terms = np.arange(int(longest**2 / 2 + 8 * longest + 30))

    rates = np.maximum(((1 - smoothing) * lengths[:, None]) ** 2 / 2, np.finfo(float).tiny)
    poisson = np.exp(terms * np.log(rates) - rates - _log_gamma(terms + 1.0))
    halves, orders = lengths[:, None] ** 2 / 2, width / 2 + terms
    central = np.exp((orders - 1) * np.log(halves) - halves - _log_gamma(orders))
    central *= (lengths * node_weights * longest / 2)[:, None]

    remaining = np.linalg.solve(np.eye(len(nodes)) - poisson @ central.T, np.ones(len(nodes)))
    # A run too long for float64 comes out huge, but with either sign.
    return abs(float(1 + central[:, 0] @ remaining))


_quadrature = functools.cache(np.polynomial.legendre.leggauss)
_log_gamma = np.vectorize(math.lgamma, otypes=[float])
