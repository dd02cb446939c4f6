"""Minutes pooled by the direction of the wind, and how well a source explains them.

A plume's errors in one wind repeat themselves, so a long spell of it must not count as many
witnesses. Fits are made on square roots, which even out the errors of strong and weak gas.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firedamp.plume.arrays import Floats
from firedamp.plume.dispersion import dilution
from firedamp.plume.history import Window

_SECTOR = math.radians(5)
_MINUTES_FOR_HALF_WEIGHT = 5.0
_LEAST_MISFIT = 0.03
"""The share of a rose that no Gaussian plume can be expected to explain."""
_MOST_SENSORS = 16
_CELLS_AT_ONCE = 30_000
"""Arrays of this size stay in the processor's cache."""


class Fit(NamedTuple):
    """One value for each point."""

    log_likelihood: Floats
    kmol_h: Floats


class PairFit(NamedTuple):
    """One value for each two points. The rate and the share are those of the row's point."""

    log_likelihood: Floats
    kmol_h: Floats
    share: Floats


@dataclass(frozen=True, slots=True, eq=False)
class Rose:
    """Mean fluxes and their weights, as sectors of the wind by sensors, flattened."""

    sensors: Floats
    heading: Floats
    spread: Floats
    flux: Floats
    others: Floats
    """What other releases are expected to have given."""
    weight: Floats

    def fit(self, points: Floats, turn: float = 0.0) -> Fit:
        """How well a source at each point, with the rate that suits it best, explains the rose."""
        step = max(_CELLS_AT_ONCE // len(self.flux), 1)
        parts = [self._fit(points[at : at + step], turn) for at in range(0, len(points), step)]
        return Fit(*np.concatenate(parts, axis=1))

    def _fit(self, points: Floats, turn: float) -> Fit:
        modelled = self._modelled(points, turn)
        # The rate comes from the cells that the other releases leave clear.
        own = np.maximum(self.flux - self.others, 0)
        clear = self.weight / (1 + self.others / (self.weight @ own / self.weight.sum() + 1e-300))
        rate = (np.sqrt(modelled) @ (clear * np.sqrt(own)) / (modelled @ clear + 1e-9)) ** 2
        errors = np.sqrt(self.others + rate[:, None] * modelled) - np.sqrt(self.flux)
        return Fit(self._log_likelihood(errors**2 @ self.weight), rate)

    def fit_pairs(self, points: Floats) -> PairFit:
        """The same for two sources, whose plumes are taken to reach a sensor in different winds."""
        roots = np.sqrt(self._modelled(points, 0.0) * self.weight)
        shown = np.sqrt(np.maximum(self.flux - self.others, 0) * self.weight)
        sizes = np.linalg.norm(roots, axis=1)[:, None] + 1e-9
        roots /= sizes
        agreement, alike = (roots @ shown)[:, None], roots @ roots.T
        amount = np.maximum(agreement - alike * agreement.T, 0) / (1 - alike**2 + 1e-6)
        amount = np.where(amount.T > 0, amount, agreement)
        explained = amount * agreement
        both = explained + explained.T
        np.fill_diagonal(both, agreement**2)
        explained[alike > 0.9] = 0  # Two points with the same plume are one source.
        misfit = np.maximum(shown @ shown - both, 0)
        return PairFit(
            self._log_likelihood(misfit), (amount / sizes) ** 2, explained / (both + 1e-300)
        )

    def _modelled(self, points: Floats, turn: float) -> Floats:
        diluted = dilution(points, self.sensors, self.heading + turn, self.spread)
        return diluted.reshape(len(points), -1)

    def _log_likelihood(self, misfit: Floats) -> Floats:
        """The size of the errors is not known. Integrating it out leaves a power of the misfit."""
        total = self.weight @ self.flux
        witnesses = (self.weight @ np.sqrt(self.flux)) ** 2 / total
        return np.asarray(-witnesses * np.log(_LEAST_MISFIT + misfit / total))


def nearest_sensors(window: Window) -> list[int]:
    """The sensors that saw most gas and their neighbours, so that a large site costs no more."""
    heard = np.flatnonzero(~np.isnan(window.excess).all(axis=0))
    gas = window.gas_by_sensor()
    distances = np.linalg.norm(window.sensors[heard] - window.sensors[gas.argmax()], axis=1)
    order = np.lexsort((distances, gas[heard] < 0.05 * gas.max()))
    return sorted(heard[order[:_MOST_SENSORS]].tolist())


def rose_of(window: Window, sensors: list[int]) -> Rose | None:
    """None where no gas came on a wind that can be trusted."""
    excess, trust = window.excess[:, sensors], window.trust
    if not (window.hits[:, sensors].any(axis=1) & (trust > 0)).any():
        return None
    sectors = np.round(window.heading / _SECTOR) % round(math.tau / _SECTOR)
    blown = np.unique(sectors[trust > 0])
    pool = (sectors == blown[:, None]) * trust
    heard = ~np.isnan(excess)
    minutes = pool @ heard

    def mean_flux(ppm: Floats) -> Floats:
        above_noise = heard * np.fmax(ppm - window.threshold[:, sensors] / 2, 0)
        total = pool @ (above_noise * window.flux_per_ppm[:, None])
        return np.asarray(total / np.maximum(minutes, 1e-9)).ravel()

    return Rose(
        window.sensors[sensors],
        blown * _SECTOR,
        pool @ window.spread / pool.sum(axis=1),
        mean_flux(excess),
        mean_flux(window.others[:, sensors]),
        (minutes / (minutes + _MINUTES_FOR_HALF_WEIGHT)).ravel(),
    )
