"""DenStream's online phase (Cao, Ester, Qian and Zhou, 2006).

Row 0 of a model holds its counters. The potential micro-clusters follow, then the outlier ones.
Rows move as they are promoted and pruned; `ID` and `LABEL` move with them.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import summary
from firedamp.clustering.kernels.summary import CENTRE, OWN, SPREAD, UPDATED, WEIGHT, Floats

# Columns of row 0.
POTENTIAL_COUNT, COUNT, LAST_ID, PRUNED_IN = range(4)
# Columns of a micro-cluster. `LABEL` starts at 0 and belongs to the caller.
CREATED, ID, LABEL = range(OWN, OWN + 3)


class Settings(NamedTuple):
    """The paper's ε, λ, μ, βμ and Tp. Build it with `settings`."""

    epsilon: float
    decay: float
    core_weight: float
    potential_weight: float
    prune_period: float


PlainSettings = tuple[float, float, float, float, float]
"""For calls from Python: numba takes a microsecond longer to recognise a named tuple."""


def settings(*, epsilon: float, decay: float, mu: float, beta: float) -> Settings:
    """Derive the thresholds. `beta * mu` must exceed 1; a `decay` of 0 forgets nothing."""
    least = beta * mu
    period = math.ceil(math.log2(least / (least - 1)) / decay) if decay else math.inf
    return Settings(float(epsilon), float(decay), float(mu), float(least), float(period))


def shape(capacity: int, width: int) -> tuple[int, int]:
    """Return the shape of a model of at most `capacity` micro-clusters."""
    return 1 + capacity, CENTRE + width


@compiled(allocates=False, inline=True)
def is_potential(model: Floats, row: int) -> bool:
    """Tell a potential micro-cluster from an outlier one."""
    return 0 < row <= int(model[0, POTENTIAL_COUNT])


@compiled(allocates=False)
def find(model: Floats, rules: Settings, point: Floats, time: float, weight: float) -> int:
    """Return the row of the micro-cluster that would take the point, or 0. Changes nothing."""
    start = 1
    for counter in (POTENTIAL_COUNT, COUNT):
        stop = 1 + int(model[0, counter])
        row, distance = summary.nearest(model, start, stop, point)
        if row > 0:
            share = weight / (weight + summary.weight_at(model[row], time, rules.decay))
            if summary.pooled_spread(model[row, SPREAD], 0.0, share, distance) <= rules.epsilon**2:
                return row
        start = stop
    return 0


@compiled(allocates=False)
def learn(model: Floats, rules: Settings, point: Floats, time: float, weight: float) -> int:
    """Learn a point, and return the row of the micro-cluster that now holds it."""
    period = math.floor(time / rules.prune_period)
    if period != model[0, PRUNED_IN]:
        model[0, PRUNED_IN] = period
        prune(model, rules, time)
    row = find(model, rules, point, time, weight)
    if row:
        summary.fade(model[row], time, rules.decay)
        summary.add(model[row], point, weight, 0.0)
    else:
        row = create(model, rules, point, time, weight)
    return promote_if_heavy(model, rules, row)


@compiled(allocates=False)
def learn_many(
    model: Floats, plain: PlainSettings, points: Floats, times: Floats, weights: Floats
) -> None:
    """Learn points in order."""
    rules = Settings(*plain)
    for index in range(len(points)):
        learn(model, rules, points[index], times[index], weights[index])


@compiled(allocates=False)
def create(model: Floats, rules: Settings, point: Floats, time: float, weight: float) -> int:
    """Start an outlier micro-cluster at the point, and return its row."""
    if model[0, COUNT] == len(model) - 1:
        remove(model, _least_useful(model, rules, time))
    model[0, COUNT] += 1
    model[0, LAST_ID] += 1
    row = int(model[0, COUNT])
    summary.start(model[row], point, time, weight)
    model[row, CREATED] = time
    model[row, ID] = model[0, LAST_ID]
    return row


@compiled(allocates=False, inline=True)
def promote_if_heavy(model: Floats, rules: Settings, row: int) -> int:
    """Make a freshly faded micro-cluster potential if it weighs enough, and return its row."""
    if is_potential(model, row) or model[row, WEIGHT] <= rules.potential_weight:
        return row
    model[0, POTENTIAL_COUNT] += 1
    promoted = int(model[0, POTENTIAL_COUNT])
    summary.swap(model[row], model[promoted])
    return promoted


@compiled(allocates=False)
def prune(model: Floats, rules: Settings, time: float) -> None:
    """Drop the faded micro-clusters, and the outlier ones that grow too slowly."""
    period = rules.prune_period
    for row in range(int(model[0, COUNT]), 0, -1):
        if is_potential(model, row):
            least = rules.potential_weight
        else:
            age = time - model[row, CREATED]
            rate = -rules.decay * math.log(2.0)
            least = math.expm1(rate * (age + period)) / math.expm1(rate * period)
        if summary.weight_at(model[row], time, rules.decay) < least:
            remove(model, row)


@compiled(allocates=False)
def remove(model: Floats, row: int) -> None:
    """Forget one micro-cluster. Only later rows move."""
    if is_potential(model, row):
        last_potential = int(model[0, POTENTIAL_COUNT])
        summary.copy(model[row], model[last_potential])
        model[0, POTENTIAL_COUNT] -= 1
        row = last_potential
    summary.copy(model[row], model[int(model[0, COUNT])])
    model[0, COUNT] -= 1


@compiled(allocates=False)
def _least_useful(model: Floats, rules: Settings, time: float) -> int:
    """Choose what a full model gives up: the lightest outlier micro-cluster, as a rule.

    Outliers keep a quarter of the rows, or a new cluster would have nowhere to grow. For that
    the longest idle potential one goes; the lightest would be the one just promoted.
    """
    potential, count = int(model[0, POTENTIAL_COUNT]), int(model[0, COUNT])
    is_crowded = 4 * (count - potential) < count
    first, last = (1, potential) if is_crowded else (potential + 1, count)
    chosen, least = first, math.inf
    for row in range(first, last + 1):
        cluster = model[row]
        worth = cluster[UPDATED] if is_crowded else summary.weight_at(cluster, time, rules.decay)
        if worth < least:
            chosen, least = row, worth
    return chosen
