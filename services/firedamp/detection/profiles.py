"""Writes what a channel's role and settings say into its rows. Roles differ only by this table."""

import math
from typing import NamedTuple

from firedamp.detection.kernels import layout, limits
from firedamp.detection.kernels.layout import Record
from firedamp.detection.tables import Channel
from firedamp.detection.tuning import Tuning
from firedamp.domain import gases
from firedamp.domain.channels import Role, meaning_of
from firedamp.domain.levels import to_level
from firedamp_schemas.state import Limits

_OXYGEN_IN_AIR = 20.9
_WEATHER_AXES = {Role.TEMPERATURE: layout.HEAT, Role.HUMIDITY: layout.DAMP}
_NO_LIMITS = Limits()


class Profile(NamedTuple):
    """The fields of `layout.TRACK`'s profile that depend on the role."""

    signal_share: float = 1.0
    least_rise: float = 0.0
    least_signals: float = 0.0
    flat_rise: float = 0.0
    mild: float = 1.0
    rests_at: float = math.nan


def profile_of(channel: Channel, tuning: Tuning) -> Profile:
    description = channel.description
    per_unit, plain = description.ppm_per_unit, Profile(mild=tuning.mild)
    match description.role:
        case Role.GAS:
            gas = _gas_of(channel)
            least = gas.ambient_ppm / per_unit if gas and per_unit else 0.0
            return plain._replace(least_rise=least, flat_rise=tuning.flat_units, rests_at=0.0)
        case Role.AIR_QUALITY:
            is_co2 = gases.CARBON_DIOXIDE in {meaning_of(channel.name).gas, _gas_of(channel)}
            least_ppm = tuning.co2_least_ppm if is_co2 else tuning.voc_least_ppm
            per_unit = per_unit or _ppm_per_unit_by_name(channel) or (1.0 if is_co2 else math.inf)
            return Profile(
                least_rise=least_ppm / per_unit,
                least_signals=0.0 if is_co2 else tuning.air_quality_least,
                flat_rise=tuning.flat_units / max(per_unit if per_unit < math.inf else 1, 1),
                mild=2 * tuning.mild,
                rests_at=0.0,
            )
        case Role.OXYGEN:
            least = gases.OXYGEN.ambient_ppm / (per_unit or math.inf)
            return plain._replace(
                signal_share=tuning.oxygen_signal, least_rise=least, rests_at=-_OXYGEN_IN_AIR
            )
        case Role.FALLING:
            return plain._replace(signal_share=tuning.falling_signal, mild=2 * tuning.mild)
        case _:
            return plain


def _gas_of(channel: Channel) -> gases.Gas | None:
    return gases.BY_SPELLING.get(channel.description.gas or "")


def _ppm_per_unit_by_name(channel: Channel) -> float | None:
    """An estimate such as eCO2 has no gas in its description, but may still have a unit."""
    meaning = meaning_of(channel.name)
    return meaning.unit.in_ppm(meaning.gas) if meaning.unit else None


def write_track(track: Record, channel: Channel, tuning: Tuning, sensitivity: float) -> None:
    description, own = channel.description, track["profile"]
    role, points = description.role, description.limits or _NO_LIMITS
    for name, value in profile_of(channel, tuning)._asdict().items():
        own[name] = value
    own["sign"], own["logarithmic"] = -1 if role.falls else 1, role.logarithmic
    own["concentration"] = description.is_concentration and not role.falls
    own["indoors"] = role is Role.AIR_QUALITY
    own["dullness"] = 1 / (description.sensitivity or sensitivity)
    first = points.low if points.low is not None or role is Role.OXYGEN else points.high
    own["set_point"] = math.inf if first is None else to_level(role, first)
    if own["set_point"] > 0:
        own["flat_rise"] = min(own["flat_rise"], tuning.set_point_share * own["set_point"])


def write_gauge(
    gauge: Record, channel: Channel, reported_range: tuple[float, float] | None, compensates: bool
) -> None:
    description = channel.description
    role, points = description.role, description.limits or _NO_LIMITS
    gauge["track"], gauge["dose"] = channel.track, channel.dose
    gauge["axis"] = _WEATHER_AXES[role] if compensates else 0
    gauge["falls"], gauge["measures"] = role.falls, role.learned or role in _WEATHER_AXES
    gauge["least"], gauge["most"], gauge["full_scale"] = description.bounds(reported_range)
    gauge["low"], gauge["high"] = _or_nan(points.low), _or_nan(points.high)
    gauge["low_sign"] = -1 if points.falling else 1
    gauge["high_sign"] = -1 if description.high_falls else 1
    gauge["deadband"] = limits.OXYGEN_DEADBAND if role is Role.OXYGEN else limits.DEADBAND


def write_dose(dose: Record, channel: Channel) -> None:
    points = channel.description.limits or _NO_LIMITS
    dose["twa"]["limit"], dose["stel"]["limit"] = _or_nan(points.twa), _or_nan(points.stel)


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value
