"""Several searches on different samples and views of the rows, and their consensus."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from firedamp.analysis.arrays import Floats, Integers, sample_evenly
from firedamp.analysis.constraints import Constraints
from firedamp.analysis.gas.mixture import DriftingMixture
from firedamp.analysis.gas.search import search
from firedamp.analysis.gas.views import COMPONENTS, Views
from firedamp.analysis.parallel import run_each

SEARCHES = 9
MOVES = 80
SEARCH_ROWS = 1_200
_ROWS_PER_DIMENSION = 15
_VOTING_ROUNDS = 3
_FINAL_STEPS = 10
_OVERRULES_BY = 0.025
"""The lead in log posterior, per row and dimension, that lets one search overrule the vote."""


def cluster_gases(views: Views, clusters: int, seed: int, constraints: Constraints) -> Integers:
    """A label for every row, from two clusters or more."""
    opinions = run_each(one_opinion, [(views, clusters, seed, turn) for turn in range(SEARCHES)])
    return settle(views, opinions, clusters, constraints)


def one_opinion(views: Views, clusters: int, seed: int, turn: int, moves: int = MOVES) -> Integers:
    """Search a sample in which every period has an equal say, then label all rows.

    Successive turns take the views in rotation, with fewer components each time round.
    """
    rng = np.random.default_rng([seed, turn])
    view = (views.levels, views.centred, views.ranks)[turn % 3]
    points = whitened(view, clusters, COMPONENTS * (6 - turn // 3 % 3) // 6)
    rows = sample_evenly(views.periods, max(SEARCH_ROWS, 20 * clusters), rng)
    sample = DriftingMixture(points[rows], views.periods[rows], views.doses[rows], clusters)
    found = search(sample, moves, rng)
    memberships, weights = np.zeros((clusters, len(points))), np.zeros(len(points))
    memberships[:, rows], weights[rows] = found.memberships, found.weights.sum(axis=0)
    whole = DriftingMixture(points, views.periods, views.doses, clusters)
    return whole.fit(memberships, 1, weights).labels


def settle(
    views: Views, opinions: Sequence[Integers], clusters: int, constraints: Constraints
) -> Integers:
    """Fit all rows, with a covariance for each gas, from the opinions' vote.

    Where periods hold different gases, the centred views outvote the one that is right. So an
    opinion from that view, as every third is, replaces the vote if it fits clearly better.
    """
    tallies = (_vote(opinions, leader, clusters) for leader in opinions)
    votes = max(tallies, key=lambda tally: tally.max(axis=0).sum())
    points = whitened(views.levels, clusters)
    mixture = DriftingMixture(points, views.periods, views.doses, clusters, constraints)
    starts = [votes, *(mixture.memberships_of(labels) for labels in opinions[::3])]
    scores = np.array([mixture.fit(start, _FINAL_STEPS).score for start in starts])
    scores[0] += _OVERRULES_BY * points.shape[1]
    return mixture.fit(starts[scores.argmax()], _FINAL_STEPS, own_shapes=True).labels


def whitened(view: Floats, clusters: int, most: int = COMPONENTS) -> Floats:
    """The leading components at unit variance: as many as the rows can give a covariance for."""
    width = max(2, min(clusters, len(view) // 4), len(view) // _ROWS_PER_DIMENSION)
    leading = view[:, : min(width, most)]
    spread = leading.std(axis=0)
    points: Floats = leading / np.where(spread > 0, spread, 1)
    return points


def _vote(opinions: Sequence[Integers], leader: Integers, clusters: int) -> Floats:
    """Clusters by rows: the share of opinions, once each is renumbered to agree with the leader."""
    rows = np.arange(len(leader))
    for _ in range(_VOTING_ROUNDS):
        votes = np.zeros((clusters, len(leader)))
        for labels in opinions:
            overlap = np.bincount(labels * clusters + leader, minlength=clusters**2)
            _, numbers = linear_sum_assignment(overlap.reshape(clusters, -1), maximize=True)
            votes[numbers[labels], rows] += 1 / len(opinions)
        leader = votes.argmax(axis=0)
    return votes
