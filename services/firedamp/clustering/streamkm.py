"""StreamKM++: k-means over a whole stream, from a small weighted sample of it."""

from __future__ import annotations

from typing import Any

import numpy as np

from firedamp.clustering import checks
from firedamp.clustering.clusterer import MOST_CLUSTERS, NO_SUMMARIES, Clusters, KMeansClusterer
from firedamp.clustering.kernels import streamkm, summary
from firedamp.clustering.kernels.summary import CENTRE, UPDATED, WEIGHT, Floats

_POINTS_PER_CLUSTER = 200


class StreamKMPlusPlus(KMeansClusterer):
    """Merge-and-reduce over coreset trees (Ackermann et al., 2012).

    Points gather in a bucket. Full buckets combine like the digits of a binary counter, and each
    pair is reduced to one. Memory grows with the logarithm of the stream's length.

    Parameters
    ----------
    n_clusters
        The number of clusters.
    coreset_size
        The points in a bucket; by default the paper's 200 for each cluster.
    half_life
        The time in which weights halve. By default, as in the paper, nothing is forgotten.
    time_gap
        The most points between refreshes of the clusters.
    seed
        Seeds the trees and k-means. Results repeat whether or not it is given.

    Examples
    --------
    >>> model = StreamKMPlusPlus(n_clusters=2, coreset_size=50)
    >>> model.learn_many(np.linspace(0, 1, 10_000)[:, None])
    >>> float(model.coreset.weights.sum())
    10000.0
    >>> np.sort(model.macro_clusters().centers[:, 0] * 4).round()
    array([1., 3.])
    """

    _learned = (*KMeansClusterer._learned, "_bucket")

    def __init__(
        self,
        n_clusters: int = 5,
        *,
        coreset_size: int | None = None,
        half_life: float | None = None,
        time_gap: int = 256,
        seed: int | None = None,
    ) -> None:
        self.n_clusters = checks.count("n_clusters", n_clusters, 1, MOST_CLUSTERS)
        if coreset_size is not None:
            coreset_size = checks.count("coreset_size", coreset_size, self.n_clusters, 10**6)
        self.coreset_size = coreset_size
        self.half_life = checks.optional("half_life", half_life)
        super().__init__(self.n_clusters, time_gap, seed)
        self._size = coreset_size or _POINTS_PER_CLUSTER * self.n_clusters
        self._decay = 1 / self.half_life if self.half_life else 0.0
        # The full buckets, oldest first: one for each binary 1 in the number filled so far.
        self._coresets: list[Floats] = []

    @property
    def coreset(self) -> Clusters:
        """The weighted points, from every bucket, that stand for the stream."""
        return Clusters.of(self._summaries_now())

    def macro_clusters(self, n_clusters: int | None = None) -> Clusters:
        """Cluster the coreset now; by default, into the model's own number."""
        return self._cluster_now(self._summaries_now(), n_clusters)

    def _summaries(self) -> Floats:
        if not self._seen:
            return NO_SUMMARIES
        return self._union([*self._coresets, self._bucket[: self._seen % self._size]], self._now)

    def _union(self, tables: list[Floats], time: float) -> Floats:
        union = np.concatenate(tables)
        if self._decay:
            summary.fade_all(union, time, self._decay)
        return union

    def _solve(self, table: Floats, clusters: int, known: Floats | None = None) -> Floats:
        if len(table) > self._size:
            table = streamkm.reduce(table, self._size, self.seed or 0)
        return super()._solve(table, clusters, known)

    def _gaps(self, octave: int) -> tuple[int, int]:
        gap, anchor_gap = super()._gaps(octave)
        # With nothing forgotten, clusters move ever more slowly.
        return gap, anchor_gap if self._decay else octave

    def _allocate(self, width: int) -> None:
        self._bucket = np.zeros((self._size, CENTRE + width))

    def _learn(self, points: Floats, times: Floats, weights: Floats) -> None:
        done = 0
        while done < len(points):
            filled, used = divmod(self._seen + done, self._size)
            run = slice(done, min(done + self._size - used, len(points)))
            rows = self._bucket[used : used + run.stop - done]
            rows[:, WEIGHT], rows[:, UPDATED] = weights[run], times[run]
            rows[:, CENTRE:] = points[run]
            if used + len(rows) == self._size:
                self._carry(filled, times[run.stop - 1])
            done = run.stop

    def _carry(self, filled: int, time: float) -> None:
        """Add the full bucket to the `filled` before it, as one adds 1 to a binary number."""
        carried, level = self._bucket.copy(), 0
        while (filled >> level) & 1:
            union = self._union([self._coresets.pop(), carried], time)
            seed = hash((self.seed or 0, filled, level))
            carried, level = streamkm.reduce(union, self._size, seed), level + 1
        self._coresets.append(carried)

    def _get_state(self) -> dict[str, Any]:
        coresets = {f"coreset_{index}": table for index, table in enumerate(self._coresets)}
        return super()._get_state() | coresets

    def _set_state(self, state: dict[str, Any]) -> None:
        super()._set_state(state)
        count = (self._seen // self._size).bit_count()
        self._coresets = [state[f"coreset_{index}"] for index in range(count)]
