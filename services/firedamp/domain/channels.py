"""What a channel measures, as told by the words in its name."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import pairwise, zip_longest

from firedamp.domain import gases, units
from firedamp.domain.gases import Gas
from firedamp.domain.text import simplified
from firedamp.domain.units import Quantity, Unit
from firedamp.domain.vocabulary import SENSES, Sense, words_in


class Role(StrEnum):
    TEMPERATURE = "temperature"
    HUMIDITY = "humidity"
    PRESSURE = "pressure"
    """The pressure of the open air."""
    WIND_SPEED = "wind_speed"
    WIND_DIRECTION = "wind_direction"
    RESISTANCE = "resistance"
    """Falls with gas, by a ratio."""
    FALLING = "falling"
    """Falls with gas, by a difference, as raw VOC ticks do."""
    OXYGEN = "oxygen"
    """Alarms when it falls."""
    AIR_QUALITY = "air_quality"
    """People and cooking move it daily."""
    GAS = "gas"
    """Rises with gas."""
    VERDICT = "verdict"
    """The device's own gas alarm: 0 is clear, 0.5 a warning and 1 an alarm."""
    FAULT = "fault"
    """The device's own report of a fault: 0 is sound."""
    UNWATCHED = "unwatched"

    @cached_property
    def watched(self) -> bool:
        """It can raise a gas alarm."""
        return self.learned or self is Role.VERDICT

    @cached_property
    def learned(self) -> bool:
        """It has a clean-air baseline."""
        return self.falls or self in {Role.AIR_QUALITY, Role.GAS}

    @cached_property
    def falls(self) -> bool:
        return self in {Role.RESISTANCE, Role.FALLING, Role.OXYGEN}

    @cached_property
    def logarithmic(self) -> bool:
        """Gas, weather and ageing multiply it, where they add to other signals."""
        return self is Role.RESISTANCE


@dataclass(frozen=True)
class Meaning:
    """All that a name says."""

    role: Role
    gas: Gas | None
    unit: Unit | None
    measured: bool
    """It is a measurement: nothing marks it as an estimate, an index or a ratio."""
    raw: bool
    """It names a metal-oxide part, so with no unit it is that part's signal."""


_QUANTITIES = {
    Role.TEMPERATURE: {Quantity.TEMPERATURE},
    Role.HUMIDITY: {Quantity.HUMIDITY, Quantity.FRACTION},
    Role.PRESSURE: {Quantity.PRESSURE},
    Role.WIND_SPEED: {Quantity.SPEED},
    Role.WIND_DIRECTION: {Quantity.ANGLE},
}
_OF_GAS_SENSORS = {
    *(Quantity.FRACTION, Quantity.DENSITY, Quantity.EXPLOSIVENESS),
    *(Quantity.RESISTANCE, Quantity.SIGNAL, Quantity.OTHER),
}
_NAMES_GAS = {Sense.SOME_GAS, Sense.PART, Sense.AIR_QUALITY}
_NAMES_A_PLACE = {Sense.HOUSEKEEPING, Sense.EQUIPMENT, Sense.ABOUT}
_NEVER_A_PLACE = {"status", "state", "flag", "time", "timestamp", "id", "count", "valid", "age"}
_DEGREES = {"degc", "degf", "celsius", "fahrenheit", "kelvin"}
_AMOUNTS = {"concentration", "conc", "level", "value"}
_STANDARD_ERROR = re.compile(r"^(\[.*)_se$")
"""As in Los Gatos analysers' `[CH4]_ppm_se`. Anywhere else, `se` may be the south-east."""
_SENSIRION = re.compile(r"sgp\d*|sraw|t?voc")


class _Name:
    """The words of one name, and the questions that decide its role.

    As in English, the last noun is the subject: `gas_valve` is a valve, and `valve_pit_gas` a gas.
    """

    def __init__(self, name: str) -> None:
        self.words = words_in(_STANDARD_ERROR.sub(r"\1_stderr", name))
        senses = [SENSES.get(word, frozenset()) for word in self.words]
        self._senses = [
            own - _NAMES_A_PLACE if Sense.PLACE in after else own
            for own, after in pairwise([*senses, frozenset()])
        ]
        self._units = [unit for word in self.words if (unit := units.BY_SPELLING.get(word))]
        self.gas_unit = unit = self.unit_among(_OF_GAS_SENSORS)
        self._has_concentration = bool(unit and unit.is_concentration and unit is not units.PERCENT)
        self.gas: Gas | None = None
        self._subject = -1
        """Where the last word that speaks of gas stands."""
        for place, (word, after) in enumerate(zip_longest(self.words, self.words[1:])):
            gas = gases.BY_SPELLING.get(word)
            if word in {"no", "hf"} and name != word.upper() and after not in units.BY_SPELLING:
                gas = None  # As in `serial_no`.
            if gas is gases.WATER or (self.gas and after in {"compensated", "corrected"}):
                gas = None
            self.gas = gas or self.gas
            if self.gas is gases.CARBON_DIOXIDE and word in {"voc", "tvoc"}:
                self.gas = None  # As in `co2_monitor_tvoc`.
            is_lel = units.BY_SPELLING.get(word) is units.PERCENT_LEL
            if gas or is_lel or self._senses[place] & _NAMES_GAS:
                self._subject = place

    def has(self, *senses: Sense) -> bool:
        return any(not own.isdisjoint(senses) for own in self._senses)

    def says(self, *words: str) -> bool:
        return any(word in self.words for word in words)

    def unit_among(self, quantities: set[Quantity]) -> Unit | None:
        found = (unit for unit in self._units if unit.quantity in quantities)
        return min(found, key=units.UNITS.index, default=None)

    def role(self) -> Role:
        if (self._subject >= 0 or self.gas_unit) and self._ends_in_fault():
            return Role.FAULT  # For example, `cl2_ppm_fault` is a flag and not a chlorine reading.
        if any(Sense.ABOUT in own for own in self._senses[max(self._subject - 1, 0) :]):
            return Role.UNWATCHED
        if self._subject >= 0 and self._has_concentration:
            return self._role_of_concentration()
        if role := self._weather() or self._own_report():
            return role
        if self._is_about_another_thing():
            return Role.UNWATCHED
        is_bosch = self.words[-2:] in {("bme680", "gas"), ("bme688", "gas")}
        if self.has(Sense.RESISTANCE) or self.unit_among({Quantity.RESISTANCE}) or is_bosch:
            return Role.RESISTANCE
        if self._is_raw_voc():
            return Role.FALLING
        if self._subject >= 0:
            return self._role_of_gas()
        is_water = any(gases.BY_SPELLING.get(word) is gases.WATER for word in self.words)
        by_volume = self.says("ppm", "ppmv", "ppb", "ppbv")  # Dust, too, is given by mass.
        is_gas = (by_volume and not is_water) or self.words == ("concentration",)
        return Role.GAS if is_gas else Role.UNWATCHED

    def _is_about_another_thing(self) -> bool:
        others = {Sense.HOUSEKEEPING, Sense.STATE, Sense.FAULT}
        if self.gas is None or self.says("current", "speed", "position"):
            others.add(Sense.EQUIPMENT)
        after = self._senses[self._subject + 1 :]
        near = self.words[max(self._subject - 1, 0) :]
        if self.says("pm") and self.words[self._subject] == "aqi":  # An index of dust.
            return True
        return any(own & others for own in after) or bool({"status", "alarm"}.intersection(near))

    def _role_of_concentration(self) -> Role:
        """The role of a name that gives a gas and its unit.

        Any place or correction in the name then makes no difference.
        """
        after = self.words[self._subject + 1 :]
        if self.gas_unit is units.PERCENT_LEL and after[-1:] == ("alarm",):
            return Role.VERDICT
        if "alarm" in after or self.words[-1] in _NEVER_A_PLACE:
            return Role.UNWATCHED
        return self._role_of_gas()

    def _role_of_gas(self) -> Role:
        if self.gas is gases.OXYGEN:
            return Role.OXYGEN
        is_nox_index = self.gas is gases.NITROGEN_OXIDES and self.says("index", "raw", "sraw")
        is_mixture = self.has(Sense.AIR_QUALITY) and (not self.gas or self.has(Sense.ESTIMATE))
        if self.gas is gases.CARBON_DIOXIDE or is_nox_index or is_mixture:
            return Role.AIR_QUALITY
        return Role.GAS

    def _weather(self) -> Role | None:
        if role := self._wind():
            return Role.UNWATCHED if self.says("max", "min", "peak") or self.gas_unit else role
        if self.has(Sense.TEMPERATURE) or self.says(*_DEGREES):
            role = Role.TEMPERATURE
        elif self.has(Sense.HUMIDITY) or self.says("rh"):
            role = Role.HUMIDITY
        elif self.has(Sense.PRESSURE) or self.says("hpa", "mbar", "inhg"):
            role = Role.PRESSURE if self._subject < 0 else Role.UNWATCHED
        else:
            return None
        is_other = self.has(Sense.INSIDE, Sense.ALARM, Sense.FAULT, Sense.STATE)
        return Role.UNWATCHED if is_other else role

    def _wind(self) -> Role | None:
        if self.has(Sense.WIND_DIRECTION):
            return Role.WIND_DIRECTION
        if self.has(Sense.WIND_SPEED):
            return Role.WIND_SPEED
        told = [
            word
            for word, own in zip(self.words, self._senses, strict=True)
            if not own & {Sense.UNIT, Sense.FILLER}
        ]
        if told == ["wd"] or (told == ["wind"] and self.unit_among({Quantity.ANGLE})):
            return Role.WIND_DIRECTION
        return Role.WIND_SPEED if told in (["ws"], ["wind"]) else None

    def _telling_senses(self) -> list[frozenset[Sense]]:
        return [
            own
            for word, own in zip(self.words, self._senses, strict=True)
            if not (Sense.STATE in own or word.isdigit())
        ]

    def _ends_in_fault(self) -> bool:
        last = self._telling_senses()[-1:]
        return any(Sense.FAULT in own for own in last) or self.words[-2:] == ("fault", "alarm")

    def _own_report(self) -> Role | None:
        """The role of `gas_alarm`, `alarm_co` or `sensor_fault`, but not of `gas_alarm_time`."""
        if self._ends_in_fault():
            return Role.FAULT
        if not (telling := self._telling_senses()) or self.gas_unit:
            return None
        leads = len(telling) == 2 and Sense.ALARM in telling[0]
        is_gas_state = self.words[-2:] in {("gas", "status"), ("gas", "state")}
        is_verdict = Sense.ALARM in telling[-1] or is_gas_state or (leads and self.says("alarm"))
        return Role.VERDICT if is_verdict and self._subject >= 0 else None

    def _is_raw_voc(self) -> bool:
        """Sensirion's ticks follow a resistance. Its NOx ticks rise, since NOx oxidises."""
        is_sensirion = any(map(_SENSIRION.fullmatch, self.words))
        return is_sensirion and self.says("sraw", "raw", "ticks") and not self.says("nox", "index")


@lru_cache(maxsize=16_384)
def meaning_of(channel: str) -> Meaning:
    name = _Name(channel)
    role = name.role()
    unit = name.unit_among(_QUANTITIES[role]) if role in _QUANTITIES else name.gas_unit
    if "tempf" in name.words:
        unit = units.FAHRENHEIT
    return Meaning(role, name.gas, unit, not name.has(Sense.ESTIMATE), name.has(Sense.PART))


def role_of(channel: str) -> Role:
    """The role of a channel that has none configured."""
    return meaning_of(channel).role


@lru_cache(maxsize=16_384)
def names_only_a_gas(channel: str) -> bool:
    """Whether a name only names a gas, as `CO` and `carbon monoxide (ppm)` do.

    `co_2` and `inlet_co` also say which sensor it is.
    """
    words = words_in(channel)
    told = [word for word in words if word not in units.BY_SPELLING and word not in _AMOUNTS]
    has_no_number = "".join(words) == simplified(units.spelled_out(channel))
    return has_no_number and len(told) == 1 and meaning_of(channel).gas is not None


def with_unit(channel: str, unit_text: str) -> str:
    """The name for a channel whose unit is given apart from it: `CO` in `ppm` is `CO_ppm`.

    It stays as it is where the unit would change nothing.
    """
    unit, before = units.unit_named(unit_text), meaning_of(channel)
    if unit is None:
        return channel
    named = f"{channel}_{unit.spellings.split()[0]}"
    after = meaning_of(named)
    if after.role is not before.role:
        return named
    is_standard = before.role is Role.HUMIDITY or (unit.scale == 1 and not unit.offset)
    matters = before.role.learned or (before.role in _QUANTITIES and not is_standard)
    return named if matters and after.unit is not before.unit else channel
