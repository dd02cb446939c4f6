"""Degrees and metres, over ground that is small enough to be flat."""

import math
from typing import NamedTuple

_EQUATOR_RADIUS_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 0.006_694_38


def _wrapped(degrees: float) -> float:
    return (degrees + 180) % 360 - 180


class Ground(NamedTuple):
    """The plane that touches the WGS 84 ellipsoid at a point, with metres east and north of it."""

    latitude: float
    longitude: float

    def metres(self, latitude: float, longitude: float) -> tuple[float, float]:
        east, north = self._metres_per_degree()
        return east * _wrapped(longitude - self.longitude), north * (latitude - self.latitude)

    def degrees(self, east_m: float, north_m: float) -> tuple[float, float]:
        """Latitude and longitude, to about a centimetre."""
        east, north = self._metres_per_degree()
        return (
            round(float(self.latitude + north_m / north), 7),
            round(float(_wrapped(self.longitude + east_m / east)), 7),
        )

    def _metres_per_degree(self) -> tuple[float, float]:
        angle = math.radians(self.latitude)
        flattening = 1 - _ECCENTRICITY_SQUARED * math.sin(angle) ** 2
        across = math.radians(_EQUATOR_RADIUS_M / math.sqrt(flattening))
        return across * math.cos(angle), across * (1 - _ECCENTRICITY_SQUARED) / flattening
