import numpy as np
import pytest

from firedamp.domain.inventory import DeviceProfile
from firedamp.domain.readings import Readings
from firedamp_schemas.names import DeviceKey
from support.detection import DAY, START_MS, Bench, noisy, raised

INTERVAL = 600


def ageing(days, change, level=100.0, seed=0):
    scatter = 1 + noisy(days * DAY, 0, 0.01, INTERVAL, seed)
    return level * np.linspace(1, 1 + change, len(scatter)) * scatter


def feed_zone(changes, days=40):
    keys = tuple(DeviceKey("plant", f"s{number}") for number in range(len(changes)))
    bench = Bench(*(DeviceProfile(site="plant", device=key.device, zone="hall") for key in keys))
    values = np.column_stack([ageing(days, change, seed=n) for n, change in enumerate(changes)])
    times = START_MS + 1000 * INTERVAL * np.arange(len(values)).repeat(len(keys))
    index = np.tile(np.arange(len(keys), dtype=np.int32), len(values))
    return bench.panel.observe(Readings(keys, ("gas",), index, times, values.reshape(-1, 1)))


@pytest.mark.parametrize("days", [30, 200])
@pytest.mark.parametrize("change", [0.2, -0.2])
@pytest.mark.parametrize("channel", ["gas", "gas_resistance"])
def test_ageing_is_one_alarm_with_its_size_and_rate(channel, change, days):
    bench = Bench(interval=INTERVAL)
    bench.hold(14 * DAY, channel=channel)
    event, *updates = bench.feed(**{channel: ageing(days, change)})
    assert (event.kind, [each.event for each in updates]) in [("drift", []), ("drift", ["updated"])]
    assert event.evidence["percent_per_month"] == pytest.approx(100 * change * 30 / days, rel=0.5)
    assert event.evidence["change"] == pytest.approx(event.evidence["percent"], abs=0.5)
    assert bench.state().channels[channel].drift == pytest.approx(100 * change, rel=0.15)


def test_a_polluted_week_is_the_air_and_not_the_sensor():
    bench = Bench(interval=INTERVAL)
    bench.hold(30 * DAY)
    week = noisy(9 * DAY, interval=INTERVAL)
    bench.feed(gas=week + 15 * np.minimum(4 * np.sin(np.linspace(0, np.pi, len(week))), 1))
    bench.hold(20 * DAY)
    assert not raised(bench.events, "drift")


def test_a_small_change_is_shown_but_raises_nothing():
    bench = Bench(interval=INTERVAL)
    assert bench.feed(gas=ageing(60, 0.05)) == []
    assert bench.state().channels["gas"].drift == pytest.approx(5, abs=1.5)


def test_neighbours_tell_one_ageing_sensor_from_a_common_change():
    (alone,) = feed_zone([0.2, 0, 0, 0])
    assert (alone.device, alone.causes[0].code) == ("s0", "ageing")
    assert alone.evidence["neighbours_percent"] == pytest.approx(0, abs=1)
    assert [event.causes[0].code for event in feed_zone([0.2] * 4)] == ["common"] * 4


def test_a_quick_rise_is_reported_with_its_doubt():
    event = feed_zone([0.6, 0, 0], days=28)[0]
    assert (event.kind, event.severity) == ("drift", "medium")
    assert "may be a slow leak" in event.summary


def test_a_rise_that_is_small_only_beside_its_offset_is_reported():
    bench = Bench(interval=INTERVAL)
    bench.hold(3 * DAY, 10_000)
    signal = noisy(10 * DAY, 10_000, interval=INTERVAL)
    assert bench.feed(gas=signal + np.linspace(0, 400, len(signal)))


def test_tenfold_burn_in_is_drift_and_leaves_the_sensor_watching():
    bench = Bench(interval=INTERVAL)
    bench.feed(gas_resistance=ageing(60, 9, 5e4))
    assert len({event.id for event in bench.events}) == len(raised(bench.events, "drift")) == 1
    assert raised(bench.hold(3 * INTERVAL, 2.5e5, 2000, "gas_resistance"), "leak")


def test_a_calibration_resets_the_reference():
    bench = Bench(interval=INTERVAL)
    bench.feed(gas=ageing(30, 0.2))
    bench.command("calibrate")
    assert not bench.latest("drift").active
    assert bench.hold(20 * DAY) == []
    assert bench.state().channels["gas"].drift == pytest.approx(0, abs=1)


def test_a_drift_that_goes_on_growing_stays_one_alarm_and_tells_its_new_size():
    bench = Bench(interval=INTERVAL)
    bench.hold(14 * DAY)
    first, *later = bench.feed(gas=ageing(200, -0.6))
    assert {(event.id, event.event) for event in later} == {(first.id, "updated")}
    assert later[-1].evidence["percent"] < -30


def test_carbon_dioxide_that_builds_up_over_weeks_is_a_leak():
    bench = Bench(interval=INTERVAL)
    bench.hold(14 * DAY, 430, 5, "co2_ppm")
    assert raised(bench.feed(co2_ppm=ageing(40, 7, 430)), "leak")
