"""The interface of the five clusterers, and the k-means step that three of them share."""

from __future__ import annotations

import abc
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from river import base

from firedamp.clustering import checks
from firedamp.clustering.features import Point
from firedamp.clustering.kernels import kmeans
from firedamp.clustering.kernels.summary import CENTRE, NOISE, SPREAD, WEIGHT, Floats, Integers
from firedamp.clustering.model import StreamModel

MOST_CLUSTERS = 1000
_MOST_PUT_OFF = 1000


@dataclass(frozen=True, eq=False)
class Clusters:
    """A set of clusters: the centre, weight and root-mean-square radius of each."""

    centers: Floats
    weights: Floats
    radii: Floats

    @classmethod
    def of(cls, table: Floats) -> Clusters:
        """Copy the summaries of a table that have any weight."""
        table = table[table[:, WEIGHT] > 0]
        return cls(table[:, CENTRE:], table[:, WEIGHT], np.sqrt(table[:, SPREAD]))

    def __len__(self) -> int:
        return len(self.weights)


NO_SUMMARIES: Floats = np.empty((0, CENTRE))


class Clusterer(StreamModel[None], base.Clusterer):
    """A river clusterer that also takes arrays, weights and timestamps. Noise is -1."""

    def learn_one(self, x: Point, w: float | None = None, t: Any = None) -> None:
        """Learn a dict or a sequence, with an optional weight and timestamp."""
        self._feed_one(x, w, t)

    def learn_many(self, X: ArrayLike, w: ArrayLike | None = None, t: Any = None) -> None:  # noqa: N803
        """Learn the rows of an array or data frame in order, as `learn_one` would."""
        self._catch_up()
        self._feed_many(X, w, t)

    def predict_one(self, x: Point, t: Any = None) -> int:
        """Return a point's cluster as of time `t`; by default, that of the latest point."""
        label: int = self._labels(self._features.read_one(x)[0], t).item()
        return label

    def predict_many(self, X: ArrayLike, t: Any = None) -> Integers:  # noqa: N803
        """Return the cluster of each row, as `predict_one` would."""
        return self._labels(self._features.read_many(X)[0], t)

    @property
    def centers(self) -> dict[int, dict[Hashable, float]]:
        """The centre of each cluster, by label."""
        centres = self._centres() if self._seen else {}
        return {label: self._features.label(centre) for label, centre in centres.items()}

    def _labels(self, points: Floats, t: Any) -> Integers:
        if t is not None:
            self._catch_up()
        time = self._time_of(t)
        if not self._seen:
            return np.full(len(points), NOISE, np.int64)
        labels = np.empty(len(points), np.int64)
        self._predict(points, time, labels)
        return labels

    @abc.abstractmethod
    def _predict(self, points: Floats, time: float, labels: Integers) -> None:
        """Write each point's label."""

    @abc.abstractmethod
    def _centres(self) -> dict[int, Floats]:
        """Return each cluster's centre, by label."""


class KMeansClusterer(Clusterer):
    """A clusterer whose clusters come from weighted k-means over its summaries.

    The summaries are set aside every `time_gap` points, and more often while the stream is
    short; they are clustered only if someone asks. At every 16th such time they are clustered
    regardless, and later answers take their labels from those anchors. So labels last, and no
    answer depends on what was asked before.

    Since answers change only at those times, single points are put off until the next one, and
    then learned together, which costs a fraction of learning each.
    """

    _learned: ClassVar[tuple[str, ...]] = ("_set_aside", "_anchors")

    def __init__(self, clusters: int, time_gap: int, seed: int | None, warm_up: int = 0) -> None:
        super().__init__(warm_up)
        self._cluster_count = clusters
        self.time_gap = checks.count("time_gap", time_gap, most=10**9)
        self.seed = checks.seed(seed)
        self._set_aside = self._anchors = NO_SUMMARIES
        self._answer: Floats | None = None
        self._quiet_until = 0
        self._put_off: list[bytes] = []

    def learn_one(self, x: Point, w: float | None = None, t: Any = None) -> None:
        """Learn a dict or a sequence, with an optional weight and timestamp."""
        if w is None and t is None and (packed := self._features.pack(x)):
            self._put_off.append(packed)
            count = len(self._put_off)
            if self._seen + count >= self._quiet_until or count == _MOST_PUT_OFF:
                self._catch_up()
        else:
            self._catch_up()
            self._feed_one(x, w, t)

    def predict_one(self, x: Point, t: Any = None) -> int:
        """Return a point's cluster as of time `t`; by default, that of the latest point."""
        if t is None and (packed := self._features.pack(x)):
            return kmeans.assign_packed(self._clusters(), packed)
        return super().predict_one(x, t)

    def _catch_up(self) -> None:
        if count := len(self._put_off):
            points, self._put_off = self._features.unpack(bytearray().join(self._put_off)), []
            self._feed(self._features, points, self._step_clock(count), np.ones(count))

    @abc.abstractmethod
    def _summaries(self) -> Floats:
        """Return a new table of the summaries to cluster."""

    def _solve(self, table: Floats, clusters: int, known: Floats | None = None) -> Floats:
        return kmeans.cluster(table, clusters, self.seed or 0, known)

    def _gaps(self, octave: int) -> tuple[int, int]:
        """Return the points between refreshes and between anchors, from a power of two on."""
        gap = min(self.time_gap, max(octave // 32, 1))
        return gap, min(16 * self.time_gap, octave)

    def _schedule(self, count: int) -> tuple[int, int, int, int]:
        """Return the counts of the last refresh, the next, the last anchor and the next."""
        octave = 1 << (max(count, 1).bit_length() - 1)
        gap, anchor_gap = self._gaps(octave)
        refresh, anchor = count - (count - octave) % gap, count - (count - octave) % anchor_gap
        return refresh, min(refresh + gap, 2 * octave), anchor, min(anchor + anchor_gap, 2 * octave)

    def _next_stop(self, end: int) -> int:
        if end < self._quiet_until:
            return end
        last_refresh, next_anchor = self._schedule(end)[0], self._schedule(self._seen)[3]
        return min(next_anchor, last_refresh if last_refresh > self._seen else end)

    def _after_run(self) -> None:
        if self._seen < self._quiet_until:
            return
        refresh, next_refresh, anchor, next_anchor = self._schedule(self._seen)
        self._quiet_until = min(next_refresh, next_anchor)
        if self._seen in (refresh, anchor):
            self._set_aside, self._answer = self._summaries(), None
        if self._seen == anchor:
            self._anchors, self._set_aside = self._clusters(), NO_SUMMARIES

    def _clusters(self) -> Floats:
        if self._answer is None:
            if not len(self._set_aside):
                return self._anchors
            self._answer = self._solve(self._set_aside, self._cluster_count, self._anchors)
        return self._answer

    def _summaries_now(self) -> Floats:
        self._catch_up()
        return self._summaries()

    def _cluster_now(self, table: Floats, clusters: int | None) -> Clusters:
        wanted = self._cluster_count if clusters is None else clusters
        return Clusters.of(self._solve(table, checks.count("n_clusters", wanted, 1, MOST_CLUSTERS)))

    def _predict(self, points: Floats, time: float, labels: Integers) -> None:
        kmeans.assign(self._clusters(), points, labels)

    def _centres(self) -> dict[int, Floats]:
        return dict(enumerate(self._clusters()[:, CENTRE:]))
