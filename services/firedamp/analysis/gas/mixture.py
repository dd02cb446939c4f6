"""A heavy-tailed mixture whose means drift from period to period, fitted by EM.

Each gas has a mean in each period. A Gaussian prior ties these together: they share the gas's
lasting mean, a shift common to all gases, and a wander of their own, and nearby periods are more
alike than distant ones. Rows scatter about their mean as Student's t, with one covariance for all
gases. Each period has its own mix of gases, so a gas may be absent from some.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from firedamp.analysis.arrays import Floats, Integers
from firedamp.analysis.constraints import Constraints

_DEGREES_OF_FREEDOM = 3
# The prior's variances, as multiples of the scatter of rows.
_BETWEEN_GASES = 100
_COMMON_SHIFT = 0.5
_OWN_WANDER = 0.05
_NEXT_PERIOD_CORRELATION = 0.5
_RIDGE = 1e-4
_CONVERGED = 3e-3
_GAINS_TO_COME = 4
_OWN_SHAPE = 0.7
"""In the last steps, the share of a gas's covariance that is its own."""


@dataclass(frozen=True)
class Fit:
    memberships: Floats
    """Clusters by rows; each column sums to 1."""
    weights: Floats
    """Clusters by rows: how much a row counts towards a mean. Far rows count less."""
    distances: Floats
    """Clusters by rows, as squared Mahalanobis distances."""
    means: Floats
    """Periods by clusters by dimensions."""
    score: float
    """The log posterior per row, apart from a constant."""

    @property
    def labels(self) -> Integers:
        labels: Integers = self.memberships.argmax(axis=0)
        return labels


class DriftingMixture:
    """The model for given rows, which are in order of period. Periods are numbered from 0."""

    def __init__(
        self,
        points: Floats,
        periods: Integers,
        clusters: int,
        constraints: Constraints | None = None,
    ) -> None:
        self._constraints = constraints
        self.points, self.periods, self.clusters = points, periods, clusters
        self.period_count = int(periods[-1]) + 1
        edges = np.searchsorted(periods, np.arange(self.period_count + 1))
        self._starts = edges[:-1]
        self._blocks = [slice(start, end) for start, end in pairwise(edges)]
        self._columns = np.ascontiguousarray(points.T)
        self._prior = _prior_precision(self.period_count, clusters)

    def memberships_of(self, labels: Integers) -> Floats:
        return np.where(labels == np.arange(self.clusters)[:, None], 1.0, 0.0)

    def fit(
        self,
        memberships: Floats,
        steps: int,
        row_weights: Floats | float = 1.0,
        *,
        own_shapes: bool = False,
        to_beat: float = -np.inf,
    ) -> Fit:
        """Climb from these memberships. A row that has none is placed by the others.

        The climb is given up once it has slowed too much to reach the score `to_beat`.
        """
        fit = self._step(memberships, memberships * row_weights, own_shapes)
        for _ in range(steps - 1):
            before, fit = fit, self._step(fit.memberships, fit.weights, own_shapes)
            gain = abs(fit.score - before.score)
            if gain < _CONVERGED or fit.score + _GAINS_TO_COME * gain < to_beat:
                break
        return fit

    def _step(self, memberships: Floats, weights: Floats, own_shapes: bool) -> Fit:
        rows, width = self.points.shape
        counts = np.add.reduceat(weights, self._starts, axis=1).T.ravel()
        sums = np.concatenate([weights[:, block] @ self.points[block] for block in self._blocks])
        precision = self._prior + np.diag(counts)
        means = np.linalg.solve(precision, sums)
        scatter = (self._columns * weights.sum(axis=0)) @ self.points - sums.T @ means
        whiten, log_density = _whitening(scatter / max(memberships.sum(), 1))

        columns, centres = whiten @ self._columns, means @ whiten.T
        # Two penalties: for how far the means lie from their prior, and for their uncertainty.
        cost = (centres * (self._prior @ centres)).sum() + width * np.linalg.slogdet(precision)[1]
        centres = centres.reshape(self.period_count, self.clusters, width)
        if own_shapes:
            distances, own = self._own_distances(columns, centres, memberships, weights)
            log_density = log_density + own
        else:
            distances = self._shared_distances(columns, centres)

        tail = 1 + distances / _DEGREES_OF_FREEDOM
        log_joint = log_density - (_DEGREES_OF_FREEDOM + width) / 2 * np.log(tail)
        log_joint += self._log_shares(memberships)
        if self._constraints:
            bound, placed = self._constraints.bound, self._constraints.place(-log_joint.T)
            allowed = self.memberships_of(placed) > 0
            log_joint[:, bound] = np.where(allowed, log_joint[:, bound], -np.inf)
        best = log_joint.max(axis=0)
        joint = np.exp(log_joint - best)
        total = joint.sum(axis=0)
        memberships = joint / total
        return Fit(
            memberships,
            memberships * (1 + width / _DEGREES_OF_FREEDOM) / tail,
            distances,
            means.reshape(centres.shape),
            float(((np.log(total) + best).sum() - cost / 2) / rows),
        )

    def _log_shares(self, memberships: Floats) -> Floats:
        counts = np.add.reduceat(memberships, self._starts, axis=1) + 1
        shares: Floats = np.log(counts / counts.sum(axis=0))[:, self.periods]
        return shares

    def _shared_distances(self, columns: Floats, centres: Floats) -> Floats:
        distances = np.empty((self.clusters, columns.shape[1]))
        offsets = np.einsum("pkd,pkd->pk", centres, centres)[:, :, None]
        for own, offset, block in zip(-2 * centres, offsets, self._blocks, strict=True):
            distances[:, block] = own @ columns[:, block] + offset
        distances += np.einsum("dr,dr->r", columns, columns)
        return distances

    def _own_distances(
        self, columns: Floats, centres: Floats, memberships: Floats, weights: Floats
    ) -> tuple[Floats, Floats]:
        """Distances and log densities when each gas's covariance may depart from the shared one."""
        width = len(columns)
        shared = np.eye(width)
        distances, log_densities = np.empty_like(weights), np.empty((self.clusters, 1))
        for cluster in range(self.clusters):
            offsets = columns - centres[self.periods, cluster].T
            scatter = (offsets * weights[cluster]) @ offsets.T + width * shared
            own = scatter / (memberships[cluster].sum() + width)
            whiten, log_densities[cluster] = _whitening(
                _OWN_SHAPE * own + (1 - _OWN_SHAPE) * shared
            )
            distances[cluster] = ((whiten @ offsets) ** 2).sum(axis=0)
        return distances, log_densities


def _prior_precision(periods: int, clusters: int) -> Floats:
    """Of all the means, ordered by period and then by cluster."""
    apart = np.abs(np.subtract.outer(np.arange(periods), np.arange(periods)))
    drift = np.kron(_NEXT_PERIOD_CORRELATION**apart, _OWN_WANDER * np.eye(clusters) + _COMMON_SHIFT)
    lasting = np.kron(np.ones((periods, periods)), _BETWEEN_GASES * np.eye(clusters))
    return np.linalg.inv(drift + lasting)


def _whitening(covariance: Floats) -> tuple[Floats, Floats]:
    """The matrix that turns this covariance into the identity, and its log determinant."""
    whiten = np.linalg.inv(np.linalg.cholesky(covariance + _RIDGE * np.eye(len(covariance))))
    return whiten, np.log(np.diag(whiten)).sum()
