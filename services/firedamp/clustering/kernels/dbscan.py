"""DenStream's batch steps: its start-up, and the offline DBSCAN over its micro-clusters."""

from __future__ import annotations

import math

import numpy as np

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import denstream, summary
from firedamp.clustering.kernels.denstream import LABEL, POTENTIAL_COUNT, PRUNED_IN, Settings
from firedamp.clustering.kernels.summary import CENTRE, NOISE, SPREAD, WEIGHT, Floats, Integers


@compiled(allocates=False)
def start_up(model: Floats, rules: Settings, table: Floats, time: float) -> None:
    """Fill an empty model from a table of points that are faded to `time`, and use it up.

    Each ε-neighbourhood that weighs enough becomes a potential micro-cluster. The paper drops
    the other points; here they are learned one by one, since in many dimensions they are most.
    """
    model[0, PRUNED_IN] = math.floor(time / rules.prune_period)
    reach = rules.epsilon**2
    for index in range(len(table)):
        centre, weight = table[index, CENTRE:], table[index, WEIGHT]
        if weight == 0 or not _is_dense(table, centre, reach, rules.potential_weight):
            continue
        row = denstream.create(model, rules, centre, time, weight)
        table[index, WEIGHT] = 0
        for other in range(len(table)):
            point = table[other]
            if point[WEIGHT] > 0 and summary.squared_distance(point, centre, reach) <= reach:
                summary.merge(model[row], point)
                point[WEIGHT] = 0
        denstream.promote_if_heavy(model, rules, row)
    for index in range(len(table)):
        if table[index, WEIGHT] > 0:
            denstream.learn(model, rules, table[index, CENTRE:], time, table[index, WEIGHT])


@compiled(allocates=False)
def _is_dense(table: Floats, centre: Floats, reach: float, least: float) -> bool:
    weight = 0.0
    for index in range(len(table)):
        point = table[index]
        if point[WEIGHT] > 0 and summary.squared_distance(point, centre, reach) <= reach:
            weight += point[WEIGHT]
            if weight > least:
                return True
    return False


@compiled
def label(
    model: Floats, plain: denstream.PlainSettings, time: float, reach: float, touching: bool
) -> Integers:
    """Return the cluster of each potential micro-cluster, by row, or noise.

    A core one reaches those within `reach`, and if `touching` also within the sum of their radii.
    """
    rules = Settings(*plain)
    stop = 1 + int(model[0, POTENTIAL_COUNT])
    weights = np.zeros(stop)
    scratch = np.zeros(3 * stop + len(model), np.int64)
    groups, waiting = scratch[:stop], scratch[stop : 2 * stop]
    elders, holders = scratch[2 * stop : 3 * stop], scratch[3 * stop :]
    groups[0] = NOISE
    count = 0
    for row in range(1, stop):
        weights[row], groups[row] = summary.weight_at(model[row], time, rules.decay), NOISE
        if weights[row] >= rules.potential_weight:
            waiting[count] = row
            count += 1
    found = _connect(model, weights, rules.core_weight, reach, touching, waiting[:count], groups)
    _inherit_labels(model, weights, groups, elders[:found], holders)
    return groups


@compiled(allocates=False)
def _connect(
    model: Floats,
    weights: Floats,
    core_weight: float,
    reach: float,
    touching: bool,
    rows: Integers,
    groups: Integers,
) -> int:
    """Number the connected groups, and return how many there are.

    `rows` is rearranged into those expanded, those reached, and those not yet reached, so that
    each core is compared with the last kind only.
    """
    found = expanded = reached = 0
    while True:
        if expanded == reached:
            place = reached
            while place < len(rows) and weights[rows[place]] < core_weight:
                place += 1
            if place == len(rows):
                return found
            rows[reached], rows[place] = rows[place], rows[reached]
            groups[rows[reached]] = found
            found, reached = found + 1, reached + 1
        core = rows[expanded]
        expanded += 1
        if weights[core] < core_weight:
            continue
        for place in range(reached, len(rows)):
            if _reaches(model[core], model[rows[place]], reach, touching):
                groups[rows[place]] = groups[core]
                rows[reached], rows[place] = rows[place], rows[reached]
                reached += 1


@compiled(allocates=False, inline=True)
def _reaches(core: Floats, other: Floats, reach: float, touching: bool) -> bool:
    if touching:
        reach = min(reach, math.sqrt(core[SPREAD]) + math.sqrt(other[SPREAD]))
    return summary.squared_distance(other, core[CENTRE:], reach * reach) <= reach * reach


@compiled(allocates=False)
def _inherit_labels(
    model: Floats, weights: Floats, groups: Integers, elders: Integers, holders: Integers
) -> None:
    """Rename each group after its heaviest member that had a label, which is kept plus one.

    When a cluster splits, the heavier elder keeps the label. The rest take the least free ones.
    """
    for row in range(1, len(groups)):
        group, had_label = groups[row], model[row, LABEL] > 0
        if group != NOISE and had_label and weights[row] > weights[elders[group]]:
            elders[group] = row
    for elder in elders:
        if elder and weights[elder] > weights[holders[int(model[elder, LABEL]) - 1]]:
            holders[int(model[elder, LABEL]) - 1] = elder
    names, free = elders, 0
    for group in range(len(elders)):
        elder = elders[group]
        if elder and holders[int(model[elder, LABEL]) - 1] == elder:
            names[group] = int(model[elder, LABEL]) - 1
            continue
        while holders[free]:
            free += 1
        names[group], free = free, free + 1
    for row in range(1, len(groups)):
        if groups[row] != NOISE:
            groups[row] = names[groups[row]]


@compiled(allocates=False)
def assign(model: Floats, groups: Integers, reach: float, points: Floats, labels: Integers) -> None:
    """Write the cluster of each point's nearest clustered micro-cluster in reach, or noise."""
    for index in range(len(points)):
        labels[index] = _cluster_of(model, groups, reach, points[index])


@compiled
def assign_packed(model: Floats, groups: Integers, reach: float, packed: bytes) -> int:
    """Return what `assign` writes, for one point whose doubles need no array made for them."""
    return _cluster_of(model, groups, reach, np.frombuffer(packed, np.float64))


@compiled(allocates=False, inline=True)
def _cluster_of(model: Floats, groups: Integers, reach: float, point: Floats) -> int:
    cluster, least = NOISE, reach * reach
    for row in range(1, len(groups)):
        distance = summary.squared_distance(model[row], point, least)
        if distance <= least and groups[row] != NOISE:
            cluster, least = groups[row], distance
    return cluster
