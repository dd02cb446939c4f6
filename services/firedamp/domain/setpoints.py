"""What a channel's name and profile say about its gas, unit, limits and possible values."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from firedamp.domain.channels import Role, role_of, words_in
from firedamp.domain.inventory import ChannelProfile
from firedamp_schemas.state import Limits

_GASES = {
    "co2": {"co2", "carbondioxide"},
    "ch4": {"ch4", "methane"},
    "c3h8": {"c3h8", "propane", "lpg"},
    "c4h10": {"c4h10", "butane"},
    "h2": {"h2", "hydrogen"},
    "co": {"co", "carbonmonoxide"},
    "h2s": {"h2s"},
    "nh3": {"nh3", "ammonia"},
    "o2": {"o2", "oxygen"},
    **{gas: {gas} for gas in ("no", "no2", "nox", "so2", "o3", "cl2", "hcn", "hcho", "c6h6")},
}
_UNITS = {
    "%LEL": {"lel"},
    "ppm": {"ppm", "ppmv"},
    "ppb": {"ppb", "ppbv"},
    "%": {"percent", "pct", "vol"},
    "ohm": {"ohm", "ohms"},
    "kohm": {"kohm", "kohms", "kiloohm", "kiloohms"},
    "mV": {"mv", "millivolts"},
    "V": {"v", "volts", "voltage"},
    "mA": {"ma"},
    "counts": {"raw", "adc", "counts", "ticks"},
}
_PPM_IN = {"ppm": 1.0, "ppb": 1e-3, "%": 1e4}
# These are hardly ever reported in another unit, so a bare name is enough.
_USUAL_UNIT = {"co2": "ppm", "o2": "%"}
# Words that mark a value as something other than a measured concentration.
_NOT_MEASURED = {"eco2", "equivalent", "eq", "estimated", "dissolved", "index", "ratio", "mg", "ug"}

# Low, high, 8-hour and 15-minute limits in ppm: Industrial Scientific's published defaults.
_TOXIC_PPM = {
    "co": (35, 70, 35, 200),
    "h2s": (10, 20, 10, 15),
    "nh3": (25, 50, 25, 35),
    "co2": (5_000, 10_000, 5_000, 30_000),
    "o2": (195_000, 235_000, None, None),
}
_FLAMMABLE_PERCENT_LEL = (10.0, 20.0)
_LEL_PERCENT = {"c3h8": 1.7, "c4h10": 1.4, "h2": 4.0}

_HUGE = 1e30
_POSSIBLE = {
    Role.TEMPERATURE: (-100.0, 400.0),  # Wide enough for Fahrenheit and kelvin.
    Role.HUMIDITY: (-5.0, 120.0),
    Role.RESISTANCE: (1 / _HUGE, _HUGE),
}
_ERROR_CODES_BELOW = -900.0
"""Zeros drift below zero, but a concentration such as -999 or -9999 is a driver's error code."""


class Bounds(NamedTuple):
    least: float
    most: float
    full_scale: float
    """The end of the range that gas drives the channel to; NaN if unknown."""


@dataclass(frozen=True)
class Description:
    role: Role
    gas: str | None
    unit: str | None
    limits: Limits | None
    range: tuple[float, float] | None

    @property
    def falls(self) -> bool:
        return self.role in {Role.RESISTANCE, Role.OXYGEN}

    @property
    def is_concentration(self) -> bool:
        return self.unit in {*_PPM_IN, "%LEL"} or (self.unit is None and self.gas is not None)

    @property
    def kind(self) -> tuple[Role, str | None, str | None] | None:
        """What the like elements of an array share. None where the scale is not known."""
        comparable = self.role is Role.RESISTANCE or (self.role is Role.GAS and self.unit)
        return (self.role, self.gas, self.unit) if comparable else None

    def bounds(self, reported_range: tuple[float, float] | None) -> Bounds:
        """Values outside these are impossible. A little past full scale is only over range."""
        least, most = _POSSIBLE.get(self.role, (-_HUGE, _HUGE))
        if self.role.watched and self.role is not Role.RESISTANCE:
            if self.unit in _PPM_IN:
                least, most = _ERROR_CODES_BELOW, 1.1e6 / _PPM_IN[self.unit]
            if self.gas == "co2" and self.unit == "ppm":
                least = 1.0
        known = self.range or reported_range
        if not (known and self.role.watched and known[0] < known[1]):
            return Bounds(least, most, math.nan)
        low, high = known
        width = high - low
        if self.role is not Role.RESISTANCE:
            least = max(least, low - width / 10)
        return Bounds(least, min(high + width, _HUGE), low if self.falls else high)


def _lookup(table: dict[str, set[str]], words: set[str]) -> str | None:
    return next((name for name, spellings in table.items() if words & spellings), None)


def _unit_in(text: str) -> str | None:
    return _lookup(_UNITS, words_in(text)) or ("%" if "%" in text else None)


def _default_limits(
    gas: str | None, unit: str | None, methane_lel_percent: float
) -> tuple[float | None, ...]:
    if unit == "%LEL":
        return _FLAMMABLE_PERCENT_LEL
    if gas is None or unit not in _PPM_IN:
        return ()
    if lel_percent := {**_LEL_PERCENT, "ch4": methane_lel_percent}.get(gas):
        in_ppm = tuple(100 * share * lel_percent for share in _FLAMMABLE_PERCENT_LEL)
        return tuple(round(ppm / _PPM_IN[unit], 6) for ppm in in_ppm)
    return tuple(ppm and round(ppm / _PPM_IN[unit], 6) for ppm in _TOXIC_PPM.get(gas, ()))


@lru_cache(maxsize=4096)
def describe(channel: str, profile: ChannelProfile, methane_lel_percent: float) -> Description:
    """Fill in what the profile leaves out from the channel's name."""
    role, words = profile.role or role_of(channel), words_in(channel)
    gas = unit = None
    defaults: tuple[float | None, ...] = ()
    if role.watched:
        gas = _lookup(_GASES, words_in(profile.gas) if profile.gas else words)
        unit = _unit_in(profile.unit or channel)
        if role is Role.RESISTANCE or (words & _NOT_MEASURED and not profile.gas):
            gas = None
        elif not (unit or profile.unit) and (profile.gas or _is_bare(words)):
            unit = _USUAL_UNIT.get(gas or "")
        defaults = _default_limits(gas, unit, methane_lel_percent)
    names = ("low", "high", "twa", "stel")
    points = dict(zip(names, defaults, strict=False))
    points |= profile.model_dump(include=set(names), exclude_none=True)
    falling = role in {Role.OXYGEN, Role.RESISTANCE}
    limits = Limits(**points, falling=falling) if points else None
    return Description(role, gas or profile.gas, unit or profile.unit, limits, profile.range)


def _is_bare(words: set[str]) -> bool:
    """A metal-oxide part's name beside the gas means a raw signal, not a concentration."""
    return not any(word.startswith(("mq", "tgs", "mics", "pt08")) for word in words)
