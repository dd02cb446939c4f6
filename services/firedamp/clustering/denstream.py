"""DenStream: clusters of any shape, and noise, in a fading stream."""

from __future__ import annotations

from typing import Any

import numpy as np

from firedamp.clustering import checks
from firedamp.clustering.checks import ClusteringError
from firedamp.clustering.clusterer import NO_SUMMARIES, Clusterer, Clusters
from firedamp.clustering.features import Point
from firedamp.clustering.kernels import dbscan, denstream, scale, summary
from firedamp.clustering.kernels.summary import CENTRE, NOISE, WEIGHT, Floats, Integers

# This is the paper's decay, for each `stream_speed` points.
_USUAL_DECAY = 0.25
# Micro-clusters note their cluster's label this often, in points, so that labels last.
_LABEL_PERIOD = 512
# An unset epsilon is this share of the distance within which a point has 1/40 of the others.
_EPSILON_SHARE = 0.8
_NEIGHBOURHOODS, _MOST_NEIGHBOURS = 40, 500
# Micro-clusters that tile a line are 3.5 radii apart, and nearer in more dimensions. An unset
# reach follows how much a neighbourhood must widen to hold four times the points.
_REACH_PER_WIDENING, _USUAL_REACH, _LONGEST_REACH = 1.5, 3.0, 3.5
# A point belongs to a micro-cluster within twice the usual gap between neighbouring points,
# which is wide in many dimensions, but within these multiples of epsilon.
_LEAST_MEMBERSHIP, _MOST_MEMBERSHIP = 3.0, 6.0


class DenStream(Clusterer):
    """Density-based clustering with fading micro-clusters (Cao, Ester, Qian and Zhou, 2006).

    A prediction runs DBSCAN over the present micro-clusters. A point takes the cluster of the
    nearest one within 3 `epsilon`, or up to 6 where points lie far apart, and is otherwise noise.

    Parameters
    ----------
    decaying_factor
        How many times weights halve in a unit of time. By default they halve every
        `4 * stream_speed` points, at the pace of the first ones.
    beta
        A micro-cluster is potential above a weight of `beta * mu`, which must exceed 1.
    mu
        The weight from which a micro-cluster is core.
    epsilon
        The greatest radius of a micro-cluster. By default it is chosen from the first points.
    n_samples_init
        The size of the start-up batch.
    stream_speed
        The points in a unit of time, where they have no timestamps.
    reach
        A core micro-cluster reaches those within this many `epsilon`. The paper has 2, which
        cuts up lines and surfaces. By default it is chosen, from 1.5 to 3.5, by the first points.
    touching
        Also require that the two radii span the gap, as the paper does.
    max_micro_clusters
        The bound on memory. At the bound, a light or idle micro-cluster makes room.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> model = DenStream()
    >>> model.learn_many(rng.normal(size=(2000, 2)) + rng.choice([0, 20], size=(2000, 1)))
    >>> model.n_clusters
    2
    >>> model.predict_one([10, 10])
    -1
    """

    _learned = ("_model", "_epsilon", "_reach", "_membership", "_decay")

    def __init__(
        self,
        decaying_factor: float | None = None,
        beta: float = 0.75,
        mu: float = 4,
        epsilon: float | None = None,
        n_samples_init: int = 1000,
        stream_speed: float = 100,
        *,
        reach: float | None = None,
        touching: bool = False,
        max_micro_clusters: int = 1000,
    ) -> None:
        self.decaying_factor = checks.optional("decaying_factor", decaying_factor, 0)
        self.beta = checks.number("beta", beta, most=1)
        self.mu = checks.number("mu", mu, most=1e12)
        self.epsilon = checks.optional("epsilon", epsilon)
        self.n_samples_init = checks.count("n_samples_init", n_samples_init, 0, 20_000)
        self.stream_speed = checks.number("stream_speed", stream_speed)
        self.reach = checks.optional("reach", reach)
        self.touching = bool(touching)
        self.max_micro_clusters = checks.count("max_micro_clusters", max_micro_clusters, 4)
        if self.beta * self.mu <= 1:
            raise ClusteringError(f"beta * mu must exceed 1, not {self.beta * self.mu:g}")
        if epsilon is None and self.n_samples_init < 2:
            raise ClusteringError("n_samples_init must be at least 2 unless epsilon is given")
        super().__init__(self.n_samples_init, 1 / self.stream_speed)
        self._epsilon = self.epsilon or 1.0
        self._reach = self.reach or _USUAL_REACH
        self._membership = _LEAST_MEMBERSHIP
        self._decay = _USUAL_DECAY if self.decaying_factor is None else self.decaying_factor
        self._forget_derived()

    @property
    def n_clusters(self) -> int:
        """The number of clusters at present."""
        return len(self.centers)

    @property
    def fitted_epsilon(self) -> float:
        """The greatest radius in use: `epsilon`, or the one chosen for it."""
        return self._epsilon

    @property
    def p_micro_clusters(self) -> Clusters:
        """The potential micro-clusters, core ones included."""
        return Clusters.of(self._faded(potential=True))

    @property
    def o_micro_clusters(self) -> Clusters:
        """The outlier micro-clusters."""
        return Clusters.of(self._faded(potential=False))

    def predict_one(self, x: Point, t: Any = None) -> int:
        """Return a point's cluster as of time `t`; by default, that of the latest point."""
        if t is None and self._seen and (packed := self._features.pack(x)):
            within = self._membership * self._epsilon
            return dbscan.assign_packed(self._model, self._groups(self._now), within, packed)
        return super().predict_one(x, t)

    def _faded(self, *, potential: bool) -> Floats:
        if not self._seen:
            return NO_SUMMARIES
        middle = 1 + int(self._model[0, denstream.POTENTIAL_COUNT])
        end = 1 + int(self._model[0, denstream.COUNT])
        table = (self._model[1:middle] if potential else self._model[middle:end]).copy()
        summary.fade_all(table, self._now, self._decay)
        return table

    def _forget_derived(self) -> None:
        self._rules = denstream.settings(
            epsilon=self._epsilon, decay=self._decay, mu=self.mu, beta=self.beta
        )
        self._grouping: tuple[float, Integers] | None = None

    def _set_state(self, state: dict[str, object]) -> None:
        super()._set_state(state)
        self._forget_derived()

    def _allocate(self, width: int) -> None:
        self._model = np.zeros(denstream.shape(self.max_micro_clusters, width))

    def _restart(self, points: Floats, times: Floats, weights: Floats) -> None:
        rank = max(len(points) // _NEIGHBOURHOODS, round(2 * self.mu))
        distances = scale.neighbour_distances(points, min(rank, _MOST_NEIGHBOURS))
        widening = float(distances[-1] / distances[(len(distances) - 1) // 4])
        self._epsilon = self.epsilon or _EPSILON_SHARE * float(distances[-1])
        self._reach = self.reach or min(_REACH_PER_WIDENING * widening, _LONGEST_REACH)
        usual_gap = float(distances[0]) / self._epsilon
        self._membership = min(max(2 * usual_gap, _LEAST_MEMBERSHIP), _MOST_MEMBERSHIP)
        if self.decaying_factor is None:
            unit = self.stream_speed * scale.time_step(times, self._time_step)
            self._decay = _USUAL_DECAY / unit
        self._forget_derived()
        self._allocate(points.shape[1])
        table = summary.of_points(points, times, weights)
        summary.fade_all(table, self._now, self._decay)
        dbscan.start_up(self._model, self._rules, table, self._now)
        self._note_labels()

    def _learn(self, points: Floats, times: Floats, weights: Floats) -> None:
        self._grouping = None
        denstream.learn_many(self._model, self._rules[:], points, times, weights)

    def _next_stop(self, end: int) -> int:
        return self._seen - self._seen % _LABEL_PERIOD + _LABEL_PERIOD

    def _after_run(self) -> None:
        if self._seen % _LABEL_PERIOD == 0:
            self._note_labels()

    def _note_labels(self) -> None:
        groups = self._groups(self._now)
        self._model[1 : len(groups), denstream.LABEL] = groups[1:] + 1

    def _groups(self, time: float) -> Integers:
        if self._grouping is None or self._grouping[0] != time:
            reach = self._reach * self._epsilon
            self._grouping = (
                time,
                dbscan.label(self._model, self._rules[:], time, reach, self.touching),
            )
        return self._grouping[1]

    def _predict(self, points: Floats, time: float, labels: Integers) -> None:
        within = self._membership * self._epsilon
        dbscan.assign(self._model, self._groups(time), within, points, labels)

    def _centres(self) -> dict[int, Floats]:
        table, groups = self._faded(potential=True), self._groups(self._now)[1:]
        members = {label: table[groups == label] for label in sorted({*groups.tolist()} - {NOISE})}
        return {
            label: np.average(rows[:, CENTRE:], axis=0, weights=rows[:, WEIGHT])
            for label, rows in members.items()
        }
