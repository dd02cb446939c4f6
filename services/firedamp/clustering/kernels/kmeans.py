"""Weighted k-means over summaries, seeded by k-means++ (Arthur and Vassilvitskii, 2007)."""

from __future__ import annotations

import math

import numpy as np

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import summary
from firedamp.clustering.kernels.summary import CENTRE, SPREAD, WEIGHT, Floats, Integers

RESTARTS = 5
MOST_ITERATIONS = 100
# Each seed is the best of this many draws, which spares most restarts a poor optimum.
_DRAWS = 3
# Lloyd's iteration stops when a round saves less than this share of the cost.
_TOLERANCE = 1e-4


@compiled(allocates=False, inline=True)
def uniform(seed: int, draw: int) -> float:
    """Return one number of a random sequence on [0, 1). SplitMix64 needs no state to save."""
    bits = (np.uint64(seed) << np.uint64(32)) + np.uint64(draw) + np.uint64(1)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@compiled(allocates=False)
def pick(masses: Floats, target: float) -> int:
    """Return the index at which the running sum passes `target`; never one without mass."""
    chosen = 0
    for index in range(len(masses)):
        if masses[index] > 0:
            chosen = index
            target -= masses[index]
            if target < 0:
                break
    return chosen


@compiled(allocates=False)
def _cost_with(table: Floats, centre: Floats, gaps: Floats, new_gaps: Floats) -> float:
    """Fill in each row's squared distance to its nearest centre, given one more centre."""
    cost = 0.0
    for row in range(len(table)):
        new_gaps[row] = min(gaps[row], summary.squared_distance(table[row], centre, gaps[row]))
        cost += table[row, WEIGHT] * new_gaps[row]
    return cost


@compiled
def seed_centres(table: Floats, count: int, draws: int, seed: int) -> Floats:
    """Choose `count` rows by k-means++, or as many as are distinct."""
    centres = np.empty((count, table.shape[1]))
    scratch = np.empty((4, len(table)))
    masses, gaps, trial_gaps, best_gaps = scratch[0], scratch[1], scratch[2], scratch[3]
    total = 0.0
    for row in range(len(table)):
        masses[row], gaps[row] = table[row, WEIGHT], math.inf
        total += masses[row]
    for found in range(count):
        if total <= 0:
            return centres[:found]
        least = math.inf
        for draw in range(draws if found else 1):
            row = pick(masses, total * uniform(seed, found * draws + draw))
            cost = _cost_with(table, table[row, CENTRE:], gaps, trial_gaps)
            if cost < least:
                least, best_gaps, trial_gaps = cost, trial_gaps, best_gaps
                summary.copy(centres[found], table[row])
        total, gaps, best_gaps = least, best_gaps, gaps
        for row in range(len(table)):
            masses[row] = table[row, WEIGHT] * gaps[row]
    return centres


@compiled
def lloyd(table: Floats, centres: Floats, iterations: int) -> float:
    """Move the centres by Lloyd's iteration, make each its cluster's summary, return the cost."""
    moves = np.empty(centres.shape)
    cost = math.inf
    for _ in range(iterations):
        before, cost = cost, _lloyd_round(table, centres, moves)
        if cost >= before * (1 - _TOLERANCE):
            break
    return cost


@compiled(allocates=False, reorder_sums=True)
def _lloyd_round(table: Floats, centres: Floats, moves: Floats) -> float:
    # Summing offsets from the old centre keeps the precision, with no division for each row.
    width = table.shape[1] - CENTRE
    for label in range(len(centres)):
        for column in range(CENTRE + width):
            moves[label, column] = 0.0
    for index in range(len(table)):
        row, point = table[index], table[index, CENTRE:]
        label, distance = summary.nearest(centres, 0, len(centres), point)
        move, centre, weight = moves[label], centres[label], row[WEIGHT]
        move[WEIGHT] += weight
        move[SPREAD] += weight * (distance + row[SPREAD])
        for axis in range(width):
            move[CENTRE + axis] += weight * (point[axis] - centre[CENTRE + axis])
    cost = 0.0
    for label in range(len(centres)):
        move, centre = moves[label], centres[label]
        centre[WEIGHT] = move[WEIGHT]
        if move[WEIGHT] > 0:
            spread = move[SPREAD] / move[WEIGHT]
            for axis in range(width):
                step = move[CENTRE + axis] / move[WEIGHT]
                centre[CENTRE + axis] += step
                spread -= step * step
            centre[SPREAD] = max(spread, 0.0)
            cost += centre[WEIGHT] * centre[SPREAD]
    return cost


@compiled(allocates=False)
def assign(centres: Floats, points: Floats, labels: Integers) -> None:
    """Write the row of each point's nearest centre, or noise if there are no centres."""
    for index in range(len(points)):
        labels[index] = summary.nearest(centres, 0, len(centres), points[index])[0]


@compiled
def assign_packed(centres: Floats, point: bytes) -> int:
    """Return what `assign` writes, for one point whose doubles need no array made for them."""
    return summary.nearest(centres, 0, len(centres), np.frombuffer(point, np.float64))[0]


def cluster(table: Floats, count: int, seed: int, known: Floats | None = None) -> Floats:
    """Return the summaries of at most `count` clusters: the cheapest of several runs.

    Clusters `known` from earlier are one more start, and set the order of the result, so that
    a cluster keeps its label.
    """
    best = _cheapest(table, count, seed, table[:0] if known is None else known.copy())
    return best if known is None else best.take(_order_like(known, best), axis=0)


@compiled
def _cheapest(table: Floats, count: int, seed: int, start: Floats) -> Floats:
    best = start
    least = lloyd(table, start, MOST_ITERATIONS) if len(start) == count else math.inf
    for run in range(RESTARTS):
        centres = seed_centres(table, count, _DRAWS, seed + run)
        if not len(centres):  # nothing has any weight
            return centres
        cost = lloyd(table, centres, MOST_ITERATIONS)
        if cost < least:
            best, least = centres, cost
    kept = 0
    for label in range(len(best)):
        if best[label, WEIGHT] > 0:
            summary.copy(best[kept], best[label])
            kept += 1
    return best[:kept]


@compiled
def _gaps(known: Floats, found: Floats) -> Floats:
    gaps = np.empty((len(known), len(found)))
    for old in range(len(known)):
        for new in range(len(found)):
            gaps[old, new] = summary.squared_distance(known[old], found[new, CENTRE:], math.inf)
    return gaps


def _order_like(known: Floats, found: Floats) -> list[int]:
    """Pair clusters closest first. New ones come last."""
    places = [len(known)] * len(found)
    taken: set[int] = set()
    for pair in _gaps(known, found).argsort(axis=None, kind="stable").tolist():
        old, new = divmod(pair, len(found))
        if places[new] == len(known) and old not in taken:
            places[new] = old
            taken.add(old)
            if len(taken) == min(len(known), len(found)):
                break
    return sorted(range(len(found)), key=places.__getitem__)
