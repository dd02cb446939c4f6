"""Simulated sites, each with its own layout, gas, weather and faults of installation."""

import math

import numpy as np

from benchmarks.plume.scoring import Finding
from firedamp.domain.gases import BY_SPELLING
from firedamp.domain.ground import Ground
from firedamp.simulator.events import HOUR
from firedamp.simulator.noise import Noise
from firedamp.simulator.outdoors import MeteredRelease, OutdoorSite, Point, fence
from firedamp.simulator.puffs import Weather
from firedamp.simulator.site import DEFAULT_START_MS
from firedamp_schemas.times import DAY_MS

DURATION_S = 24 * HOUR
_GASES = ("ch4", "c3h8", "nh3", "h2s", "h2")


def random_site(seed: int, *, together: bool) -> OutdoorSite:
    """A day with three spells of gas, each from one source or, if `together`, from two."""
    random = np.random.default_rng([seed, together])
    east_m, north_m = random.uniform(35, 110, 2)
    sensors = {
        name: (east + random.normal(0, 5), north + random.normal(0, 5), random.uniform(1.5, 3))
        for name, (east, north, _) in fence(random.integers(6, 15), east_m, north_m).items()
    }
    points: list[Point] = []
    for _ in range(40):
        east, north = random.uniform(-0.55, 0.55, 2) * (east_m, north_m)
        if len(points) < 6 and all(np.hypot(east - e, north - n) > 25 for e, n, _ in points):
            points.append((east, north, random.uniform(0.5, 4)))
    gas = BY_SPELLING[_GASES[seed % len(_GASES)]]
    releases = []
    for spell in range(3):
        start_s = (1.5 + 7.5 * spell) * HOUR
        kg_h = np.exp(random.uniform(np.log(0.7), np.log(10))) * gas.molar_mass / 16
        for index in random.permutation(len(points))[: 1 + together]:
            point = np.add(points[index], [*random.uniform(-2, 2, 2), 0])
            delay_s, duration_s = random.uniform(0, HOUR), random.uniform(3, 4.5) * HOUR
            rate = kg_h * np.exp(random.uniform(-0.5, 0.5))
            releases.append(MeteredRelease(tuple(point), start_s + delay_s, duration_s, rate))
    return OutdoorSite(
        seed=seed,
        sensors=sensors,
        equipment={f"unit-{number}": point for number, point in enumerate(points, 1)},
        releases=releases,
        weather=Weather(Noise(f"{seed}/{together}"), random.uniform(2, 5), random.uniform(0, 360)),
        gas=gas,
        start_ms=DEFAULT_START_MS + 2 * seed * DAY_MS,  # So that sites can be scored together.
        background_ppm=2.0 if gas.key == "ch4" else 0.5,
        vane_error=random.normal(0, 5),
        hectopascals=random.uniform(820, 1020),
        ground=Ground(random.uniform(-60, 60), random.uniform(-180, 180)),
    )


def metered(site: OutdoorSite) -> list[Finding]:
    return [
        Finding(
            site.at(each.start_s),
            site.at(each.start_s + each.duration_s),
            min(site.equipment, key=lambda name: math.dist(site.equipment[name], each.point)),
            *site.ground.degrees(*each.point[:2]),
            each.kg_h,
        )
        for each in site.releases
    ]
