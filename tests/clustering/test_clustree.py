import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from benchmarks.clustering.streams import gaussian_blobs, moving_clusters
from firedamp.clustering import ClusteringError, ClusTree
from firedamp.clustering.kernels import clustree, summary
from firedamp.clustering.kernels.clustree import BUFFER, CHILD, HEIGHT, ROOT, SIZE
from firedamp.clustering.kernels.summary import CENTRE, SPREAD, WEIGHT


def sums(row, time, decay):
    """Return the paper's cluster feature: weight, squared sum and linear sum."""
    weight, centre = summary.weight_at(row, time, decay), row[CENTRE:]
    return weight * np.r_[1, row[SPREAD] + centre @ centre, centre]


def check_subtree(tree, links, node, height, time, decay):
    """Assert that each entry is its children plus its buffer, and return the node's total."""
    assert 1 <= links[node, SIZE] <= 3
    total = 0
    for slot in range(links[node, SIZE]):
        entry, child = sums(tree[node, slot], time, decay), int(tree[node, slot, CHILD])
        assert bool(child) == (height > 1)
        if child:
            below = check_subtree(tree, links, child, height - 1, time, decay)
            buffer = sums(tree[node, BUFFER + slot], time, decay)
            np.testing.assert_allclose(entry, below + buffer, atol=1e-8)
        total += entry
    return total


@settings(max_examples=40)
@given(st.integers(0, 1000), st.integers(1, 4), st.sampled_from([0.0, 1e-3, 0.05, 1.0]))
def test_the_tree_adds_up_under_any_interruptions(seed, height, decay):
    rng = np.random.default_rng(seed)
    points = moving_clusters(1000, 3, noise=0.1, seed=seed, speeds=(1.0,)).points
    tree, links = clustree.empty(height, 3)
    for now, point in enumerate(points):
        rules = clustree.Settings(decay, height, int(rng.integers(1, 9)))
        clustree.learn(tree, links, rules, point, float(now), 1.0)
        if now % 200 < 199:
            continue
        assert links[0, HEIGHT] <= height
        total = check_subtree(tree, links, links[0, ROOT], links[0, HEIGHT], float(now), decay)
        reported = clustree.micro_clusters(tree, links, float(now), decay)
        assert reported[:, WEIGHT].sum() == pytest.approx(total[0])
        # Only a point that has itself faded below the threshold can have been forgotten.
        weights = 2.0 ** (-decay * np.arange(now, -1, -1))
        assert weights[weights >= 0.05].sum() - 1e-8 <= total[0] <= weights.sum() + 1e-8
        if weights.min() >= 0.05:
            assert total[2:] == pytest.approx(weights @ points[: now + 1])


def literal_insert(node, point, room):
    """Insert into nested lists whose leaves are entries of raw points; return the new nodes."""

    def members(entry):
        return entry if isinstance(entry, np.ndarray) else np.vstack([members(e) for e in entry])

    def gap(first, second):
        return math.dist(members(first).mean(axis=0), members(second).mean(axis=0))

    def within(groups):
        return sum(gap(*pair) for group in groups for pair in itertools.combinations(group, 2))

    if not node or isinstance(node[0], np.ndarray):
        node = [*node, point[None]]
        if len(node) > 3 and not room:
            a, b = min(
                itertools.combinations(range(4), 2), key=lambda p: gap(node[p[0]], node[p[1]])
            )
            node[a] = np.vstack([node[a], node.pop(b)])
    else:
        slot = np.argmin([gap(child, point[None]) for child in node])
        node[slot : slot + 1] = literal_insert(node[slot], point, room or len(node) < 3)
    if len(node) <= 3:
        return [node]
    sides = (side for side in itertools.product((0, 1), repeat=4) if 0 < sum(side) < 4)
    splits = (
        [[entry for entry, s in zip(node, side, strict=True) if s == which] for which in (0, 1)]
        for side in sides
    )
    return min(splits, key=within)


@pytest.mark.parametrize("seed", range(3))
def test_with_time_to_spare_it_builds_the_literal_tree_and_buffers_nothing(seed):
    points = moving_clusters(300, 2, noise=0.1, seed=seed).points
    tree, links = clustree.empty(3, 2)
    root, height = [], 1
    for point in points:
        clustree.learn(tree, links, clustree.Settings(0.0, 3, 20), point, 0.0, 1.0)
        nodes = literal_insert(root, point, height < 3)
        root, height = (nodes[0], height) if len(nodes) == 1 else (nodes, height + 1)
    expected = [(*entry.mean(0), len(entry)) for node in root for leaf in node for entry in leaf]
    found = [(*row[CENTRE:], row[WEIGHT]) for row in clustree.micro_clusters(tree, links, 0.0, 0.0)]
    np.testing.assert_allclose(sorted(found), sorted(expected))
    assert not tree[1:, BUFFER:, WEIGHT].any()


def test_a_hurried_point_waits_in_a_buffer_until_a_later_one_takes_it_down():
    tree, links = clustree.empty(2, 1)

    def learn(place, budget):
        clustree.learn(tree, links, clustree.Settings(0.0, 2, budget), np.array([place]), 0.0, 1.0)
        return tree[links[0, ROOT], BUFFER:, WEIGHT].sum()

    assert [learn(place, 9) for place in (0.0, 1.0, 10.0, 11.0)] == [0, 0, 0, 0]
    assert [learn(0.2, 1), learn(0.3, 1), learn(10.5, 9), learn(0.1, 9)] == [1, 2, 2, 0]


def test_clusters_survive_a_burst():
    points, truth = gaussian_blobs(4000, 4, noise=0, seed=0)
    model = ClusTree(horizon=5000)
    model.learn_many(points[:3000])
    model.mutate({"budget": 3})
    model.learn_many(points[3000:])
    assert adjusted_rand_score(truth, model.predict_many(points)) > 0.95
    with pytest.raises(ClusteringError, match="budget"):
        model.budget = 0
