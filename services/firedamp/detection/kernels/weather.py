"""How much of a change temperature and humidity explain, and how sure that is.

The slopes come from a Bayesian regression of the level's departures from its centroid on the
weather's. Departures hold no ageing. Until the weather has moved the slopes stay uncertain, and
the threshold makes room for whatever they might be.
"""

import math

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels.summary import Floats
from firedamp.detection.kernels.layout import DAMP, DAY, HEAT, HOUR, LEVEL, MINUTE, Record

# Prior deviations of the slopes, as shares of the span: per degree, and per e-fold of humidity.
_PER_HEAT, _PER_DAMP = 0.02, 0.25
# Departures beyond these count for less, so that one wild reading cannot set a slope.
_WIDE_HEAT, _WIDE_DAMP = 3.0, 0.3
_MODEL_ERROR = 0.3
_LARGEST_SPAN = 1000.0
_INDEPENDENT_AFTER = 10 * MINUTE
_MEMORY = 7 * DAY
_STALE_AFTER = 2 * HOUR


@compiled(allocates=False, inline=True)
def effect(fit: Record, weather: Floats, origin: Floats) -> float:
    """The change in level that is expected between the weather at `origin` and `weather`."""
    heat, damp = weather[HEAT] - origin[HEAT], weather[DAMP] - origin[DAMP]
    return float(fit.per_heat * heat + fit.per_damp * damp)


@compiled(allocates=False, inline=True)
def allowance(track: Record, weather: Floats, origin: Floats) -> float:
    """How far wrong `effect` could be."""
    fit = track.fit
    heat, damp = weather[HEAT] - origin[HEAT], weather[DAMP] - origin[DAMP]
    variance = fit.heat_variance * heat**2 + fit.damp_variance * damp**2
    variance += 2 * fit.covariance * heat * damp
    error = 3 * math.sqrt(max(variance, 0.0)) + _MODEL_ERROR * abs(effect(fit, weather, origin))
    return float(min(error, track.span))


@compiled(allocates=False, inline=True)
def unexplained(change: float, explained: float) -> float:
    """What is left of a change. Weather may excuse one, but a bad thermometer cannot make one."""
    return min(max(change - explained, min(change, 0.0)), max(change, 0.0))


@compiled(allocates=False)
def adopt(track: Record, device: Record, time: float) -> None:
    """Start from an axis that has just appeared or come back, so that it is not seen to jump."""
    fit = track.fit
    for axis in (HEAT, DAMP):
        if not fit.followed[axis] and time - device.weather_time[axis] < _STALE_AFTER:
            track.centre[axis] = device.weather[axis]
            if not fit.known[axis]:
                track.anchor[axis] = track.reference[axis] = device.weather[axis]
            fit.known[axis] = fit.followed[axis] = True


@compiled(allocates=False)
def learn(track: Record, device: Record, level: float, time: float, elapsed: float) -> None:
    """Fit one clean reading."""
    fit, centre = track.fit, track.centre
    for axis in (HEAT, DAMP):
        fit.followed[axis] &= time - device.weather_time[axis] < _STALE_AFTER
    if not (fit.followed[HEAT] or fit.followed[DAMP]):
        return
    heat, damp = device.weather[HEAT] - centre[HEAT], device.weather[DAMP] - centre[DAMP]
    weight = min(elapsed / _INDEPENDENT_AFTER, 1.0)
    weight /= (1 + (heat / _WIDE_HEAT) ** 2 + (damp / _WIDE_DAMP) ** 2) ** 2
    change, keep = level - centre[LEVEL], 1 - min(elapsed / _MEMORY, 1.0)
    fit.heat_heat = keep * fit.heat_heat + weight * heat * heat
    fit.heat_damp = keep * fit.heat_damp + weight * heat * damp
    fit.damp_damp = keep * fit.damp_damp + weight * damp * damp
    fit.heat_level = keep * fit.heat_level + weight * heat * change
    fit.damp_level = keep * fit.damp_level + weight * damp * change
    solve(track)


@compiled(allocates=False)
def solve(track: Record) -> None:
    """Set the slopes and their covariance from the sums and the prior."""
    fit = track.fit
    scatter = max(track.spread, track.step)
    # A signal of very many times its noise is mostly offset, which weather does not scale.
    span = min(track.span, _LARGEST_SPAN * scatter) if scatter > 0 else track.span
    if span == 0:
        return
    noise = max(scatter / span, 0.003)
    heat = fit.heat_heat + (noise / _PER_HEAT) ** 2
    damp = fit.damp_damp + (noise / _PER_DAMP) ** 2
    inverse = 1 / (heat * damp - fit.heat_damp**2)
    fit.per_heat = inverse * (damp * fit.heat_level - fit.heat_damp * fit.damp_level)
    fit.per_damp = inverse * (heat * fit.damp_level - fit.heat_damp * fit.heat_level)
    variance = inverse * (noise * span) ** 2
    fit.heat_variance, fit.damp_variance = variance * damp, variance * heat
    fit.covariance = -variance * fit.heat_damp
