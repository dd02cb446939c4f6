import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ortho_group

from firedamp.clustering.kernels import kmeans, summary
from firedamp.clustering.kernels.summary import CENTRE, SPREAD, WEIGHT

seeds, widths = st.integers(0, 2**32 - 1), st.integers(1, 40)


def summarise(points, weights=1.0):
    first, *rest = summary.of_points(np.array(points, float), 0.0, weights)
    for row in rest:
        summary.merge(first, row)
    return first


@given(seeds, widths)
def test_merging_in_any_order_gives_the_weighted_mean_and_spread(seed, width):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(12, width)), rng.uniform(0.1, 9, 12)
    first, *rest = (summarise(points[i], weights[i]) for i in np.split(rng.permutation(12), 3))
    for part in rest:
        summary.merge(first, part)
    centre = np.average(points, axis=0, weights=weights)
    assert first[WEIGHT] == pytest.approx(weights.sum())
    assert first[CENTRE:] == pytest.approx(centre)
    assert first[SPREAD] == pytest.approx(weights @ ((points - centre) ** 2).sum(1) / weights.sum())


@given(seeds)
def test_a_negative_weight_undoes_a_merge(seed):
    points = np.random.default_rng(seed).normal(size=(10, 3))
    whole, part = summarise(points), summarise(points[:4])
    summary.add(whole, part[CENTRE:], -part[WEIGHT], part[SPREAD])
    assert whole == pytest.approx(summarise(points[4:]))


def test_the_radius_ignores_position_and_rotation_and_follows_scale():
    square = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    turned = square @ ortho_group.rvs(2, random_state=0)
    for points, radius in ((square, 1), (square + 1e8, 1), (turned, 1), (3 * square, 3)):
        assert math.sqrt(summarise(points)[SPREAD]) == pytest.approx(radius * math.sqrt(2))


def test_fading_composes_and_an_insertion_does_not_undo_it():
    row = summarise(np.zeros((100, 1)))
    for time in (15.0, 40.0, 30.0):
        summary.fade(row, time, 0.25)
    summary.add(row, np.ones(1), 1.0, 0.0)
    assert (row[WEIGHT], row[CENTRE]) == pytest.approx((1.09765625, 0.911032), abs=1e-6)


@given(seeds, widths)
def test_nearest_equals_brute_force(seed, width):
    point, *others = np.random.default_rng(seed).normal(size=(30, width))
    distances = ((others - point) ** 2).sum(axis=1)
    found = summary.nearest(summary.of_points(np.array(others), 0.0, 1.0), 0, 29, point)
    assert found == (distances.argmin(), pytest.approx(distances.min()))


@given(seeds)
def test_each_round_of_lloyd_is_the_literal_one_and_never_raises_the_cost(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(60, 6)), rng.uniform(0.1, 9, 60)
    table = summary.of_points(points, 0.0, weights)
    centres, before = kmeans.seed_centres(table, 3, 1, seed), math.inf
    for _ in range(4):
        labels = np.linalg.norm(points[:, None] - centres[:, CENTRE:], axis=2).argmin(axis=1)
        means = np.array([np.average(points, 0, weights * (labels == each)) for each in range(3)])
        cost = kmeans.lloyd(table, centres, 1)
        assert centres[:, CENTRE:] == pytest.approx(means)
        assert cost == pytest.approx(weights @ ((points - means[labels]) ** 2).sum(axis=1))
        assert cost <= before + 1e-9
        before = cost


def test_seeds_are_drawn_by_weight_times_squared_distance():
    table = summary.of_points(np.array([[0.0], [1.0], [-2.0]]), 0.0, np.array([1e9, 6, 1]))
    seconds = [kmeans.seed_centres(table, 2, 1, seed)[1, CENTRE] for seed in range(4000)]
    assert np.mean(np.equal(seconds, 1)) == pytest.approx(6 / (6 + 4), abs=0.03)
