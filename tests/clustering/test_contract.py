"""What every stream model promises, checked on each of them."""

import copy
import datetime
import doctest
import importlib
import pickle
from functools import partial

import numpy as np
import polars as pl
import pytest
from river import base, compose, preprocessing
from sklearn.metrics import adjusted_rand_score

from benchmarks.clustering.streams import gaussian_blobs, moving_clusters
from firedamp import clustering
from firedamp.clustering import (
    MCOD,
    MEWMA,
    ClusCTAMEWMA,
    ClusteringError,
    CluStream,
    ClusTree,
    DenStream,
    StreamKMPlusPlus,
    archive,
)
from firedamp.domain.errors import FiredampError

CLUSTERERS = [DenStream, CluStream, ClusTree, StreamKMPlusPlus, ClusCTAMEWMA]
every_clusterer = pytest.mark.parametrize("kind", CLUSTERERS)
every_model = pytest.mark.parametrize("kind", [*CLUSTERERS, MCOD, MEWMA])

POINTS = moving_clusters(2600, 3, noise=0.1, seed=1, speeds=(0.05,)).points
TIMES = 1.8e9 + np.cumsum(np.random.default_rng(1).exponential(5, len(POINTS)).round())


def as_dict(point):
    return dict(zip("abc", point, strict=True))


def state_of(model):
    header, arrays = archive.unpack(model.to_bytes())
    return header["state"], {name: array.tobytes() for name, array in arrays.items()}


def answers_of(model):
    return model.statistic if isinstance(model, MEWMA) else model.predict_many(POINTS).tolist()


def trained(kind, count=1200):
    model = kind()
    model.learn_one(as_dict(POINTS[0]), t=TIMES[0])
    model.learn_many(POINTS[1:count], t=TIMES[1:count])
    return model


@every_model
@pytest.mark.parametrize("timed", [False, True])
def test_the_way_a_stream_is_cut_into_calls_changes_nothing(kind, timed):
    whole, single, ragged = kind(), kind(), kind()
    whole.learn_many(POINTS, t=TIMES if timed else None)
    for point, time in zip(POINTS, TIMES, strict=True):
        single.learn_one(as_dict(point), t=time if timed else None)
    cuts = np.sort(np.random.default_rng(0).integers(len(POINTS), size=40))
    for points, times in zip(np.split(POINTS, cuts), np.split(TIMES, cuts), strict=True):
        ragged.learn_many(points, t=times if timed else None)
    assert state_of(single) == state_of(whole) == state_of(ragged)
    assert answers_of(single) == answers_of(whole) == answers_of(ragged)


@pytest.mark.parametrize("kind", [CluStream, ClusTree, StreamKMPlusPlus])
def test_points_that_are_put_off_count_in_every_answer(kind):
    def summaries(model):
        return model.coreset if kind is StreamKMPlusPlus else model.micro_clusters

    uses = [
        lambda model: model.n_samples_seen,
        lambda model: summaries(model).weights.tolist(),
        lambda model: model.macro_clusters().centers.tolist(),
        lambda model: state_of(pickle.loads(pickle.dumps(model))),
        lambda model: model.learn_one(POINTS[0], w=2),
        lambda model: model.learn_many(POINTS[:3]),
        lambda model: model.mutate({"budget": 1} if kind is ClusTree else {}),
    ]
    single, batched = kind(), kind()
    for number, points in enumerate(np.array_split(POINTS, 150)):
        for point in points:
            single.learn_one(as_dict(point))
        batched.learn_many(points)
        labels = [single.predict_one(as_dict(point)) for point in points]
        assert labels == batched.predict_many(points).tolist()
        use = uses[number % len(uses)]
        assert use(single) == use(batched)
    assert state_of(single) == state_of(batched)


@every_model
def test_queries_change_nothing(kind):
    asked, unasked = kind(), kind()
    properties = [
        name for name in dir(kind) if isinstance(getattr(kind, name), property) and name[0] != "_"
    ]
    for points in np.array_split(POINTS, 30):
        answers_of(asked)
        for name in properties:
            getattr(asked, name)
        if hasattr(asked, "macro_clusters"):
            asked.macro_clusters(2)
        asked.learn_many(points)
    unasked.learn_many(POINTS)
    assert state_of(asked) == state_of(unasked)
    assert answers_of(asked) == answers_of(unasked)


@every_model
@pytest.mark.parametrize("count", [0, 1, 300, 2150])
def test_a_restored_model_goes_on_as_if_unbroken(kind, count, tmp_path):
    unbroken = kind()
    unbroken.learn_many(POINTS[:count], t=TIMES[:count])
    unbroken.save(tmp_path / "model")
    restored = kind.load(tmp_path / "model")
    assert answers_of(restored) == answers_of(unbroken)
    for model in (unbroken, restored):
        model.learn_many(POINTS[count:], t=TIMES[count:])
    assert state_of(restored) == state_of(unbroken)
    assert answers_of(restored) == answers_of(unbroken)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    with np.load(tmp_path / "model", allow_pickle=False) as file:
        assert all(file[name].dtype != object for name in file)


@every_model
def test_copies_and_clones_work_as_in_river(kind):
    model = trained(kind)
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert state_of(twin) == state_of(model)
    assert model.clone().n_samples_seen == 0
    assert repr(model.clone()) == repr(kind())


def test_a_file_that_cannot_be_loaded_says_why(tmp_path, monkeypatch):
    data = trained(DenStream).to_bytes()
    middle = len(data) // 2
    for damaged in (b"", b"text", data[:middle], data[:middle] + b"????" + data[middle + 4 :]):
        with pytest.raises(ClusteringError, match="not a saved model, or is damaged"):
            DenStream.from_bytes(damaged)
    with pytest.raises(ClusteringError, match="is a DenStream, not a ClusTree"):
        ClusTree.from_bytes(data)
    with pytest.raises(ClusteringError, match=r"cannot read .*No such file"):
        DenStream.load(tmp_path / "missing")
    with pytest.raises(ClusteringError, match=r"cannot write .*No such file"):
        DenStream().save(tmp_path / "missing" / "model")
    monkeypatch.setattr(archive, "FORMAT", 0)  # As to an earlier release.
    with pytest.raises(ClusteringError, match="saved in format 1"):
        DenStream.from_bytes(data)


def test_feature_names_survive_saving():
    point = {"gas": 1.0, 7: 2.0, ("pair", 1): 3.0, np.str_("numpy"): 4.0}
    model = ClusTree()
    model.learn_one(point)
    assert ClusTree.from_bytes(model.to_bytes()).centers == {0: point}


BAD_CALLS = [
    ("one", {"a": 1, "b": float("nan"), "c": 1}, {}, "feature 'b' is nan"),
    ("one", {"a": 1, "b": 1, "c": float("-inf")}, {}, "feature 'c' is -inf"),
    ("one", {"a": 1, "b": None, "c": 1}, {}, "feature 'b' is None"),
    ("one", {"a": "1", "b": 1, "c": 1}, {}, "feature 'a' is '1', not a number"),
    ("one", {"a": 1e200, "b": 1, "c": 1}, {}, "no larger than"),
    ("one", {"a": 1, "b": 1}, {}, r"missing \['c'\]"),
    ("one", {"a": 1, "b": 1, "d": 1}, {}, r"unknown \['d'\]"),
    ("one", {"a": 1, "b": 1, "c": 1, "d": 1}, {}, "expected 3 features, got 4"),
    ("one", [1, 2], {}, "expected 3 features, got 2"),
    ("one", 1.0, {}, "one point"),
    ("one", [1, 2, 3], {"t": float("nan")}, "t must be"),
    ("one", [1, 2, 3], {"t": 5}, "time runs backwards"),
    ("many", [[1, 2, 3], [1, np.nan, 3]], {}, r"X\[1, 1\] is nan"),
    ("many", [[1, 2, 3], [1, 2]], {}, "rows of one length"),
    ("many", [["1", "2", "3"]], {}, "must hold numbers"),
    ("many", np.ones((2, 3), complex), {}, "must hold numbers"),
    ("many", np.ones((2, 4)), {}, "expected 3 features, got 4"),
    ("many", np.ones(3), {}, "a point in each row"),
    ("many", pl.DataFrame({"a": [1], "b": [1], "z": [1]}), {}, r"unknown \['z'\]"),
    ("many", np.ones((2, 3)), {"t": [3e9]}, "there are 2 points"),
    ("many", np.ones((2, 3)), {"t": [3e9, np.inf]}, r"t\[1\] is inf"),
    ("many", np.ones((2, 3)), {"t": [3e9, 2.9e9]}, r"time runs backwards: t\[1\]"),
    ("many", np.ones((1, 3)), {"t": [np.datetime64("NaT", "s")]}, r"t\[0\] is nan"),
]


@every_model
def test_bad_input_is_named_and_changes_nothing(kind):
    model = trained(kind)
    before = state_of(model)
    for size, points, options, message in BAD_CALLS:
        with pytest.raises(FiredampError, match=message):
            getattr(model, f"learn_{size}")(points, **options)
        if kind is not MEWMA and not options:
            with pytest.raises(ValueError, match=message):
                getattr(model, f"predict_{size}")(points)
    assert state_of(model) == before


@every_clusterer
@pytest.mark.parametrize("weight", [0, -1, float("nan"), float("inf"), "1"])
def test_a_refused_first_point_does_not_fix_the_features(kind, weight):
    model = kind()
    with pytest.raises(ClusteringError, match=r"^w"):
        model.learn_one({"a": 1}, w=weight)
    with pytest.raises(ClusteringError, match=r"^w"):
        model.learn_many([[1], [2]], w=[1, weight])
    model.learn_one({"x": 1, "y": 2})
    assert model.n_samples_seen == 1


@every_model
def test_every_parameter_is_checked(kind):
    unchecked = {"touching", "restart", "halflife", "sigma"} | (
        {"mu"} if kind is CluStream else set()
    )
    for name in kind()._get_params().keys() - unchecked:
        for bad in (-1, float("nan"), float("inf"), "many"):
            with pytest.raises(ClusteringError, match=name):
                kind(**{name: bad})


@every_clusterer
def test_every_form_of_input_means_the_same(kind):
    points = (POINTS[:300] * 1000).round()
    frozen = points.copy()
    frozen.flags.writeable = False
    expected = kind()
    expected.learn_many(points, t=TIMES[:300])
    dates = TIMES[:300].astype("datetime64[s]")
    zoned = [datetime.datetime.fromtimestamp(time, datetime.UTC) for time in TIMES[:300]]
    forms = [
        (points.astype(np.float32), dates.astype("datetime64[ns]")),
        (points.astype(int).tolist(), zoned),
        (np.asfortranarray(points), dates.tolist()),
        (frozen, pl.Series(dates.astype("datetime64[ms]"))),
        (pl.DataFrame(points, schema=list("abc")), TIMES[:300].astype(int)),
    ]
    for table, times in forms:
        model = kind()
        model.learn_many(table, t=times)
        assert state_of(model) == state_of(expected)
    labels = expected.predict_many(points).tolist()
    assert model.predict_many(table.select("c", "a", "b")).tolist() == labels
    assert [model.predict_one(dict(reversed(as_dict(row).items()))) for row in points] == labels


@every_clusterer
@pytest.mark.parametrize(
    ("width", "count", "unit", "origin"),
    [(2, 150, 1, 0), (2, 4000, 1e-6, 0), (8, 4000, 1, 1e8), (64, 2500, 1e4, 0)],
)
def test_defaults_find_clear_clusters_at_any_scale(kind, width, count, unit, origin):
    points, truth = gaussian_blobs(count, width, noise=0, seed=3)
    model = kind()
    model.learn_many(points * unit + origin)
    assert adjusted_rand_score(truth, model.predict_many(points * unit + origin)) > 0.9
    assert sorted(model.centers) == [0, 1, 2, 3, 4]


@every_clusterer
@pytest.mark.parametrize("step", [1e-3, 60_000])
def test_defaults_suit_any_unit_of_time(kind, step):
    points, truth = moving_clusters(5000, 4, noise=0, seed=3)
    model = kind()
    model.learn_many(points, t=1.8e9 + step * np.arange(5000))
    assert adjusted_rand_score(truth[-300:], model.predict_many(points[-300:])) > 0.9


@every_clusterer
def test_labels_last_while_clusters_move(kind):
    points, truth = moving_clusters(12_000, 4, noise=0, seed=2)
    model = kind()
    model.learn_many(points[:1000])
    labels = []
    for run in np.split(points[1000:], 110):
        labels.extend(model.predict_many(run))
        model.learn_many(run)
    assert adjusted_rand_score(truth[1000:], labels) > 0.97


@pytest.mark.parametrize(
    "make",
    [
        partial(DenStream, decaying_factor=0.001),
        partial(CluStream, 1, time_window=5000),
        partial(ClusTree, 1, horizon=5000),
        partial(StreamKMPlusPlus, 1, half_life=1000),
        partial(ClusCTAMEWMA, 1, half_life=1000, window=2000, radius=50, gate=100),
    ],
)
@pytest.mark.parametrize(("pause", "is_remembered"), [(0, True), (1e6, False)])
def test_fading_follows_real_time(make, pause, is_remembered):
    rng = np.random.default_rng(0)
    model = make()
    model.learn_many(rng.normal(0, 1, (1500, 2)), t=0)
    model.learn_many(rng.normal(20, 1, (500, 2)), t=pause)
    assert (min(center[0] for center in model.centers.values()) < 10) == is_remembered


@pytest.mark.parametrize("kind", [CluStream, ClusTree, StreamKMPlusPlus, ClusCTAMEWMA])
def test_weights_pull_the_centre(kind):
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 1, (2048, 1))
    model = kind(1)
    model.learn_many(points, w=np.where(points[:, 0] > 0.5, 9, 1))
    assert model.centers[0][0] == pytest.approx(0.7, abs=0.05)


@every_clusterer
def test_an_empty_model_calls_everything_noise(kind):
    model = kind()
    model.learn_many([])
    assert model.predict_one({"a": 1}) == -1
    assert model.predict_many(np.zeros((0, 2))).shape == (0,)
    assert model.centers == {}


@every_clusterer
@pytest.mark.parametrize("values", [[0.1], [0.1, 5.3], [0, 1e50, -1e50]])
def test_repeated_points_are_clusters(kind, values):
    points = np.tile(np.array(values)[:, None], (1500, 2))
    model = kind()
    model.learn_many(points)
    assert sorted(model.predict_many(points[: len(values)])) == list(range(len(values)))


@every_model
def test_memory_stops_growing(kind):
    def size(model):
        return sum(array.nbytes for array in archive.unpack(model.to_bytes())[1].values())

    rng = np.random.default_rng(0)
    model = kind()
    model.learn_many(rng.normal(size=(15_000, 2)).cumsum(axis=0))
    before = size(model)
    model.learn_many(rng.normal(size=(240_000, 2)).cumsum(axis=0))
    # Snapshots and buckets grow with the logarithm of the length.
    assert size(model) <= before * (2 if kind in (CluStream, StreamKMPlusPlus) else 1.1)


@every_clusterer
def test_it_works_in_a_river_pipeline(kind):
    points, truth = gaussian_blobs(2000, 3, noise=0, seed=0)
    pipeline = compose.Select(*"abc") | preprocessing.StandardScaler() | kind()
    for time, point in enumerate(points):
        pipeline.learn_one(as_dict(point) | {"site": "plant"}, t=10 * time)
    labels = [pipeline.predict_one(as_dict(point)) for point in points[-300:]]
    assert adjusted_rand_score(truth[-300:], labels) > 0.95
    assert isinstance(pipeline[kind.__name__], base.Clusterer)


@every_model
def test_the_example_in_its_docstring_runs(kind):
    assert kind.__name__ in dir(clustering)
    result = doctest.testmod(importlib.import_module(kind.__module__), extraglobs={"np": np})
    assert result.attempted
    assert not result.failed
