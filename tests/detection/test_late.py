import numpy as np
import pytest

from support.detection import HOUR, MINUTE, Bench, changes, noisy, raised, seconds


def backlog(bench, start, signal, channel="gas", chunk=500):
    readings = bench.readings(start, **{channel: signal})
    return [one for part in readings.chunks(chunk) for one in bench.keep(bench.panel.observe(part))]


@pytest.fixture
def after_outage():
    bench = Bench()
    bench.hold(HOUR)
    bench.now += HOUR
    bench.hold(10)
    return bench


def test_a_leak_during_an_outage_is_reported_once(after_outage):
    signal = np.r_[noisy(600), noisy(600, 200), noisy(2400)]
    events = backlog(after_outage, HOUR, signal)
    assert [(one.event, one.late) for one in events] == [("raised", True), ("cleared", True)]
    assert seconds(events[0]) == pytest.approx(HOUR + 600, abs=5)
    after_outage.restart()
    assert backlog(after_outage, HOUR, signal) == []
    assert after_outage.state().channels["gas"].baseline == pytest.approx(100, abs=1)


def test_a_late_leak_that_runs_to_the_end_of_the_backlog_clears(after_outage):
    backlog(after_outage, HOUR, np.r_[noisy(3000), noisy(600, 200)])
    after_outage.hold(5 * MINUTE)
    assert changes(after_outage.events, "leak") == ["raised", "cleared"]


def test_a_leak_that_outlasts_the_outage_is_one_alarm(after_outage):
    after_outage.hold(MINUTE, 200)
    backlog(after_outage, HOUR, np.r_[noisy(600), noisy(3000, 200)])
    after_outage.hold(10 * MINUTE, 200)
    assert len(raised(after_outage.events, "leak")) == 1
    assert (after_outage.latest("leak").active, after_outage.latest("leak").late) == (True, False)


def test_clean_backlog_does_not_clear_a_live_leak(after_outage):
    after_outage.hold(MINUTE, 200)
    assert backlog(after_outage, HOUR, noisy(HOUR)) == []


def test_late_readings_meet_the_limits():
    bench = Bench()
    bench.now = HOUR
    bench.feed(co_ppm=[1.0])
    events = backlog(bench, 0, np.r_[np.full(10, 50.0), np.ones(100)], "co_ppm")
    assert [(one.kind, one.event, one.late) for one in events] == [
        ("limit", "raised", True),
        ("limit", "cleared", True),
    ]


@pytest.mark.parametrize("resent_from", [0, 3000, 3700, 4300])
def test_repeats_change_nothing(resent_from):
    bench = Bench()
    start_up = 900 * np.exp(-np.arange(HOUR) / 40)
    signal = np.r_[start_up + noisy(HOUR, 2, 0.1), noisy(600, 50, 0.1), noisy(900, 2, 0.1)]
    bench.feed(co_ppm=signal)
    before = bench.state()
    assert backlog(bench, resent_from, signal[resent_from:], "co_ppm") == []
    assert bench.state() == before


def test_a_late_rise_needs_more_than_a_live_one(after_outage):
    state = after_outage.state().channels["gas"]
    barely = state.baseline + 1.2 * (state.threshold - state.baseline)
    assert backlog(after_outage, HOUR, np.r_[noisy(600), np.full(600, barely)]) == []
    assert raised(after_outage.hold(MINUTE, barely, 0), "leak")
