"""A channel's level: its value turned so that gas raises it, and so that changes add up."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firedamp.domain.channels import Role

Floats: TypeAlias = NDArray[np.float64]

_LARGEST_EXPONENT = 700.0


def to_level(role: Role, values: ArrayLike) -> Floats:
    """NaN for a resistance that is not positive."""
    levels = np.asarray(values, np.float64)
    if role.logarithmic:
        levels = np.log(np.where(levels > 0, levels, np.nan))
    return -levels if role.falls else levels


def to_value(role: Role, levels: ArrayLike) -> Floats:
    values = np.asarray(levels, np.float64)
    values = -values if role.falls else values
    return np.exp(np.minimum(values, _LARGEST_EXPONENT)) if role.logarithmic else values


def value_per_level(role: Role, value: float) -> float:
    """What a small rise of the level is worth in the channel's own unit, near this value."""
    return (-1.0 if role.falls else 1.0) * (value if role.logarithmic else 1.0)


def response(role: Role, value: ArrayLike, baseline: ArrayLike) -> Floats:
    """How far a channel has moved towards gas: for a resistance, its relative gain in conductance.

    NaN where that cannot be told.
    """
    rise = to_level(role, value) - to_level(role, baseline)
    return np.expm1(rise) if role.logarithmic else rise
