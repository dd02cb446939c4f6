"""What each sensor reads in clean air, and how far above that is gas."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from firedamp.plume.arrays import Floats

_FIRST_READINGS = 10
_NOISES_IN_THRESHOLD = 6.0
"""The threshold is this many mean departures, which makes about five standard deviations."""
_LEAST_THRESHOLD = 0.05
"""The least threshold as a share of the background, for a sensor that shows no noise."""


@dataclass(slots=True)
class Background:
    """One value for each sensor. Time constants are in minutes that hold a reading."""

    count: Floats
    level: Floats
    noise: Floats
    """The mean departure from the level in clean air."""
    previous: Floats
    roughness: Floats
    """The mean step over the last few minutes."""

    @classmethod
    def of(cls, sensors: int) -> Self:
        return cls(*np.zeros((5, sensors)))

    def take(self, values: Floats) -> tuple[Floats, Floats]:
        """Learn from a minute's values. Return their excess, NaN if unknown, and its threshold."""
        heard = ~np.isnan(values)
        first = heard & (self.count == 0)
        self.level[first] = self.previous[first] = values[first]
        self.count += heard
        values = np.where(heard, values, self.previous)
        excess = values - self.level
        threshold = np.maximum(
            _NOISES_IN_THRESHOLD * self.noise, _LEAST_THRESHOLD * np.abs(self.level) + 1e-6
        )
        self.roughness += heard * (np.abs(values - self.previous) - self.roughness) / 5
        self.previous = values

        # A plume is turbulent, so a small rise that is smooth is the sensor's own wander.
        smooth = self.roughness < threshold / 4
        starting = self.count <= _FIRST_READINGS
        clean = starting | (excess < np.where(smooth, 4 * threshold, threshold))
        minutes = np.where(excess < 0, 4, np.where(clean, 10, 600))
        rise = np.where(clean | smooth, excess, np.minimum(excess, threshold))
        self.level += heard * rise / np.minimum(minutes, np.where(starting, self.count + 1, np.inf))
        departure = np.where(starting, np.abs(excess), np.minimum(np.abs(excess), threshold / 2))
        memory = np.where(clean, np.minimum(self.count + 1, 120), 2400)
        self.noise += heard * (departure - self.noise) / memory
        return np.where(heard & ~starting, excess, np.nan), threshold
