"""Whether a source was giving off gas in each minute, and so when it began and ceased."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firedamp.plume.arrays import Flags, Floats
from firedamp.plume.history import Window

_SUREST_HIT = 0.5
"""Even a sensor straight downwind is missed by a meandering plume about half of the time."""
_FRINGE_HIT = 0.03
"""The chance of gas at the plume's edge, or in air so calm that it may drift anywhere."""
_STRAY_HIT = 0.02
"""The chance of gas, or of a sensor's wander, that comes from no release."""
_SCATTER = 1.2
"""The standard deviation of the logarithm of one minute's gas about its mean."""
_WISPS = 0.3
"""The share of hits that are only a wisp of the plume, of any size below its mean."""
_MOST_ODDS = 2.0
"""One minute gives at most this much evidence, however many sensors stand in the plume."""
_UNSEEN_MINUTES = 45.0
"""How long a release is expected to go on unseen, before its first gas and after its last."""


class Claim(NamedTuple):
    """What one release makes of a window, as minutes by sensors."""

    expected: Floats
    """The mean ppm that it gives."""
    chance: Floats
    """The probability that it gives a hit."""
    density: Floats
    """The probability density that it gives the gas that was read, on a logarithmic scale."""


def claim(window: Window, point: Floats, kmol_h: float) -> Claim:
    expected = kmol_h * window.response(point[None])[0]
    fringe = kmol_h * window.fringe(point)
    squarely = _SUREST_HIT * np.maximum(window.trust, 0.2)[:, None] * _visible(expected, window)
    chance = (squarely + _FRINGE_HIT * _visible(fringe, window)) * ~np.isnan(window.excess)
    typical = np.maximum(np.maximum(expected, fringe / 3), window.threshold)
    deviation = np.log(np.fmax(window.excess, window.threshold) / typical) / _SCATTER
    whole = np.exp(-0.5 * deviation**2) / (math.sqrt(math.tau) * _SCATTER)
    wisp = (deviation < 0) / (1 + np.log(typical / window.threshold))
    return Claim(expected, chance, chance * ((1 - _WISPS) * whole + _WISPS * wisp))


def _visible(ppm: Floats, window: Window) -> Floats:
    return ppm**2 / (ppm**2 + (3 * window.threshold) ** 2)


def _stray_density(window: Window, stray_hit: Floats | float = _STRAY_HIT) -> Floats:
    """The density of hits from no release.

    Most are barely over the threshold, but some are of any size.
    """
    over = np.fmax(window.excess / window.threshold, 1)
    return np.asarray(stray_hit * (0.7 / over + 0.05))


def _fading(window: Window) -> Flags:
    """Gas lingers after a plume has passed, in the lee of equipment and in a slow sensor."""
    return np.diff(window.excess, axis=0, prepend=np.nan) < 0


def unexplained(window: Window, claims: Sequence[Claim]) -> Flags:
    """The minutes whose plain gas comes from none of the releases."""
    claimed = sum(each.density for each in claims) > _stray_density(window) / 2
    lingering = _fading(window)
    for row in range(1, len(window)) if claims else ():
        claimed[row] |= claimed[row - 1] & lingering[row]
    # Beside a strong release, its own wisps cannot be told from a weak one.
    strongest = np.where(claimed, np.nan_to_num(window.excess), 0).max(axis=1)
    strongest = np.maximum(strongest, np.quantile(strongest, 0.9))[:, None]
    plain = window.excess > np.maximum(2 * window.threshold, strongest / 10)
    return np.asarray((plain & ~claimed).any(axis=1))


def evidence(window: Window, own: Claim, others: Sequence[Claim]) -> Floats:
    """For each minute, the log odds that a release was on. Zero where the wind points away."""
    hits = window.hits
    # Gas on sensors that no plume reaches is in all the air, and so proves little on any.
    clear = (own.chance + sum(each.chance for each in others) < _FRINGE_HIT) & ~np.isnan(
        window.excess
    )
    everywhere = (hits & clear).sum(axis=1, keepdims=True) / (clear.sum(axis=1, keepdims=True) + 1)
    otherwise = _stray_density(window, _STRAY_HIT + everywhere) + sum(e.density for e in others)
    odds = np.log(1 - own.chance + hits * own.density / otherwise)
    odds = np.where(hits & _fading(window), np.minimum(odds, 0), odds).sum(axis=1)
    return np.asarray(np.clip(odds, math.log(1 - _SUREST_HIT), _MOST_ODDS))


def evidence_in_calm(window: Window) -> Floats:
    """The same for a release that has no place yet, to which any gas belongs."""
    return np.where((window.excess > 2 * window.threshold).any(axis=1), 1.0, -0.3)


def minutes_shown(log_odds: Floats) -> int:
    """How far a release is likeliest to have lasted into minutes that run away from it."""
    return int(_lasted(log_odds).argmax())


def likeliest_span(log_odds: Floats, latest_start: int) -> slice | None:
    """The run of these minutes in which a release is likeliest to have been on."""
    lasted = _lasted(log_odds)
    starts = np.where(np.arange(len(lasted)) <= latest_start, lasted, np.inf)
    stop = int((lasted - np.minimum.accumulate(starts)).argmax())
    return slice(int(starts[:stop].argmin()), stop) if stop else None


def minutes_unseen(log_odds: Floats) -> int:
    """The median time that a release lasted into these minutes, seen or unseen."""
    lasted = _lasted(log_odds)
    weights = np.cumsum(np.exp(lasted - lasted.max()))
    return int(np.searchsorted(weights, weights[-1] / 2))


def _lasted(log_odds: Floats) -> Floats:
    return np.concatenate([[0], np.cumsum(log_odds - 1 / _UNSEEN_MINUTES)])
