"""CluStream: k clusters over any recent stretch of a stream."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from firedamp.clustering import checks
from firedamp.clustering.checks import ClusteringError
from firedamp.clustering.clusterer import MOST_CLUSTERS, NO_SUMMARIES, Clusters, KMeansClusterer
from firedamp.clustering.kernels import clustream, kmeans, scale, summary
from firedamp.clustering.kernels.summary import WEIGHT, Floats, Integers
from firedamp.clustering.pyramid import Pyramid, Snapshot

_USUAL_WINDOW_POINTS = 1000
_TICKS_PER_WINDOW = 8
_SEEDING_ITERATIONS = 2
_NO_HEIRS: Integers = np.zeros(0, np.int64)


class CluStream(KMeansClusterer):
    """Micro-clusters with snapshots of their past (Aggarwal, Han, Wang and Yu, 2003).

    Predictions come from weighted k-means over the points of the last `horizon`.

    Parameters
    ----------
    n_macro_clusters
        The number of clusters.
    max_micro_clusters
        The number of micro-clusters.
    micro_cluster_r_factor
        A micro-cluster absorbs points within this many times its radius.
    time_window
        A micro-cluster that has had no points for this long may be deleted. By default, the
        time that 1000 points take at the pace of the first ones.
    time_gap
        The most points between refreshes of the clusters.
    seed
        Seeds k-means. Results repeat whether or not it is given.
    horizon
        The stretch of time that predictions describe; by default `time_window`.
    n_samples_init
        The size of the batch that seeds the micro-clusters.
    recent_points
        The staleness of a micro-cluster is judged from this many of its latest points.
    snapshot_base, snapshot_precision
        The paper's alpha and l. Snapshots are taken up to 8 times in a `time_window`, and one
        is found for any longer horizon within a share `base ** (1 - precision)` of it.
    halflife, mu, sigma, p
        River's options for its one-pass k-means. This one converges and needs none; `p` must be 2.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> model = CluStream(n_macro_clusters=1)
    >>> model.learn_many(rng.normal(0, 0.1, size=(3000, 1)))
    >>> model.learn_many(rng.normal(5, 0.1, size=(1000, 1)))
    >>> model.macro_clusters(horizon=500).centers.round()
    array([[5.]])
    """

    _learned = (*KMeansClusterer._learned, "_model", "_window", "_tick")

    def __init__(
        self,
        n_macro_clusters: int = 5,
        max_micro_clusters: int = 100,
        micro_cluster_r_factor: float = 2,
        time_window: float | None = None,
        time_gap: int = 100,
        seed: int | None = None,
        *,
        horizon: float | None = None,
        n_samples_init: int = 1000,
        recent_points: int = 20,
        snapshot_base: int = 2,
        snapshot_precision: int = 3,
        halflife: float | None = None,
        mu: float | None = None,
        sigma: float | None = None,
        p: float = 2,
    ) -> None:
        self.n_macro_clusters = checks.count("n_macro_clusters", n_macro_clusters, 1, MOST_CLUSTERS)
        self.max_micro_clusters = checks.count(
            "max_micro_clusters", max_micro_clusters, max(self.n_macro_clusters, 2)
        )
        self.micro_cluster_r_factor = checks.number(
            "micro_cluster_r_factor", micro_cluster_r_factor
        )
        self.time_window = checks.optional("time_window", time_window)
        self.horizon = checks.optional("horizon", horizon)
        self.n_samples_init = checks.count("n_samples_init", n_samples_init, 0)
        self.recent_points = checks.count("recent_points", recent_points)
        self.snapshot_base = checks.count("snapshot_base", snapshot_base, 2, 10)
        self.snapshot_precision = checks.count("snapshot_precision", snapshot_precision, 1, 10)
        self.halflife, self.mu, self.sigma, self.p = halflife, mu, sigma, p
        if p != 2:
            raise ClusteringError(f"p must be 2, the Euclidean distance, not {p!r}")
        super().__init__(self.n_macro_clusters, time_gap, seed, self.n_samples_init)
        self._window = self.time_window or float(_USUAL_WINDOW_POINTS)

    @property
    def micro_clusters(self) -> Clusters:
        """The micro-clusters, with all the points that they have ever absorbed."""
        self._catch_up()
        return Clusters.of(self._model[1:] if self._seen else NO_SUMMARIES)

    def macro_clusters(
        self, n_clusters: int | None = None, horizon: float | None = None
    ) -> Clusters:
        """Cluster the points of the last `horizon` now. Both default to the model's own."""
        span = checks.optional("horizon", horizon)
        self._catch_up()
        return self._cluster_now(self._summaries(span) if self._seen else NO_SUMMARIES, n_clusters)

    @property
    def _tick_length(self) -> float:
        return min(self._window, self.horizon or math.inf) / _TICKS_PER_WINDOW

    def _summaries(self, horizon: float | None = None) -> Floats:
        start = self._now - (horizon or self.horizon or self._window)
        table = self._pyramid.since(self._model, start / self._tick_length)[1:]
        return table[table[:, WEIGHT] > 0]

    def _allocate(self, width: int) -> None:
        self._model = np.zeros(clustream.shape(self.max_micro_clusters, width))
        self._pyramid = Pyramid(self.snapshot_base, self.snapshot_precision)
        self._tick: int | None = None

    def _restart(self, points: Floats, times: Floats, weights: Floats) -> None:
        self._window = self.time_window or _USUAL_WINDOW_POINTS * scale.time_step(times)
        self._allocate(points.shape[1])
        rows = self._seed_rows(points, weights)
        for run in self._runs_between_snapshots(times):
            clustream.place_many(self._model, rows[run], points[run], times[run], weights[run])

    def _seed_rows(self, points: Floats, weights: Floats) -> Integers:
        """Share the points among micro-clusters by k-means, numbered as they first appear."""
        table = summary.of_points(points, 0.0, weights)
        centres = kmeans.seed_centres(table, self.max_micro_clusters, 1, self.seed or 0)
        kmeans.lloyd(table, centres, _SEEDING_ITERATIONS)
        labels = np.empty(len(points), np.int64)
        kmeans.assign(centres, points, labels)
        rows = dict(zip(dict.fromkeys(labels.tolist()), itertools.count(1)))
        return np.array([rows[label] for label in labels.tolist()], np.int64)

    def _learn(self, points: Floats, times: Floats, weights: Floats) -> None:
        rules = clustream.Settings(
            self.micro_cluster_r_factor, self._window, float(self.recent_points)
        )
        if math.ceil(times.item(-1) / self._tick_length) == self._tick:
            clustream.learn_many(self._model, self._heirs, rules, points, times, weights)
            return
        for run in self._runs_between_snapshots(times):
            clustream.learn_many(
                self._model, self._heirs, rules, points[run], times[run], weights[run]
            )

    @property
    def _heirs(self) -> Integers:
        snapshots = self._pyramid.snapshots
        return snapshots[-1].heirs if snapshots else _NO_HEIRS

    def _runs_between_snapshots(self, times: Floats) -> Iterator[slice]:
        """Yield the points of each tick, and take a snapshot before each new tick."""
        ticks = np.ceil(times / self._tick_length)
        start = 0
        while start < len(times):
            tick, stop = int(ticks[start]), int(ticks.searchsorted(ticks[start], "right"))
            if self._tick is not None and tick > self._tick:
                self._pyramid.take(self._model, self._tick, tick - 1)
            self._tick = tick
            yield slice(start, stop)
            start = stop

    def _get_state(self) -> dict[str, Any]:
        snapshots = self._pyramid.snapshots
        return super()._get_state() | {
            "snapshot_ticks": [(snapshot.tick, snapshot.expiry) for snapshot in snapshots],
            "snapshot_models": np.array([snapshot.model for snapshot in snapshots]),
            "snapshot_heirs": np.array([snapshot.heirs for snapshot in snapshots]),
        }

    def _set_state(self, state: dict[str, Any]) -> None:
        super()._set_state(state)
        saved = (state[f"snapshot_{part}"] for part in ("ticks", "models", "heirs"))
        self._pyramid.snapshots = [
            Snapshot(tick, expiry, model, heirs)
            for (tick, expiry), model, heirs in zip(*saved, strict=True)
        ]
