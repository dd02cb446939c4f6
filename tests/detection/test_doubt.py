"""A mild alarm that never ends asks for the sensor to be checked."""

import numpy as np
import pytest

from support.detection import DAY, HOUR, MINUTE, Bench, noisy, raised


def daily(days, level, swing):
    signal = noisy(days * DAY, level, level / 100, 60)
    return signal + swing * np.sin(np.arange(len(signal)) / 1440 * 2 * np.pi)


def standing(bench):
    return {cause.code for event in bench.panel.alarms() if event.active for cause in event.causes}


@pytest.fixture
def doubted():
    bench = Bench(interval=60)
    bench.hold(20 * MINUTE)
    bench.feed(gas=daily(3, 170, 15))
    return bench


def test_a_mild_rise_on_a_young_baseline_becomes_a_standing_fault(doubted):
    assert len(raised(doubted.events, "leak")) == 1
    assert standing(doubted) == {"check"}
    assert "check this sensor" in doubted.latest("leak").summary
    assert doubted.state().channels["gas"].phase == "in_doubt"


def test_a_doubted_sensor_goes_on_watching(doubted):
    doubted.hold(10 * MINUTE, 500)
    assert standing(doubted) == {"check", "gas"}


def test_the_doubt_ends_with_the_rise(doubted):
    doubted.restart()
    doubted.hold(2 * DAY)
    assert standing(doubted) == set()


def test_a_later_leak_does_not_end_the_doubt(doubted):
    doubted.hold(10 * MINUTE, 5000)
    doubted.hold(DAY, 170)
    assert standing(doubted) == {"check"}


def test_a_new_baseline_ends_the_doubt(doubted):
    assert doubted.command("rebaseline").ok
    doubted.hold(HOUR, 170)
    assert standing(doubted) == set()


@pytest.mark.parametrize(("channel", "gas"), [("co_ppm", 25), ("ch4_ppm", 200)])
def test_gas_that_comes_during_the_warm_up_is_not_learned_in_silence(channel, gas):
    bench = Bench(interval=5)
    bench.hold(10, 1, 0.1, channel)
    bench.hold(HOUR, gas, 0.1, channel)
    assert standing(bench) == {"check"}
    bench.hold(HOUR, 1, 0.1, channel)
    assert standing(bench) == set()


def test_a_baseline_of_placeholders_is_doubted_whatever_the_rise():
    bench = Bench(interval=60)
    bench.hold(HOUR, 1, 0)
    bench.feed(gas=daily(2, 400, 10))
    assert standing(bench) == {"check"}


@pytest.mark.parametrize(
    ("channel", "history", "clean", "gas", "swing"),
    [
        ("gas", 20 * MINUTE, 100, 1500, 150),
        ("gas", 20 * MINUTE, 100, 200, 0),
        ("gas", 2 * DAY, 100, 170, 15),
        ("co_ppm", 20 * MINUTE, 6, 15, 2),
    ],
    ids=["strong", "steady", "old baseline", "near a set point"],
)
def test_other_leaks_stand(channel, history, clean, gas, swing):
    bench = Bench(interval=60)
    bench.hold(history, clean, clean / 100, channel)
    bench.feed(**{channel: daily(4, gas, swing)})
    assert standing(bench) == {"gas"}


@pytest.mark.parametrize(("first", "then", "codes"), [(20.9, 19.7, {"check"}), (24, 20.9, set())])
def test_oxygen_that_falls_during_the_warm_up_is_doubted_only_below_fresh_air(first, then, codes):
    bench = Bench(interval=10)
    bench.feed(o2=np.r_[np.linspace(first, then, 100), noisy(HOUR, then, 0.01, 10)])
    assert {code for code in standing(bench) if code != "high"} == codes
