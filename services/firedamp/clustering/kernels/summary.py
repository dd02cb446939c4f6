"""The summary of a set of points that every algorithm here is built on.

A summary is one row of a table: weight, spread (the mean squared distance to the centre), the
time to which the weight has been faded, five columns for the algorithm's own use, and then the
centre. Unlike raw sums, these lose no precision far from the origin.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from firedamp.clustering.compiled import compiled

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]

WEIGHT, SPREAD, UPDATED = range(3)
OWN = 3
CENTRE = 8

NOISE = -1

# A distance is abandoned if this many axes already put it out of range.
_LEADING_AXES = 4


@compiled(allocates=False, inline=True)
def leading_distance(row: Floats, point: Floats) -> float:
    """Return the squared distance to the centre along the first few axes: a lower bound."""
    total: float = (row[CENTRE] - point[0]) ** 2
    for axis in range(1, _LEADING_AXES):
        if axis < len(point):
            total += (row[CENTRE + axis] - point[axis]) ** 2
    return total


@compiled(allocates=False, inline=True, reorder_sums=True)
def _whole_distance(centre: Floats, point: Floats) -> float:
    # Only a loop that counts from 0 is vectorised, so the leading axes are summed again.
    total = 0.0
    for axis in range(len(point)):
        total += (centre[axis] - point[axis]) ** 2
    return total


@compiled(allocates=False, inline=True)
def squared_distance(row: Floats, point: Floats, limit: float) -> float:
    """Return the squared distance to the centre, or any value above `limit` if it is above."""
    leading = leading_distance(row, point)
    if len(point) <= _LEADING_AXES or leading > limit:
        return leading
    return _whole_distance(row[CENTRE:], point)


@compiled(allocates=False, inline=True)
def nearest(table: Floats, start: int, stop: int, point: Floats) -> tuple[int, float]:
    """Return the nearest of a range of rows and its squared distance; -1 if there is none."""
    best, least = -1, math.inf
    for index in range(start, stop):
        distance = squared_distance(table[index], point, least)
        if distance < least:
            best, least = index, distance
    return best, least


@compiled(allocates=False, inline=True)
def start(row: Floats, point: Floats, time: float, weight: float) -> None:
    """Make the row the summary of one point, and clear the algorithm's own columns."""
    for column in range(CENTRE):
        row[column] = 0.0
    row[WEIGHT] = weight
    row[UPDATED] = time
    for axis in range(len(point)):
        row[CENTRE + axis] = point[axis]


@compiled(allocates=False, inline=True)
def weight_at(row: Floats, time: float, decay: float) -> float:
    """Return the weight as of `time`, when weights halve `decay` times per unit of time."""
    weight: float = row[WEIGHT]
    return weight * math.exp2(-decay * max(time - row[UPDATED], 0.0))


@compiled(allocates=False, inline=True)
def fade(row: Floats, time: float, decay: float) -> None:
    """Bring the weight forward to `time`. The centre and spread do not change."""
    row[WEIGHT] = weight_at(row, time, decay)
    row[UPDATED] = max(row[UPDATED], time) if row[WEIGHT] > 0 else time


@compiled(allocates=False, inline=True)
def pooled_spread(first: float, second: float, share: float, squared_gap: float) -> float:
    """Return the spread of two sets together, where the second has `share` of the weight."""
    return (1 - share) * (first + share * squared_gap) + share * second


@compiled(allocates=False, inline=True, reorder_sums=True)
def add(row: Floats, centre: Floats, weight: float, spread: float) -> None:
    """Add a set of points, or with a negative weight take away a subset. A point has no spread."""
    row[WEIGHT] += weight
    share = weight / row[WEIGHT]
    squared_gap = 0.0
    for axis in range(len(centre)):
        gap = centre[axis] - row[CENTRE + axis]
        row[CENTRE + axis] += share * gap
        squared_gap += gap * gap
    row[SPREAD] = max(pooled_spread(row[SPREAD], spread, share, squared_gap), 0.0)


@compiled(allocates=False, inline=True)
def merge(row: Floats, other: Floats) -> None:
    """Add another summary, which must have been faded to the same time."""
    if other[WEIGHT] > 0:
        add(row, other[CENTRE:], other[WEIGHT], other[SPREAD])


@compiled(allocates=False, inline=True)
def copy(target: Floats, source: Floats) -> None:
    """Copy a row. Slice assignment does the same, but takes seconds to compile."""
    for column in range(len(source)):
        target[column] = source[column]


@compiled(allocates=False, inline=True)
def swap(first: Floats, second: Floats) -> None:
    """Exchange two rows."""
    for column in range(len(first)):
        first[column], second[column] = second[column], first[column]


def of_points(points: Floats, times: Floats | float, weights: Floats | float) -> Floats:
    """Return a table with one summary for each point."""
    table = np.zeros((len(points), CENTRE + points.shape[1]))
    table[:, WEIGHT], table[:, UPDATED], table[:, CENTRE:] = weights, times, points
    return table


def fade_all(table: Floats, time: float, decay: float) -> None:
    """Bring every summary of an array forward to `time`."""
    table[..., WEIGHT] *= np.exp2(-decay * np.maximum(time - table[..., UPDATED], 0.0))
    table[..., UPDATED] = time
