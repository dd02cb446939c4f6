import numpy as np
import pytest

from support.detection import DAY, HOUR, MINUTE, Bench, noisy, raised

INTERVAL = 60


def day_with(bench, peak, *, hour=12, lasts=HOUR, channel="tvoc_ppb", clean=60):
    """One day of clean air, with one rise in it. Returns its leak alarms."""
    hours = np.arange(DAY // INTERVAL) * INTERVAL / HOUR
    during = (hours >= hour) & (hours < hour + lasts / HOUR)
    signal = noisy(DAY, clean, clean / 50, INTERVAL, round(bench.now)) + during * (peak - clean)
    return raised(bench.feed(**{channel: signal}), "leak")


@pytest.fixture
def bench():
    bench = Bench(interval=INTERVAL)
    assert [len(day_with(bench, 1000)) for _ in range(5)] == [1, 1, 1, 0, 0]
    return bench


def test_a_daily_routine_becomes_a_listed_habit(bench):
    (habit,) = bench.state().channels["tvoc_ppb"].habits
    assert (habit.days, habit.revoked) == (5, False)
    assert habit.usual == pytest.approx(1000, rel=0.05)
    assert habit.most > habit.usual
    assert habit.duration_s > HOUR


def test_the_alarm_that_makes_a_habit_says_so(bench):
    cleared = [event for event in bench.events if event.event == "cleared"]
    assert ["now a habit" in event.summary for event in cleared] == [False, False, True]


def test_rises_that_never_alarmed_make_no_habit():
    bench = Bench(interval=INTERVAL)
    assert not any(day_with(bench, 500) for _ in range(6))
    assert bench.state().channels["tvoc_ppb"].habits == []


def test_a_habit_excuses_readings_that_come_late(bench):
    missed = bench.now
    for peak, alarms in ((1000, 0), (5000, 1)):
        bench.now += DAY
        bench.hold(HOUR, 60, 1, "tvoc_ppb")
        signal = np.r_[np.full(720, 60.0), np.full(60, peak), np.full(60, 60.0)]
        events = bench.panel.observe(bench.readings(missed, tvoc_ppb=signal))
        assert len(raised(events, "leak")) == alarms
        missed += DAY


def test_no_habit_excuses_a_rise_within_a_day_of_strong_gas(bench):
    assert day_with(bench, 9000, hour=20)
    assert [len(day_with(bench, 1000)) for _ in range(2)] == [1, 0]


def test_no_habit_excuses_test_gas(bench):
    bench.hold(12 * HOUR, 60, 1, "tvoc_ppb")
    assert bench.command("start_test").ok
    assert raised(bench.hold(5 * MINUTE, 1000, 1, "tvoc_ppb"), "leak")


@pytest.mark.parametrize(("revoked", "alarms"), [(False, [1, 1, 1, 0]), (True, [1, 1, 1, 1])])
def test_a_new_baseline_forgets_habits_but_not_their_revocation(bench, revoked, alarms):
    (habit,) = bench.state().channels["tvoc_ppb"].habits
    if revoked:
        assert bench.command("revoke_habit", channel="tvoc_ppb", habit=habit.id).ok
    assert bench.command("rebaseline").ok
    assert [len(day_with(bench, 1000)) for _ in range(4)] == alarms


@pytest.mark.parametrize("unlike", [{"peak": 3000}, {"hour": 2}, {"lasts": 3 * HOUR}])
def test_a_rise_that_is_larger_longer_or_at_another_hour_is_news(bench, unlike):
    assert day_with(bench, **{"peak": 1000} | unlike)


def test_a_revoked_habit_stays_listed_and_excuses_nothing(bench):
    (habit,) = bench.state().channels["tvoc_ppb"].habits
    assert not bench.command("revoke_habit", channel="tvoc_ppb", habit="habit-99").ok
    assert bench.command("revoke_habit", channel="tvoc_ppb", habit=habit.id).ok
    bench.restart()
    assert [len(day_with(bench, 1000)) for _ in range(5)] == [1] * 5
    assert [each.revoked for each in bench.state().channels["tvoc_ppb"].habits] == [True]


@pytest.mark.parametrize(("channel", "clean", "peak"), [("ch4_ppm", 2, 10), ("co2_ppm", 450, 3500)])
def test_strong_gas_and_gas_near_a_set_point_never_become_habits(channel, clean, peak):
    bench = Bench(interval=INTERVAL)
    days = [day_with(bench, peak, channel=channel, clean=clean) for _ in range(7)]
    assert [len(alarms) for alarms in days] == [1] * 7
    assert bench.state().channels[channel].habits == []


def test_a_step_still_alarms_after_slow_rises_at_the_same_hour():
    bench = Bench(interval=INTERVAL)
    bench.hold(3 * DAY)
    assert day_with(bench, 150, channel="gas", clean=100)
    hours = np.arange(DAY // INTERVAL) / 60
    for seed in range(5):
        bench.feed(
            gas=noisy(DAY, interval=INTERVAL, seed=seed) + 40 * np.exp(-((hours - 14) ** 2) / 8)
        )
    (alarm,) = day_with(bench, 150, channel="gas", clean=100, lasts=20 * MINUTE)
    assert alarm.evidence["baseline"] == pytest.approx(100, abs=8)


def test_a_revocation_outlasts_a_quiet_season_and_other_habits(bench):
    (habit,) = bench.state().channels["tvoc_ppb"].habits
    assert bench.command("revoke_habit", channel="tvoc_ppb", habit=habit.id).ok
    bench.now += 90 * DAY
    for day in range(24):
        day_with(bench, (800, 2300)[day % 2], hour=(20, 2)[day // 12], lasts=HOUR / (1 + day % 3))
    assert [len(day_with(bench, 1000)) for _ in range(5)] == [1] * 5


def test_one_strong_gust_ends_a_habits_excuse(bench):
    bench.hold(12 * HOUR, 60, 1, "tvoc_ppb")
    assert not bench.hold(10 * MINUTE, 1000, 1, "tvoc_ppb")
    (alarm,) = raised(bench.feed(tvoc_ppb=[9000.0]), "leak")
    assert alarm.severity == "high"
