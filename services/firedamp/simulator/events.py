"""What can be scripted to happen on a site. Times are seconds from the site's start."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from firedamp.simulator.noise import Floats

MINUTE = 60.0
HOUR = 3600.0
DAY = 86_400.0
YEAR = 365.25 * DAY

Gas: TypeAlias = Literal["methane", "propane", "hydrogen", "ethanol", "acetone", "ammonia", "co"]


@dataclass(frozen=True)
class Event:
    device: str
    start_s: float
    duration_s: float = math.inf
    _: KW_ONLY
    every_s: float | None = None
    """Repeat without end, this long from one start to the next."""

    def age(self, seconds: Floats) -> Floats:
        """Seconds since the latest start; negative before the first."""
        age = seconds - self.start_s
        return age if self.every_s is None else np.where(age < 0, age, age % self.every_s)

    def active(self, seconds: Floats) -> NDArray[np.bool_]:
        age = self.age(seconds)
        return (age >= 0) & (age < self.duration_s)

    def starts(self, before_s: float) -> Iterator[float]:
        start = self.start_s
        while start < before_s:
            yield start
            start += self.every_s or math.inf


@dataclass(frozen=True, kw_only=True)
class Leak(Event):
    """Gas released beside `device`, which reaches the rest of its zone later and thinner."""

    ppm: float = 200.0
    """The mean concentration at `device`."""
    gas: Gas = "methane"
    growth_s: float = 0.0
    """The concentration grows evenly from nothing over this long."""
    burstiness: float = 0.3
    """0 is a well-mixed room; 1 is an outdoor plume, which is absent much of the time."""
    reach_m: float = 4.0
    """The distance at which the concentration has halved."""


@dataclass(frozen=True, kw_only=True)
class Ageing(Event):
    """A device's metal-oxide baselines move evenly over `duration_s`, and stay there."""

    fraction: float = 0.2
    """The resistance that is lost. Positive looks like gas; negative is a rise."""


@dataclass(frozen=True, kw_only=True)
class Poisoning(Event):
    """A device loses sensitivity, which clean air does not show."""

    remaining: float = 0.3


@dataclass(frozen=True)
class PowerCut(Event):
    """A device is off, and then warms up: the longer it was off, the slower it settles."""


@dataclass(frozen=True, kw_only=True)
class Fault(Event):
    """A device sends nothing, or its gas channels hold, sit at the top of the range, or lie."""

    kind: Literal["silent", "frozen", "saturated", "impossible"]
