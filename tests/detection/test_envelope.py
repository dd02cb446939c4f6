from dataclasses import fields

import numpy as np
import pytest

from firedamp.detection.kernels import histogram
from firedamp.detection.tuning import Tuning
from firedamp.domain.inventory import ChannelProfile, DeviceProfile, Inventory, ZoneProfile
from support.detection import DAY, HOUR, Bench, noisy, raised


def room(bench, channel="gas"):
    state = bench.state().channels[channel]
    return state.threshold - state.baseline


@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e9])
@pytest.mark.parametrize("share", [0.01, 0.2])
def test_the_histogram_agrees_with_an_exact_quantile(scale, share):
    sizes = scale * np.random.default_rng(0).lognormal(0, 0.7, 3000)
    counts = np.zeros(histogram.SIZE, np.float32)
    for size in sizes:
        histogram.add(counts, size, 1.0, 1.0)
    exact = np.quantile(sizes, 1 - share)
    assert histogram.exceeded_by(counts, share) == pytest.approx(exact, rel=0.06)


def test_the_histogram_forgets_a_size_far_above_all_later_ones():
    counts = np.zeros(histogram.SIZE, np.float32)
    for size in [1e6] + [1.0] * 400:
        histogram.add(counts, size, 1.0, 0.9)
    assert histogram.exceeded_by(counts, 0.01) == pytest.approx(1, rel=0.2)


def test_restless_air_widens_the_threshold_and_age_narrows_it():
    calm, restless = Bench(interval=60), Bench(interval=60)
    calm.hold(HOUR)
    young = room(calm)
    calm.hold(5 * DAY)
    signal = noisy(5 * DAY, interval=60)
    restless.feed(gas=signal + 25 * np.cos(np.arange(len(signal)) / 1440 * 2 * np.pi))
    assert room(calm) < young < 25
    assert not restless.events
    assert raised(calm.hold(HOUR, 120), "leak")


def test_leaks_and_lone_puffs_teach_the_envelope_nothing():
    bench = Bench(interval=60)
    bench.hold(3 * DAY)
    before = room(bench)
    for seed in range(10):
        bench.hold(HOUR, 200)
        signal = noisy(5 * HOUR, interval=60, seed=seed)
        signal[100::50] += 0.9 * before
        bench.feed(gas=signal)
    assert room(bench) < 1.2 * before


@pytest.mark.parametrize("given_for", ["zone", "device", "channel"])
def test_sensitivity_divides_the_threshold(given_for):
    def profile(**settings):
        return DeviceProfile(site="plant", device="sensor", zone="hall", **settings)

    usual, keen = Bench(interval=60), Bench(interval=60)
    keen.inventory = {
        "zone": Inventory([profile()], zones={"hall": ZoneProfile(sensitivity=1.25)}),
        "device": Inventory(
            [profile(sensitivity=1.25)], zones={"hall": ZoneProfile(sensitivity=5)}
        ),
        "channel": Inventory([profile(channels={"gas": ChannelProfile(sensitivity=1.25)})]),
    }[given_for]
    keen.restart()
    for bench in (usual, keen):
        bench.hold(DAY)
    assert room(keen) == pytest.approx(room(usual) / 1.25, rel=0.03)


@pytest.mark.parametrize(("channel", "alarms"), [("no2_ppb", 0), ("h2s_ppb", 1)])
def test_traffic_fumes_are_no_leak_however_clean_the_air_has_been(channel, alarms):
    bench = Bench(interval=60)
    bench.hold(3 * DAY, 3, 0.2, channel)
    assert len(raised(bench.hold(HOUR, 15, 0.2, channel), "leak")) == alarms


def test_the_tuning_is_one_small_record():
    assert len(fields(Tuning)) <= 60


def test_a_raised_sensitivity_does_not_wear_the_envelope_down():
    usual, keen = Bench(interval=60), Bench(interval=60, sensitivity=2)
    for day in range(20):
        for bench in (usual, keen):
            bench.hold(23 * HOUR, 0, 0.1)
            bench.feed(gas=noisy(HOUR, 0, 0.1, 60, day) + np.hanning(60) * min(0.3 + day / 10, 1.5))
    assert raised(keen.events, "leak")
    assert not raised(usual.events, "leak")
    assert room(keen) == pytest.approx(room(usual) / 2, rel=0.2)
