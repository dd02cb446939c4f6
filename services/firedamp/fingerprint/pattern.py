"""The pattern of an exposure: how an array's channels respond relative to one another.

More gas raises every channel, so the ratios between channels tell the gas and their common size
tells the dose. A pattern keeps the ratios alone.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]

FLOOR = 0.03
"""Channels under this share of the strongest count as silent, so that their noise is ignored."""
LEAST_STRENGTH = 1 / FLOOR
"""In a weaker exposure, noise reaches above the floor and the pattern cannot be trusted."""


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
