"""Outdoor weather, and the puffs of gas that it carries.

This is on purpose not the model that `plume` inverts. Puffs follow the wind's turns, are thrown
about by eddies that the mast does not feel, travel slower near the ground, and grow by the
Pasquill-Gifford curves of a stability class that follows the sun.
"""

import math
from dataclasses import dataclass

import numpy as np

from firedamp.simulator.events import DAY, HOUR, MINUTE
from firedamp.simulator.noise import Floats, Noise

STEP_S = 4
MAST_HEIGHT_M = 3.0
LIFETIME_STEPS = 75
_ROUGHNESS_M = 0.03
# Classes A to F: the depth in metres is a * km**b near the source (US EPA, ISC3).
_DEPTH_A = (122.8, 90.673, 61.141, 34.459, 24.26, 15.209)
_DEPTH_B = (0.9447, 0.93198, 0.91465, 0.86974, 0.8366, 0.81558)
_SWING_RADIANS = np.radians([25.0, 20, 15, 10, 7, 5])


@dataclass(frozen=True)
class Weather:
    noise: Noise
    speed_m_s: float = 3.0
    """The usual speed."""
    direction: float = 250.0
    """Where it usually blows from, in degrees."""
    veer: float = 70.0
    """How far it strays from that over hours, in degrees."""

    def wind(self, seconds: Floats) -> tuple[Floats, Floats, Floats]:
        """The speed, the radians that it blows from, and the stability from 0 (A) to 5 (F)."""
        noise = self.noise
        sun = -np.cos(math.tau * seconds / DAY)
        mean = self.speed_m_s * np.exp(
            0.2 * sun + 0.45 * (noise / "mean").wander(seconds, 3 * HOUR)
        )
        stability = np.clip(3 - 2.5 * sun * np.minimum((2 / mean) ** 1.5, 1), 0, 5)
        swing = np.interp(stability, range(6), _SWING_RADIANS)
        speed = mean * np.exp(0.8 * swing * _eddies(noise / "gusts", seconds))
        veer = (noise / "veer").wander(seconds, 4 * HOUR) + 0.3 * (noise / "shift").wander(
            seconds, 30 * MINUTE
        )
        meander = 0.25 / mean * (noise / "meander").wander(seconds, 6 * MINUTE)
        turn = swing * _eddies(noise / "swings", seconds) + meander
        return speed, np.radians(self.direction + self.veer * veer) + turn, stability


def _eddies(noise: Noise, seconds: Floats) -> Floats:
    sizes = ((noise / period).wander(seconds, period) for period in (12, 40, 130))
    return np.asarray(sum(sizes) / 1.5)


def concentration(
    weather: Weather, noise: Noise, source: Floats, sensors: Floats, seconds: Floats, kg_s: Floats
) -> Floats:
    """Kilograms a cubic metre, as times by sensors, for all but the first `LIFETIME_STEPS` times.

    `seconds` are `STEP_S` apart, and a puff leaves at each. Points are east, north and height.
    """
    speed, direction, stability = weather.wind(seconds)
    swing = np.interp(stability, range(6), _SWING_RADIANS)
    heights = np.array([max(source[2], 1.0), MAST_HEIGHT_M]) / _ROUGHNESS_M
    step_m = STEP_S * speed * math.log(heights[0]) / math.log(heights[1])
    # Positions are complex, north + i east, so that a product turns them.
    path = np.cumsum(-step_m * np.exp(1j * direction))
    now = np.arange(LIFETIME_STEPS, len(seconds))[:, None]
    left = now - np.arange(1, LIFETIME_STEPS + 1)
    eddy = np.exp(0.6j * swing * _eddies(noise / "aside", seconds))
    centre = (path[now] - path[left]) * eddy[left]
    walked = np.cumsum(step_m)
    travelled = walked[now] - walked[left]

    depth_a, depth_b = (np.interp(stability, range(6), each)[now] for each in (_DEPTH_A, _DEPTH_B))
    spread = np.hypot(depth_a * (travelled / 1000) ** depth_b, 0.3)
    height = np.abs(source[2] + 0.5 * spread * _eddies(noise / "up", seconds)[left])[..., None]
    depth = 0.87 * spread[..., None]  # The rest of the spread is the puff's rise and fall.
    width = np.hypot(0.6 * swing[now] * travelled, 0.5)[..., None]
    length = np.hypot(width, 0.6 * step_m[left, None])  # So that a train of puffs has no gaps.
    towards = sensors[:, 1] - source[1] + 1j * (sensors[:, 0] - source[0])
    offset = (towards - centre[..., None]) * np.exp(-1j * np.angle(centre))[..., None]
    level = np.exp(-0.5 * np.minimum((offset.real / length) ** 2 + (offset.imag / width) ** 2, 99))
    upright = sum(
        np.exp(-0.5 * np.minimum(((sensors[:, 2] + sign * height) / depth) ** 2, 99))
        for sign in (-1, 1)
    )
    kg = (STEP_S * kg_s[left])[..., None]
    return np.asarray((kg * level * upright / (math.tau**1.5 * length * width * depth)).sum(axis=1))
