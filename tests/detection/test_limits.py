import numpy as np
import pytest

from firedamp.domain.inventory import ChannelProfile
from firedamp.domain.setpoints import describe
from support.detection import HOUR, MINUTE, Bench, changes, raised, seconds


def codes(event):
    return {cause.code for cause in event.causes}


@pytest.mark.parametrize(
    ("channel", "expected"),
    [
        ("co_ppm", (35, 70, 35, 200)),
        ("CO (ppb)", (35_000, 70_000, 35_000, 200_000)),
        ("h2s_ppm", (10, 20, 10, 15)),
        ("co2", (5000, 10_000, 5000, 30_000)),
        ("co2_percent", (0.5, 1, 0.5, 3)),
        ("ch4_ppm", (4400, 8800, None, None)),
        ("gas_lel", (10, 20, None, None)),
        ("oxygen", (19.5, 23.5, None, None)),
        *((name, None) for name in ("co", "co_mv", "co2_raw", "eco2", "mq135_co2", "gas_ppm")),
        *((name, None) for name in ("dissolved_oxygen", "co_sensor_ohm", "temperature")),
    ],
)
def test_default_limits_need_both_gas_and_unit(channel, expected):
    limits = describe(channel, ChannelProfile(), 4.4).limits
    assert (limits and (limits.low, limits.high, limits.twa, limits.stel)) == expected


def test_a_profile_names_the_gas_and_overrides_single_limits():
    limits = describe("ch1", ChannelProfile(role="gas", gas="CO", unit="ppm", low=25), 4.4).limits
    assert (limits.low, limits.high) == (25, 70)


def test_a_range_that_runs_backwards_is_refused():
    with pytest.raises(ValueError, match="lowest value first"):
        ChannelProfile(range=(100, 0))


def test_a_limit_is_active_from_the_first_reading():
    (event,) = Bench().feed(co_ppm=[40.0])
    assert (event.kind, event.severity, seconds(event)) == ("limit", "high", 0)
    assert event.summary == "co_ppm is 40, at or above its low set point of 35"


def test_a_value_that_hovers_at_a_set_point_does_not_chatter():
    bench = Bench()
    bench.hold(10 * MINUTE, 35, 0.5, "co_ppm")
    bench.hold(2 * MINUTE, 30, 0.5, "co_ppm")
    assert changes(bench.events, "limit") == ["raised", "cleared"]


@pytest.mark.parametrize(("value", "code"), [(19.0, "low"), (24.0, "high"), (20.9, None)])
def test_oxygen_alarms_on_both_sides(value, code):
    assert [codes(event) for event in Bench().feed(o2=[value])] == [{code}] * bool(code)


def test_a_critical_limit_latches_until_it_is_reset():
    bench = Bench()
    bench.feed(co_ppm=[40.0, 90.0])
    assert changes(bench.events, "limit") == ["raised", "escalated"]
    assert "while its cause stands" in bench.command("reset").message
    bench.feed(co_ppm=np.ones(100))
    assert bench.command("acknowledge").ok
    assert (bench.latest("limit").active, bench.latest("limit").standing) == (False, True)
    assert bench.command("reset").ok
    assert not bench.latest("limit").needs_attention


@pytest.mark.parametrize("interval", [1, 60, 1800])
def test_the_eight_hour_average_is_weighted_by_time(interval):
    bench = Bench(interval=interval, channels={"gas": ChannelProfile(twa=10)})
    (event,) = raised(bench.hold(6 * HOUR, 20, 0), "limit")
    assert seconds(event) == pytest.approx(4 * HOUR, abs=interval)
    (event,) = [one for one in bench.hold(8 * HOUR, 0, 0) if one.event == "cleared"]
    assert seconds(event) == pytest.approx(10.2 * HOUR, abs=max(interval, 60))


def test_the_short_term_average_covers_fifteen_minutes():
    bench = Bench(channels={"gas": ChannelProfile(stel=100)})
    bench.hold(HOUR, 0, 0)
    (event,) = raised(bench.hold(10 * MINUTE, 300, 0), "limit")
    assert seconds(event) == pytest.approx(HOUR + 5 * MINUTE, abs=2)
    assert codes(event) == {"stel"}


def test_a_gap_is_not_counted_as_zero():
    bench = Bench(interval=60, channels={"gas": ChannelProfile(twa=10)})
    bench.hold(HOUR, 12, 0)
    bench.now += 6 * HOUR
    (event,) = raised(bench.hold(MINUTE, 12, 0), "limit")
    assert event.evidence["average"] == pytest.approx(12 * 7 / 8)
    assert event.evidence["coverage"] == pytest.approx(1 / 8, abs=0.01)


def test_repeats_do_not_change_the_averages():
    benches = [Bench(channels={"gas": ChannelProfile(twa=1e3, stel=1e3)}) for _ in range(2)]
    for repeats, bench in enumerate(benches):
        bench.hold(1000, 1, 0)
        bench.panel.observe(bench.readings(0, gas=np.ones(1000))[: 999 * repeats])
        bench.hold(600, 100, 0)
    once, twice = (bench.state().channels["gas"] for bench in benches)
    assert (twice.twa, twice.stel) == pytest.approx((once.twa, once.stel), rel=0.01)
