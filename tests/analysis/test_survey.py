from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from firedamp.analysis.analyse import analyse
from firedamp.analysis.constraints import Constraints
from firedamp.analysis.survey import constrained, stages, tables
from firedamp.analysis.survey.outliers import extended_isolation_scores
from firedamp.analysis.survey.request import Request
from firedamp.domain.errors import FiredampError

POINTS, TRUTH = make_blobs(90, n_features=5, centers=3, cluster_std=0.4, random_state=3)


def cluster(pipeline, points=POINTS, **options):
    return analyse(points, np.zeros(len(points), int), pipeline=pipeline, **options)


@pytest.mark.parametrize(
    "pipeline",
    [*stages.METHODS, "pca,ward", "sparse-pca,ward", "tsne,ward"]
    + [f"{outliers},ward" for outliers in stages.OUTLIERS],
)
def test_every_stage_separates_plain_blobs(pipeline):
    found = cluster(pipeline, clusters=3)
    assert adjusted_rand_score(TRUTH, found.labels) > 0.9
    assert np.array_equal(cluster(pipeline, clusters=3).labels, found.labels)


@pytest.mark.parametrize("method", stages.METHODS)
def test_every_method_bears_a_tiny_table_with_repeats(method):
    points = np.array([[0.0, 1], [0, 1], [5, 1], [5, 1], [5, 1]])
    assert len(cluster(method, points, clusters=2).labels) == 5


@pytest.mark.parametrize("pipeline", ["gmm-bic", "gmm-icl", "hdbscan", "ward"])
def test_the_count_is_found_without_being_told(pipeline):
    assert cluster(pipeline).clusters == 3


def test_a_method_with_too_many_rows_samples_and_says_so(monkeypatch):
    monkeypatch.setitem(stages.METHODS, "ward", stages.METHODS["ward"]._replace(most_rows=30))
    monkeypatch.setitem(stages.REDUCTIONS, "pca", stages.REDUCTIONS["pca"]._replace(most_rows=60))
    found = cluster("pca,ward", clusters=3)
    assert adjusted_rand_score(TRUTH, found.labels) == 1
    assert [note.partition(" rows")[0] for note in found.notes] == [
        "pca saw a sample of 60 of 90",
        "ward saw a sample of 30 of 90",
    ]


@pytest.mark.parametrize("forest", ["isolation-forest", "extended-isolation-forest"])
def test_an_outlier_is_left_out_of_the_fit_and_still_assigned(forest):
    found = cluster(f"{forest},single", np.vstack([POINTS, np.full(5, 60)]), clusters=3)
    assert found.outliers[-1]
    assert found.labels.min() == 0
    assert adjusted_rand_score(TRUTH, found.labels[:-1]) == 1


def test_the_extended_forest_sees_what_lies_off_a_diagonal():
    line = np.linspace(-1, 1, 200)[:, None] + np.random.default_rng(0).normal(0, 0.01, (200, 2))
    assert extended_isolation_scores(np.vstack([line, [0.5, -0.5]]), 0).argmax() == 200


def test_the_survey_computes_each_shared_stage_once(monkeypatch):
    calls = Counter()

    def counted(name, stage):
        return lambda *arguments: calls.update([name]) or stage(*arguments)

    for name, stage in stages.OUTLIERS.items():
        monkeypatch.setitem(stages.OUTLIERS, name, counted(f"outliers {name}", stage))
    pca = stages.REDUCTIONS["pca"]
    for name in stages.REDUCTIONS:
        monkeypatch.setitem(stages.REDUCTIONS, name, pca._replace(apply=counted(name, pca.apply)))
    found = tables.survey(POINTS, np.zeros(90, int), TRUTH.astype(str), 3, 0)
    entries = [entry for table in found for entry in table]
    assert len({entry.pipeline for entry in entries}) == 84
    assert list(calls.values()) == [1, 1, 1, 3, 3, 3, 3]
    assert entries[0].scores["adjusted_rand"] == 1


def stripes():
    """Two long stripes, which k-means cuts across, and the names of a fifth of their rows."""
    rng, truth = np.random.default_rng(0), np.arange(100) % 2
    points = np.column_stack([rng.uniform(0, 6, 100), truth + rng.normal(0, 0.05, 100)])
    return points, truth, Constraints.of(100, {row: str(truth[row]) for row in range(20)})


@pytest.mark.parametrize("name", ["constrained", "cop", "pck", "mpck"])
def test_methods_that_weigh_constraints_keep_them(name):
    points, truth, names = stripes()
    labels = getattr(constrained, name)(points, Request(2, 0, names))
    assert adjusted_rand_score(truth[:20], labels[:20]) == 1


@pytest.mark.parametrize(("name", "learns"), [("seeded", False), ("mk", True), ("mpck", True)])
def test_a_learned_metric_carries_the_names_to_other_rows(name, learns):
    points, truth, names = stripes()
    labels = getattr(constrained, name)(points, Request(2, 0, names))
    assert (adjusted_rand_score(truth, labels) == 1) == learns


@settings(max_examples=15)
@given(st.integers(0, 1_000))
def test_minimum_size_is_the_best_assignment_to_its_own_centres(seed):
    points = np.random.default_rng(seed).exponential(size=(8, 2)) ** 2
    labels = constrained.minimum_size(points, Request(2, seed, Constraints.of(8), min_size=3))
    centres = np.array([points[labels == label].mean(axis=0) for label in (0, 1)])
    allowed = (np.array(each) for each in product((0, 1), repeat=8) if 3 <= sum(each) <= 5)
    best = min(np.square(points - centres[each]).sum() for each in allowed)
    assert 3 <= labels.sum() <= 5
    assert np.square(points - centres[labels]).sum() == pytest.approx(best)


def test_minimum_size_holds_where_rows_tie():
    points = np.repeat([[0.0], [9.0]], [9, 1], axis=0)
    labels = constrained.minimum_size(points, Request(2, 0, Constraints.of(10), min_size=4))
    assert sorted(np.bincount(labels)) == [4, 6]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), max_size=25))
def test_cop_keeps_every_link_that_two_clusters_can(pairs):
    must = [(a, b) for a, b in pairs if a % 2 == b % 2]
    cannot = [(a, b) for a, b in pairs if a % 2 != b % 2]
    labels = constrained.cop(POINTS[:20], Request(2, 0, Constraints.of(20, None, must, cannot)))
    assert all((labels[a] == labels[b]) == (a % 2 == b % 2) for a, b in pairs)


def test_impossible_constraints_are_named():
    with pytest.raises(FiredampError, match="rows 1 and 3 both together and apart"):
        Constraints.of(5, must=[(0, 1), (1, 2)], cannot=[(0, 2)])
    with pytest.raises(FiredampError, match="every constraint with 2 clusters"):
        cluster("cop-kmeans", clusters=2, constraints=Constraints.of(90, dict(enumerate("abc"))))
    with pytest.raises(FiredampError, match="3 clusters of at least 31"):
        cluster("min-size-kmeans", clusters=3, min_size=31)
