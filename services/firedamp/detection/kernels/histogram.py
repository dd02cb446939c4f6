"""A fading histogram of positive sizes on any scale, for reading off a high quantile.

Bins are a quarter of an octave wide, largest first, and slide to follow the largest size that
still has weight. Smaller sizes than they reach count only towards the total.
"""

import math

import numpy as np
from numpy.typing import NDArray

from firedamp.clustering.compiled import compiled

Histogram = NDArray[np.float32]

_TOTAL, _TOP, _FIRST = range(3)
_BINS, _PER_OCTAVE = 38, 4
SIZE = _FIRST + _BINS
_NEGLIGIBLE = 1e-5


@compiled(allocates=False, inline=True)
def reset(histogram: Histogram) -> None:
    for index in range(SIZE):
        histogram[index] = 0.0


@compiled(allocates=False)
def _slide(histogram: Histogram, by: int) -> None:
    """Move the range towards larger sizes, or with a negative number towards smaller ones."""
    histogram[_TOP] += by
    for step in range(_BINS):
        index = _BINS - 1 - step if by > 0 else step
        source = index - by
        histogram[_FIRST + index] = histogram[_FIRST + source] if 0 <= source < _BINS else 0.0


@compiled(allocates=False)
def add(histogram: Histogram, size: float, weight: float, keep: float) -> None:
    """Fade all weights to the share `keep`, and add one size, which may be 0."""
    histogram[_TOTAL] = keep * histogram[_TOTAL] + weight
    negligible, unused = _NEGLIGIBLE * histogram[_TOTAL], _BINS
    for index in range(_BINS - 1, -1, -1):
        histogram[_FIRST + index] *= keep
        if histogram[_FIRST + index] > negligible:
            unused = index
    if not size > 0:
        return
    # The weight is split between the two nearest bins, so that quantiles move smoothly.
    position = _PER_OCTAVE * math.log2(size)
    upper = math.floor(position) + 1
    index = int(histogram[_TOP]) - upper
    if index < 0 or index >= _BINS - 1:
        free = index if unused == _BINS else min(index, unused)
        _slide(histogram, -free)
        index -= free
    if index < _BINS - 1:
        histogram[_FIRST + index] += weight * (position - upper + 1)
        histogram[_FIRST + index + 1] += weight * (upper - position)


@compiled(allocates=False)
def exceeded_by(histogram: Histogram, share: float) -> float:
    """The size that this share of the weight lies above."""
    left = share * histogram[_TOTAL]
    for index in range(_BINS):
        weight = histogram[_FIRST + index]
        if weight > left:
            return math.exp2((histogram[_TOP] - index + 0.5 - left / weight) / _PER_OCTAVE)
        left -= weight
    return 0.0
