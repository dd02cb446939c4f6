import itertools

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score

from benchmarks.nightly.arrays import drifting_array
from firedamp.analysis import choice
from firedamp.analysis.analyse import analyse, table_of
from firedamp.analysis.constraints import Constraints
from firedamp.analysis.gas.views import look_like_responses, pool_periods, views_of
from firedamp.analysis.merits import Judge
from firedamp.analysis.pipelines import Pipeline
from firedamp.domain.errors import FiredampError

SMALL = {"periods": 3, "rows": 50, "gases": 3}


@pytest.mark.parametrize(
    "shape",
    [{"drift": 0.3}, {"absent": 0.5}, {"sensors": 32}, {"periods": 1, "rows": 24}],
    ids=str,
)
def test_gases_are_found_through_dose_and_drift(shape):
    values, periods, truth = drifting_array(0, **shape)
    assert adjusted_rand_score(truth, analyse(values, periods, clusters=4).labels) > 0.9


def test_gases_whose_patterns_change_with_the_dose_are_not_cut_by_dose():
    rng, truth = np.random.default_rng(0), np.arange(150) % 3
    sensitivity, exponent = rng.normal(0, 0.15, (3, 5)), rng.uniform(0.3, 0.9, (3, 5))
    logs = sensitivity[truth] + exponent[truth] * rng.uniform(-3, 3, (150, 1))
    values = np.exp(logs + rng.normal(0, 0.02, logs.shape))
    assert adjusted_rand_score(truth, analyse(values, 0 * truth, clusters=3).labels) > 0.95


def test_a_period_for_each_gas_does_not_pass_for_drift():
    values, _, truth = drifting_array(1, periods=1, gases=3)
    assert adjusted_rand_score(truth, analyse(values, truth, clusters=3).labels) == 1


def test_the_order_of_rows_changes_nothing():
    values, periods, _ = drifting_array(2, **SMALL)
    order = np.random.default_rng(0).permutation(len(values))
    # Too many clusters, so that the result hangs on every random choice.
    straight = analyse(values, periods, clusters=5).labels
    assert np.array_equal(
        analyse(values[order], periods[order], clusters=5).labels, straight[order]
    )


def test_the_views_ignore_the_size_of_rows_and_the_units_of_columns():
    values, periods, _ = drifting_array(3, **SMALL)
    doses = np.random.default_rng(0).uniform(0.01, 100, (len(values), 1))
    plain = views_of(values, periods).levels
    assert views_of(values * doses, periods).levels == pytest.approx(plain, abs=1e-6)
    rescaled = views_of(values * np.logspace(-3, 4, 8), periods).levels
    assert abs(np.corrcoef(rescaled[:, 0], plain[:, 0])[0, 1]) > 0.99


def test_gaps_dead_sensors_and_falling_features_are_borne():
    values, periods, truth = drifting_array(4, sensors=12, **SMALL)
    values[np.random.default_rng(0).random(values.shape) < 0.01] = np.nan
    values[:, 0], values[:, 1], values[:, 2], values[0, 3] = 0, np.nan, -values[:, 2], np.inf
    assert adjusted_rand_score(truth, analyse(values, periods, clusters=3).labels) > 0.9


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "values",
    [np.ones((6, 3)), np.zeros((6, 1)), np.arange(8.0).reshape(4, 2), np.arange(9.0)[:, None]],
    ids=["identical", "zeros", "four rows", "one column"],
)
@pytest.mark.parametrize("clusters", [None, 2])
def test_degenerate_tables_get_a_label_for_every_row(values, clusters):
    found = analyse(values, np.zeros(len(values), int), clusters=clusters)
    assert len(found.labels) == len(values)
    assert found.labels.min() == 0


@pytest.mark.filterwarnings("error")
def test_identical_rows_are_one_cluster_after_pca_too():
    assert analyse(np.ones((6, 3)), np.zeros(6, int), pipeline="pca,ward").clusters == 1


def test_periods_are_pooled_until_few_and_large_enough():
    assert np.bincount(pool_periods(np.repeat([3, 5, 9], [50, 2, 30]))).tolist() == [50, 32]
    assert pool_periods(np.arange(400) // 20).max() == 15


def test_the_count_is_chosen_in_a_fixed_number_of_fits():
    values, periods, truth = drifting_array(5, **SMALL)
    found = analyse(values, periods)
    assert [trial.asked for trial in found.trials] == [*range(2, 11), 12, 15, 19, 24, 30]
    assert found.clusters == 3
    assert adjusted_rand_score(truth, found.labels) > 0.95


@pytest.mark.parametrize(
    ("scores", "more_told", "winner", "in_doubt", "rounds"),
    [
        ({3: [0.29, 0.33, 0.27, 0.31], 9: [0.34, 0.30, 0.32, 0.28]}, 0.5, 9, [3], 4),
        ({3: [0.30, 0.31], 9: [0.36, 0.35]}, 0.03, 3, [9], 4),
        ({3: [0.22, 0.23], 9: [0.36, 0.35]}, 0.03, 9, [], 2),
        ({3: [0.30, 0.31], 9: [0.33, 0.15]}, 0.5, 3, [], None),
        ({3: [0.1], 9: [0.4]}, 0.5, 9, [], 1),
    ],
    ids=["a close call", "tells no more", "clearly better", "lucky once", "no contest"],
)
def test_more_clusters_must_score_better_and_tell_more(
    monkeypatch, scores, more_told, winner, in_doubt, rounds
):
    turns = {count: itertools.cycle(each) for count, each in scores.items()}

    def scripted(_bench, _given, pipeline, count):
        told = 1 + more_told * (count == 9)
        return choice.Trial(pipeline, count, count, 0.9, 0.6, 0.1, told, 0.5, (next(turns[count]),))

    monkeypatch.setattr(choice, "_try", scripted)
    table, _ = table_of(*drifting_array(0, **SMALL)[:2], 0, None, None)
    best, rivals, _ = choice.choose(
        table, [(Pipeline(), 3), (Pipeline(), 9)], None, must_split=False
    )
    assert best.clusters == winner
    assert [each.clusters for each in rivals] == in_doubt
    assert rounds in {None, len(best.scores)}


def test_a_pipeline_that_uses_size_has_its_count_chosen_by_size():
    values, truth = make_blobs(90, centers=[[10, 10], [20, 20], [30, 30]], random_state=0)
    found = analyse(values, np.zeros(90, int), pipeline="kmeans++")
    assert adjusted_rand_score(truth, found.labels) == 1


@pytest.mark.parametrize("pipeline", ["fingerprint", "kmeans++"])
def test_missing_cells_make_no_clusters_of_their_own(pipeline):
    rng, truth = np.random.default_rng(0), np.arange(150) % 3
    values = np.exp(rng.normal(0, 0.5, (3, 10))[truth] + rng.normal(0, 0.03, (150, 10)))
    values[rng.random(values.shape) < 0.15] = np.nan
    found = analyse(values, np.zeros(150, int), clusters=3, pipeline=pipeline)
    assert adjusted_rand_score(truth, found.labels) > 0.95


def test_falling_features_reversing_gases_and_idle_sensors_look_like_responses():
    values, _, truth = drifting_array(0, **SMALL)
    assert not look_like_responses(make_blobs(90, 6, centers=4, random_state=1)[0])
    values[:, :2] *= -1
    values[truth == 0] *= -1
    values[:, 5:] = np.random.default_rng(0).normal(0, 0.02, (len(values), 3))
    assert look_like_responses(values)


def test_one_gas_is_not_split():
    values, periods, _ = drifting_array(6, **SMALL | {"gases": 1})
    found = analyse(values, periods)
    assert found.clusters == 1
    assert found.internal == {}
    assert "better than chance" in found.notes[0]


def test_the_pipeline_is_chosen_without_labels():
    values, periods, truth = drifting_array(7, drift=0.3, **SMALL)
    found = analyse(values, periods, pipeline="auto", clusters=3)
    assert len(found.trials) == 6
    assert found.pipeline == "fingerprint"
    assert adjusted_rand_score(truth, found.labels) > 0.95


def test_clusters_that_are_only_periods_have_no_silhouette():
    periods = np.repeat([0, 1], 10)
    points = 100 * periods[:, None] + np.random.default_rng(0).random((20, 2))
    merits = Judge(points, points, periods, None).merits(periods)
    assert merits.silhouette == merits.information == 0


def test_the_silhouette_is_the_usual_one_where_all_rows_are_peers():
    points, labels = make_blobs(60, centers=4, cluster_std=3, random_state=0)
    merits = Judge(points, points, np.zeros(60, int), None).merits(labels)
    assert merits.silhouette == pytest.approx(silhouette_score(points, labels))


def test_a_sample_is_judged_as_the_table_that_it_stands_for():
    points, labels = make_blobs(60, centers=4, cluster_std=3, random_state=0)
    labels[30:] = 0
    whole = Judge(points[:30], points[:30], np.zeros(30, int), None).merits(labels[:30])
    sampled = Judge(points, points, np.repeat([0, 1], 30), None, np.array([10**9, 30]))
    assert sampled.merits(labels) == pytest.approx(whole, abs=1e-6)


def test_clusters_that_follow_the_dose_tell_less():
    doses = np.arange(200.0)
    judge = Judge(doses[:, None], doses[:, None], np.zeros(200, int), doses)
    by_dose, across_doses = (judge.merits(each.astype(int)) for each in (doses >= 100, doses % 2))
    assert by_dose.information < across_doses.information / 2


def test_a_gas_in_one_row_of_twenty_keeps_its_cluster():
    values, periods, truth = drifting_array(9, gases=3, periods=1, rows=90)
    kept = (truth < 2) | (np.cumsum(truth == 2) <= 3)
    assert adjusted_rand_score(truth[kept], analyse(values[kept], periods[kept]).labels) == 1


def test_more_than_ten_gases_are_found():
    values, periods, truth = drifting_array(3, gases=19, periods=1, rows=150)
    assert adjusted_rand_score(truth, analyse(values, periods).labels) > 0.8


def test_names_are_kept_even_against_the_data():
    values, periods, truth = drifting_array(8, **SMALL)
    (one, same), other = np.flatnonzero(truth == 0)[:2], np.flatnonzero(truth == 1)[0]
    names = Constraints.of(len(values), {one: "acetone", other: "acetone", same: "ethanol"})
    labels = analyse(values, periods, clusters=3, constraints=names).labels
    assert labels[one] == labels[other] != labels[same]
    assert adjusted_rand_score(truth, labels) > 0.9


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (3, {}, "at least 4 rows"),
        (5, {"clusters": 6}, "1 to 5 clusters"),
        (5, {"pipeline": "wart"}, "did you mean ward"),
        (5, {"pipeline": "ward,pca"}, "is neither"),
        (5, {"pipeline": "pca,fingerprint"}, "is neither"),
        (5, {"min_size": 2}, "take a least size"),
        (5, {"pipeline": "ward", "constraints": Constraints.of(5, must=[(0, 1)])}, "takes no"),
    ],
)
def test_what_cannot_be_done_is_refused(rows, options, message):
    with pytest.raises(FiredampError, match=message):
        analyse(np.eye(rows), np.zeros(rows, int), **options)
