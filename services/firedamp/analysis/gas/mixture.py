"""A heavy-tailed mixture whose means drift from period to period, fitted by EM.

Each gas has a mean in each period. A Gaussian prior ties these together: they share the gas's
lasting mean, a shift common to all gases, and a wander of their own, and nearby periods are more
alike than distant ones. A gas's pattern also changes with the dose, so each gas has a slope against
it. Rows scatter about that line as Student's t, with one covariance for all gases.

A gas has the same share of the rows in every period. Shares that were free to change would reward
clusters that follow the periods.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve

from firedamp.analysis.arrays import Floats, Integers
from firedamp.analysis.constraints import Constraints

_DEGREES_OF_FREEDOM = 3
# The prior's variances, as multiples of the scatter of rows.
_BETWEEN_GASES = 100
_COMMON_SHIFT = 3
_OWN_WANDER = 0.3
_OWN_SLOPE = 1
_NEXT_PERIOD_CORRELATION = 0.9
_PRIOR_ROWS = 10
"""Added to each gas's count, so that a small cluster is not starved of rows."""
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
        doses: Floats,
        clusters: int,
        constraints: Constraints | None = None,
    ) -> None:
        self._constraints = constraints
        self.points, self.periods, self.clusters = points, periods, clusters
        self.period_count = int(periods[-1]) + 1
        edges = np.searchsorted(periods, np.arange(self.period_count + 1))
        self._columns = np.ascontiguousarray(points.T)
        logs = np.log(doses)
        # A size that hardly varies is not a dose. Scaling it down keeps the slopes flat.
        self._log_doses = (logs - logs.mean()) * logs.std()
        # A step needs only weighted sums of these: row, row x dose, 1, dose and dose squared.
        powers = self._log_doses ** np.arange(3)[:, None]
        terms = np.vstack([self._columns, self._columns * self._log_doses, powers])
        self._terms = [(slice(*ends), terms[:, slice(*ends)].copy()) for ends in pairwise(edges)]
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
        precision, sums = self._normal_equations(weights)
        factor = cho_factor(precision, check_finite=False)
        lines = cho_solve(factor, sums, check_finite=False)
        scatter = (self._columns * weights.sum(axis=0)) @ self.points - sums.T @ lines
        whiten, log_density = _whitening(scatter / max(memberships.sum(), 1))

        columns, white = whiten @ self._columns, lines @ whiten.T
        # Two penalties: for how far the lines lie from their prior, and for their uncertainty.
        cost = (white * (self._prior @ white)).sum() + 2 * width * np.log(np.diag(factor[0])).sum()
        white = white.reshape(-1, self.clusters, width)
        if own_shapes:
            distances, own = self._own_distances(columns, white, memberships, weights)
            log_density = log_density + own
        else:
            distances = self._shared_distances(columns, white, whiten)

        counts = memberships.sum(axis=1, keepdims=True) + _PRIOR_ROWS
        tail = 1 + distances / _DEGREES_OF_FREEDOM
        log_joint = np.log(tail) * (-(_DEGREES_OF_FREEDOM + width) / 2)
        log_joint += log_density + np.log(counts / counts.sum())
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
            lines.reshape(white.shape)[:-1],
            float(((np.log(total) + best).sum() - cost / 2) / rows),
        )

    def _normal_equations(self, weights: Floats) -> tuple[Floats, Floats]:
        """Of the gases' lines: their means, period by period, and then their slopes."""
        width = len(self._columns)
        totals = np.array([weights[:, block] @ terms.T for block, terms in self._terms])
        overall, totals = totals.sum(axis=0), np.concatenate(totals)
        means = np.arange(len(totals))
        slopes = len(means) + means % self.clusters
        precision = np.diag(np.concatenate([totals[:, -3], overall[:, -1]]))
        precision[means, slopes] = precision[slopes, means] = totals[:, -2]
        return self._prior + precision, np.concatenate([totals[:, :width], overall[:, width:-3]])

    def _shared_distances(self, columns: Floats, lines: Floats, whiten: Floats) -> Floats:
        """The square of (row - mean - dose x slope), multiplied out into a factor for each term."""
        width = len(columns)
        means, slopes = lines[:-1], lines[-1]
        crossed, squared = -2 * lines @ whiten, (lines**2).sum(axis=2)
        factors = np.empty((self.period_count, self.clusters, 2 * width + 3))
        factors[..., :width], factors[..., width:-3] = crossed[:-1], crossed[-1]
        factors[..., -3], factors[..., -1] = squared[:-1], squared[-1]
        factors[..., -2] = 2 * (means * slopes).sum(axis=2)
        parts = [own @ terms for own, (_, terms) in zip(factors, self._terms, strict=True)]
        distances: Floats = np.hstack(parts)
        distances += np.einsum("dr,dr->r", columns, columns)
        return distances

    def _own_distances(
        self, columns: Floats, lines: Floats, memberships: Floats, weights: Floats
    ) -> tuple[Floats, Floats]:
        """Distances and log densities when each gas's covariance may depart from the shared one."""
        width = len(columns)
        shared = np.eye(width)
        distances, log_densities = np.empty_like(weights), np.empty((self.clusters, 1))
        for cluster in range(self.clusters):
            offsets = columns - lines[self.periods, cluster].T
            offsets -= np.outer(lines[-1, cluster], self._log_doses)
            scatter = (offsets * weights[cluster]) @ offsets.T + width * shared
            own = scatter / (memberships[cluster].sum() + width)
            whiten, log_densities[cluster] = _whitening(
                _OWN_SHAPE * own + (1 - _OWN_SHAPE) * shared
            )
            distances[cluster] = ((whiten @ offsets) ** 2).sum(axis=0)
        return distances, log_densities


def _prior_precision(periods: int, clusters: int) -> Floats:
    """Of all the means, ordered by period and then by cluster, and of the slopes after them."""
    apart = np.abs(np.subtract.outer(np.arange(periods), np.arange(periods)))
    drift = np.kron(_NEXT_PERIOD_CORRELATION**apart, _OWN_WANDER * np.eye(clusters) + _COMMON_SHIFT)
    lasting = np.kron(np.ones((periods, periods)), _BETWEEN_GASES * np.eye(clusters))
    return np.linalg.inv(block_diag(drift + lasting, _OWN_SLOPE * np.eye(clusters)))


def _whitening(covariance: Floats) -> tuple[Floats, Floats]:
    """The matrix that turns this covariance into the identity, and its log determinant."""
    whiten = np.linalg.inv(np.linalg.cholesky(covariance + _RIDGE * np.eye(len(covariance))))
    return whiten, np.log(np.diag(whiten)).sum()
