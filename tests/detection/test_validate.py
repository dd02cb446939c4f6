"""Values that are set aside before they can be taken for gas."""

import numpy as np
import pytest

from firedamp.domain.inventory import DeviceProfile
from support.detection import DAY, HOUR, MINUTE, Bench, noisy, raised, seconds


def causes(events):
    return {(event.kind.value, cause.code) for event in events for cause in event.causes}


@pytest.mark.parametrize("history", [0, HOUR])
@pytest.mark.parametrize("end", [65_535, 32_767, -32_768])
def test_a_registers_end_out_of_nowhere_is_a_fault_and_no_gas(end, history):
    bench = Bench(interval=10)
    bench.feed(co2=np.r_[noisy(history, 540, 2, 10), [end] * 3, noisy(HOUR, 540, 2, 10)])
    assert causes(bench.events) == {("fault", "impossible")}
    assert not bench.latest("fault").active


def test_a_registers_end_that_is_reached_by_rising_is_over_range():
    bench = Bench(interval=10)
    bench.feed(co2=np.r_[noisy(HOUR, 540, 2, 10), 3000, 12_000, [65_535] * 60])
    assert (bench.latest("limit").active, bench.latest("limit").severity) == (True, "critical")
    assert bench.latest("leak").active
    assert causes([bench.latest("fault")]) == {("fault", "saturated")}


def test_a_sentinel_with_a_time_in_the_future_hides_no_later_reading():
    bench = Bench(interval=10)
    bench.hold(10 * MINUTE, 1, 0.1, "co_ppm")
    bench.panel.observe(bench.readings(bench.now + 4 * MINUTE, co_ppm=[65_535.0]))
    assert raised(bench.feed(co_ppm=[90.0]), "limit")


def test_a_raw_signal_may_pass_through_a_registers_end():
    assert Bench().feed(gas=np.r_[32_770, noisy(HOUR, 32_767, 3).round()]) == []


def test_a_channel_that_swings_to_impossible_values_is_a_fault_and_no_leak():
    bench = Bench(interval=10)
    bench.hold(HOUR, 2, 0.05, "ch4_ppm")
    bench.feed(ch4_ppm=np.r_[-90, -200, -150, noisy(3 * HOUR, 0, 200, 10)])
    assert causes(bench.events) == {("fault", "impossible")}


def test_a_repeated_error_code_hides_no_leak():
    bench, gas = Bench(interval=10), noisy(HOUR, 50, 1, 10)
    bench.hold(HOUR, 2, 0.05, "ch4_ppm")
    bench.feed(ch4_ppm=[-9999.0] * 5)
    gas[::3] = -9999
    assert raised(bench.feed(ch4_ppm=gas), "leak")


def test_a_listed_interval_sets_the_patience_in_a_replay_too():
    profile = DeviceProfile(site="plant", device="sensor", interval_s=60)
    bench, last_heard = Bench(profile, interval=60, recorded=True), []
    for _ in range(6):
        bench.hold(10 * MINUTE)
        last_heard.append(bench.now - 60)
        bench.now += HOUR
    faults = [seconds(event) for event in raised(bench.events, "fault")]
    assert faults == [time + 3 * MINUTE for time in last_heard[:-1]]


@pytest.mark.parametrize("unplugged_for", [10 * MINUTE, 3 * DAY])
@pytest.mark.parametrize(
    ("channel", "clean", "loose", "gas"), [("mq4", 400, 1, 900), ("mq4_kohm", 40, 5000, 10)]
)
def test_an_unplugged_sensor_is_a_fault_and_its_return_is_no_leak(
    channel, clean, loose, gas, unplugged_for
):
    bench = Bench(interval=60)
    bench.hold(DAY, clean, clean / 100, channel)
    bench.hold(unplugged_for, loose, loose / 4, channel)
    assert bench.latest("fault").active
    bench.hold(HOUR, clean, clean / 100, channel)
    assert causes(bench.events) == {("fault", "impossible")}
    assert not bench.latest("fault").active
    assert raised(bench.hold(5 * MINUTE, gas, clean / 100, channel), "leak")
