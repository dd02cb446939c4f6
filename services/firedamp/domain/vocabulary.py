"""The words that channels' names are made of, and how a name is cut into them."""

import re
from enum import Enum, auto
from functools import lru_cache
from string import digits

from firedamp.domain import gases, units
from firedamp_schemas.names import MAX_NAME_LENGTH


class Sense(Enum):
    """What a word says of its channel."""

    GAS = auto()
    """One gas of the catalogue."""
    UNIT = auto()
    SOME_GAS = auto()
    """It names gas, but not which one."""
    PART = auto()
    """A metal-oxide sensor, whose signal is no concentration unless a unit says so."""
    AIR_QUALITY = auto()
    RESISTANCE = auto()
    TEMPERATURE = auto()
    HUMIDITY = auto()
    PRESSURE = auto()
    WIND_SPEED = auto()
    WIND_DIRECTION = auto()
    ALARM = auto()
    FAULT = auto()
    STATE = auto()
    ABOUT = auto()
    """A setting or a statistic of the reading, and not the reading."""
    HOUSEKEEPING = auto()
    """Something else that a device reports."""
    EQUIPMENT = auto()
    """It is the subject of `gas_valve`, but says where the sensor is in `h2s_pump_2`."""
    PLACE = auto()
    """The word before it only names that place: `h2_battery_room`."""
    INSIDE = auto()
    """A part of the instrument, whose temperature and pressure are not the air's."""
    ESTIMATE = auto()
    """The value is not a concentration that was measured in air."""
    FILLER = auto()
    """It says nothing, and is known only so that words which run together can be parted."""


_WORDS = {
    Sense.SOME_GAS: (
        "gas gaz combustible flammable explosive refrigerant freon smoke nmhc thc hydrocarbon "
        "hydrocarbons comb nonmethane oxidising oxidizing reducing"
    ),
    Sense.PART: "mq tgs mics mox pt08",
    Sense.AIR_QUALITY: (
        "voc vocs tvoc bvoc etvoc volatileorganic iaq siaq aqi airquality eco2 co2e co2eq sraw"
    ),
    Sense.RESISTANCE: "resistance res rs rsr0 rsro",
    Sense.TEMPERATURE: "temperature temp tempc tempf atmp tair airt ambt temperatur temperatura",
    Sense.HUMIDITY: "humidity hum humi humid rhum relhum",
    Sense.PRESSURE: "pressure press pres baro barometer barometric bp",
    Sense.WIND_SPEED: "windspeed windspd wspd windvelocity windvel windstrength",
    Sense.WIND_DIRECTION: "winddirection winddir wdir windbearing windangle windvane windheading",
    Sense.ALARM: "alarm alert leak leakage detected",
    Sense.FAULT: "fault trouble failure malfunction sensorerror deviceerror endoflife",
    Sense.STATE: "status state flag active operation health",
    Sense.ABOUT: (
        "sd std stdev stddev stderr sigma deviation variance uncertainty precision err error "
        "accuracy baseline rzero r0 ro threshold setpoint limit sensitivity offset slope "
        "calibration abc asc frc target qc flux delta ich4 ico2 dewpoint gust absolute abs "
        "absorption absorptance heatindex splinemax"
    ),
    Sense.HOUSEKEEPING: (
        "battery batt bat vbat rssi snr dbm wifi signalstrength linkquality lqi uptime heap "
        "altitude heater flow laser lamp led buzzer power consumption usage delivered price cost "
        "m3 kwh time timestamp interval duration age life id serial version firmware mode type "
        "enable enabled valid stable test selftest mute silence switch volume ringtone melody "
        "count code gasp gast tds pm illuminance reference"
    ),
    Sense.EQUIPMENT: "valve relay pump fan supply heat",
    Sense.PLACE: (
        "room station house pit hall area zone bay shed shop plant lab building duct skid yard "
        "store floor cabinet"
    ),
    Sense.INSIDE: (
        "cavity cell das etalon warmbox cpu chip core mcu esp32 board pcb internal detector oven "
        "tec inlet outlet pump laser lamp heater battery gast sealevel vapor vapour "
        "electronics tgas"
    ),
    Sense.ESTIMATE: "eco2 co2e co2eq equivalent eq estimated dissolved index ratio aqi",
    Sense.FILLER: (
        "concentration conc level value reading sensor density dry wet air ambient relative rel "
        "static avg average mean compensated corrected"
    ),
}


def _senses_by_word() -> dict[str, frozenset[Sense]]:
    listed = {sense: words.split() for sense, words in _WORDS.items()}
    listed |= {Sense.GAS: list(gases.BY_SPELLING), Sense.UNIT: list(units.BY_SPELLING)}
    senses: dict[str, frozenset[Sense]] = {}
    for sense, words in listed.items():
        for word in words:
            senses[word] = senses.get(word, frozenset()) | {sense}
    return senses


SENSES = _senses_by_word()
_LONGEST_WORD = max(map(len, SENSES))
_MOST_JOINED = 3
_CAMEL_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d])(?=[A-Z][a-z])|(?<=\d)(?=[a-z]{3})")
_MQ_PART = re.compile(r"mq\d+[a-z]?")
_PART_IN_FRONT = re.compile(r"(mq\d+)(?=[a-z]{2})", re.IGNORECASE)
_COMPOUND = re.compile(r".*(?:ox|sulf|sulph|chlor|fluor|brom|iod|cyan|selen)ide|glycol")


@lru_cache(maxsize=16_384)
def words_in(name: str) -> tuple[str, ...]:
    """A name's words in lower case: `H2Sppm` has `h2s` and `ppm`, `dew_point` has `dewpoint`."""
    words: list[str] = []
    text = _PART_IN_FRONT.sub(r"\1 ", units.spelled_out(name[:MAX_NAME_LENGTH]))
    for run in re.findall(r"[^\W_]+", text):
        words += _known_words(run.lower()) or [
            word
            for part in _CAMEL_BREAK.sub(" ", run).lower().split()
            for word in _known_words(part) or (part,)
        ]
    return tuple(_joined(words))


def _known_words(run: str) -> tuple[str, ...]:
    """The known words that make up all of a run of letters and digits, or none."""
    if parts := _parted(run):
        return parts
    # A sensor's number, or an isotope's, leaves the word as it is: `temp1`, `mq135`, `12ch4`.
    if _MQ_PART.fullmatch(run):
        return ("mq",)
    word = run.lstrip(digits)
    stems = (word[:end] for end in range(len(word), len(word.rstrip(digits)) - 1, -1))
    return next((parts for stem in stems if len(stem) > 1 and (parts := _parted(stem))), ())


@lru_cache(maxsize=4096)
def _parted(run: str) -> tuple[str, ...]:
    """Short words are taken only in front, or `cord` might be `co` and more."""
    if run in SENSES:
        return (run,)
    for cut in range(min(len(run) - 2, _LONGEST_WORD), 1, -1):
        rest = _parted(run[cut:]) if run[:cut] in SENSES else ()
        if rest and (len(rest[0]) > 2 or rest[0] in {"mv", "co"}):
            return (run[:cut], *rest)
    return ()


def _joined(words: list[str]) -> list[str]:
    """Join neighbouring words that make a known word. A number stays apart, so `co_2` is CO."""
    joined: list[str] = []
    while words:
        sizes = range(min(_MOST_JOINED, len(words)), 1, -1)
        size = next((size for size in sizes if _make_one(words[:size])), 1)
        if size == 1 and joined and joined[-1] in gases.BY_SPELLING and _is_compound(words[0]):
            joined[-1] = "gas"  # Hydrogen iodide is not in the catalogue, and is not hydrogen.
        else:
            joined.append("".join(words[:size]))
        words = words[size:]
    return joined


def _make_one(words: list[str]) -> bool:
    """A lone letter may be a zone's, as in `hall_e_co2`."""
    is_whole = len(words[0]) > 1 and (len(words[-1]) > 2 or words[-1] in {"t", "p", "r0", "ro"})
    return is_whole and "".join(words) in SENSES


def _is_compound(word: str) -> bool:
    return word not in SENSES and bool(_COMPOUND.fullmatch(word))
