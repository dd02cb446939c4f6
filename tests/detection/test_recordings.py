"""The defaults on public recordings, and on simulated sites."""

import pytest

from benchmarks.detection import recordings, scenarios
from benchmarks.detection.air import Air
from benchmarks.detection.scoring import Score, Truth, read_truth, score
from firedamp_schemas.alarms import Kind


def load(data_dir, name):
    return recordings.load(data_dir / name), read_truth(data_dir / name / "truth.csv")


def detect(readings, inventory):
    return recordings.detect([readings], inventory)


def test_the_score_of_a_small_example():
    truth = Truth((0, 20_000), [(1000, 2000), (10_000, 11_000)], [(15_000, 16_000)])
    alarms = [(1100, 1600), (1500, 4800), (5000, 5100), (5500, 5600), (15_500, 15_600)]
    assert score(alarms, truth) == Score(2, 1, 100, 0.45, 1, round(1200 / 11_600, 3))


def test_outdoor_methane(data_dir):
    result = recordings.score_recording(*load(data_dir, "metec"))
    assert result.caught == 16
    assert result.median_delay_s <= 90
    assert result.covered >= 0.85
    assert result.false_alarms <= 4


def test_sensors_that_hold_stray_values_between_plumes_neither_flood_nor_go_deaf(data_dir):
    readings, truth = load(data_dir, "metec")
    held = recordings.ALTERATIONS["held between plumes"](readings)
    result = recordings.score_recording(held, truth)
    assert result.caught == 16
    assert result.covered >= 0.65
    assert result.quiet_in_alarm <= 0.05


@pytest.mark.parametrize("name", [*recordings.RELEASES[1:], "ch4-bubbles"])
def test_indoor_releases(data_dir, name):
    result = recordings.score_recording(*load(data_dir, name))
    assert (result.caught, result.false_alarms) == (1, 0)
    assert result.median_delay_s <= (120 if name == "ch4-bubbles" else 30)
    assert result.covered >= 0.9


@pytest.mark.parametrize("name", ["airsenseur", "mons-co2"])
def test_ordinary_air_is_quiet_and_added_leaks_are_heard(data_dir, name):
    figures = Air.load(data_dir / "air" / name).score(detect, [0])
    assert figures["nuisance"] <= 1
    assert figures["in drift"] == 0
    assert min(figures[shape] for shape in ("step", "gusts", "ramp", "held")) >= 0.75


def test_drift_is_found_where_references_show_it_and_none_is_called_rising(data_dir):
    events = recordings.detect([recordings.load(data_dir / "air/uci-air")])
    drifts = scenarios.raised(events, Kind.DRIFT)
    assert {"s3", "s4"} <= {event.device for event in drifts}
    assert all(event.evidence["change"] < 0 for event in drifts)
    events = recordings.detect([recordings.load(data_dir / "air/quant")])
    assert [event.evidence["channel"] for event in scenarios.raised(events, Kind.DRIFT)] == [
        "o3_ppb"
    ]


def test_long_freezes_are_faults_by_their_second_hour(data_dir):
    assert recordings.freezes_reported(recordings.load(data_dir / "frozen-indoor")) == (11, 11)


@pytest.mark.parametrize("seed", range(1000, 1003))
def test_simulated_zones(seed):
    sites = scenarios.Scenarios()
    assert len(sites.false_leaks(seed)) <= 1
    assert sites.holds_a_steady_leak(seed)
    assert sites.days_to_report_a_growing_leak(seed) < 14
    assert sites.calls_ageing_drift(seed)


@pytest.mark.parametrize("alteration", ["offset by 1,000", "as resistance"])
def test_a_plain_step_on_a_raw_sensor_is_heard_whatever_its_offset(data_dir, alteration):
    readings, truth = load(data_dir, "figaro")
    result = recordings.score_recording(recordings.ALTERATIONS[alteration](readings), truth)
    assert result.median_delay_s <= 120
