"""Randomness that is a function of time, so that a signal is the same wherever it is cut."""

import hashlib
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]


class Noise:
    """One named stream of a counter-based generator (SplitMix64). `noise / "name"` is another."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._key = int.from_bytes(hashlib.blake2b(path.encode(), digest_size=8).digest())

    def __truediv__(self, name: object) -> "Noise":
        return Noise(f"{self._path}/{name}")

    def between(self, low: float, high: float) -> float:
        """The stream's one constant, such as a property of one sensor."""
        return low + (high - low) * self._key / 2**64

    def uniform(self, counters: Integers) -> Floats:
        """Independent values strictly between 0 and 1, one for each counter."""
        bits = counters.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(self._key)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        level: Floats = ((bits >> np.uint64(12)).astype(np.float64) + 0.5) / 2**52
        return level

    def heavy_tailed(self, counters: Integers) -> Floats:
        """Student's t with four degrees of freedom and unit variance, by its quantile function."""
        level = self.uniform(counters)
        root = np.sqrt(4 * level * (1 - level))
        excess = np.maximum(np.cos(np.arccos(root) / 3) / root - 1, 0)
        result: Floats = np.copysign(np.sqrt(2 * excess), level - 0.5)
        return result

    def wander(self, seconds: Floats, period_s: float) -> Floats:
        """A smooth curve through standard normal values that lie `period_s` apart."""
        position = seconds / period_s + self.between(0, 1)
        knot = np.floor(position).astype(np.int64)
        first = knot.min()
        heights: Floats = ndtri(self.uniform(np.arange(first, knot.max() + 2)))
        share = position - knot
        knot -= first
        return heights[knot] + np.diff(heights)[knot] * share * share * (3 - 2 * share)
