"""What a channel's name and profile say about its gas, unit, limits and possible values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from firedamp.domain import gases, units
from firedamp.domain.channels import Role, meaning_of
from firedamp.domain.gases import Gas, SetPoints
from firedamp.domain.inventory import ChannelProfile
from firedamp.domain.units import Quantity, Unit
from firedamp_schemas.state import ChannelState, Limits

WARNING, ALARM = 0.5, 1.0
"""The values of a device's own verdict."""

_OWN_REPORTS = {Role.VERDICT: SetPoints(WARNING, ALARM), Role.FAULT: SetPoints(high=ALARM)}

_HUGE = 1e30
_POSSIBLE = {
    Role.TEMPERATURE: (-100.0, 400.0),  # Wide enough for Fahrenheit and kelvin.
    Role.HUMIDITY: (-5.0, 120.0),
    Role.RESISTANCE: (1 / _HUGE, _HUGE),
}
_ERROR_CODES_BELOW = -900.0
"""Zeros drift below zero, but a concentration such as -999 or -9999 is a driver's error code."""
_MOST_ALARM_STAGES = 4.0
"""A value above this is no verdict, but a set point or a reading under a misleading name."""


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
    sensitivity: float | None = None
    ppm_per_unit: float | None = None
    """None unless the channel is a concentration that can be converted."""

    @property
    def falls(self) -> bool:
        return self.role.falls

    @property
    def high_falls(self) -> bool:
        """Oxygen's high set point is enrichment, unless it lies below the low one."""
        low, high = (self.limits.low, self.limits.high) if self.limits else (None, None)
        if self.role is Role.OXYGEN:
            return high is not None and low is not None and high < low
        return self.falls

    @property
    def molar_mass(self) -> float | None:
        """Grams per mole."""
        gas = gases.BY_SPELLING.get(self.gas or "")
        return gas.molar_mass if gas else None

    @property
    def is_concentration(self) -> bool:
        if not self.role.learned:
            return False
        unit = units.unit_named(self.unit or "")
        return unit.is_concentration if unit else self.unit is None and self.gas is not None

    @property
    def kind(self) -> tuple[Role, str | None, str | None] | None:
        """A key that the like elements of an array share, or None if the scale is not known."""
        comparable = self.role is Role.RESISTANCE or (self.role is Role.GAS and self.unit)
        return (self.role, self.gas, self.unit) if comparable else None

    def bounds(self, reported_range: tuple[float, float] | None) -> Bounds:
        """Values outside these are impossible. A little past full scale is only over range."""
        if self.role is Role.VERDICT:
            high = self.limits.high if self.limits else None
            return Bounds(0.0, _MOST_ALARM_STAGES if high == ALARM else _HUGE, math.nan)
        least, most = _POSSIBLE.get(self.role, (-_HUGE, _HUGE))
        if self.ppm_per_unit and self.unit != units.PERCENT_LEL.symbol:
            least, most = _ERROR_CODES_BELOW, 1.1e6 / self.ppm_per_unit
            if self.gas == gases.CARBON_DIOXIDE.key and self.unit == units.PPM.symbol:
                least = 1.0
        known = self.range or reported_range
        if not (known and self.role.learned and known[0] < known[1]):
            return Bounds(least, most, math.nan)
        low, high = known
        width = high - low
        if self.role is not Role.RESISTANCE:
            least = max(least, low - width / 10)
        return Bounds(least, min(high + width, _HUGE), low if self.falls else high)


@lru_cache(maxsize=4096)
def describe(channel: str, profile: ChannelProfile, methane_lel_percent: float) -> Description:
    """Fill in what the profile leaves out from the channel's name."""
    role, named = profile.role_for(channel), meaning_of(channel)
    unit = named.unit
    if profile.unit:
        unit = units.unit_named(profile.unit) or meaning_of(profile.unit).unit
    gas, ppm_per_unit, defaults = None, None, _OWN_REPORTS.get(role, SetPoints())
    if role.learned and role not in {Role.RESISTANCE, Role.FALLING}:
        gas = meaning_of(profile.gas).gas if profile.gas else named.gas if named.measured else None
        if gas and not (unit or profile.unit) and (profile.gas or not named.raw):
            unit = units.usual_unit(gas)
        if gas is gases.METHANE:
            gas = replace(gas, lel_percent=methane_lel_percent)
        if unit:
            ppm_per_unit, defaults = unit.in_ppm(gas), _default_limits(gas, unit)
    elif role in {Role.UNWATCHED, *_OWN_REPORTS}:
        unit = None
    points = defaults._replace(**profile.set_points)
    return Description(
        role,
        gas.key if gas else profile.gas,
        unit.symbol if unit else profile.unit,
        Limits(**points._asdict(), falling=role.falls) if points != SetPoints() else None,
        profile.range,
        profile.sensitivity,
        ppm_per_unit,
    )


def lacking_limits(channels: Mapping[str, ChannelState | Description]) -> list[str]:
    """A device's channels that measure a dangerous gas, and have no limits.

    A flag needs none, nor does the raw signal behind a concentration that has them.
    """
    guarded = {one.gas for one in channels.values() if one.limits}
    return [
        name
        for name, one in channels.items()
        if not (one.limits or (one.unit and one.gas in guarded))
        and (gas := gases.BY_SPELLING.get(one.gas or ""))
        and gas.dangerous
        and f"{name}_alarm" not in channels
    ]


def _default_limits(gas: Gas | None, unit: Unit) -> SetPoints:
    if unit.quantity is Quantity.EXPLOSIVENESS:
        return gases.FLAMMABLE_PERCENT_LEL
    if gas is None or (ppm_per_unit := unit.in_ppm(gas)) is None:
        return SetPoints()
    if gas.lel_percent:
        return gases.FLAMMABLE_PERCENT_LEL.times(100 * gas.lel_percent / ppm_per_unit)
    return (gas.limits_ppm or SetPoints()).times(1 / ppm_per_unit)
