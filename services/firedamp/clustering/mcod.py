"""MCOD: the exact distance-based outliers of a sliding window."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from firedamp.clustering import checks
from firedamp.clustering.features import Point
from firedamp.clustering.kernels import mcod, scale
from firedamp.clustering.kernels.summary import NOISE, Flags, Floats, Integers
from firedamp.clustering.model import StreamModel

MOST_NEIGHBOURS = 1000
_MOST_EARLY_POINTS = 20_000


def radius_for(points: Floats, neighbours: int) -> float:
    """Return a radius whose half holds enough neighbours for most points to join a cluster."""
    return 3 * float(scale.neighbour_distances(points, neighbours)[-1])


class MCOD(StreamModel[Flags]):
    """Micro-cluster-based outlier detection (Kontaki et al., 2011).

    A point is an outlier while fewer than `neighbours` others in the window lie within `radius`.
    That can change as the window slides: learning gives the verdict on arrival, and `outliers`
    the present one.

    Parameters
    ----------
    radius
        By default it is chosen from the first window of points.
    neighbours
        The other points that an inlier has within `radius`.
    window
        The most points in the window.
    max_age
        Points also leave the window when they are older than this.

    Examples
    --------
    >>> model = MCOD(radius=1.0, neighbours=2, window=10)
    >>> model.learn_many([[0.0], [0.5], [1.0], [9.0]]).tolist()
    [True, True, False, True]
    >>> model.outliers.tolist()
    [3]
    """

    _learned = ("_model", "_radius")

    def __init__(
        self,
        radius: float | None = None,
        neighbours: int = 10,
        window: int = 1000,
        *,
        max_age: float | None = None,
    ) -> None:
        self.radius = checks.optional("radius", radius)
        self.neighbours = checks.count("neighbours", neighbours, 1, MOST_NEIGHBOURS)
        self.window = checks.count("window", window, self.neighbours + 1)
        self.max_age = checks.optional("max_age", max_age)
        super().__init__(0 if self.radius else min(self.window, _MOST_EARLY_POINTS))
        self._radius = self.radius or 1.0

    def learn_one(self, x: Point, t: Any = None) -> bool:
        """Add a point to the window, and tell whether it is an outlier on arrival."""
        return bool(self._feed_one(x, None, t)[0][0])

    def learn_many(self, X: ArrayLike, t: Any = None) -> Flags:  # noqa: N803
        """Add the rows in order, and tell whether each was an outlier on arrival."""
        return np.concatenate([np.zeros(0, np.bool_), *self._feed_many(X, None, t)])

    def predict_one(self, x: Point) -> int:
        """Return -1 if too few points of the window lie near this one, else 0."""
        return int(self._labels(self._features.read_one(x)[0])[0])

    def predict_many(self, X: ArrayLike) -> Integers:  # noqa: N803
        """Return the label of each row, as `predict_one` would."""
        return self._labels(self._features.read_many(X)[0])

    @property
    def outliers(self) -> Integers:
        """The present outliers, by their place in the stream, counted from 0."""
        if not self._seen:
            return np.zeros(0, np.int64)
        _, is_outlier = mcod.contents(self._model, self._rules)
        return self._seen - len(is_outlier) + np.flatnonzero(is_outlier)

    @property
    def fitted_radius(self) -> float:
        """The radius in use: `radius`, or the one chosen for it."""
        return self._radius

    def _labels(self, points: Floats) -> Integers:
        flags = np.ones(len(points), np.bool_)
        if self._seen:
            mcod.judge_many(self._model, self._rules, points, flags)
        return np.where(flags, NOISE, 0)

    def _settle(self) -> None:
        self._rules = mcod.settings(
            radius=self._radius,
            neighbours=self.neighbours,
            window=self.window,
            max_age=self.max_age or math.inf,
        )

    def _set_state(self, state: dict[str, Any]) -> None:
        super()._set_state(state)
        self._settle()

    def _allocate(self, width: int) -> None:
        self._settle()
        self._model = np.zeros(mcod.shape(self._rules, width))

    def _restart(self, points: Floats, times: Floats, weights: Floats) -> None:
        self._radius = radius_for(points, self.neighbours)
        self._allocate(points.shape[1])
        self._learn(points, times, weights)

    def _learn(self, points: Floats, times: Floats, weights: Floats) -> Flags:
        flags = np.empty(len(points), np.bool_)
        mcod.learn_many(self._model, self._rules, points, times, flags)
        return flags
