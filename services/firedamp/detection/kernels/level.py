"""The second stage: it turns a value so that gas raises it, and says what weather explains.

The slopes come from a ridge regression of the level's departures from its long centroid on the
weather's. Departures hold no ageing.
"""

import math

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels.summary import Floats
from firedamp.detection.kernels.layout import DAMP, HEAT, LEVEL, Record
from firedamp.detection.tuning import HOUR

_DEGREES_PER_DAMP = 10.0
"""An e-fold of humidity moves a metal oxide about as much as this many degrees."""
_DRIEST = 5.0
_LARGEST_EXPONENT = 700.0


@compiled(allocates=False, inline=True)
def of_value(profile: Record, value: float) -> float:
    """A resistance responds by ratios, so its level is a logarithm."""
    return float(profile.sign * (math.log(value) if profile.logarithmic else value))


@compiled(allocates=False, inline=True)
def to_value(profile: Record, level: float) -> float:
    turned: float = profile.sign * level
    return math.exp(min(turned, _LARGEST_EXPONENT)) if profile.logarithmic else turned


@compiled(allocates=False, inline=True)
def signal_at(profile: Record, level: float) -> float:
    """The size of the signal, which relative rules refer to."""
    return float(profile.signal_share * (1.0 if profile.logarithmic else abs(level)))


@compiled(allocates=False, inline=True)
def note_weather(device: Record, axis: int, value: float, time: float) -> None:
    if axis == DAMP:  # With temperature, this spans the logarithm of absolute humidity.
        value = math.log(max(value, _DRIEST))
    device.late_weather[axis] = value
    if time > device.weather_time[axis]:
        device.weather[axis], device.weather_time[axis] = value, time


@compiled(allocates=False, inline=True)
def weather_effect(track: Record, weather: Floats, horizon: int) -> float:
    """The change in level that is expected between a centroid's weather and this."""
    centres, fit = track.departures.centres, track.weather
    heat, damp = weather[HEAT] - centres[horizon, HEAT], weather[DAMP] - centres[horizon, DAMP]
    return float(fit.per_heat * heat + fit.per_damp * damp)


@compiled(allocates=False)
def forget_weather(track: Record) -> None:
    fit = track.weather
    fit.heat_heat = fit.heat_damp = fit.damp_damp = fit.heat_level = fit.damp_level = 0.0
    fit.per_heat = fit.per_damp = 0.0


@compiled(allocates=False, inline=True)
def learn_weather(
    fit: Record, tuning: Record, level: float, weather: Floats, centre: Floats, seconds: float
) -> None:
    """Fit one sample of clean air, which stands for this many seconds."""
    heat, damp = weather[HEAT] - centre[HEAT], weather[DAMP] - centre[DAMP]
    if heat == 0 and damp == 0:
        return
    # Far weather counts for less, so that one wild thermometer cannot set a slope.
    distance = (heat**2 + (_DEGREES_PER_DAMP * damp) ** 2) / tuning.weather_prior**2
    weight = seconds / HOUR / (1 + distance) ** 2
    change, keep = level - centre[LEVEL], 1 - min(seconds / tuning.long_horizon, 1.0)
    fit.heat_heat = keep * fit.heat_heat + weight * heat * heat
    fit.heat_damp = keep * fit.heat_damp + weight * heat * damp
    fit.damp_damp = keep * fit.damp_damp + weight * damp * damp
    fit.heat_level = keep * fit.heat_level + weight * heat * change
    fit.damp_level = keep * fit.damp_level + weight * damp * change
    heats = fit.heat_heat + tuning.weather_prior
    damps = fit.damp_damp + tuning.weather_prior / _DEGREES_PER_DAMP**2
    inverse = 1 / (heats * damps - fit.heat_damp**2)
    fit.per_heat = inverse * (damps * fit.heat_level - fit.heat_damp * fit.damp_level)
    fit.per_damp = inverse * (heats * fit.damp_level - fit.heat_damp * fit.heat_level)
