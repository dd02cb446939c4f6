"""An outdoor site: sensors on a fence, equipment inside it, a weather mast and metered releases."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from firedamp.domain.gases import METHANE, Gas
from firedamp.domain.ground import Ground
from firedamp.domain.inventory import DeviceProfile, Equipment, Inventory
from firedamp.domain.readings import Readings
from firedamp.simulator.events import HOUR, MINUTE
from firedamp.simulator.noise import Floats, Noise
from firedamp.simulator.puffs import LIFETIME_STEPS, STEP_S, Weather, concentration
from firedamp.simulator.site import DEFAULT_START_MS
from firedamp_schemas.names import DeviceKey

Point: TypeAlias = tuple[float, float, float]
"""Metres east, north and up."""

MAST = "mast"
_BLOCK_S = 20 * MINUTE
"""Readings are made a whole block at a time, so that they are the same wherever they are cut."""
_CELSIUS = 12.0
_USUAL_GROUND = Ground(53.2, 6.9)


@dataclass(frozen=True)
class MeteredRelease:
    point: Point
    start_s: float
    duration_s: float
    kg_h: float
    every_s: float = math.inf

    def kg_s(self, seconds: Floats) -> Floats:
        since = seconds - self.start_s
        return ((since >= 0) & (np.fmod(since, self.every_s) < self.duration_s)) * self.kg_h / HOUR


@dataclass(frozen=True, kw_only=True)
class OutdoorSite:
    """Each sensor has its own gain, zero, wander and noise. A reading is its interval's mean."""

    seed: int
    sensors: Mapping[str, Point]
    equipment: Mapping[str, Point]
    releases: Sequence[MeteredRelease]
    weather: Weather
    gas: Gas = METHANE
    background_ppm: float = 2.0
    noise_ppm: float = 0.03
    vane_error: float = 0.0
    """Degrees that the vane reads too high."""
    hectopascals: float = 1000.0
    ground: Ground = _USUAL_GROUND
    name: str = "simulated"
    zone: str = "yard"
    start_ms: int = DEFAULT_START_MS
    interval_s: int = 60
    """A multiple of 4 that divides 20 minutes."""

    @property
    def devices(self) -> tuple[DeviceKey, ...]:
        return tuple(DeviceKey(self.name, device) for device in (*self.sensors, MAST))

    @property
    def inventory(self) -> Inventory:
        devices = [
            DeviceProfile(site=self.name, device=device, zone=self.zone, **self._position(point))
            for device, point in self.sensors.items()
        ]
        devices.append(DeviceProfile(site=self.name, device=MAST, zone=self.zone))
        listed = [
            Equipment(source=name, **self._position(at)) for name, at in self.equipment.items()
        ]
        return Inventory(devices, equipment=listed)

    def _position(self, point: Point) -> dict[str, Any]:
        latitude, longitude = self.ground.degrees(*point[:2])
        return {"latitude": latitude, "longitude": longitude, "height_m": point[2]}

    def at(self, seconds: float) -> int:
        """The epoch milliseconds of a time in the script."""
        return self.start_ms + round(seconds * 1000)

    def readings(self, start_ms: int, end_ms: int) -> Readings:
        """Every reading from `start_ms` up to `end_ms`, in time order."""
        first, last = (
            max(int((ms - self.start_ms) / 1000 // _BLOCK_S), 0) for ms in (start_ms, end_ms)
        )
        values = np.concatenate([self._block(block) for block in range(first, last + 1)])
        moments, devices, _ = values.shape
        times = self.at(first * _BLOCK_S) + 1000 * self.interval_s * np.arange(moments).repeat(
            devices
        )
        channels = f"{self.gas.key}_ppm", "wind_speed", "wind_direction", "pressure", "temperature"
        index = np.tile(np.arange(devices, dtype=np.int32), moments)
        batch = Readings(self.devices, channels, index, times, values.reshape(len(times), -1))
        return batch[(start_ms <= times) & (times < end_ms)]

    def _block(self, block: int) -> Floats:
        """Times by devices by channels."""
        noise, steps = Noise(f"{self.seed}/outdoors"), self.interval_s // STEP_S
        seconds = block * _BLOCK_S + STEP_S * np.arange(-LIFETIME_STEPS, _BLOCK_S / STEP_S)
        points = np.array(list(self.sensors.values()))
        kg_m3 = np.zeros((len(seconds) - LIFETIME_STEPS, len(points)))
        for number, release in enumerate(self.releases):
            if (kg_s := release.kg_s(seconds)).any():
                source = np.array(release.point)
                kg_m3 += concentration(self.weather, noise / number, source, points, seconds, kg_s)
        mol_m3 = 100 * self.hectopascals / (8.314 * (273.15 + _CELSIUS))
        ppm = 1e9 * kg_m3 / (mol_m3 * (self.gas.molar_mass or math.nan))
        ppm = ppm.reshape(-1, steps, len(points)).mean(axis=1)

        seconds = seconds[LIFETIME_STEPS:]
        read_at = seconds[::steps]
        values = np.full((len(read_at), len(points) + 1, 5), np.nan)
        for index, device in enumerate(self.sensors):
            own = noise / device
            error = 3 * (own / "wander").wander(read_at, HOUR) + (own / "zero").between(-5, 5)
            error += (own / "noise").heavy_tailed(read_at.astype(np.int64))
            gas = (own / "gain").between(0.8, 1.2) * ppm[:, index]
            values[:, index, 0] = self.background_ppm + gas + self.noise_ppm * error
        speed, direction, _ = self.weather.wind(seconds)
        mean_direction = np.angle(np.exp(1j * direction).reshape(-1, steps).mean(axis=1), deg=True)
        values[:, -1, 1] = speed.reshape(-1, steps).mean(axis=1)
        values[:, -1, 2] = (mean_direction + self.vane_error) % 360
        values[:, -1, 3] = self.hectopascals + (noise / "pressure").wander(read_at, HOUR)
        values[:, -1, 4] = _CELSIUS + (noise / "temperature").wander(read_at, HOUR)
        return values.round(3)


def fence(count: int, east_m: float, north_m: float, height_m: float = 2.2) -> dict[str, Point]:
    """Sensors on an ellipse with these half-axes, clockwise from north."""
    angles = (math.tau * number / count for number in range(count))
    return {
        f"fence-{number}": (east_m * math.sin(angle), north_m * math.cos(angle), height_m)
        for number, angle in enumerate(angles, 1)
    }
