from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from firedamp.domain.channels import role_of
from firedamp.domain.errors import FiredampError
from firedamp.simulator import sensors
from firedamp.simulator.demo import FIRST_LEAK_S, HISTORY_S, demo_site
from firedamp.simulator.events import DAY, HOUR, Ageing, Fault, Leak, Poisoning, PowerCut
from firedamp.simulator.noise import Noise
from firedamp.simulator.site import Site, Zone

MODELS = [value for value in vars(sensors).values() if isinstance(value, sensors.Model)]


def chamber(events=(), model=sensors.RESISTANCE, count=1, interval_s=1.0):
    """A site with no weather and no natural ageing, in which one effect shows alone."""
    return Site(3, [Zone("a", count, model, exposure=0)], events, interval_s=interval_s, ageing=0)


def column(site, start_s, end_s, channel=None, device=0):
    batch = site.readings(site.at(start_s), site.at(end_s))
    return batch.values[
        batch.device_index == device, site.channels.index(channel) if channel else 0
    ]


def level(site, start_s, end_s, **which):
    return np.median(column(site, start_s, end_s, **which))


@pytest.mark.parametrize("seed", range(4))
def test_readings_are_the_same_wherever_they_are_cut(seed):
    events = [
        Leak("a-1", 500, 900, burstiness=1, every_s=3000),
        Leak("b-1", 100, gas="ethanol", growth_s=4000),
        Fault("a-2", 700, 1000, kind="frozen"),
        PowerCut("b-1", 2000, 300),
    ]
    zones = [Zone("a", 2, sensors.ARRAY), Zone("b", 1, sensors.KITCHEN, occupied=True)]
    site = Site(seed, zones, events, interval_s=2.5)
    whole = site.readings(site.at(0), site.at(6000))
    cuts = [0, *np.sort(np.random.default_rng(seed).uniform(0, 6000, 12)), 6000]
    parts = [site.readings(site.at(a), site.at(b)) for a, b in pairwise(cuts)]

    assert (np.diff(whole.times) >= 0).all()
    for name in "times", "device_index", "values":
        joined = np.concatenate([getattr(part, name) for part in parts])
        np.testing.assert_array_equal(joined, getattr(whole, name))


def test_the_seed_alone_decides_the_readings():
    first, again, other = (column(Site(seed), 0, HOUR) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_batches_cover_the_span_once():
    times = np.concatenate([batch.times for batch in Site(1, 3).batches(DAY, rows=1000)])
    assert len(times) == 3 * 1440


def test_noise_has_unit_variance_and_heavy_tails():
    noise = Noise("test").heavy_tailed(np.arange(200_000))
    assert noise.std() == pytest.approx(1, abs=0.05)
    assert (abs(noise) > 5).mean() == pytest.approx(0.0021, rel=0.25)


def test_resistance_follows_the_power_law():
    weak, strong = (
        level(chamber([Leak("a-1", 0, ppm=ppm, burstiness=0)]), 100, 200) for ppm in (2000, 8000)
    )
    assert strong / weak == pytest.approx(4**-0.43, rel=0.02)


def test_a_sensor_rises_faster_than_it_recovers():
    site = chamber([Leak("a-1", 100, 200, burstiness=0)], sensors.METHANE, interval_s=0.1)
    clean, full = level(site, 0, 100), level(site, 200, 300)
    share = (column(site, 100, 400) - clean) / (full - clean)
    assert np.argmax(share > 1 - 1 / np.e) / 10 == pytest.approx(3.4, abs=0.3)
    assert np.argmax(share[2000:] < 1 / np.e) / 10 == pytest.approx(6.4, abs=0.3)


def test_heat_and_damp_lower_the_resistance():
    site = Site(5, [Zone("a", 1, sensors.RESISTANCE)], ageing=0)
    ohm, temperature, humidity = site.readings(site.at(0), site.at(30 * DAY)).values.T
    terms = np.column_stack([temperature, humidity, np.ones_like(ohm)])
    per_degree, per_point, _ = np.linalg.lstsq(terms, np.log(ohm))[0]
    assert per_degree == pytest.approx(-0.013, rel=0.35)
    assert per_point == pytest.approx(-0.0015, rel=0.5)


def test_a_plume_thins_with_distance_and_stays_in_its_zone():
    zones = [Zone(name, 4, sensors.METHANE, exposure=0) for name in "ab"]
    site = Site(1, zones, [Leak("a-1", HOUR, ppm=300)], interval_s=10)
    rises = [
        level(site, HOUR, 3 * HOUR, device=n) - level(site, 0, HOUR, device=n) for n in range(8)
    ]
    assert rises[0] > rises[1] > rises[3] > 30
    assert max(map(abs, rises[4:])) < 1
    (truth,) = site.truth(3 * HOUR)
    assert (truth.kind, truth.start_ms, truth.end_ms) == ("leak", site.at(HOUR), site.at(3 * HOUR))
    assert list(truth.devices.values()) == pytest.approx([300, 150, 150, 100])


def test_a_growing_leak_grows_evenly():
    leak = Leak("a-1", DAY, growth_s=14 * DAY, burstiness=0)
    site = chamber([leak], sensors.METHANE, interval_s=60)
    clean, half, full = (level(site, day * DAY - HOUR, day * DAY) for day in (1, 8, 15))
    assert (half - clean) / (full - clean) == pytest.approx(0.5, abs=0.02)


def test_gases_leave_different_patterns_on_an_array():
    def pattern(gas, ppm):
        site = chamber([Leak("a-1", 100, gas=gas, ppm=ppm, burstiness=0)], sensors.ARRAY)
        values = np.log(site.readings(site.at(0), site.at(400)).values[:, :8])
        fall = values[:100].mean(axis=0) - values[300:].mean(axis=0)
        return fall / np.linalg.norm(fall)

    assert pattern("methane", 100) @ pattern("methane", 200) > 0.98
    assert pattern("methane", 100) @ pattern("ethanol", 100) < 0.6


def test_warm_up_looks_like_gas_and_passes():
    site = chamber([PowerCut("a-1", 100, 60)])
    assert not len(column(site, 100, 160))
    assert column(site, 160, 162)[0] < 0.4 * level(site, 0, 100)
    assert level(site, 1500, 1600) == pytest.approx(level(site, 0, 100), rel=0.005)


def test_ageing_moves_the_baseline_and_poisoning_only_the_response():
    aged = chamber([Ageing("a-1", 100, 1000, fraction=0.2)])
    assert level(aged, 2000, 2100) / level(aged, 0, 100) == pytest.approx(0.8, abs=0.005)

    leak = Leak("a-1", 100, burstiness=0)
    sound, poisoned = chamber([leak]), chamber([leak, Poisoning("a-1", 0, remaining=0.1)])
    assert level(poisoned, 0, 100) == level(sound, 0, 100)
    assert level(poisoned, 200, 300) > 1.5 * level(sound, 200, 300)


def test_faults():
    kinds = "silent", "frozen", "saturated", "impossible"
    events = [Fault("a-1", 100 * n, 100, kind=kind) for n, kind in enumerate(kinds)]
    site = chamber(events, sensors.METHANE)
    profile = site.inventory.channel(site.devices[0], "ch4_ppm")
    assert not len(column(site, 0, 100))
    assert len(set(column(site, 100, 200))) == 1 < len(set(column(site, 100, 200, "humidity")))
    assert set(column(site, 200, 300)) == {profile.range[1]}
    assert column(site, 300, 400).max() < profile.range[0]


def test_people_and_cooking_move_air_quality_but_hardly_methane():
    site = Site(2, [Zone("home", 1, sensors.KITCHEN, exposure=0, occupied=True)], ageing=0)
    co2, voc, methane = (column(site, 0, 7 * DAY, c) for c in ("co2_ppm", "tvoc_ppb", "ch4_ppm"))
    assert co2.min() < 500 < 1200 < co2.max()
    assert voc.max() > 8 * voc.min()
    assert methane.max() < 1.5 * methane.min()


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_every_element_is_watched_by_its_name(model):
    assert all(role_of(element.channel).watched for element in model.elements)


def test_the_demo_is_clean_until_its_first_leak_and_leaks_again():
    site = demo_site(1_800_000_000_000)
    leak_s = HISTORY_S + FIRST_LEAK_S
    history = column(site, 0, leak_s)
    assert history.max() < 1.1 * history.min()
    assert level(site, leak_s + 10, leak_s + 20) > 5 * history.max()
    assert level(site, leak_s + 300, leak_s + 310) < 1.1 * history.max()
    assert level(site, leak_s + 30 * DAY + 20, leak_s + 30 * DAY + 60) > 5 * history.max()
    assert {each.kind for each in site.truth(HOUR)} == {"leak", "fault"}


def test_a_script_for_an_unknown_device_is_refused():
    with pytest.raises(FiredampError, match="no device called 'yard-9'"):
        Site(1, 2, [Leak("yard-9", 0)])


def test_the_manuals_example_runs():
    manual = (Path(__file__).parents[2] / "docs/simulator.md").read_text()
    exec(manual.split("```python")[1].split("```")[0], {})
