"""The Gaussian plume, and the air that carries it."""

import math

import numpy as np
from numpy.typing import NDArray

from firedamp.plume.arrays import Floats

CALM_M_S = 0.8
"""Below this a vane stalls and gas pools, so the wind says nothing of where it came from."""
NEUTRAL_SPREAD = 0.17
"""The wind's sideways turbulence over grass, in radians: 1.9 u*/u at a height of 2 to 3 m."""

_WAKE_WIDTH_M = 1.5
_WAKE_DEPTH_M = 0.5
_ROUGHNESS_M = 0.03
"""Open grass with a few obstacles."""
_SHAPE_AREA = math.sqrt(math.tau) * math.sqrt(5) * 5 * math.pi / 16
"""The area under the two profiles, each one standard deviation wide."""
_GAS_CONSTANT = 8.314
_USUAL_CELSIUS = 15.0
_USUAL_ALTITUDE_M = 800.0
"""The mean height of land. It leaves the air's density within 10% from sea level to 1,600 m."""


def dilution(
    sources: Floats,
    sensors: Floats,
    heading: Floats,
    spread: Floats,
    widen: Floats | float = 1.0,
) -> Floats:
    """Concentration times wind speed over the rate, in 1/m², as sources by winds by sensors.

    The plume is reflected at the ground. Its depth follows Briggs's (1973) curve for open country
    in neutral air, and its width the measured `spread`. A restless vane may mean deep mixing on a
    sunny day or flat meanders on a still night, so the depth grows by only its square root.

    The width in any one minute is uncertain, which turns the bell across the wind into Student's
    curve, here with 7 degrees of freedom.

    Parameters
    ----------
    heading, spread
        Where each wind blows to, clockwise from north, and its standard deviation, in radians.
    widen
        A factor on the width alone.
    """
    # Single precision makes this, the one costly step, several times as fast.
    east, north, above, above_image = (
        (sensors[:, axis] - sign * sources[:, axis, None])[:, None].astype(np.float32)
        for axis, sign in ((0, 1), (1, 1), (2, 1), (2, -1))
    )
    towards, stirring, width = (
        each[:, None].astype(np.float32)
        for each in (turned(heading), spread / NEUTRAL_SPREAD, widen * spread)
    )
    distance = np.maximum(np.hypot(east, north), 2 * _WAKE_WIDTH_M)
    depth_squared = _WAKE_DEPTH_M**2 + (0.06 * distance) ** 2 / (1 + 0.0015 * distance) * stirring
    vertical = _bell(above**2 / depth_squared) + _bell(above_image**2 / depth_squared)
    variance = (_WAKE_WIDTH_M / distance) ** 2 + width**2
    aside = np.abs(np.arctan2(east, north) - towards)
    aside = np.minimum(aside, math.tau - aside)
    across = np.square(np.square(1 + aside * aside / (5 * variance)))
    area = _SHAPE_AREA * distance * np.sqrt(variance * depth_squared)
    return np.asarray(vertical / (across * area), np.float64)


def _bell(squared_deviations: NDArray[np.floating]) -> NDArray[np.floating]:
    capped = np.minimum(squared_deviations, 50)  # Subnormal numbers would be slow.
    return np.asarray(np.exp(-0.5 * capped))


def turned(angle: Floats) -> Floats:
    """The same angles, between -π and π."""
    return (angle + math.pi) % math.tau - math.pi


def wind_profile(from_m: float, to_m: float) -> float:
    """The factor between the wind's speeds at two heights, by the logarithmic law."""
    return math.log(max(to_m, 1) / _ROUGHNESS_M) / math.log(max(from_m, 1) / _ROUGHNESS_M)


def air_mol_m3(pascals: float | None, celsius: float | None, altitude_m: float | None) -> float:
    """The air's density, with the standard atmosphere standing in for what is not measured."""
    altitude_m = _USUAL_ALTITUDE_M if altitude_m is None else altitude_m
    pascals = pascals or 101_325 * (1 - 2.25577e-5 * altitude_m) ** 5.25588
    return pascals / (_GAS_CONSTANT * (273.15 + (_USUAL_CELSIUS if celsius is None else celsius)))
