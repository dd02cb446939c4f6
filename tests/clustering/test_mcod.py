import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from benchmarks.clustering.streams import gaussian_blobs, moving_clusters
from firedamp.clustering import MCOD
from firedamp.clustering.kernels import mcod
from firedamp.clustering.kernels.summary import CENTRE, WEIGHT


def assert_equals_brute_force(points, times, radius, neighbours, window, max_age=None):
    model = MCOD(radius, neighbours, window, max_age=max_age)
    are_near = cdist(points, points) <= radius
    first = 0
    for last, (point, time) in enumerate(zip(points, times, strict=True)):
        assert model.predict_one(point) == -int(are_near[last, first:last].sum() < neighbours)
        on_arrival = model.learn_one(point, t=time)
        while last - first >= window or time - times[first] > (max_age or math.inf):
            first += 1
        inside = slice(first, last + 1)
        expected = first + np.flatnonzero(are_near[inside, inside].sum(axis=1) - 1 < neighbours)
        assert model.outliers.tolist() == expected.tolist()
        assert on_arrival == (last in expected)


@settings(max_examples=80)
@given(
    seed=st.integers(0, 1000),
    width=st.sampled_from([1, 2, 3, 6]),
    radius=st.sampled_from([0.5, 1, 2, math.sqrt(5), 3, 4]),
    neighbours=st.integers(1, 8),
    window=st.integers(9, 60),
    max_age=st.sampled_from([None, 5, 30]),
)
def test_it_equals_brute_force_after_every_step_with_ties(seed, width, **parameters):
    rng = np.random.default_rng(seed)
    points = (rng.normal(size=(250, width)) * rng.choice([0.3, 2], (250, 1))).round()
    points[:, 0] += np.arange(250) // 40
    assert_equals_brute_force(points, np.cumsum(rng.poisson(0.7, 250)), **parameters)


@pytest.mark.parametrize("width", [2, 16, 128])
def test_it_equals_brute_force_after_every_step_on_moving_clusters(width):
    points = moving_clusters(1200, width, noise=0.1, seed=0, speeds=(0.1,)).points
    assert_equals_brute_force(points, np.arange(1200), 0.1, 8, 300)


def test_each_micro_cluster_vouches_for_its_members():
    rules = mcod.settings(radius=0.1, neighbours=5, window=200)
    model, counts = np.zeros(mcod.shape(rules, 2)), []
    for point in moving_clusters(1500, 2, noise=0.1, seed=0, speeds=(0.2,)).points:
        mcod.learn(model, rules, point, 0.0)
        counts.append(int(model[0, mcod.CLUSTER_COUNT]))
        homes, places = model[1:201, mcod.HOME], model[:, CENTRE : CENTRE + 2]
        assert homes.max() <= 200 + counts[-1]
        for home in range(201, 201 + counts[-1]):
            members = places[1:201][homes == home]
            assert len(members) == model[home, WEIGHT] > 5
            assert np.linalg.norm(members - places[home], axis=1).max() <= 0.05
    assert {-1, 1} <= set(np.diff(counts))


def test_the_default_radius_separates_noise_at_any_scale():
    points, truth = gaussian_blobs(4000, 4, noise=0.05, seed=0)
    flagged = MCOD().learn_many(points * 1e4)
    assert np.mean(flagged[1000:] == (truth[1000:] == -1)) > 0.99
