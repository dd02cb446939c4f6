"""The defaults on public recordings, and on simulated sites."""

import pytest

from benchmarks.detection import recordings, scenarios
from benchmarks.detection.scoring import Score, Truth, read_truth, score
from firedamp.detection.detector import Part


def load(data_dir, name):
    return recordings.load(data_dir / name), read_truth(data_dir / name / "truth.csv")


def test_the_score_of_a_small_example():
    truth = Truth((0, 20_000), [(1000, 2000), (10_000, 11_000)], [(15_000, 16_000)])
    alarms = [(1100, 1600), (1500, 4800), (5000, 5100), (5500, 5600), (15_500, 15_600)]
    assert score(alarms, truth) == Score(2, 1, 100, 0.45, 1, round(1200 / 11_600, 3))


def test_outdoor_methane(data_dir):
    result = recordings.score_recording(*load(data_dir, "metec"))
    assert result.caught == 16
    assert result.median_delay_s <= 120
    assert result.false_alarms <= 6
    assert result.quiet_in_alarm <= 0.05


@pytest.mark.parametrize("name", recordings.RELEASES[1:])
def test_indoor_releases_and_altered_copies(data_dir, name):
    readings, truth = load(data_dir, name)
    result = recordings.score_recording(readings, truth)
    assert (result.caught, result.false_alarms) == (1, 0)
    assert result.median_delay_s <= 30
    for label, alter in recordings.ALTERATIONS.items():
        altered = recordings.score_recording(alter(readings), truth)
        assert min(result.covered, altered.covered) >= 0.9, label
        assert altered.false_alarms == 0, label


def test_each_sensor_alone_may_start_in_the_middle_of_a_release(data_dir):
    readings, truth = load(data_dir, "metec")
    start_s = truth.releases[5][0] + 3600
    later = truth._replace(recording=(start_s, truth.recording[1]), releases=truth.releases[6:])
    later.unscored.append(truth.releases[5])
    devices = readings[readings.times >= 1000 * start_s].by_device()
    results = [recordings.score_recording(device, later) for device in devices]
    assert min(result.caught for result in results) >= 4
    assert max(result.quiet_in_alarm for result in results) <= 0.06


def test_long_freezes_are_faults_by_their_second_hour(data_dir):
    assert recordings.freezes_reported(recordings.load(data_dir / "frozen-indoor")) == (11, 11)


@pytest.mark.parametrize("seed", range(1000, 1004))
def test_simulated_zones(seed):
    assert scenarios.false_leaks(seed) == []
    assert scenarios.holds_a_steady_leak(seed)
    assert scenarios.days_to_report_a_growing_leak(seed) < 14
    assert scenarios.calls_ageing_drift(seed)


def test_a_month_in_a_kitchen():
    on_air_quality, on_methane, caught = scenarios.month_in_a_kitchen(1000)
    assert (on_air_quality <= 1, on_methane, caught) == (True, 0, True)


def test_regimes_are_what_excuses_the_return_from_a_dip():
    assert scenarios.false_leaks_from_dips(0) == 0
    assert scenarios.false_leaks_from_dips(0, without=Part.DENSTREAM) > 0
