"""What a channel measures, as told by the words in its name."""

import re
import unicodedata
from enum import StrEnum
from functools import lru_cache
from itertools import pairwise


class Role(StrEnum):
    TEMPERATURE = "temperature"
    HUMIDITY = "humidity"
    RESISTANCE = "resistance"
    """Falls with gas, by a ratio."""
    OXYGEN = "oxygen"
    """Alarms when it falls."""
    AIR_QUALITY = "air_quality"
    """People and cooking move it daily."""
    GAS = "gas"
    """Rises with gas."""
    UNWATCHED = "unwatched"

    @property
    def watched(self) -> bool:
        return self in {Role.RESISTANCE, Role.OXYGEN, Role.AIR_QUALITY, Role.GAS}


# The first role with a matching word wins. Two words in a row also count as one: `dew_point`.
_WORDS = {
    Role.TEMPERATURE: "(air|ambient)?temp(erature)?[cf]?|deg[cf]|celsius|fahrenheit",
    Role.HUMIDITY: "(rel|relative)?hum(i|id|idity)?|rh",
    Role.UNWATCHED: (
        "pressure|press|hpa|battery|batt|bat|vbat|rssi|snr|dbm|wifi|signalstrength|linkquality|lqi"
        "|uptime|heap|dewpoint|altitude|accuracy|status|heater|baseline|rzero|threshold|setpoint"
        "|sensitivity"
    ),
    Role.RESISTANCE: "(gas)?res(istance)?|rs|(k|m|kilo|mega)?(ohms?|\N{GREEK SMALL LETTER OMEGA})",
    Role.OXYGEN: "oxygen|o2",
    Role.AIR_QUALITY: (
        "e?co2(eq?)?|carbondioxide|[bt]?vocs?|volatileorganic|(s|static)?iaq|aqi|airquality|noxindex"
    ),
    Role.GAS: (
        "ppmv?|ppbv?|lel|lfl|gas|combustible|flammable|refrigerant|smoke|lpg|lng|cng|nmhc"
        "|ch4|methane|c2h6|ethane|c3h8|propane|c4h10|(iso)?butane|pentane|hexane|ethylene|acetylene"
        "|co|carbonmonoxide|h2|hydrogen|h2s|nh3|ammonia|no2|nox|n2o|nitrogendioxide|so2|o3|ozone"
        "|sul(f|ph)urdioxide|cl2|chlorine|hcl|hcn|ph3|hcho|ch2o|formaldehyde?|c2h5oh|ethanol|alcohol"
        r"|acetone|benzene|c6h6|toluene|mq\d*[a-z]?|tgs|mics|mox"
    ),
}
_PATTERNS = {role: re.compile(rf"(?:{words})\d*(?:pp[mb])?") for role, words in _WORDS.items()}
_HIDDEN_BREAK = re.compile(
    r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=\d)(?=[A-Za-z]{2})|(?=(?i:pp[mb])$)"
)


def _role_of_word(word: str) -> Role | None:
    return next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(word)), None)


def words_in(channel: str) -> set[str]:
    """A name's words in lower case. One that means nothing whole is split too: `gasResistance`."""
    words = []
    for word in re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", channel)):
        parts = [word] if _role_of_word(word.lower()) else _HIDDEN_BREAK.split(word)
        words += [part.lower() for part in parts if part]
    # A number stays apart, so that the second sensor of CO, `co_2`, is not taken for CO2.
    return {*words, *(first + second for first, second in pairwise(words) if len(second) > 2)}


@lru_cache(maxsize=16_384)
def role_of(channel: str) -> Role:
    """The role of a channel that has none configured."""
    roles = set(map(_role_of_word, words_in(channel)))
    return next((role for role in _PATTERNS if role in roles), Role.UNWATCHED)
