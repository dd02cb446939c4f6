import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_score

from firedamp.analysis.arrays import numbered_by_size, sample_evenly
from firedamp.analysis.metrics import elbow, external_scores, internal_scores


def test_internal_indices_worked_by_hand():
    points, labels = np.array([[0.0], [2], [10], [12], [99]]), np.array([0, 0, 1, 1, -1])
    assert internal_scores(points, labels) == pytest.approx(
        {
            "silhouette": (9 / 11 + 7 / 9) / 2,
            "davies_bouldin": 0.2,
            "calinski_harabasz": 50,
            "dunn": 4,
            "unexplained_variance": 4 / 104,
        }
    )


@pytest.mark.parametrize("labels", [[0, 0, 0], [0, 1, 2], [-1, -1, -1]])
def test_an_undefined_index_is_absent(labels):
    assert internal_scores(np.eye(3), np.array(labels)) == {}


def test_a_sampled_silhouette_weighs_clusters_by_their_size():
    points, labels = make_blobs([3_500, 300, 5], cluster_std=[3, 0.3, 0.3], random_state=1)
    sampled = internal_scores(points, labels)["silhouette"]
    assert sampled == pytest.approx(silhouette_score(points, labels), abs=0.015)


def test_external_scores_worked_by_hand():
    scores = external_scores(np.array(list("aabb")), np.array([0, 0, 1, 2]))
    assert scores == pytest.approx(
        {
            "homogeneity": 1,
            "completeness": 2 / 3,
            "v_measure": 0.8,
            "rand": 5 / 6,
            "adjusted_rand": 4 / 7,
            "fowlkes_mallows": 0.5**0.5,
            "mutual_information": np.log(2),
            "normalized_mutual_information": 0.8,
            "adjusted_mutual_information": 4 / 7,
        }
    )


def test_elbow():
    assert elbow({1: 1.0, 2: 0.6, 3: 0.15, 4: 0.12, 5: 0.1}) == 3
    assert elbow({2: 0.5, 3: 0.4}) is None


def test_an_even_sample_gives_what_small_groups_leave_to_large_ones():
    groups = np.repeat([0, 1, 2], [3, 100, 50])
    assert np.bincount(groups[sample_evenly(groups, 43, np.random.default_rng(0))]).tolist() == [
        3,
        20,
        20,
    ]


def test_clusters_are_numbered_by_size():
    assert numbered_by_size(np.array([7, -1, 3, 3, 9, 3, 9])).tolist() == [2, -1, 0, 0, 1, 0, 1]
