import itertools
import math

import numpy as np
import pytest
from river import cluster
from scipy.spatial.distance import pdist
from scipy.stats import norm

from benchmarks.clustering import quality
from benchmarks.clustering.streams import moving_clusters
from firedamp.clustering import CluStream
from firedamp.clustering.kernels import clustream
from firedamp.clustering.kernels.summary import CENTRE, SPREAD, WEIGHT
from firedamp.clustering.pyramid import Pyramid

RULES = clustream.Settings(boundary_factor=2.0, time_window=60.0, recent_points=3.0)
CAPACITY = 12


class LiteralCluStream:
    """The paper's online phase. A micro-cluster is the list of its points' arrival times."""

    def __init__(self, points):
        self.points, self.clusters = points, []
        self.deletions = self.merges = 0

    def describe(self, members):
        points = self.points[members]
        return len(points), points.var(axis=0).sum(), *points.mean(axis=0)

    def centres(self):
        return np.array([self.points[members].mean(axis=0) for members in self.clusters])

    def boundary(self, index):
        if len(self.clusters[index]) > 1:
            return 2 * math.sqrt(self.describe(self.clusters[index])[1])
        centres = self.centres()
        gaps = np.linalg.norm(np.delete(centres, index, 0) - centres[index], axis=1)
        return min(gaps, default=0)

    def make_room(self, now):
        counts = np.array([len(members) for members in self.clusters])
        tails = norm.ppf(1 - np.minimum(3 / (2 * counts), 0.5)) * (counts >= 6)
        stamps = [np.mean(m) + np.std(m) * z for m, z in zip(self.clusters, tails, strict=True)]
        if min(stamps) < now - 60:
            del self.clusters[np.argmin(stamps)]
            self.deletions += 1
        else:
            pairs = list(itertools.combinations(range(CAPACITY), 2))
            first, second = pairs[pdist(self.centres()).argmin()]
            self.clusters[first] += self.clusters.pop(second)
            self.merges += 1

    def learn(self, now):
        if self.clusters:
            gaps = np.linalg.norm(self.centres() - self.points[now], axis=1)
            if gaps.min() <= self.boundary(gaps.argmin()):
                self.clusters[gaps.argmin()].append(now)
                return
        if len(self.clusters) == CAPACITY:
            self.make_room(now)
        self.clusters.append([now])


def assert_same_clusters(model, literal, after=-1):
    recent = ([time for time in members if time > after] for members in literal.clusters)
    expected = [literal.describe(members) for members in recent if members]
    found = [(row[WEIGHT], row[SPREAD], *row[CENTRE:]) for row in model[1:] if row[WEIGHT]]
    by_centre = {"key": lambda row: row[2]}
    np.testing.assert_allclose(sorted(found, **by_centre), sorted(expected, **by_centre), atol=1e-9)


@pytest.mark.parametrize("width", [2, 3, 6])
def test_micro_clusters_and_every_horizon_equal_the_literal_ones(width):
    points = moving_clusters(900, width, noise=0.1, seed=width, speeds=(1.0,)).points
    model, literal = np.zeros(clustream.shape(CAPACITY, width)), LiteralCluStream(points)
    pyramid = Pyramid(base=2, precision=2)
    for now, point in enumerate(points):
        pyramid.take(model, now - 1, now - 1)
        clustream.learn(model, pyramid.snapshots[-1].heirs, RULES, point, float(now), 1.0)
        literal.learn(now)
        if now % 100 == 99:
            assert_same_clusters(model, literal)
            for snapshot in pyramid.snapshots:
                assert_same_clusters(pyramid.since(model, snapshot.tick), literal, snapshot.tick)
    assert literal.deletions
    assert literal.merges


@pytest.mark.parametrize(("base", "precision"), [(2, 1), (2, 3), (3, 2)])
def test_the_pyramid_keeps_the_papers_snapshots(base, precision):
    pyramid, model, now = Pyramid(base, precision), np.zeros(clustream.shape(2, 1)), 3001
    for tick in range(1, now + 1):
        pyramid.take(model, tick, tick)
    ticks = [snapshot.tick for snapshot in pyramid.snapshots]
    orders = (range(base**order, now + 1, base**order) for order in range(13))
    assert set(ticks) == {tick for order in orders for tick in order[-(base**precision + 1) :]}
    for horizon in range(1, now - int(ticks[0])):
        used = now - max(tick for tick in ticks if tick <= now - horizon)
        assert horizon <= used <= (1 + base ** (1 - precision)) * horizon


@pytest.mark.parametrize("count", [39, 40, 1000, 10**7])
def test_the_relevance_stamp_is_in_the_upper_tail(count):
    row = np.zeros(CENTRE)
    row[[clustream.POINTS, clustream.MEAN_TIME, clustream.TIME_VARIANCE]] = count, 100, 4
    expected = norm.ppf(1 - 20 / (2 * count), 100, 2) if count >= 40 else 100
    assert clustream.relevance_stamp(row, 20.0) == pytest.approx(expected, abs=0.001)


def test_horizons_reach_into_the_start_up_batch_and_across_an_outage():
    rng = np.random.default_rng(0)
    model = CluStream(time_window=800)
    for place, start in ((0, 0), (10, 25_000), (20, 50_000)):
        model.learn_many(rng.normal(place, 0.1, (400, 1)), t=start + np.arange(400))
    for horizon, places in ((1000, [20]), (26_000, [10, 20]), (1e9, [0, 10, 20])):
        found = model.macro_clusters(len(places), horizon)
        assert np.sort(found.centers[:, 0]).round().tolist() == places
        assert found.weights.max() == 400


def test_it_takes_rivers_parameters_and_scores_no_lower():
    stream = moving_clusters(1700, 2, noise=0.1, seed=0)
    rivers = cluster.CluStream(seed=0, halflife=0.4, mu=0.5, sigma=0.2)
    ours = CluStream(**rivers._get_params())
    assert np.all(np.greater_equal(quality.score(ours, stream), quality.score(rivers, stream)))
