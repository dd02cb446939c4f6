import numpy as np
import pytest

from firedamp.alarms.panel import AlarmPanel
from firedamp.clustering.kernels import mcod
from firedamp.detection.detector import Part
from support.detection import DAY, HOUR, Bench, noisy


def test_screening_gives_the_answers_of_full_mcod():
    rules = mcod.settings(radius=0.5, neighbours=2, window=7, max_age=9)
    full, quick = (np.zeros(mcod.shape(rules, 1)) for _ in range(2))
    random = np.random.default_rng(0)
    times = random.exponential(1, 500).cumsum()
    for time, point in zip(times, random.normal(size=(500, 1)), strict=True):
        assert mcod.screen(quick, rules, point, time) == mcod.learn(full, rules, point, time)


@pytest.mark.parametrize(("without", "follows"), [(None, True), (Part.CLUSCTA, False)])
def test_the_baseline_follows_clean_air(without, follows):
    bench, signal = Bench(interval=60), noisy(6 * DAY, interval=60)
    bench.panel = AlarmPanel(bench.config, bench.inventory, without=without)
    bench.feed(gas=signal + np.linspace(0, 8, len(signal)))
    assert (abs(bench.state().channels["gas"].baseline - 108) < 4) == follows


def test_lone_puffs_do_not_lift_the_baseline():
    bench, signal = Bench(interval=60), noisy(3 * DAY, interval=60)
    signal[1500::7] += 8
    bench.feed(gas=signal)
    assert bench.state().channels["gas"].baseline == pytest.approx(100, abs=0.8)


def test_a_fall_within_a_unit_of_zero_is_noise_and_not_the_end_of_gas():
    bench = Bench(interval=60)
    for level in (0.8, 0.05, 0.8):
        bench.hold(3 * HOUR, level, 0.02, "ch4_ppm")
    assert bench.events == []
