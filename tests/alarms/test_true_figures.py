"""What an event says was so when it was sent."""

import numpy as np
import pytest

from support.detection import HOUR, MINUTE, Bench, noisy


@pytest.fixture
def bench():
    bench = Bench(silent_after_s=1e9)
    bench.hold(HOUR, 2, 0.05, "co_ppm")
    return bench


def co(bench, level, duration=2 * MINUTE):
    return bench.feed(co_ppm=np.full(duration, float(level)))


def test_a_latched_alarm_stays_critical_with_true_figures_until_it_is_reset(bench):
    co(bench, 122)
    co(bench, 47)
    alarm = bench.latest("limit")
    assert (alarm.severity, alarm.latched) == ("critical", True)
    assert (alarm.evidence["value"], alarm.evidence["peak"]) == (47, 122)
    assert alarm.summary.startswith(
        "co_ppm is 47, at or above its low set point of 35, after reach"
    )
    bench.hold(HOUR, 2, 0.05, "co_ppm")
    co(bench, 40)
    assert {event.severity for event in bench.events if event.kind == "limit"} == {"critical"}
    bench.hold(HOUR, 2, 0.05, "co_ppm")
    bench.command("reset")
    co(bench, 40)
    assert (bench.latest("limit").severity, bench.latest("limit").evidence["peak"]) == ("high", 40)


@pytest.mark.parametrize("kind", ["leak", "limit"])
def test_an_answer_and_a_reminder_quote_the_newest_reading(bench, kind):
    co(bench, 60)
    bench.wait(1)
    co(bench, 51, 2)
    (reminder,) = [event for event in bench.wait(15 * MINUTE) if event.kind == kind]
    assert (reminder.reminder, reminder.evidence["value"]) == (True, 51)
    co(bench, 44, 2)
    bench.command("acknowledge")
    assert "co_ppm is 44," in bench.latest(kind).summary
    assert not bench.latest(kind).reminder


@pytest.mark.parametrize("kind", ["leak", "limit"])
def test_an_ended_alarm_shows_its_gas_and_not_the_reading_that_cleared_it(bench, kind):
    for level in 40, 65, 45:
        co(bench, level)
    bench.hold(HOUR, 2, 0.05, "co_ppm")
    ended = bench.latest(kind)
    assert ended.event == "cleared"
    assert ended.evidence["value"] == ended.evidence["peak"] == pytest.approx(65, abs=0.2)
    assert "reached 65" in ended.summary


def test_an_ended_alarm_shows_its_strongest_channel_and_not_the_last_to_clear():
    bench = Bench()
    for minutes, strong, weak in (60, 100, 100), (2, 900, 150), (20, 100, 150), (60, 100, 100):
        bench.feed(mq2=noisy(minutes * MINUTE, strong), mq7=noisy(minutes * MINUTE, weak, seed=1))
    ended = bench.latest("leak")
    assert (ended.event, ended.evidence["channel"]) == ("cleared", "mq2")
    assert ended.evidence["peak"] == pytest.approx(900, abs=5)


def test_brief_gas_on_a_slow_sensor_has_a_length():
    bench = Bench(interval=60)
    bench.feed(ch4_ppm=[*noisy(12 * HOUR, 2, 0.02, 60), 90, 130, *noisy(HOUR, 2, 0.02, 60)])
    ended = bench.latest("leak")
    assert (ended.event, ended.evidence["peak"]) == ("cleared", 130)
    assert "after 0 s" not in ended.summary


def test_a_limit_alarm_follows_gas_that_grows_too_little_to_escalate_it(bench):
    co(bench, 80)
    co(bench, 190)
    alarm = bench.latest("limit")
    assert (alarm.event, alarm.evidence["value"]) == ("updated", 190)
