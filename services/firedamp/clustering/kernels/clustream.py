"""CluStream's online phase (Aggarwal, Han, Wang and Yu, 2003).

Row 0 of a model holds the count, and the micro-clusters follow. In place of the paper's lists
of ids, which grow without bound, `heirs` maps each row of the latest snapshot to the row that
now holds its points, or to 0 once they are deleted.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import summary
from firedamp.clustering.kernels.summary import CENTRE, OWN, SPREAD, WEIGHT, Floats, Integers

# Column of row 0.
COUNT = 0
# Columns of a micro-cluster. GAP is the squared distance to its NEIGHBOUR when it last looked,
# and NEIGHBOUR is 0 if it has moved since.
POINTS, MEAN_TIME, TIME_VARIANCE, NEIGHBOUR, GAP = range(OWN, OWN + 5)


class Settings(NamedTuple):
    """The paper's boundary factor t, relevance threshold δ and number of recent points m."""

    boundary_factor: float
    time_window: float
    recent_points: float


def shape(capacity: int, width: int) -> tuple[int, int]:
    """Return the shape of a model of at most `capacity` micro-clusters, two or more."""
    return 1 + capacity, CENTRE + width


@compiled(allocates=False)
def learn(
    model: Floats, heirs: Integers, rules: Settings, point: Floats, time: float, weight: float
) -> int:
    """Learn a point, and return the row of the micro-cluster that now holds it."""
    count = int(model[0, COUNT])
    row, distance = summary.nearest(model, 1, 1 + count, point)
    if row < 0 or distance > _squared_boundary(model, rules, row):
        row = count + 1 if count < len(model) - 1 else _make_room(model, heirs, rules, time)
    place(model, row, point, time, weight)
    return row


@compiled(allocates=False, inline=True)
def place(model: Floats, row: int, point: Floats, time: float, weight: float) -> None:
    """Put a point into a given row, which may be the first unused one."""
    cluster = model[row]
    if cluster[POINTS] == 0:
        summary.start(cluster, point, time, weight)
        cluster[POINTS], cluster[MEAN_TIME] = 1, time
        model[0, COUNT] = max(model[0, COUNT], row)
    else:
        summary.add(cluster, point, weight, 0.0)
        _add_times(cluster, 1.0, time, 0.0)


@compiled(allocates=False)
def learn_many(
    model: Floats, heirs: Integers, rules: Settings, points: Floats, times: Floats, weights: Floats
) -> None:
    """Learn points in order."""
    for index in range(len(points)):
        learn(model, heirs, rules, points[index], times[index], weights[index])


@compiled(allocates=False)
def place_many(
    model: Floats, rows: Integers, points: Floats, times: Floats, weights: Floats
) -> None:
    """Put each point into the row that the start-up clustering chose for it."""
    for index in range(len(points)):
        place(model, rows[index], points[index], times[index], weights[index])


@compiled(allocates=False, inline=True)
def _add_times(cluster: Floats, points: float, mean: float, variance: float) -> None:
    cluster[POINTS] += points
    share, gap = points / cluster[POINTS], mean - cluster[MEAN_TIME]
    cluster[MEAN_TIME] += share * gap
    cluster[TIME_VARIANCE] = summary.pooled_spread(cluster[TIME_VARIANCE], variance, share, gap**2)
    cluster[NEIGHBOUR] = 0


@compiled(allocates=False, inline=True)
def _squared_boundary(model: Floats, rules: Settings, row: int) -> float:
    if model[row, POINTS] > 1:
        return rules.boundary_factor**2 * float(model[row, SPREAD])
    return _find_neighbour(model, row) if model[0, COUNT] > 1 else 0.0


@compiled(allocates=False)
def _find_neighbour(model: Floats, row: int) -> float:
    centre = model[row, CENTRE:]
    neighbour, gap = summary.nearest(model, 1, row, centre)
    later, later_gap = summary.nearest(model, row + 1, 1 + int(model[0, COUNT]), centre)
    if later_gap < gap:
        neighbour, gap = later, later_gap
    model[row, NEIGHBOUR], model[row, GAP] = neighbour, gap
    return gap


@compiled(allocates=False)
def closest_pair(model: Floats) -> tuple[int, int]:
    """Return the rows of the two closest micro-clusters, without comparing every pair.

    Of any two, the one that looked later recorded a gap no greater than their distance. So the
    least recorded gap is a lower bound, and is the answer if looking again confirms it.
    """
    count = int(model[0, COUNT])
    for row in range(1, 1 + count):
        if model[row, NEIGHBOUR] == 0:
            _find_neighbour(model, row)
    while True:
        best, least = 1, math.inf
        for row in range(1, 1 + count):
            if model[row, GAP] < least:
                best, least = row, model[row, GAP]
        if _find_neighbour(model, best) <= least:
            return best, int(model[best, NEIGHBOUR])


@compiled(allocates=False)
def relevance_stamp(cluster: Floats, recent_points: float) -> float:
    """Estimate when the latest points arrived, taking arrival times to be normal."""
    mean: float = cluster[MEAN_TIME]
    if cluster[POINTS] < 2 * recent_points:
        return mean
    # The normal quantile of an upper tail, within 0.0005: Abramowitz and Stegun, 26.2.23.
    root = math.sqrt(-2 * math.log(recent_points / (2 * cluster[POINTS])))
    above = 2.515517 + root * (0.802853 + root * 0.010328)
    below = 1 + root * (1.432788 + root * (0.189269 + root * 0.001308))
    return mean + math.sqrt(cluster[TIME_VARIANCE]) * (root - above / below)


@compiled(allocates=False)
def _make_room(model: Floats, heirs: Integers, rules: Settings, time: float) -> int:
    """Delete the stalest micro-cluster, or else merge the closest two; return the free row."""
    freed, heir, oldest = 0, 0, time - rules.time_window
    for row in range(1, len(model)):
        if model[row, MEAN_TIME] < oldest:  # a stamp is never before the mean
            stamp = relevance_stamp(model[row], rules.recent_points)
            if stamp < oldest:
                freed, oldest = row, stamp
    if not freed:
        heir, freed = closest_pair(model)
        other = model[freed]
        summary.merge(model[heir], other)
        _add_times(model[heir], other[POINTS], other[MEAN_TIME], other[TIME_VARIANCE])
    for row in range(len(heirs)):
        if heirs[row] == freed:
            heirs[row] = heir
    model[freed, POINTS] = 0
    return freed


@compiled(allocates=False)
def subtract(model: Floats, snapshot: Floats, heirs: Integers) -> None:
    """Take a snapshot's points out of the rows that hold them. Times are left as they were."""
    for row in range(1, len(snapshot)):
        if heirs[row]:
            old, cluster = snapshot[row], model[heirs[row]]
            cluster[POINTS] -= old[POINTS]
            if cluster[POINTS] > 0 and cluster[WEIGHT] > old[WEIGHT]:
                summary.add(cluster, old[CENTRE:], -old[WEIGHT], old[SPREAD])
            else:
                cluster[WEIGHT] = 0
