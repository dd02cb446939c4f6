"""What a channel measures, as told by the words in its name."""

import re
from enum import StrEnum
from functools import lru_cache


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


# The first role with a matching word wins.
_WORDS = {
    Role.TEMPERATURE: "temperature|temp|tempc|degc|celsius",
    Role.HUMIDITY: "humidity|humid|hum|rh",
    Role.UNWATCHED: (
        "pressure|press|hpa|battery|batt|bat|vbat|rssi|snr|signal|linkquality|uptime|heap|dew"
        "|dewpoint|altitude|accuracy|status|heater|baseline|threshold"
    ),
    Role.RESISTANCE: "resistance|res|rs|[km]?ohms?|kiloohms?",
    Role.OXYGEN: "oxygen|o2",
    Role.AIR_QUALITY: "e?co2(eq?)?|carbondioxide|[bt]?vocs?|s?iaq|aqi",
    Role.GAS: (
        r"ppm|ppb|lel|gas|ch4|methane|propane|butane|c3h8|c4h10|lpg|co|carbonmonoxide|h2|hydrogen"
        r"|h2s|nh3|ammonia|no2|nox|so2|o3|ozone|cl2|chlorine|hcn|hcho|formaldehyde?|ethanol|alcohol"
        r"|acetone|benzene|c6h6|toluene|nmhc|smoke|mq\d*[a-z]?|tgs\d*|mics\d*|mox"
    ),
}
_PATTERNS = {role: re.compile(rf"(?:{words})\d*") for role, words in _WORDS.items()}
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def words_in(channel: str) -> set[str]:
    """A name's words in lower case, with and without its humps split: `eCO2`, `gasResistance`."""
    return set(re.findall(r"[^\W_]+", f"{channel} {_CAMEL_HUMP.sub(' ', channel)}".lower()))


@lru_cache(maxsize=4096)
def role_of(channel: str) -> Role:
    """The role of a channel that has none configured."""
    words = words_in(channel)
    for role, pattern in _PATTERNS.items():
        if any(pattern.fullmatch(word) for word in words):
            return role
    return Role.UNWATCHED
