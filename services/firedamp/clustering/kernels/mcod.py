"""MCOD: exact distance-based outliers in a sliding window (Kontaki et al., 2011).

Row 0 of a model holds its counters, the next `window` rows are a ring of points, and the rest
are micro-clusters. Points are numbered from 0 as they arrive.

A member of a micro-cluster is an inlier and needs no upkeep. A loose point keeps how many
neighbours it still needs from before its own arrival, and the numbers of the latest ones. Its
status follows from those in one look-up, which takes the place of the paper's event queue.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import summary
from firedamp.clustering.kernels.summary import (
    CENTRE,
    OWN,
    UPDATED,
    WEIGHT,
    Flags,
    Floats,
    Integers,
)

# Columns of row 0: the window holds the points numbered from OLDEST up to SEEN.
SEEN, OLDEST, CLUSTER_COUNT, WATCHED_COUNT = range(4)
# Columns of a point. HOME is its micro-cluster's row, or 0. Its earlier neighbours fill the last
# columns, from the end. The WATCHLIST column lists the rows that still need neighbours, and
# PLACE is a row's place in that list.
HOME, NEEDED, PLACE, WATCHLIST = range(OWN, OWN + 4)

_ORPHANED = -1
# Members are a hair closer than R/2 to their centre, so rounding cannot put two beyond R.
_MARGIN = 1e-9


class Settings(NamedTuple):
    """The paper's R (squared), k and W, and the greatest age of a point. Use `settings`."""

    squared_radius: float
    neighbours: int
    window: int
    max_age: float


def settings(*, radius: float, neighbours: int, window: int, max_age: float = math.inf) -> Settings:
    """Describe a window in which an outlier has under `neighbours` others within `radius`."""
    # Two floats can share a square root, and a tie at the radius must count for both.
    squared = float(radius) ** 2
    above = math.nextafter(squared, math.inf)
    squared = above if math.sqrt(above) <= radius else squared
    return Settings(squared, int(neighbours), int(window), float(max_age))


def shape(rules: Settings, width: int) -> tuple[int, int]:
    """Return the shape of a model. The radius and the age do not affect it."""
    most_clusters = rules.window // (rules.neighbours + 1)
    return 1 + rules.window + most_clusters, CENTRE + width + rules.neighbours


@compiled(allocates=False, inline=True)
def row_of(rules: Settings, number: int) -> int:
    """Return the row that holds the point of this number."""
    return 1 + number % rules.window


@compiled(allocates=False, inline=True)
def _row_before(rules: Settings, row: int) -> int:
    return row - 1 if row > 1 else rules.window


@compiled(allocates=False, inline=True)
def is_outlier(model: Floats, row: int) -> bool:
    """Tell whether the point in a row is an outlier in the present window."""
    needed = int(model[row, NEEDED])
    return needed > 0 and bool(model[row, -needed] < model[0, OLDEST])


@compiled(allocates=False)
def learn(model: Floats, rules: Settings, point: Floats, time: float) -> bool:
    """Slide the window over a new point, and tell whether it is an outlier on arrival."""
    _expire(model, rules, time, len(point))
    _credit_watched(model, rules, point)
    row = row_of(rules, int(model[0, SEEN]))
    model[0, SEEN] += 1
    model[row, UPDATED] = time
    summary.copy(model[row, CENTRE:], point)
    if not _join_cluster(model, rules, row, point):
        close = _list_neighbours(model, rules, row, point)
        # Micro-clusters only save time, so founders are sought only where they seem likely.
        if 4 * close >= rules.neighbours and _has_founders(model, rules, point):
            _found_cluster(model, rules, point)
    return is_outlier(model, row)


@compiled(allocates=False, inline=True)
def screen(model: Floats, rules: Settings, point: Floats, time: float) -> bool:
    """Give `learn`'s answer without its upkeep, for a short window that is asked nothing else."""
    _expire(model, rules, time, len(point))
    alone = would_be_outlier(model, rules, point)
    row = row_of(rules, int(model[0, SEEN]))
    model[0, SEEN] += 1
    model[row, UPDATED] = time
    summary.copy(model[row, CENTRE:], point)
    return alone


@compiled(allocates=False)
def learn_many(model: Floats, rules: Settings, points: Floats, times: Floats, flags: Flags) -> None:
    """Learn points in order, and write whether each was an outlier on arrival."""
    for index in range(len(points)):
        flags[index] = learn(model, rules, points[index], times[index])


def contents(model: Floats, rules: Settings) -> tuple[Integers, Flags]:
    """Return the rows of the window's points, oldest first, and which are outliers."""
    rows = 1 + np.arange(int(model[0, OLDEST]), int(model[0, SEEN])) % rules.window
    flags = np.empty(len(rows), np.bool_)
    _flag_outliers(model, rows, flags)
    return rows, flags


@compiled(allocates=False)
def _flag_outliers(model: Floats, rows: Integers, flags: Flags) -> None:
    for index in range(len(rows)):
        flags[index] = is_outlier(model, rows[index])


@compiled(allocates=False)
def judge_many(model: Floats, rules: Settings, points: Floats, flags: Flags) -> None:
    """Write whether each point would be an outlier. Changes nothing."""
    for index in range(len(points)):
        flags[index] = would_be_outlier(model, rules, points[index])


@compiled(allocates=False)
def would_be_outlier(model: Floats, rules: Settings, point: Floats) -> bool:
    """Tell whether too few points of the window lie near this one. Changes nothing."""
    found = 0
    row = row_of(rules, int(model[0, SEEN]))
    for _ in range(int(model[0, SEEN] - model[0, OLDEST])):
        row = _row_before(rules, row)
        distance = summary.squared_distance(model[row], point, rules.squared_radius)
        found += distance <= rules.squared_radius
        if found == rules.neighbours:
            return False
    return True


@compiled(allocates=False, inline=True)
def _expire(model: Floats, rules: Settings, time: float, width: int) -> None:
    while model[0, OLDEST] < model[0, SEEN]:
        row = row_of(rules, int(model[0, OLDEST]))
        has_room = model[0, SEEN] - model[0, OLDEST] < rules.window
        if has_room and time - model[row, UPDATED] <= rules.max_age:
            return
        home = int(model[row, HOME])
        model[0, OLDEST] += 1
        model[row, HOME] = 0
        _unwatch(model, row)
        if home:
            model[home, WEIGHT] -= 1
            if model[home, WEIGHT] <= rules.neighbours:
                _dissolve(model, rules, home, width)


@compiled(allocates=False, inline=True)
def _credit_watched(model: Floats, rules: Settings, point: Floats) -> None:
    """Count a new point for its loose neighbours, and stop watching those that are safe."""
    for place in range(int(model[0, WATCHED_COUNT]), 0, -1):
        other = model[np.uint64(np.int64(model[np.uint64(place), WATCHLIST]))]
        if summary.squared_distance(other, point, rules.squared_radius) <= rules.squared_radius:
            if other[NEEDED] == 1:
                _unwatch(model, int(model[place, WATCHLIST]))
            else:
                other[NEEDED] -= 1


@compiled(allocates=False, inline=True)
def _cluster_reach(rules: Settings) -> float:
    return rules.squared_radius * (0.25 - _MARGIN)


@compiled(allocates=False)
def _join_cluster(model: Floats, rules: Settings, row: int, point: Floats) -> bool:
    first = 1 + rules.window
    home, distance = summary.nearest(model, first, first + int(model[0, CLUSTER_COUNT]), point)
    if distance > _cluster_reach(rules):
        return False
    model[row, HOME] = home
    model[home, WEIGHT] += 1
    return True


@compiled(allocates=False)
def _list_neighbours(model: Floats, rules: Settings, row: int, point: Floats) -> int:
    """Record a loose point's latest neighbours; return how many are loose and within R/2."""
    later = earlier = close = 0
    passed = False
    other = row_of(rules, int(model[0, SEEN]))
    for number in range(int(model[0, SEEN]) - 1, int(model[0, OLDEST]) - 1, -1):
        other = _row_before(rules, other)
        distance = summary.squared_distance(model[np.uint64(other)], point, rules.squared_radius)
        if distance > rules.squared_radius:
            continue
        if other == row:
            passed = True
            continue
        close += (model[other, HOME] == 0) & (distance <= _cluster_reach(rules))
        if passed:
            earlier += 1
            model[row, -earlier] = number
        else:
            later += 1
        if later + earlier == rules.neighbours:
            break
    if later < rules.neighbours:
        _watch(model, row, rules.neighbours - later, earlier)
    return close


@compiled(allocates=False, inline=True)
def _watch(model: Floats, row: int, needed: int, listed: int) -> None:
    for missing in range(listed + 1, needed + 1):
        model[row, -missing] = -1
    model[0, WATCHED_COUNT] += 1
    place = int(model[0, WATCHED_COUNT])
    model[row, NEEDED], model[row, PLACE], model[place, WATCHLIST] = needed, place, row


@compiled(allocates=False, inline=True)
def _unwatch(model: Floats, row: int) -> None:
    if model[row, NEEDED]:
        place, moved = int(model[row, PLACE]), int(model[int(model[0, WATCHED_COUNT]), WATCHLIST])
        model[row, NEEDED], model[moved, PLACE], model[place, WATCHLIST] = 0, place, moved
        model[0, WATCHED_COUNT] -= 1


@compiled(allocates=False, inline=True)
def _has_founders(model: Floats, rules: Settings, centre: Floats) -> bool:
    reach, founders = _cluster_reach(rules), 0
    row = row_of(rules, int(model[0, SEEN]))
    for _ in range(int(model[0, SEEN] - model[0, OLDEST])):
        row = _row_before(rules, row)
        is_close = summary.squared_distance(model[row], centre, reach) <= reach
        founders += is_close & (model[row, HOME] == 0)
    return founders > rules.neighbours


@compiled(allocates=False)
def _found_cluster(model: Floats, rules: Settings, centre: Floats) -> None:
    model[0, CLUSTER_COUNT] += 1
    home = rules.window + int(model[0, CLUSTER_COUNT])
    summary.start(model[home], centre, 0.0, 0.0)
    reach = _cluster_reach(rules)
    row = row_of(rules, int(model[0, SEEN]))
    for _ in range(int(model[0, SEEN] - model[0, OLDEST])):
        row = _row_before(rules, row)
        if summary.squared_distance(model[row], centre, reach) <= reach and not model[row, HOME]:
            model[row, HOME] = home
            model[home, WEIGHT] += 1
            _unwatch(model, row)


@compiled(allocates=False)
def _dissolve(model: Floats, rules: Settings, home: int, width: int) -> None:
    """Break up a micro-cluster that has become too small to vouch for its members."""
    # The last one takes over its row, so that the rows in use stay together.
    last = rules.window + int(model[0, CLUSTER_COUNT])
    summary.copy(model[home], model[last])
    model[0, CLUSTER_COUNT] -= 1
    for row in range(1, 1 + rules.window):
        old = model[row, HOME]
        model[row, HOME] = _ORPHANED if old == home else home if old == last else old
    for row in range(1, 1 + rules.window):
        if model[row, HOME] == _ORPHANED:
            model[row, HOME] = 0
            point = model[row, CENTRE : CENTRE + width]
            if not _join_cluster(model, rules, row, point):
                _list_neighbours(model, rules, row, point)
