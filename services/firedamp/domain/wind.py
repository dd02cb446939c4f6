"""The channels that carry the wind, under their usual names and units."""

import re
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from firedamp.domain.text import simplified


class WindPart(StrEnum):
    SPEED = "speed"
    DIRECTION = "direction"


class WindChannel(NamedTuple):
    part: WindPart
    factor: float
    """Turns a value into m/s, or into degrees clockwise from north, where the wind blows from."""


_UNITS = {
    WindPart.SPEED: {
        "m(p|per)?s(ec)?1?|": 1.0,
        "km(p|per)?hr?|kph": 1 / 3.6,
        "mph|mih": 0.44704,
        "knots?|kts?|kn": 1852 / 3600,
        "f(p|t)s": 0.3048,
    },
    WindPart.DIRECTION: {"deg(rees?)?|": 1.0, "rad(ians?)?": 57.29577951308232},
}
_MEAN = "(?:avg|average|mean)?"
_NAMES = {
    WindPart.DIRECTION: "wind(?:from)?(?:direction|dir|bearing|angle|heading|vane)|wdir|wd|wind",
    WindPart.SPEED: "wind(?:speed|spd|velocity|vel)?|wspd|ws",
}


def _factor(part: WindPart, unit: str) -> float | None:
    return next((by for units, by in _UNITS[part].items() if re.fullmatch(units, unit)), None)


@lru_cache(maxsize=4096)
def wind_channel(channel: str, unit: str | None = None) -> WindChannel | None:
    """What a channel says of the wind. A listed `unit` wins over one in the name.

    Gusts, extremes and unknown units give None, since they would be mistaken for the mean wind.

    Examples
    --------
    >>> wind_channel("windSpeedMph")
    WindChannel(part=<WindPart.SPEED: 'speed'>, factor=0.44704)
    """
    name = simplified(channel)
    for part, names in _NAMES.items():
        match = re.fullmatch(f"(?:.*?(?=wind))?{_MEAN}({names}){_MEAN}(.*?){_MEAN}", name)
        if not match or re.search("gust|max|min|peak|std", name):
            continue
        if part is WindPart.DIRECTION and match[1] == "wind" and not match[2]:
            continue  # Bare `wind` is a speed, and `wind_deg` a direction.
        if (named := _factor(part, match[2])) is not None:
            factor = _factor(part, simplified(unit)) if unit else named
            return WindChannel(part, factor) if factor else None
    return None
