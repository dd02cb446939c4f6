"""The air around a sensor: weather, people and cooking, and plumes."""

from dataclasses import dataclass

import numpy as np

from firedamp.simulator.events import DAY, HOUR, MINUTE, YEAR, Leak
from firedamp.simulator.noise import Floats, Noise

_DRAUGHT_M_PER_S = 0.5
_MEALS = ((7.5, 0.3), (12.5, 0.4), (18.75, 1.0))
"""Each meal's usual hour (UTC) and size."""


@dataclass(frozen=True)
class Air:
    """The conditions at one device, at each of its reading times."""

    temperature: Floats
    humidity: Floats
    people: Floats
    """0 for an empty room, about 1 for a full one."""
    cooking: Floats
    """About 1 at the height of an ordinary dinner."""
    pollution: Floats
    """About 1 in ordinary outdoor air."""

    @property
    def water(self) -> Floats:
        """Absolute humidity in g/m³, which is what a metal oxide feels."""
        return 2.167 * self.humidity * _vapour_hpa(self.temperature) / (273.15 + self.temperature)


def _vapour_hpa(celsius: Floats) -> Floats:
    """The Magnus formula for saturated air."""
    return 6.112 * np.exp(17.62 * celsius / (243.12 + celsius))


def weather(site: Noise, spot: Noise, epoch_s: Floats, exposure: float) -> tuple[Floats, Floats]:
    """Temperature and relative humidity. `exposure` is 1 outdoors and 0 in a climate chamber."""
    season = -np.cos(2 * np.pi * (epoch_s / YEAR - 0.05))
    sunshine = 1 + 0.5 * np.tanh((site / "cloud").wander(epoch_s, DAY))
    daily = sunshine * np.cos(2 * np.pi * (epoch_s / DAY - 15 / 24))
    # Squashing a slow curve gives days of settled weather between fronts that pass in hours.
    front = np.tanh(25 * (site / "front").wander(epoch_s, 2 * DAY))
    passing = (site / "passing").wander(epoch_s, 2 * HOUR)
    local = (spot / "draught").wander(epoch_s, 20 * MINUTE)
    swing = 7 * season + 4 * daily + 3 * front + 0.6 * passing + 0.3 * local - 6
    temperature = 20 + (spot / "warmth").between(-2, 2) + exposure * swing

    moisture = 5 * season + 4 * front + 2 * (site / "moisture").wander(epoch_s, 9 * HOUR)
    dew_point = 6 + exposure * (moisture - 1)
    humidity = 100 * _vapour_hpa(dew_point) / _vapour_hpa(temperature)
    return temperature, np.clip(humidity, 5, 99)


def people(zone: Noise, epoch_s: Floats) -> Floats:
    """A home: full in the evening and overnight, and on some days in between."""
    evening = 0.5 + 0.5 * np.tanh(3 * np.cos(2 * np.pi * (epoch_s / DAY - 23 / 24)))
    visitors = np.exp(0.3 * (zone / "visitors").wander(epoch_s, 5 * HOUR))
    at_home = 0.5 + 0.5 * np.tanh(4 * (zone / "at home").wander(epoch_s, 7 * HOUR) - 2)
    occupancy: Floats = visitors * (0.7 * evening + 0.3 * at_home)
    return occupancy


def cooking(zone: Noise, epoch_s: Floats) -> Floats:
    """Fumes of up to three meals a day, which differ in hour and size, and are sometimes missed."""
    day = (epoch_s // DAY).astype(np.int64)
    days = np.arange(day.min() - 1, day.max() + 1)
    fumes = np.zeros_like(epoch_s)
    for hour, usual_size in _MEALS:
        meal = zone / hour
        start = days * DAY + (hour - 0.75 + 1.5 * (meal / "hour").uniform(days)) * HOUR
        size = usual_size * 4 ** ((meal / "size").uniform(days) - 0.5)
        size *= (meal / "cooked").uniform(days) < 0.85
        latest = np.searchsorted(start, epoch_s, side="right") - 1
        age = (epoch_s - start[latest]) / (20 * MINUTE)
        fumes += size[latest] * age * np.exp(1 - age)
    return fumes


def pollution(site: Noise, epoch_s: Floats) -> Floats:
    """Other people's gas, about 1 on average: it builds up on still nights, and in spells of days.

    Like real urban air it is log-normal, and its highest hours are five or more times its median.
    """
    night = np.cos(2 * np.pi * (epoch_s / DAY - 22 / 24))
    scales = (3 * DAY, 0.45), (5 * HOUR, 0.35), (25 * MINUTE, 0.15)
    spells = sum(size * (site / "pollution" / each).wander(epoch_s, each) for each, size in scales)
    load: Floats = np.exp(0.5 * night + spells - 0.2)
    return load


def dilution(leak: Leak, distance_m: float) -> float:
    return 1 / (1 + (distance_m / leak.reach_m) ** 2)


def travel_s(distance_m: float) -> float:
    return distance_m / _DRAUGHT_M_PER_S


def plume(leak: Leak, eddies: Noise, distance_m: float, seconds: Floats) -> Floats:
    """A leak's concentration in ppm at one place."""
    released = seconds - travel_s(distance_m)
    grown = np.clip(leak.age(released) / leak.growth_s, 0, 1) if leak.growth_s else 1.0
    # Log-normal puffs, within a slower meander that carries the plume on and off the sensor.
    puffs = eddies.wander(seconds, 15) + (eddies / "meander").wander(seconds, 3 * MINUTE)
    spread = 1.2 * leak.burstiness
    bursts = np.exp(spread * puffs - 0.74 * spread**2)  # Half the variance of `puffs`: mean 1.
    ppm: Floats = leak.ppm * dilution(leak, distance_m) * leak.active(released) * grown * bursts
    return ppm
