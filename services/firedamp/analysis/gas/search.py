"""Looks for the mixture's best fit, which EM alone seldom reaches.

EM sticks where two gases share a cluster while a third has two, or where clusters trade gases
from one period to the next. Each move undoes one such fault at random, and is kept if EM then
climbs higher than before.
"""

import numpy as np
from sklearn.cluster import kmeans_plusplus

from firedamp.analysis.arrays import Floats, Integers, Mask
from firedamp.analysis.gas.mixture import DriftingMixture, Fit

_STARTS = 3
_STEPS = 12


def search(mixture: DriftingMixture, moves: int, rng: np.random.Generator) -> Fit:
    starts = (mixture.fit(_first_guess(mixture, rng), 2 * _STEPS) for _ in range(_STARTS))
    best = max(starts, key=lambda fit: fit.score)
    kinds = [_regroup_everywhere]
    if mixture.period_count > 1:
        kinds += [_regroup_in_period, _exchange, _forget]
    for move in range(moves):
        memberships = kinds[move % len(kinds)](mixture, best, rng)
        trial = mixture.fit(memberships, _STEPS, best.weights.sum(axis=0), to_beat=best.score)
        if trial.score > best.score:
            best = trial
    return best


def _first_guess(mixture: DriftingMixture, rng: np.random.Generator) -> Floats:
    points = _leading(mixture.points, rng, most=mixture.clusters + 3)
    centres, _ = kmeans_plusplus(points, mixture.clusters, random_state=int(rng.integers(2**31)))
    return mixture.memberships_of(_k_means(points, centres))


def _regroup_everywhere(mixture: DriftingMixture, fit: Fit, rng: np.random.Generator) -> Floats:
    return _regroup(mixture, fit, np.ones(len(mixture.points), np.bool_), rng)


def _regroup_in_period(mixture: DriftingMixture, fit: Fit, rng: np.random.Generator) -> Floats:
    return _regroup(mixture, fit, mixture.periods == rng.integers(mixture.period_count), rng)


def _regroup(mixture: DriftingMixture, fit: Fit, scope: Mask, rng: np.random.Generator) -> Floats:
    """Dissolve one cluster into its neighbours, and use its number to split another."""
    labels = fit.labels
    dissolved = rng.integers(mixture.clusters)
    homeless = scope & (labels == dissolved)
    distances = fit.distances[:, homeless]
    distances[dissolved] = np.inf
    labels[homeless] = distances.argmin(axis=0)

    split = rng.choice(labels[scope])
    rows = np.flatnonzero(scope & (labels == split))
    offsets = _leading(mixture.points[rows] - fit.means[mixture.periods[rows], split], rng)
    labels[rows[_k_means(offsets, rng.choice(offsets, 2)) == 1]] = dissolved
    return mixture.memberships_of(labels)


def _exchange(mixture: DriftingMixture, fit: Fit, rng: np.random.Generator) -> Floats:
    """Let two neighbouring clusters trade places in some periods."""
    rows = np.flatnonzero(_some_periods(mixture, rng))
    # A row's two nearest clusters are likely to be confused.
    one, other = np.argsort(fit.distances[:, rng.choice(rows)])[:2]
    memberships = fit.memberships.copy()
    memberships[one, rows] = fit.memberships[other, rows]
    memberships[other, rows] = fit.memberships[one, rows]
    return memberships


def _forget(mixture: DriftingMixture, fit: Fit, rng: np.random.Generator) -> Floats:
    """Let the other periods decide afresh about some."""
    return np.where(_some_periods(mixture, rng), 0, fit.memberships)


def _some_periods(mixture: DriftingMixture, rng: np.random.Generator) -> Mask:
    """The rows of one period, or of all from it to the nearer end."""
    period = int(rng.integers(mixture.period_count))
    if rng.random() < 0.5:
        return np.equal(mixture.periods, period)
    early = period < mixture.period_count / 2
    return mixture.periods <= period if early else mixture.periods >= period


def _leading(points: Floats, rng: np.random.Generator, most: int | None = None) -> Floats:
    """A random number of the first components, since later ones may be all noise."""
    most = min(most or points.shape[1], points.shape[1])
    return points[:, : rng.integers(min(2, most), most + 1)]


def _k_means(points: Floats, centres: Floats) -> Integers:
    """A few rounds only. scikit-learn's checks would cost more than the work itself."""
    for _ in range(5):
        labels: Integers = (points @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        members = labels == np.arange(len(centres))[:, None]
        centres = members @ points / np.maximum(members.sum(axis=1, keepdims=True), 1)
    return labels
