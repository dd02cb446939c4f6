"""How much gas a source gives off, from the gas that the wind carried past the sensors."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from firedamp.plume.arrays import Floats
from firedamp.plume.history import Window

MODEL_ERROR = math.log(1.7) / 1.645
"""The error that no amount of data removes. With the scatter of an hour or two of gas, it makes
the factor of 2 within which a Gaussian plume is commonly held to be right."""

_RARITY = 0.5
"""Large leaks are rarer than small ones, as this power of the rate. So of two errors that would
explain an estimate, an overestimate is the likelier, and the more so the vaguer it is."""
_EDGE = 0.1
"""A plume's dilution times the squared distance, at about a hundredth of its centre's."""
_BLOCK_MINUTES = 15
"""Longer than the gusts and eddies that make one minute's error like the next's."""
_BLOCK_ERROR = 0.6
"""The relative scatter of blocks that is assumed until there are enough to measure it."""
_CLEAR_CHANGE = math.log(3)
"""Estimates of one steady rate can differ by nearly this much when the weather changes."""
_SURE = 2.5
"""In standard deviations."""
_LEAST_SIDE_MINUTES = 30


class Rate(NamedTuple):
    kmol_h: float
    error: float
    """The standard deviation of its logarithm."""

    def quantiles(self) -> tuple[float, float, float]:
        """The 5%, 50% and 95% points of the true rate, with the plume's own error allowed for."""
        error = min(math.hypot(self.error, MODEL_ERROR), 10)
        median = self.kmol_h * math.exp(-_RARITY * error**2)
        return median * math.exp(-1.645 * error), median, median * math.exp(1.645 * error)


def _fluxes(window: Window, points: Floats) -> tuple[Floats, Floats]:
    """The flux that was seen, and that 1 kmol/h would give, as points by minutes by sensors.

    A sensor counts by how squarely it stood in the plume, whose edges are the least certain part.
    """
    flux_per_ppm = window.flux_per_ppm[:, None]
    expected = window.response(points) * flux_per_ppm
    weight = np.sqrt(expected) * (window.trust[:, None] * ~np.isnan(window.excess))
    if window.others.any():
        others = window.others * flux_per_ppm
        own = np.nan_to_num(window.excess) * flux_per_ppm - others
        rough = np.sum(weight * np.abs(own)) / (np.sum(weight * expected) + 1e-300) * expected
        weight *= rough**2 / (rough**2 + (2 * others) ** 2 + 1e-300)
    return weight * np.nan_to_num(window.excess - window.others) * flux_per_ppm, weight * expected


def is_in_sight(window: Window, points: Floats) -> bool:
    """Whether most of the points had a sensor in their plume. Its far tail gives no rate."""
    diluted = window.response(points) * (window.flux_per_ppm * (window.trust > 0))[:, None]
    distances = np.linalg.norm(points[:, None, None] - window.sensors, axis=3)
    nearness = np.where(np.isnan(window.excess), 0, diluted * distances**2)
    return bool(np.median(nearness.max(axis=(1, 2))) > _EDGE)


def rate_of(window: Window, points: Floats, vane_doubt: float = 0.0) -> Rate | None:
    """The rate of a source that is at any of the points. None if none of its gas was seen."""
    if not len(window):
        return None
    starts = np.flatnonzero(np.diff(window.minutes // _BLOCK_MINUTES, prepend=-1))
    # Where only the plume's edge was seen, a few degrees change the rate greatly.
    turns = (-vane_doubt, vane_doubt) if vane_doubt else (0.0,)
    fluxes = [_fluxes(replace(window, heading=window.heading + turn), points) for turn in turns]
    seen, expected = (
        np.maximum(np.add.reduceat(np.concatenate(flux).sum(axis=2), starts, axis=1), 0)
        for flux in zip(*fluxes, strict=True)
    )
    telling = seen.sum(axis=1) > 0
    if not telling.any():
        return None
    seen, expected = seen[telling], expected[telling]
    shares = expected / expected.sum(axis=1, keepdims=True)
    # A mean of square roots, so that one block in which gas pooled cannot carry the estimate.
    roots = np.sqrt(seen / np.maximum(expected, 1e-300))
    mean = (shares * roots).sum(axis=1, keepdims=True)
    blocks = 1 / (shares**2).sum(axis=1)
    scatter = (shares * (2 * (roots / mean - 1)) ** 2).sum(axis=1)
    sampling = (blocks * scatter + 2 * _BLOCK_ERROR**2) / (blocks + 1) / blocks
    logs = 2 * np.log(mean)
    return Rate(math.exp(logs.mean()), math.sqrt(logs.var() + sampling.mean()))


def change_of_rate(window: Window, point: Floats) -> int | None:
    """The minute in which the rate changed clearly, if it did."""
    if len(window) < 2 * _LEAST_SIDE_MINUTES:
        return None
    seen, expected = (flux[0] for flux in _fluxes(window, point[None]))
    # The split that lets two rates explain most, by least squares on square roots.
    agreed = np.sqrt(np.maximum(seen, 0) * expected).sum(axis=1).cumsum()
    total = expected.sum(axis=1).cumsum()
    floor = 1e-6 * total[-1] + 1e-300
    explained = agreed**2 / (total + floor) + (agreed[-1] - agreed) ** 2 / (
        total[-1] - total + floor
    )
    split = int(explained.argmax()) + 1
    sides = slice(split), slice(split, None)
    in_plume = (
        (window.excess > 2 * window.threshold)
        & (expected > 0.1 * expected.max(axis=0))
        & (expected.max(axis=0) > 0.01 * expected.max())
    )
    if min(in_plume[side].any(axis=1).sum() for side in sides) < _LEAST_SIDE_MINUTES / 2:
        return None
    before, after = (rate_of(window[side], point[None]) for side in sides)
    if before is None or after is None or len(window) - split < _LEAST_SIDE_MINUTES:
        return None
    # The plume's own error cancels only as far as the same sensors saw it in the same winds.
    strengths = np.round(np.log2(np.maximum(window.speed, 1)))
    by_wind = strengths == np.unique(strengths)[:, None]
    first, second = (by_wind[:, side] @ expected[side] / expected[side].sum() for side in sides)
    unlike = 1 - np.sqrt(first * second).sum()
    error = math.sqrt(before.error**2 + after.error**2 + 2 * unlike * MODEL_ERROR**2)
    change = abs(math.log(after.kmol_h / before.kmol_h))
    return int(window.minutes[split]) if change > max(_CLEAR_CHANGE, _SURE * error) else None
