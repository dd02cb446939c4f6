"""Whatever comes in, the tracker neither fails nor contradicts itself."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from firedamp.plume.emission import Emission
from firedamp.plume.layout import layouts
from firedamp.plume.site import SiteWatch
from firedamp_schemas.times import DAY_MS
from support.outdoors import changed, leak, yard

SPOILERS = {
    "coarse": lambda ppm, random: np.round(ppm - 2),
    "spiky": lambda ppm, random: ppm + 1e4 * (random.random(len(ppm)) < 0.02),
    "patchy": lambda ppm, random: np.where(random.random(len(ppm)) < 0.7, np.nan, ppm),
    "saturated": lambda ppm, random: np.minimum(ppm, 2.8),
    "below zero": lambda ppm, random: ppm - 5,
    "noise": lambda ppm, random: random.lognormal(0, 2, len(ppm)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_odd_sites_and_readings_give_consistent_emissions(seed):
    random = np.random.default_rng(seed)
    site, readings = yard(leak("pump", 1, 4, 3.0), leak("valve", 1, 4, 5.0))
    spoil = list(SPOILERS.values())[seed % len(SPOILERS)]
    readings = changed(readings, "ch4_ppm", lambda ppm, _: spoil(ppm, random))
    readings = changed(readings, "wind_speed", lambda each, _: each * random.choice([0.25, 1, 8]))
    gap_ms = random.choice([0, DAY_MS // 50, 3 * DAY_MS]) * (readings.times > site.at(9000))
    readings = replace(readings, times=readings.times + gap_ms)
    scale, count = random.choice([0, 1, 1, 50]), random.choice([1, 2, 10])
    sensors = {name: (scale * e, scale * n, up) for name, (e, n, up) in site.sensors.items()}
    site = replace(site, sensors=dict(list(sensors.items())[:count]))
    inventory = replace(site, equipment=site.equipment if seed % 4 else {}).inventory

    watch = SiteWatch(*layouts(inventory).values(), inventory, 4.4)
    last = {}
    for each in [*watch.observe(readings, lambda _: False), *watch.finish()]:
        if isinstance(each, Emission):
            assert each.id not in last or last[each.id].end_ms is None
            assert each.start_ms < each.seen_ms <= (each.end_ms or each.time_ms) <= each.time_ms
            assert each.rate_kg_h is None or 0 < each.rate_low_kg_h < each.rate_high_kg_h < np.inf
            last[each.id] = each
    assert all(each.end_ms for each in last.values())
    for one, other in combinations(last.values(), 2):
        apart = one.end_ms <= other.start_ms or other.end_ms <= one.start_ms
        assert apart or one.source != other.source or one.source is None
