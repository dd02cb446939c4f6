"""ClusCTA-MEWMA: k moving clusters in noise, with a report of each drift."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from firedamp.clustering import checks
from firedamp.clustering.clusterer import MOST_CLUSTERS, Clusterer
from firedamp.clustering.kernels import centroid, cluscta, kmeans, mcod, mewma, scale, summary
from firedamp.clustering.kernels.summary import CENTRE, UPDATED, WEIGHT, Floats, Integers
from firedamp.clustering.mcod import MOST_NEIGHBOURS, radius_for

_LEAST_WINDOW = 500
_WINDOW_PER_CLUSTER = 100
_HALF_LIVES_PER_WINDOW = 4
_REVIEWS_PER_WINDOW = 4


class ClusCTAMEWMA(Clusterer):
    """Clustering by centroid tracking, after Jaramillo-Valbuena, Londoño and Cardona (2018).

    This is a reconstruction from the authors' outline: their code and parameters are not
    available. MCOD filters each point. The rest go to the nearest of `n_clusters` centroids, each
    predicted from a line fitted to its recent points. k-means runs again only when the error
    doubles. A MEWMA chart for each cluster reports when it has moved.

    Parameters
    ----------
    n_clusters
        The number of clusters.
    window
        The points that the filter and reclustering look back on; by default 100 for each
        cluster, and at least 500.
    radius, neighbours
        A point with fewer than `neighbours` others within `radius` is not learned, unless it is
        close to a centroid. By default the radius is chosen from the first points, and again if
        it comes to reject most.
    half_life
        The time in which a point's pull on its centroid halves. By default, the time that a
        quarter of the window takes.
    gate
        A point is noise beyond this many times its cluster's radius.
    smoothing, run_length
        The charts' smoothing, and the points between false reports of drift to aim for.
    seed
        Seeds k-means. Results repeat whether or not it is given.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> model = ClusCTAMEWMA(n_clusters=1)
    >>> model.learn_many(rng.normal(size=(2000, 1)) + np.arange(2000)[:, None] / 100)
    >>> round(model.centers[0][0]), round(model.velocities[0][0], 2), model.n_drifts > 0
    (20, 0.01, True)
    """

    _learned = ("_radius", "_decay")

    def __init__(
        self,
        n_clusters: int = 5,
        *,
        window: int | None = None,
        radius: float | None = None,
        neighbours: int = 10,
        half_life: float | None = None,
        gate: float = 3.0,
        smoothing: float = 0.1,
        run_length: float = 100_000,
        seed: int | None = None,
    ) -> None:
        self.n_clusters = checks.count("n_clusters", n_clusters, 1, MOST_CLUSTERS)
        self.neighbours = checks.count("neighbours", neighbours, 1, MOST_NEIGHBOURS)
        usual = max(_LEAST_WINDOW, _WINDOW_PER_CLUSTER * self.n_clusters)
        least = max(self.neighbours + 1, self.n_clusters, _REVIEWS_PER_WINDOW)
        size = checks.count("window", usual if window is None else window, least)
        self.window = None if window is None else size
        self.radius = checks.optional("radius", radius)
        self.half_life = checks.optional("half_life", half_life)
        self.gate = checks.number("gate", gate)
        self.smoothing = checks.number("smoothing", smoothing, mewma.LEAST_SMOOTHING, 1)
        self.run_length = checks.number("run_length", run_length, 2, mewma.LONGEST_RUN)
        self.seed = checks.seed(seed)
        super().__init__(warm_up=size)
        self._size = size
        self._radius = self.radius or 1.0
        self._decay = 0.0

    @property
    def velocities(self) -> dict[int, dict[Hashable, float]]:
        """How far each centre moves in a unit of time, by label."""
        slopes = self._tracks[:, centroid.SLOPE, CENTRE:] if self._seen else ()
        return {label: self._features.label(slope) for label, slope in enumerate(slopes)}

    @property
    def drift_detected(self) -> bool:
        """Whether the latest point raised a report of drift."""
        if not self._seen:
            return False
        return bool(self._model.tally[cluscta.LAST_DRIFT] == self._model.window[0, mcod.SEEN])

    @property
    def n_drifts(self) -> int:
        """The reports of drift so far. A cluster that keeps moving is reported repeatedly."""
        return int(self._model.tally[cluscta.DRIFTS]) if self._seen else 0

    @property
    def drift_times(self) -> dict[int, float]:
        """The time of the latest report for each cluster that has had one, by label."""
        references = self._model.references if self._seen else ()
        return {
            label: float(reference[cluscta.DRIFT_TIME])
            for label, reference in enumerate(references)
            if reference[cluscta.DRIFT_COUNT]
        }

    @property
    def _tracks(self) -> Floats:
        return self._model.tracks[: int(self._model.tally[cluscta.TRACKS])]

    def _settle(self) -> None:
        """Derive the kernel's settings from the radius and the decay."""
        self._rules = cluscta.Settings(
            mcod.settings(radius=self._radius, neighbours=self.neighbours, window=self._size),
            self._decay,
            self.gate,
            self.smoothing,
            mewma.control_limit(self._features.width, self.smoothing, self.run_length),
            self._size // _REVIEWS_PER_WINDOW,
        )

    def _allocate(self, width: int) -> None:
        self._settle()
        self._model = cluscta.empty(self.n_clusters, self._rules.window, width)

    def _learn(self, points: Floats, times: Floats, weights: Floats) -> None:
        while True:
            done, job = cluscta.learn_many(self._model, self._rules, points, times, weights)
            if job == cluscta.REFILTER and self.radius is None:
                self._refilter()
            if job != cluscta.NOTHING:
                self._recluster(times[done - 1])
            if done == len(points):
                return
            points, times, weights = points[done:], times[done:], weights[done:]

    def _restart(self, points: Floats, times: Floats, weights: Floats) -> None:
        usual = scale.time_step(times) * self._size / _HALF_LIVES_PER_WINDOW
        self._decay = 1 / (self.half_life or usual)
        self._refilter()
        self._recluster(self._now)
        self._model.tally[: cluscta.USUAL_ERROR + 1] = 0

    def _window_points(self) -> tuple[Floats, Floats]:
        """Return the window's points as summaries, oldest first, and those that are inliers."""
        model = self._model
        rows, is_outlier = mcod.contents(model.window, self._rules.window)
        points = model.window[rows, CENTRE : CENTRE + self._features.width]
        table = summary.of_points(points, model.window[rows, UPDATED], model.weights[rows])
        return table, table[~is_outlier]

    def _refilter(self) -> None:
        """Choose the radius anew, and pass the window through the filter again."""
        table, _ = self._window_points()
        points, window = table[:, CENTRE:].copy(), self._model.window
        self._radius = self.radius or radius_for(points, self.neighbours)
        self._settle()
        oldest = window[0, mcod.OLDEST]
        window[:] = 0
        window[0, mcod.OLDEST] = window[0, mcod.SEEN] = oldest
        flags = np.empty(len(points), np.bool_)
        mcod.learn_many(window, self._rules.window, points, table[:, UPDATED].copy(), flags)

    def _recluster(self, time: float) -> None:
        everything, inliers = self._window_points()
        table = inliers if 2 * len(inliers) >= len(everything) else everything
        recent = table.copy()
        summary.fade_all(recent, time, self._decay)
        known = summary.of_points(self._positions(time), time, 1.0)
        centres = kmeans.cluster(recent, self.n_clusters, self.seed or 0, known)
        model = self._model
        cluscta.refit(model.tracks, centres, table, self._decay)
        fitted = model.tracks[model.tracks[:, centroid.MEAN, WEIGHT] > 0]
        model.tracks[: len(fitted)], model.tally[cluscta.TRACKS] = fitted, len(fitted)
        model.charts[:] = model.scatters[:] = 0
        model.references[:, [WEIGHT, cluscta.SAMPLES, cluscta.FITTINGS]] = 0

    def _positions(self, time: float) -> Floats:
        positions = np.empty((len(self._tracks), self._features.width))
        for track, position in zip(self._tracks, positions, strict=True):
            centroid.predict(track, float(time), position)
        return positions

    def _predict(self, points: Floats, time: float, labels: Integers) -> None:
        cluscta.assign(self._tracks, self.gate, time, points, labels)

    def _centres(self) -> dict[int, Floats]:
        return dict(enumerate(self._positions(self._now)))

    def _get_state(self) -> dict[str, Any]:
        return super()._get_state() | self._model._asdict()

    def _set_state(self, state: dict[str, Any]) -> None:
        super()._set_state(state)
        self._model = cluscta.Model(*(state[name] for name in cluscta.Model._fields))
        self._settle()
