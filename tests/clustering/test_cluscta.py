import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from benchmarks.clustering.streams import gaussian_blobs, moving_clusters
from firedamp.clustering import ClusCTAMEWMA
from firedamp.clustering.kernels import centroid
from firedamp.clustering.kernels.summary import CENTRE, WEIGHT


def fitted(points, times, weights, decay):
    track = np.zeros(centroid.shape(points.shape[1]))
    for point, time, weight in zip(points, times, weights, strict=True):
        centroid.learn(track, point, time, weight, decay)
    return track


def position(track, time):
    found = np.empty(track.shape[1] - CENTRE)
    centroid.predict(track, time, found)
    return found


@given(st.integers(0, 1000), st.sampled_from([0.0, 0.01, 0.05]))
def test_a_track_is_the_weighted_least_squares_line_shrunk_by_its_noise(seed, decay):
    rng = np.random.default_rng(seed)
    ages, weights = np.sort(rng.integers(0, 100, 80))[::-1].astype(float), rng.uniform(1, 2, 80)
    points = rng.normal(size=(80, 3)) - ages[:, None] * [0, 0.01, 1]
    track = fitted(points, 1.8e9 - ages, weights, decay)

    shares = weights * 2 ** (-decay * ages)
    shares /= shares.sum()
    slope, level = np.polyfit(-ages, points, 1, w=np.sqrt(shares))
    scatter = shares @ (points - level + ages[:, None] * slope) ** 2
    explained = shares @ (points - shares @ points) ** 2 - scatter
    slope *= np.maximum(1 - scatter / (1 / (shares @ shares) - 2) / explained, 0)
    assert track[centroid.SCATTER, CENTRE:] == pytest.approx(scatter)
    assert position(track, 1.8e9 + 2) == pytest.approx(
        shares @ points + slope * (shares @ ages + 2)
    )


@pytest.mark.parametrize(("follow_trend", "expected"), [(False, 99), (True, 1000)])
def test_a_held_track_forgets_nothing(follow_trend, expected):
    times = np.arange(100.0)
    track = fitted(times[:, None], times, np.ones(100), 0.05)
    weight = track[centroid.MEAN, WEIGHT]
    centroid.hold(track, 1000.0, follow_trend)
    assert position(track, 1000.0) == pytest.approx([expected])
    assert track[centroid.MEAN, WEIGHT] == weight


def test_a_trend_is_not_followed_far_into_an_outage():
    times = np.arange(100.0)
    assert 100 < position(fitted(times[:, None], times, np.ones(100), 0.05), 1e9)[0] < 200


def test_noiseless_linear_motion_is_tracked_without_lag():
    times = np.arange(3000.0)
    sides = np.where(times % 2, 1, -1)
    model = ClusCTAMEWMA(2)
    model.learn_many(np.c_[times / 100, sides * 50], t=times)
    assert [center[0] for center in model.centers.values()] == pytest.approx([29.99, 29.99])
    assert [speed[0] for speed in model.velocities.values()] == pytest.approx([0.01, 0.01])
    assert model.predict_one([31, 50], t=3100) != -1
    assert model.predict_one([31, 50]) == -1


@pytest.mark.parametrize("speed", [0.01, 0.1])
def test_the_filter_does_not_make_a_moving_cluster_lag(speed):
    path = speed * np.arange(20_000)
    model, errors = ClusCTAMEWMA(1), []
    for run in np.split(path + np.random.default_rng(0).normal(size=len(path)), 100):
        model.learn_many(run[:, None])
        errors.append(model.centers[0][0] - path[model.n_samples_seen - 1])
    assert abs(np.mean(errors[10:])) < 0.1


def test_heavy_noise_is_rejected_while_fast_clusters_are_followed():
    points, truth = moving_clusters(10_000, 4, noise=0.3, seed=0, speeds=(0.1,))
    model, labels = ClusCTAMEWMA(), []
    for run in np.split(points, 200):
        labels.extend(model.predict_many(run))
        model.learn_many(run)
    assert adjusted_rand_score(truth[1000:], labels[1000:]) > 0.95


@pytest.mark.parametrize("width", [2, 8])
def test_a_still_stream_reports_drift_near_the_chosen_rate(width):
    points = gaussian_blobs(200_000, width, noise=0, seed=0).points
    mixing = np.eye(width) + 0.5 * np.eye(width, k=1)
    model = ClusCTAMEWMA(run_length=1000)
    model.learn_many(points @ mixing)
    assert 600 < len(points) / model.n_drifts < 1700


@pytest.mark.parametrize("jump", [0.05, 5])
def test_a_jump_is_reported_and_followed_and_labels_stay(jump):
    points, truth = gaussian_blobs(9000, 3, noise=0.05, seed=0)
    model = ClusCTAMEWMA()
    model.learn_many(points[:5000])
    before = model.predict_many(points[5000:])
    jumper = np.median(before[truth[5000:] == 0])
    assert not model.n_drifts
    points[truth == 0, 0] += jump
    reports = []
    for point in points[5000:]:
        model.learn_one(point)
        reports.append(model.drift_detected)
    assert any(reports[:300])
    assert sum(reports) == model.n_drifts
    assert jumper in model.drift_times
    assert np.mean(model.predict_many(points[5000:]) == before) > 0.98


def test_the_filter_adapts_when_the_stream_spreads_out():
    points, truth = gaussian_blobs(5000, 3, noise=0, seed=0)
    points[2000:] *= 100
    model = ClusCTAMEWMA()
    model.learn_many(points)
    assert adjusted_rand_score(truth[-500:], model.predict_many(points[-500:])) > 0.95
