import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from benchmarks.clustering.streams import gaussian_blobs
from firedamp.clustering import StreamKMPlusPlus
from firedamp.clustering.kernels import kmeans, streamkm, summary
from firedamp.clustering.kernels.summary import CENTRE, WEIGHT


def literal_reduce(points, weights, size, rng):
    """The coreset tree without the tree: its walk picks a point in proportion to its cost."""
    leaves = np.zeros(len(points), int)
    gaps = ((points - points[rng.choice(len(points), p=weights / weights.sum())]) ** 2).sum(1)
    for leaf in range(1, size):
        chosen = rng.choice(len(points), p=weights * gaps / (weights @ gaps))
        new_gaps = ((points - points[chosen]) ** 2).sum(axis=1)
        moving = (leaves == leaves[chosen]) & (new_gaps < gaps)
        leaves[moving], gaps[moving] = leaf, new_gaps[moving]
    return np.bincount(leaves, weights)


def cost(points, weights, centres):
    return weights @ cdist(points, centres, "sqeuclidean").min(axis=1)


def test_the_tree_gives_each_partition_as_often_as_the_literal_method():
    rng = np.random.default_rng(0)
    # Weights that are powers of two reveal which points each leaf holds.
    points, weights = rng.normal(size=(6, 2)), 2.0 ** np.arange(6)
    table = summary.of_points(points, 0.0, weights)
    ours = [streamkm.reduce(table, 3, seed)[:, WEIGHT] for seed in range(3000)]
    literal = [literal_reduce(points, weights, 3, rng) for _ in range(3000)]
    shares = [
        np.bincount(np.ravel(runs).astype(int), minlength=64) / 3000 for runs in (ours, literal)
    ]
    assert shares[0] == pytest.approx(shares[1], abs=0.04)


@given(st.integers(0, 1000), st.integers(1, 40), st.integers(1, 60))
def test_reducing_keeps_the_weight_mean_and_spread(seed, size, distinct):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(distinct, 6))[rng.integers(distinct, size=80)]
    table = summary.of_points(points, 0.0, rng.uniform(0.1, 9, 80))
    coreset = streamkm.reduce(table, size, seed)
    assert len(coreset) == min(size, len(np.unique(points, axis=0)))
    assert kmeans.cluster(coreset, 1, 0) == pytest.approx(kmeans.cluster(table, 1, 0))


def test_the_buckets_count_in_binary_and_lose_no_weight():
    points = np.random.default_rng(0).normal(size=(400, 2))
    model = StreamKMPlusPlus(2, coreset_size=10)
    for count, point in enumerate(points, 1):
        model.learn_one(point)
        coreset = model.coreset
        assert coreset.weights.sum() == count
        assert len(coreset) == 10 * (count // 10).bit_count() + count % 10
        if count <= 10:
            assert (coreset.centers == points[:count]).all()
    assert np.average(coreset.centers, 0, coreset.weights) == pytest.approx(points.mean(axis=0))


def test_the_coreset_prices_any_centres_and_nearly_matches_batch_k_means():
    points, ones = gaussian_blobs(20_000, 3, noise=0.1, seed=0).points, np.ones(20_000)
    model = StreamKMPlusPlus()
    model.learn_many(points)
    coreset = model.coreset
    for centres in np.random.default_rng(0).random((10, 5, 3)):
        estimate = cost(coreset.centers, coreset.weights, centres)
        assert estimate == pytest.approx(cost(points, ones, centres), rel=0.02)
    best = KMeans(5, n_init=5, random_state=0).fit(points).inertia_
    assert cost(points, ones, model.macro_clusters().centers) < 1.02 * best


def test_rows_that_have_faded_to_nothing_are_harmless():
    table = summary.of_points(np.arange(10.0)[:, None], 0.0, np.r_[np.zeros(8), 1, 1])
    coreset = streamkm.reduce(table, 4, 0)
    assert sorted(coreset[:, CENTRE]) == [8, 9]
