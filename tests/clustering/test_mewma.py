import numpy as np
import pytest
from scipy.stats import chi2

from firedamp.clustering import MEWMA, ClusteringError
from firedamp.clustering.kernels import mewma


def standard_chart(width, **options):
    return MEWMA(0.1, 200, mean=np.zeros(width), covariance=np.eye(width), **options)


# Prabhu and Runger (1997), Runger and Prabhu (1996) and Rigdon (1995), as R's spc quotes them.
@pytest.mark.parametrize(
    ("width", "limit"), [(2, 8.64), (4, 12.73), (5, 14.56), (10, 22.67), (20, 37.01)]
)
def test_limits_match_the_published_ones(width, limit):
    assert MEWMA.control_limit(width, 0.1, 200) == pytest.approx(limit, abs=0.03)


@pytest.mark.parametrize("width", [1, 2, 30, 500])
@pytest.mark.parametrize("run_length", [2, 200, 1e9])
def test_without_smoothing_it_is_the_chi_squared_chart(width, run_length):
    expected = chi2.isf(1 / run_length, width)
    assert MEWMA.control_limit(width, 1, run_length) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("width", "smoothing"), [(1, 0.3), (4, 0.1), (16, 0.02)])
def test_false_alarms_come_at_the_chosen_rate(width, smoothing):
    chart = MEWMA(smoothing, 100, mean=np.zeros(width), covariance=np.eye(width))
    signals = chart.learn_many(np.random.default_rng(0).normal(size=(400_000, width))) > chart.limit
    assert 1 / signals.mean() == pytest.approx(100, rel=0.05)


def test_a_unit_shift_is_found_as_soon_as_published():
    chart = standard_chart(4)
    signals = chart.learn_many(np.random.default_rng(0).normal(0.5, 1, (200_000, 4))) > chart.limit
    assert 1 / signals.mean() == pytest.approx(12.17, abs=0.2)


@pytest.mark.parametrize("width", [1, 3, 20])
def test_the_statistic_is_the_literal_one_for_any_mean_and_covariance(width):
    rng = np.random.default_rng(width)
    mixing, mean = rng.normal(size=(width, width)), rng.normal(size=width)
    white = rng.normal(size=(50, width))
    points, covariance = white @ mixing.T + mean, mixing @ mixing.T
    smoothed, expected = np.zeros(width), []
    for point in points:
        smoothed = 0.1 * (point - mean) + 0.9 * smoothed
        expected.append(smoothed @ np.linalg.solve(0.1 / 1.9 * covariance, smoothed))
    chart = MEWMA(mean=mean, covariance=covariance, restart=False)
    assert chart.learn_many(points) == pytest.approx(expected)
    assert standard_chart(width, restart=False).learn_many(white) == pytest.approx(expected)


def test_uneven_sampling_keeps_the_statistic_in_scale():
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.choice([0, 1, 10, 500], 100_000))
    chart = standard_chart(3, interval=10, restart=False)
    assert chart.learn_many(rng.normal(size=(100_000, 3)), t=times).mean() == pytest.approx(3, 0.03)


def test_after_a_long_gap_only_the_new_point_counts():
    chart = standard_chart(1, interval=1, restart=False)
    chart.learn_many(np.full((50, 1), 9), t=np.arange(50))
    assert chart.drift_detected
    assert chart.learn_one([2], t=1e6) == pytest.approx(4)
    assert mewma.smoothing_over(1e6, 1.0) == 1


def test_it_learns_its_reference_despite_constant_and_repeated_features():
    rng = np.random.default_rng(0)
    varying = rng.normal(1e6, 3, (4000, 2))
    varying[3000:] += 6
    chart = MEWMA()
    statistics = chart.learn_many(np.c_[varying, np.full(4000, 0.1), 2 * varying[:, 0]])
    assert 3000 <= np.argmax(statistics > chart.limit) < 3015


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mean": [0]}, "both mean and covariance"),
        ({"mean": [0], "covariance": np.eye(2)}, "shape"),
        ({"mean": [0, 0], "covariance": np.ones((2, 2))}, "positive definite"),
        ({"mean": [0, 0], "covariance": [[1, 0.5], [0, 1]]}, "symmetric"),
        ({"mean": [0], "covariance": [[1]]}, "expected 1 features, got 5"),
        ({"n_samples_init": 6}, "at least 8"),
    ],
)
def test_an_unusable_reference_is_refused(options, message):
    with pytest.raises(ClusteringError, match=message):
        MEWMA(**options).learn_one(np.zeros(5))
