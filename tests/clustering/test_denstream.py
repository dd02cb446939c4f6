import math

import numpy as np
import pytest
from river import cluster
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score

from benchmarks.clustering import quality
from benchmarks.clustering.streams import moving_clusters, rings
from firedamp.clustering import ClusteringError, DenStream
from firedamp.clustering.kernels import dbscan, denstream, summary
from firedamp.clustering.kernels.summary import CENTRE, SPREAD, WEIGHT

RULES = denstream.settings(epsilon=0.03, decay=0.25, mu=4, beta=0.5)


class LiteralDenStream:
    """The paper's online phase. A micro-cluster is the list of its points and their times."""

    def __init__(self):
        self.potential, self.outliers, self.period = [], [], 0

    @staticmethod
    def describe(members, now):
        points, times = map(np.array, zip(*members, strict=True))
        weights = 2 ** (-0.25 * (now - times))
        centre = np.average(points, axis=0, weights=weights)
        return weights.sum(), np.average(((points - centre) ** 2).sum(1), weights=weights), *centre

    def prune(self, now):
        def expected(members):
            return (2 ** (-0.25 * (now - members[0][1] + 4)) - 1) / (2 ** (-0.25 * 4) - 1)

        self.potential = [each for each in self.potential if self.describe(each, now)[0] >= 2]
        self.outliers = [
            each for each in self.outliers if self.describe(each, now)[0] >= expected(each)
        ]

    def learn(self, point, now):
        if now // 4 != self.period:
            self.period = now // 4
            self.prune(now)
        for kind in (self.potential, self.outliers):
            gaps = [math.dist(self.describe(each, now)[2:], point) for each in kind]
            if not gaps:
                continue
            nearest = int(np.argmin(gaps))
            weight, spread, *_ = self.describe([*kind[nearest], (point, now)], now)
            if math.sqrt(spread) <= 0.03:
                kind[nearest].append((point, now))
                if kind is self.outliers and weight > 2:
                    self.potential.append(kind.pop(nearest))
                return
        self.outliers.append([(point, now)])


@pytest.mark.parametrize("width", [2, 7])
def test_the_online_phase_equals_the_literal_one(width):
    points = moving_clusters(500, width, noise=0.1, seed=width, speeds=(0.2,)).points
    times = np.cumsum(np.random.default_rng(0).exponential(0.08, len(points)))
    model, literal = np.zeros(denstream.shape(200, width)), LiteralDenStream()
    for index, (point, time) in enumerate(zip(points, times, strict=True)):
        row = denstream.learn(model, RULES, point, time, 1.0)
        literal.learn(point, time)
        assert model[row, summary.UPDATED] == time
        if index % 25 == 24:
            middle, end = 1 + model[0, [denstream.POTENTIAL_COUNT, denstream.COUNT]].astype(int)
            for rows, kind in (
                (model[1:middle], literal.potential),
                (model[middle:end], literal.outliers),
            ):
                found = [(summary.weight_at(r, time, 0.25), r[SPREAD], *r[CENTRE:]) for r in rows]
                expected = [literal.describe(each, time) for each in kind]
                np.testing.assert_allclose(sorted(found), sorted(expected), atol=1e-12)


def test_the_pruning_period_uses_base_two():
    assert RULES.prune_period == 4


@pytest.mark.parametrize("seed", range(10))
def test_the_offline_phase_equals_dbscan(seed):
    rng = np.random.default_rng(seed)
    centres, is_core = rng.random((120, 2)), rng.random(120) < 0.6
    model = summary.of_points(np.vstack([[0, 0], centres]), 0.0, np.r_[0, np.where(is_core, 5, 3)])
    model[0, denstream.POTENTIAL_COUNT] = 120
    groups = dbscan.label(model, RULES, 0.0, 0.09, False)[1:]
    expected = DBSCAN(eps=0.09, min_samples=1).fit_predict(centres[is_core])
    assert adjusted_rand_score(expected, groups[is_core]) == 1
    assert set(groups[is_core]) == set(expected)
    for centre, group in zip(centres[~is_core], groups[~is_core], strict=True):
        in_reach = groups[is_core][np.linalg.norm(centres[is_core] - centre, axis=1) <= 0.09]
        assert group in (set(in_reach) or {-1})


@pytest.mark.parametrize(("radius", "groups"), [(0.02, [0, 1]), (0.03, [0, 0])])
def test_touching_also_requires_the_radii_to_span_the_gap(radius, groups):
    model = summary.of_points(np.array([[0], [0], [0.05]]), 0.0, 5.0)
    model[:, SPREAD], model[0, denstream.POTENTIAL_COUNT] = radius**2, 2
    assert dbscan.label(model, RULES, 0.0, 0.06, True)[1:].tolist() == groups


def test_start_up_keeps_all_the_weight_and_bounds_every_radius():
    model = DenStream(0.25, epsilon=0.02, n_samples_init=1000)
    model.learn_many(moving_clusters(1000, 2, noise=0.1, seed=0).points)
    potential, outliers = model.p_micro_clusters, model.o_micro_clusters
    total = (2 ** (-0.25 * np.arange(1000) / 100)).sum()
    assert potential.weights.sum() + outliers.weights.sum() == pytest.approx(total)
    assert potential.weights.min() > 3 >= outliers.weights.max()
    assert max(potential.radii.max(), outliers.radii.max()) <= model.fitted_epsilon == 0.02


def test_it_finds_rings_and_labels_noise():
    points, truth = rings(4000, noise=0, seed=0)
    model = DenStream()
    model.learn_many(points)
    assert adjusted_rand_score(truth, model.predict_many(points)) > 0.95
    assert model.predict_one([1e6, 0]) == -1


def test_clusters_fade_while_nothing_arrives():
    model = DenStream(decaying_factor=1, epsilon=1)
    model.learn_many(np.zeros((64, 1)), t=0)
    assert [model.predict_one([0], t=time) for time in (3.9, 4.1, 0)] == [0, -1, 0]


def test_a_new_cluster_takes_root_in_a_full_model():
    model = np.zeros(denstream.shape(8, 1))
    for place in np.repeat(np.arange(8.0), 10):
        denstream.learn(model, RULES, np.array([place]), 0.0, 1.0)
    for stray in range(100, 110):
        denstream.learn(model, RULES, np.array([float(stray)]), stray / 1e9, 0.5)
        row = denstream.learn(model, RULES, np.array([50.0]), stray / 1e9, 1.0)
    assert denstream.is_potential(model, row)
    assert (model[row, WEIGHT], model[0, denstream.COUNT]) == pytest.approx((10, 8))


def test_thresholds_that_could_never_prune_are_refused():
    with pytest.raises(ClusteringError, match=r"beta \* mu must exceed 1"):
        DenStream(beta=0.2, mu=1)


def test_it_takes_rivers_parameters_and_scores_no_lower():
    stream, rivers = moving_clusters(1700, 2, noise=0.1, seed=0), cluster.DenStream()
    ours = DenStream(**rivers._get_params())
    assert np.all(np.greater_equal(quality.score(ours, stream), quality.score(rivers, stream)))
