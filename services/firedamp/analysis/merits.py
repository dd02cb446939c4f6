"""What a clustering is worth, judged without labels.

Drift and dose both split a gas into groups that look real. So each row is compared only with its
peers: the rows of its own period and, where rows have a dose, of a similar dose.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import entropy, rankdata

from firedamp.analysis.arrays import NOISE, Floats, Integers

_SIMILAR_DOSE = 0.15
"""The width of a bell curve over a period's rows ranked by dose, as a share of those rows."""
_LEAST_PEERS = 0.3
"""A cluster with less weight than this among a row's peers is not compared with it."""
_PRIOR_PEERS = 0.5
"""Keeps the share of a cluster that no peer belongs to above zero."""
_NEIGHBOURS = 0.04
"""The share of a period's rows that count as a row's neighbours."""
_LEAST_NEIGHBOURS = 10
"""Unless that would be over a quarter of the period's rows."""


class Merits(NamedTuple):
    silhouette: float
    """How much nearer rows are to the peers of their own cluster than to those of the next."""
    cohesion: float
    """The share of a row's neighbours that are in its cluster. A cut through one gas lowers it."""
    information: float
    """What a row's cluster tells beyond its period and dose, in nats.

    It is marked down as far as one cluster dominates each period. That is so when the clusters
    follow the periods, and when they only set a few odd rows apart.
    """


class _Period(NamedTuple):
    rows: Integers
    peers: Floats
    weighted_distances: Floats
    neighbours: Integers


class Judge:
    """Holds what all clusterings of the same rows are measured by."""

    def __init__(
        self,
        space: Floats,
        neighbourhood: Floats,
        periods: Integers,
        doses: Floats | None,
        period_sizes: Integers | None = None,
    ) -> None:
        """Distances are taken in `space`, and neighbours are found in `neighbourhood`.

        If the rows are a sample, `period_sizes` has each period's size in the whole table.
        """
        self._periods = list(_periods(space, neighbourhood, periods, doses))
        self._sizes = np.bincount(periods) if period_sizes is None else period_sizes

    def merits(self, labels: Integers) -> Merits:
        """Noise adds nothing to the silhouette or the cohesion."""
        clusters = np.unique(labels, return_inverse=True)[1]
        members = np.eye(clusters.max() + 1)[clusters]
        by_period = [members[period.rows].mean(axis=0) for period in self._periods]
        shares = np.average(by_period, axis=0, weights=self._sizes)
        figures = []
        for period, own_shares in zip(self._periods, by_period, strict=True):
            own, counted = clusters[period.rows], labels[period.rows] != NOISE
            weights = period.peers @ members[period.rows]
            distances = period.weighted_distances @ members[period.rows]
            silhouettes = _silhouettes(distances, weights, own) * counted
            cohesions = (own[period.neighbours] == own[:, None]).mean(axis=1) * counted
            expected = weights + _PRIOR_PEERS * shares
            surprises = -np.log(expected[np.arange(len(own)), own] / expected.sum(axis=1))
            # The collision entropy, to which small clusters add almost nothing.
            variety = -np.log(own_shares @ own_shares)
            figures.append((silhouettes.mean(), cohesions.mean(), surprises.mean(), variety))
        silhouette, cohesion, surprise, variety = np.average(figures, axis=0, weights=self._sizes)
        information = surprise * variety / entropy(shares) if len(shares) > 1 else 0.0
        return Merits(float(silhouette), float(cohesion), float(information))


def _periods(
    space: Floats, neighbourhood: Floats, periods: Integers, doses: Floats | None
) -> Iterator[_Period]:
    for period in np.unique(periods):
        rows = np.flatnonzero(periods == period)
        ranks = np.zeros(len(rows)) if doses is None else rankdata(doses[rows]) / len(rows)
        peers = np.exp(-0.5 * (np.subtract.outer(ranks, ranks) / _SIMILAR_DOSE) ** 2)
        np.fill_diagonal(peers, 0)
        gaps = cdist(neighbourhood[rows], neighbourhood[rows])
        np.fill_diagonal(gaps, np.inf)
        neighbours = max(2, min(_LEAST_NEIGHBOURS, len(rows) // 4), int(_NEIGHBOURS * len(rows)))
        nearest = np.argsort(gaps, axis=1, kind="stable")[:, :neighbours]
        yield _Period(rows, peers, peers * cdist(space[rows], space[rows]), nearest)


def _silhouettes(distances: Floats, weights: Floats, own: Integers) -> Floats:
    """From rows by clusters. A row with no peers in its own cluster, or in any other, scores 0."""
    rows = np.arange(len(own))
    with np.errstate(divide="ignore", invalid="ignore"):
        means = np.where(weights > _LEAST_PEERS, distances / weights, np.inf)
        within = means[rows, own]
        means[rows, own] = np.inf
        between = means.min(axis=1)
        scores: Floats = np.nan_to_num((between - within) / np.maximum(within, between))
    return scores
