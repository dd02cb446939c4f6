"""The last day of wind and gas at a site, minute by minute."""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from firedamp.plume.arrays import Flags, Floats
from firedamp.plume.dispersion import CALM_M_S, dilution

KEPT_MINUTES = 24 * 60
_SPARE_ROWS = 120
_STEADY_M_S = 2.0
_LIGHT_M_S = 1.0
_SURGE = 10
_WIDEST = 2.0


class Air(NamedTuple):
    """One minute's weather."""

    speed: float
    heading: float
    """Where the vane says that the wind blows to, in radians clockwise from north."""
    spread: float
    mol_m3: float


@dataclass(frozen=True, slots=True, eq=False)
class Window:
    """Minutes by sensors. Gas is in ppm, and a minute without wind has no row."""

    sensors: Floats
    minutes: Floats
    """Counted from the epoch."""
    speed: Floats
    heading: Floats
    spread: Floats
    flux_per_ppm: Floats
    """The gas that 1 ppm in this wind carries through a square metre, in kmol/h."""
    excess: Floats
    threshold: Floats
    others: Floats
    """What other releases than the one in question should have given."""

    def __len__(self) -> int:
        return len(self.minutes)

    @property
    def hits(self) -> Flags:
        return self.excess > self.threshold

    @property
    def trust(self) -> Floats:
        """How far each minute's wind can be taken to have carried the gas in a straight line."""
        return np.where(self.speed < CALM_M_S, 0, np.minimum(self.speed / _STEADY_M_S, 1) ** 2)

    def fringe(self, source: Floats) -> Floats:
        """The ppm that 1 kmol/h gives where its plume strays to, as minutes by sensors."""
        # Light air may take the gas in any direction, and let it gather.
        light = self.speed < _LIGHT_M_S
        widen = np.where(light, 2 / self.spread, _WIDEST)
        plume = dilution(source[None], self.sensors, self.heading, self.spread, widen)[0]
        return np.asarray(plume * (widen / self.flux_per_ppm)[:, None])

    def response(self, sources: Floats) -> Floats:
        """The ppm that 1 kmol/h from each source gives, as sources by minutes by sensors."""
        diluted = dilution(sources, self.sensors, self.heading, self.spread)
        return diluted / self.flux_per_ppm[:, None]

    def __getitem__(self, rows: slice) -> "Window":
        columns = (getattr(self, each.name)[rows] for each in fields(self)[1:])
        return Window(self.sensors, *columns)

    def surge_over(self, earlier: "Window") -> int | None:
        """The first of two or more minutes that carried ten times the gas of any earlier one."""
        now, before = (
            np.nan_to_num(each.excess).max(axis=1) * each.flux_per_ppm for each in (self, earlier)
        )
        surging = self.minutes[now > _SURGE * before.max(initial=0)]
        return int(surging[0]) if len(surging) >= 2 else None

    def gas_by_sensor(self) -> Floats:
        """The sum of what other releases do not account for."""
        own = self.excess - 2 * self.others
        return np.asarray(np.where(own > self.threshold, own, 0).sum(axis=0))

    def peak_by_sensor(self) -> Floats:
        """The highest minute of those that other releases do not account for."""
        is_own = self.excess - 2 * self.others > self.threshold
        return np.asarray(np.where(is_own, self.excess, 0).max(axis=0, initial=0))


@dataclass(slots=True)
class MinuteLog:
    rows: Floats
    """The minute, its `Air`, each sensor's excess, then each one's threshold."""
    count: int = 0
    begun: int = 0
    """The first minute ever."""

    @classmethod
    def of(cls, sensors: int) -> "MinuteLog":
        return cls(np.empty((0, 1 + len(Air._fields) + 2 * sensors)))

    def append(self, minute: int, air: Air, excess: Floats, threshold: Floats) -> None:
        if self.count == len(self.rows):
            kept = self.rows[self.rows[:, 0] > minute - KEPT_MINUTES]
            self.rows = np.vstack([kept, np.zeros((_SPARE_ROWS, kept.shape[1]))])
            self.count = len(kept)
        self.rows[self.count] = np.concatenate([(minute, *air), excess, threshold])
        self.count += 1
        self.begun = self.begun or minute

    def window(self, sensors: Floats, start: float, end: float, vane_error: float) -> Window:
        """The minutes from `start` up to `end`."""
        first, last = np.searchsorted(self.rows[: self.count, 0], (start, end))
        rows = self.rows[first:last]
        minutes, speed, heading, spread, mol_m3 = rows[:, :5].T
        flux_per_ppm = 3.6e-6 * mol_m3 * np.maximum(speed, CALM_M_S)
        excess, threshold = rows[:, 5 : 5 + len(sensors)], rows[:, 5 + len(sensors) :]
        return Window(
            sensors,
            minutes,
            speed,
            heading + vane_error,
            spread,
            flux_per_ppm,
            excess,
            threshold,
            np.zeros_like(excess),
        )
