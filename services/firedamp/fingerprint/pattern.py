"""The pattern of an exposure: how an array's channels respond relative to one another.

More gas raises every channel, so the ratios between channels tell the gas and their common size
tells the dose. A pattern keeps the ratios alone.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firedamp.domain.channels import Role

Floats: TypeAlias = NDArray[np.float64]

FLOOR = 0.03
"""Channels under this share of the strongest count as silent, so that their noise is ignored."""
LEAST_STRENGTH = 1 / FLOOR
"""In a weaker exposure, noise reaches above the floor and the pattern cannot be trusted."""


def response(role: Role, value: ArrayLike, baseline: ArrayLike) -> Floats:
    """How far a channel has moved towards gas: for a resistance, its relative gain in conductance.

    NaN where that cannot be told.
    """
    now, clean = np.asarray(value, np.float64), np.asarray(baseline, np.float64)
    if role is Role.RESISTANCE:
        return clean / np.where(now > 0, now, np.nan) - 1
    return clean - now if role is Role.OXYGEN else now - clean


def strength(responses: Floats, noise: Floats) -> Floats:
    """The strongest channel's response in multiples of its noise. Channels are the last axis."""
    strongest: Floats = (responses / noise).max(axis=-1)
    return strongest


def pattern(responses: Floats, noise: Floats) -> Floats:
    """Centred logarithms of the responses, of which at least one must be positive.

    The Euclidean distance between two patterns is the root mean square of their log ratios:
    at 0.3, a typical channel's share of the response differs by about 30%.
    """
    signal = np.maximum(responses / noise, 0)
    logs = np.log(signal / signal.max(axis=-1, keepdims=True) + FLOOR)
    centred: Floats = (logs - logs.mean(axis=-1, keepdims=True)) / np.sqrt(logs.shape[-1])
    return centred
