"""One centroid tracked by level and trend: the motion model of ClusCTA.

A track fits `position = level + slope * time` on each axis, by least squares over a fading
window. Row `MEAN` is the summary of its points; the other rows hold one value per axis, in the
same columns as the centre.
"""

from __future__ import annotations

import math

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import summary
from firedamp.clustering.kernels.summary import CENTRE, OWN, UPDATED, WEIGHT, Floats

MEAN, SLOPE, VARIANCE, COVARIANCE, SCATTER = range(5)
# Columns of row MEAN. LAG is the mean age of the points at UPDATED, and CONCENTRATION the sum of
# their squared shares of the weight: one over their effective number.
LAG, TIME_VARIANCE, CONCENTRATION = range(OWN, OWN + 3)

# With fewer effective points than this, a line says nothing about the future.
_FEWEST_FOR_TREND = 4.0
# A trend is followed for this many standard deviations of the window's times, then held.
_REACH = 3.0


def shape(width: int) -> tuple[int, int]:
    """Return the shape of a track."""
    return SCATTER + 1, CENTRE + width


@compiled(allocates=False)
def learn(track: Floats, point: Floats, time: float, weight: float, decay: float) -> None:
    """Fit one more point. Weights halve `decay` times per unit of time."""
    mean = track[MEAN]
    if mean[WEIGHT] == 0:
        summary.start(mean, point, time, 0.0)
    delay = mean[LAG] + max(time - mean[UPDATED], 0.0)
    summary.fade(mean, time, decay)
    share = weight / (mean[WEIGHT] + weight)
    keep = 1 - share
    mean[LAG] = keep * delay
    mean[TIME_VARIANCE] = summary.pooled_spread(mean[TIME_VARIANCE], 0.0, share, delay * delay)
    mean[CONCENTRATION] = keep * keep * mean[CONCENTRATION] + share * share
    variance, covariance = track[VARIANCE], track[COVARIANCE]
    for axis in range(len(point)):
        column = CENTRE + axis
        gap = point[axis] - mean[column]
        variance[column] = keep * (variance[column] + share * gap * gap)
        covariance[column] = keep * (covariance[column] + share * gap * delay)
    summary.add(mean, point, weight, 0.0)
    _fit(track, len(point))


@compiled(allocates=False, inline=True)
def _fit(track: Floats, width: int) -> None:
    """Set each slope, shrunk by the part of it that noise alone would explain."""
    points, time_variance = 1 / track[MEAN, CONCENTRATION], track[MEAN, TIME_VARIANCE]
    has_trend = points >= _FEWEST_FOR_TREND and time_variance > 0
    per_time = 1 / time_variance if has_trend else 0.0
    chance = 1 / (points - 2) if has_trend else 0.0
    slopes, variance = track[SLOPE], track[VARIANCE]
    covariance, scatter = track[COVARIANCE], track[SCATTER]
    for axis in range(width):
        column = CENTRE + axis
        slope = covariance[column] * per_time
        explained = slope * covariance[column]
        scatter[column] = max(variance[column] - explained, 0.0)
        noise = chance * scatter[column]
        slopes[column] = slope * (1 - noise / explained) if explained > noise else 0.0


@compiled(allocates=False, inline=True)
def lead(track: Floats, time: float) -> float:
    """Return how far along its slope, from its mean, the centroid stands at `time`."""
    reach = _REACH * math.sqrt(track[MEAN, TIME_VARIANCE])
    ahead: float = track[MEAN, LAG] + min(time - track[MEAN, UPDATED], reach)
    return ahead


@compiled(allocates=False, inline=True)
def predict(track: Floats, time: float, position: Floats) -> None:
    """Write where the centroid is expected at `time` into `position`."""
    ahead = lead(track, time)
    mean, slopes = track[MEAN], track[SLOPE]
    for axis in range(len(position)):
        position[axis] = mean[CENTRE + axis] + ahead * slopes[CENTRE + axis]


@compiled(allocates=False, inline=True)
def hold(track: Floats, time: float, follow_trend: bool) -> None:
    """Let time pass without learning or forgetting; the centroid stays put or keeps its trend."""
    elapsed = max(time - track[MEAN, UPDATED], 0.0)
    track[MEAN, UPDATED] += elapsed
    if follow_trend:
        track[MEAN, LAG] += elapsed


@compiled(allocates=False, inline=True)
def reset(track: Floats) -> None:
    """Forget everything: the next point starts the track anew."""
    for row in range(len(track)):
        for column in range(track.shape[1]):
            track[row, column] = 0.0
