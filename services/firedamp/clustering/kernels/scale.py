"""The scales of a stream, in space and in time, from which unset parameters are chosen."""

from __future__ import annotations

import math

import numpy as np

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import summary
from firedamp.clustering.kernels.summary import CENTRE, Floats

_MOST_PROBES = 128
# Distances above this quantile may belong to noise.
_QUANTILE = 0.6
# Identical points have no scale. This is the one that river and MOA assume for all data.
_UNKNOWN_DISTANCE = 0.02


def neighbour_distances(points: Floats, rank: int) -> Floats:
    """Return how far a typical point is from each of its neighbours up to a rank; never 0."""
    table = summary.of_points(points, 0.0, 1.0)
    probes = np.linspace(0, len(points) - 1, min(len(points), _MOST_PROBES)).astype(np.int64)
    nearest = np.full((len(probes), 1 + min(rank, len(points) - 1)), math.inf)
    step = math.sqrt(_fill_nearest(table, table[probes], nearest))
    if step == math.inf:
        return np.full(rank, _UNKNOWN_DISTANCE)
    typical = np.sqrt(np.sort(nearest[:, 1:], axis=0)[int(_QUANTILE * len(probes))])
    # Rounded readings repeat. Adjacent values belong together, unless they are all there is.
    return np.where(typical > 0, typical, min(step, 0.1 * math.sqrt(points.var(axis=0).sum())))


@compiled(allocates=False)
def _fill_nearest(table: Floats, probes: Floats, nearest: Floats) -> float:
    """Sort each probe's least squared distances into its row; return the least of all above 0."""
    least = math.inf
    for probe in range(len(probes)):
        point, kept = probes[probe, CENTRE:], nearest[probe]
        for row in range(len(table)):
            distance = summary.squared_distance(table[row], point, max(kept[-1], least))
            if 0 < distance < least:
                least = distance
            place = len(kept) - 1
            if distance < kept[place]:
                while place and distance < kept[place - 1]:
                    kept[place] = kept[place - 1]
                    place -= 1
                kept[place] = distance
    return least


def time_step(times: Floats, otherwise: float = 1.0) -> float:
    """Return the usual time from one point to the next, unmoved by outages and shared stamps."""
    gaps = np.diff(times)
    positive = np.sort(gaps[gaps > 0])
    if not len(positive):
        return otherwise
    # Points may come in bursts, so only the few longest gaps are taken for outages.
    longest_usual = positive[int(0.95 * (len(positive) - 1))]
    return float(f"{np.minimum(gaps, longest_usual).mean():.6g}")
