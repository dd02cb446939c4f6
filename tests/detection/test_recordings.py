"""The defaults on public recordings, and on simulated sites."""

import pytest

from benchmarks.detection import recordings
from benchmarks.detection.scoring import Score, Truth, read_truth, score


def load(data_dir, name):
    return recordings.load(data_dir / name), read_truth(data_dir / name / "truth.csv")


def test_the_score_of_a_small_example():
    truth = Truth((0, 20_000), [(1000, 2000), (10_000, 11_000)], [(15_000, 16_000)])
    alarms = [(1100, 1600), (1500, 4800), (5000, 5100), (5500, 5600), (15_500, 15_600)]
    assert score(alarms, truth) == Score(2, 1, 100, 0.45, 1, round(1200 / 11_600, 3))


def test_outdoor_methane(data_dir):
    result = recordings.score_recording(*load(data_dir, "metec"))
    assert result.caught == 16
    assert result.median_delay_s <= 150
    assert result.false_alarms <= 6
    assert result.quiet_in_alarm <= 0.05


@pytest.mark.parametrize("name", recordings.RELEASES[1:])
def test_indoor_releases_and_altered_copies(data_dir, name):
    readings, truth = load(data_dir, name)
    result = recordings.score_recording(readings, truth)
    assert (result.caught, result.false_alarms) == (1, 0)
    assert result.median_delay_s <= 30
    assert result.covered >= 0.9


def test_long_freezes_are_faults_by_their_second_hour(data_dir):
    assert recordings.freezes_reported(recordings.load(data_dir / "frozen-indoor")) == (11, 11)
