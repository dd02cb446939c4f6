"""MEWMA: a control chart for small, lasting shifts in the mean of several features."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from firedamp.clustering import checks
from firedamp.clustering.checks import ClusteringError
from firedamp.clustering.features import Features, Point
from firedamp.clustering.kernels import mewma
from firedamp.clustering.kernels.summary import Floats
from firedamp.clustering.model import StreamModel


class MEWMA(StreamModel[Floats]):
    """The multivariate EWMA chart (Lowry, Woodall, Champ and Rigdon, 1992).

    It signals when T², with the asymptotic covariance, passes the limit that gives the chosen
    run length. That holds for independent normal points whose mean and covariance are known.

    Parameters
    ----------
    smoothing
        The weight of the newest point. Smaller values find smaller shifts, later.
    run_length
        The mean number of points between false alarms.
    mean, covariance
        The in-control distribution, in the order of the features. By default both are estimated
        from the first `n_samples_init` points, which are not charted.
    n_samples_init
        The points to estimate from; it must exceed the number of features by 3 or more.
    interval
        The time between points that `smoothing` is meant for. If it is given, the chart forgets
        by time, so a point after a longer gap weighs more.
    restart
        Start the chart again after each signal.

    Examples
    --------
    >>> chart = MEWMA(smoothing=0.1, run_length=200, mean=[0, 0], covariance=np.eye(2))
    >>> round(chart.limit, 2)
    8.63
    >>> (chart.learn_many([[1.0, 1.0]] * 7) > chart.limit).tolist()
    [False, False, False, False, False, False, True]
    """

    _learned = ("_chart", "_centre", "_whitener", "_statistic", "_charted_at")

    def __init__(
        self,
        smoothing: float = 0.1,
        run_length: float = 100_000,
        *,
        mean: ArrayLike | None = None,
        covariance: ArrayLike | None = None,
        n_samples_init: int = 1000,
        interval: float | None = None,
        restart: bool = True,
    ) -> None:
        self.smoothing, self.run_length = _check_design(smoothing, run_length)
        self.mean, self.covariance = _check_distribution(mean, covariance)
        self.n_samples_init = checks.count("n_samples_init", n_samples_init, 4)
        self.interval = checks.optional("interval", interval)
        self.restart = bool(restart)
        super().__init__(0 if self.mean else self.n_samples_init, self.interval or 1.0)
        self._features = Features(len(self.mean or ()))
        self._statistic = 0.0

    @staticmethod
    def control_limit(n_features: int, smoothing: float = 0.1, run_length: float = 200) -> float:
        """Return the limit on T² that gives a false alarm every `run_length` points on average."""
        width = checks.count("n_features", n_features, 1, checks.MOST_FEATURES)
        return mewma.control_limit(width, *_check_design(smoothing, run_length))

    def learn_one(self, x: Point, t: Any = None) -> float:
        """Chart a point, and return its T²."""
        self._feed_one(x, None, t)
        return self._statistic

    update = learn_one  # This is its name among river's drift detectors.

    def learn_many(self, X: ArrayLike, t: Any = None) -> Floats:  # noqa: N803
        """Chart the rows in order, and return the T² of each. Those above `limit` are signals."""
        return np.concatenate([np.zeros(0), *self._feed_many(X, None, t)])

    @property
    def limit(self) -> float:
        """The limit on T²; infinite until the number of features is known."""
        width = self._features.width
        return mewma.control_limit(width, self.smoothing, self.run_length) if width else math.inf

    @property
    def statistic(self) -> float:
        """The T² of the latest point."""
        return self._statistic

    @property
    def drift_detected(self) -> bool:
        """Whether the latest point passed the limit."""
        return self._statistic > self.limit

    def _admit(self, features: Features) -> None:
        if not self.mean and self.n_samples_init < features.width + 3:
            raise ClusteringError(
                f"n_samples_init must be at least {features.width + 3} "
                f"to estimate the covariance of {features.width} features"
            )

    def _allocate(self, width: int) -> None:
        self._chart = np.zeros(mewma.shape(width))
        self._centre = np.array(self.mean or np.zeros(width))
        self._whitener = np.zeros((width, width))
        if self.covariance:
            mewma.fit_whitener(self._whitener, np.array(self.covariance), 1.0, self._centre)
        self._charted_at: float | None = None

    def _restart(self, points: Floats, times: Floats, weights: Floats) -> None:
        count, width = points.shape
        if count == self.n_samples_init:
            self._centre = points.mean(axis=0)
            gaps = points - self._centre
            # This divisor makes the inverse unbiased, and the inverse is what the chart uses.
            mewma.fit_whitener(self._whitener, gaps.T @ gaps, count - width - 2.0, self._centre)

    def _learn(self, points: Floats, times: Floats, weights: Floats) -> Floats:
        statistics = np.zeros(len(points))
        if self._seen >= self._warm_up:
            mewma.update_many(
                self._chart,
                self._whitener,
                points - self._centre,
                self._smoothings(times),
                self.limit if self.restart else math.inf,
                np.empty(len(self._centre)),
                statistics,
            )
            self._charted_at = self._now
        self._statistic = statistics.item(-1)
        return statistics

    def _smoothings(self, times: Floats) -> Floats:
        if self.interval is None:
            return np.full(len(times), self.smoothing)
        before = times[0] - self.interval if self._charted_at is None else self._charted_at
        return 1 - (1 - self.smoothing) ** (np.diff(times, prepend=before) / self.interval)


def _check_design(smoothing: float, run_length: float) -> tuple[float, float]:
    return (
        checks.number("smoothing", smoothing, mewma.LEAST_SMOOTHING, 1),
        checks.number("run_length", run_length, 2, mewma.LONGEST_RUN),
    )


def _check_distribution(
    mean: ArrayLike | None, covariance: ArrayLike | None
) -> tuple[list[float] | None, list[list[float]] | None]:
    if mean is None and covariance is None:
        return None, None
    if mean is None or covariance is None:
        raise ClusteringError("give both mean and covariance, or neither")
    centre, matrix = checks.floats("mean", mean), checks.floats("covariance", covariance)
    if centre.ndim != 1 or not len(centre) or matrix.shape != (len(centre),) * 2:
        raise ClusteringError(f"mean has shape {centre.shape}, but covariance {matrix.shape}")
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise ClusteringError("covariance must be positive definite") from None
    deviations = np.sqrt(np.diag(matrix))
    if (np.abs(matrix - matrix.T) > 1e-8 * np.outer(deviations, deviations)).any():
        raise ClusteringError("covariance must be symmetric")
    return centre.tolist(), matrix.tolist()
