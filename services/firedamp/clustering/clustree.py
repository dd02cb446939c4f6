"""ClusTree: k clusters from a tree that makes do with whatever time it is given."""

from __future__ import annotations

import math

from firedamp.clustering import checks
from firedamp.clustering.clusterer import MOST_CLUSTERS, NO_SUMMARIES, Clusters, KMeansClusterer
from firedamp.clustering.kernels import clustree, scale, summary
from firedamp.clustering.kernels.summary import Floats

_USUAL_HORIZON_POINTS = 1000
_PACING_POINTS = 256
_MOST_LEVELS = 10
# This is enough to reach a leaf of the tallest tree, and to split every node on the way back.
_AMPLE_BUDGET = 2 * _MOST_LEVELS


class ClusTree(KMeansClusterer):
    """Anytime clustering in a tree of fading summaries (Kranen, Assent, Baldauf and Seidl, 2011).

    A point that runs out of budget waits in a buffer, and a later one takes it further down.
    Predictions come from weighted k-means over the leaves and the buffers.

    Parameters
    ----------
    n_clusters
        The number of clusters.
    horizon
        The time in which a point fades to 5% and may be forgotten. By default, the time that
        1000 points take at the pace of the first ones.
    max_height
        The most levels. The leaves hold at most `3 ** max_height` micro-clusters.
    budget
        The nodes that one insertion may visit or split; by default, all that it needs. Set the
        attribute at any time, as the stream speeds up and slows down.
    time_gap
        The most points between refreshes of the clusters.
    seed
        Seeds k-means. Results repeat whether or not it is given.

    Examples
    --------
    >>> model = ClusTree(n_clusters=2)
    >>> model.learn_many([[0.0], [10.0]] * 500)
    >>> model.budget = 1  # a burst
    >>> model.learn_many([[0.0], [10.0]] * 500)
    >>> sorted(round(center[0]) for center in model.centers.values())
    [0, 10]
    """

    _learned = (*KMeansClusterer._learned, "_tree", "_links", "_decay")

    def __init__(
        self,
        n_clusters: int = 5,
        *,
        horizon: float | None = None,
        max_height: int = 5,
        budget: int | None = None,
        time_gap: int = 100,
        seed: int | None = None,
    ) -> None:
        self.n_clusters = checks.count("n_clusters", n_clusters, 1, MOST_CLUSTERS)
        self.horizon = checks.optional("horizon", horizon)
        self.max_height = checks.count("max_height", max_height, 1, _MOST_LEVELS)
        super().__init__(self.n_clusters, time_gap, seed, 0 if self.horizon else _PACING_POINTS)
        self.budget = budget
        self._decay = _decay_over(self.horizon) if self.horizon else 0.0

    @property
    def budget(self) -> int | None:
        """The nodes that one insertion may visit or split, or None for no limit."""
        return self._budget

    @budget.setter
    def budget(self, visits: int | None) -> None:
        self._catch_up()
        self._budget = None if visits is None else checks.count("budget", visits)

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"budget"}

    @property
    def micro_clusters(self) -> Clusters:
        """The entries of the leaves, and the points that wait in buffers."""
        return Clusters.of(self._summaries_now())

    def macro_clusters(self, n_clusters: int | None = None) -> Clusters:
        """Cluster the micro-clusters now; by default, into the model's own number."""
        return self._cluster_now(self._summaries_now(), n_clusters)

    def _summaries(self) -> Floats:
        if not self._seen:
            return NO_SUMMARIES
        return clustree.micro_clusters(self._tree, self._links, self._now, self._decay)

    def _allocate(self, width: int) -> None:
        self._tree, self._links = clustree.empty(self.max_height, width)

    def _restart(self, points: Floats, times: Floats, weights: Floats) -> None:
        # Learning the points again would overrun their budgets, so only the decay changes.
        summary.fade_all(self._tree[: 1 + self._links[0, clustree.USED]], self._now, self._decay)
        if len(times) > 1:
            self._decay = _decay_over(_USUAL_HORIZON_POINTS * scale.time_step(times))

    def _learn(self, points: Floats, times: Floats, weights: Floats) -> None:
        rules = clustree.Settings(self._decay, self.max_height, self._budget or _AMPLE_BUDGET)
        clustree.learn_many(self._tree, self._links, rules, points, times, weights)


def _decay_over(horizon: float) -> float:
    return -math.log2(clustree.STALE_WEIGHT) / horizon
