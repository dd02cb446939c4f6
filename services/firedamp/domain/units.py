"""The catalogue of units: how each is written, and what it is worth."""

import re
import unicodedata
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from firedamp.domain.gases import CARBON_DIOXIDE, OXYGEN, Gas

_LITRES_PER_MOLE = 24.45
"""At 25 °C and one atmosphere, as exposure limits are converted."""


class Quantity(Enum):
    """What a unit measures. Each has one standard unit."""

    FRACTION = auto()  # ppm
    DENSITY = auto()  # mg/m3
    EXPLOSIVENESS = auto()  # %LEL
    RESISTANCE = auto()  # ohm
    SIGNAL = auto()  # Volts, amperes or counts, which say nothing of a concentration.
    TEMPERATURE = auto()  # °C
    HUMIDITY = auto()  # %RH
    PRESSURE = auto()  # Pa
    SPEED = auto()  # m/s
    ANGLE = auto()  # degrees
    OTHER = auto()


@dataclass(frozen=True)
class Unit:
    symbol: str
    quantity: Quantity
    spellings: str
    """Its spellings, as `spelled_out` writes them. The first is used in a channel's name."""
    scale: float = 1.0
    offset: float = 0.0
    """A value times `scale`, plus this, is in the quantity's standard unit."""

    @property
    def is_concentration(self) -> bool:
        return self.quantity in {Quantity.FRACTION, Quantity.DENSITY, Quantity.EXPLOSIVENESS}

    def in_ppm(self, gas: Gas | None) -> float | None:
        """What one of this unit is in ppm of a gas. None where that cannot be told."""
        if self.quantity is Quantity.FRACTION:
            return self.scale
        if self.quantity is Quantity.DENSITY and gas and gas.molar_mass:
            return self.scale * _LITRES_PER_MOLE / gas.molar_mass
        if self.quantity is Quantity.EXPLOSIVENESS and gas and gas.lel_percent:
            return 100 * gas.lel_percent
        return None


PPM = Unit("ppm", Quantity.FRACTION, "ppm ppmv")
PERCENT = Unit("%", Quantity.FRACTION, "percent pct perc vol percentage", 1e4)
PERCENT_LEL = Unit("%LEL", Quantity.EXPLOSIVENESS, "lel lfl ueg lie")
FAHRENHEIT = Unit("°F", Quantity.TEMPERATURE, "degf fahrenheit f", 1 / 1.8, -32 / 1.8)

# Of two units in one name, the earlier here wins: `%LEL` is not per cent, nor `raw_ppm` counts.
UNITS = (
    PERCENT_LEL,
    PPM,
    Unit("ppb", Quantity.FRACTION, "ppb ppbv", 1e-3),
    # `ppt` means per thousand to some makers, and per trillion to others.
    Unit("ppt", Quantity.OTHER, "ppt"),
    Unit("mmol/mol", Quantity.FRACTION, "mmolmol", 1e3),
    Unit("mmol/m3", Quantity.FRACTION, "mmolm3", _LITRES_PER_MOLE),
    Unit("mg/L", Quantity.OTHER, "mgl"),
    Unit("g/m3", Quantity.DENSITY, "gm3", 1e3),
    Unit("mg/m3", Quantity.DENSITY, "mgm3 mg"),
    Unit("ug/m3", Quantity.DENSITY, "ugm3 ug", 1e-3),
    Unit("%RH", Quantity.HUMIDITY, "rh"),
    PERCENT,
    Unit("ohm", Quantity.RESISTANCE, "ohm ohms"),
    Unit("kohm", Quantity.RESISTANCE, "kohm kohms kiloohm kiloohms", 1e3),
    Unit("Mohm", Quantity.RESISTANCE, "megaohm megaohms megohm mohm mohms", 1e6),
    Unit("mV", Quantity.SIGNAL, "mv millivolt millivolts"),
    Unit("V", Quantity.SIGNAL, "v volt volts voltage"),
    Unit("mA", Quantity.SIGNAL, "ma"),
    Unit("uA", Quantity.SIGNAL, "ua"),
    Unit("nA", Quantity.SIGNAL, "na"),
    Unit("counts", Quantity.SIGNAL, "counts raw adc ticks"),
    Unit("°C", Quantity.TEMPERATURE, "degc celsius c"),
    FAHRENHEIT,
    Unit("K", Quantity.TEMPERATURE, "kelvin degk k", 1, -273.15),
    Unit("hPa", Quantity.PRESSURE, "hpa mbar mbars millibar mb", 100),
    Unit("kPa", Quantity.PRESSURE, "kpa", 1e3),
    Unit("Pa", Quantity.PRESSURE, "pa pascal"),
    Unit("bar", Quantity.PRESSURE, "bar", 1e5),
    Unit("atm", Quantity.PRESSURE, "atm", 101_325),
    Unit("mmHg", Quantity.PRESSURE, "mmhg torr", 133.322),
    Unit("inHg", Quantity.PRESSURE, "inhg", 3386.39),
    Unit("psi", Quantity.PRESSURE, "psi", 6894.76),
    Unit("m/s", Quantity.SPEED, "mps ms"),
    Unit("km/h", Quantity.SPEED, "kmh kph kmph", 1 / 3.6),
    Unit("mph", Quantity.SPEED, "mph", 0.44704),
    Unit("knots", Quantity.SPEED, "knots knot kn kt kts", 1852 / 3600),
    Unit("ft/s", Quantity.SPEED, "fps", 0.3048),
    Unit("degrees", Quantity.ANGLE, "deg degree degrees"),
    Unit("radians", Quantity.ANGLE, "rad radians", 57.29577951308232),
)
BY_SPELLING = {spelling: unit for unit in UNITS for spelling in unit.spellings.split()}

_PER = r"[\s_/.·*-]{0,3}(?:per[\s_])?"
_INVERSE = r"(?:\^?-1)?"
_CUBIC_METRE = r"n?m[\^_]?-?3"
_SIGNS = [
    (re.compile(pattern, re.IGNORECASE), f" {word} ")
    for pattern, word in {
        rf"(?<![a-z])umol{_PER}mol{_INVERSE}": "ppm",
        rf"(?<![a-z])nmol{_PER}mol{_INVERSE}": "ppb",
        rf"mmol{_PER}mol{_INVERSE}": "mmolmol",
        rf"mmol{_PER}{_CUBIC_METRE}": "mmolm3",
        rf"mg{_PER}{_CUBIC_METRE}": "mgm3",
        rf"ug{_PER}{_CUBIC_METRE}": "ugm3",
        rf"(?<![a-z])g{_PER}{_CUBIC_METRE}": "gm3",
        rf"(?<![a-z])mg{_PER}l(?![a-z])": "mgl",
        rf"(?<![a-z])km{_PER}hr?{_INVERSE}(?![a-z])": "kmh",
        rf"(?<![a-z])m{_PER}s(?:ec)?{_INVERSE}(?![a-z])": "mps",
        rf"(?<![a-z])ft{_PER}s(?![a-z])": "fps",
        r"ppmv?(?-i:(?![a-z]))": "ppm",
        r"ppbv?(?-i:(?![a-z]))": "ppb",
        r"(?<![a-z])v/v": "vol",
        r"(?:°|deg(?:rees?)?)[\s_]?c(?![a-z])": "degc",
        r"(?:°|deg(?:rees?)?)[\s_]?f(?![a-z])": "degf",
        "°": "deg",
        "%": "percent",
        "k\N{GREEK CAPITAL LETTER OMEGA}": "kohm",
        "m\N{GREEK CAPITAL LETTER OMEGA}": "megaohm",
        "\N{GREEK CAPITAL LETTER OMEGA}": "ohm",
    }.items()
]
_LOOK_ALIKES = str.maketrans({"\N{GREEK SMALL LETTER MU}": "u", "\N{MINUS SIGN}": "-"})


@lru_cache(maxsize=16_384)
def spelled_out(text: str) -> str:
    """The text with each unit as one plain word: `CO (µg/m³)` becomes `CO ( ugm3 )`."""
    text = text.replace("\N{MASCULINE ORDINAL INDICATOR}", "°")
    text = unicodedata.normalize("NFKC", text).translate(_LOOK_ALIKES)
    for pattern, word in _SIGNS:
        text = pattern.sub(word, text)
    return text


@lru_cache(maxsize=1_024)
def unit_named(text: str) -> Unit | None:
    """The unit that a text names, if it says nothing else: `ppm`, `[% vol]`, `mg m-3`."""
    words = re.findall(r"[^\W_]+", spelled_out(text).lower())
    found = [BY_SPELLING.get(word) for word in words]
    return min(filter(None, found), key=UNITS.index) if found and all(found) else None


def usual_unit(gas: Gas | None) -> Unit | None:
    """The unit to assume for CO2 and oxygen, which are hardly ever reported in another."""
    return PPM if gas is CARBON_DIOXIDE else PERCENT if gas is OXYGEN else None


def is_unit(text: str) -> bool:
    return unit_named(text) is not None
