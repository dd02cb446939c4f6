"""Numbers, times and addresses as the pages show them."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Protocol
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

_UNITS = ((86_400, "d"), (3600, "h"), (60, "min"))


class NamesDevice(Protocol):
    site: str
    device: str


def number(value: float | None, digits: int = 3) -> str:
    """At least `digits` significant digits, and an exponent only at the extremes."""
    if value is None or not math.isfinite(value):
        return "\N{EN DASH}"
    if value and not 1e-4 <= abs(value) < 1e10:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    text = f"{value + 0:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def duration(seconds: float) -> str:
    """Rounded down, in the largest unit that is not too coarse."""
    for size, unit in _UNITS:
        if seconds >= 2 * size or (seconds >= size and (size == 60 or seconds % size == 0)):
            return f"{int(seconds // size)} {unit}"
    return f"{number(seconds) if seconds < 1 else int(seconds)} s"


def words(identifier: str) -> str:
    text = identifier.replace("_", " ")
    return text[:1].upper() + text[1:]


def device_url(device: NamesDevice, path: str = "/device", **more: object) -> str:
    """Names go in the query, since a browser would resolve a device called `..` in a path."""
    given = {name: value for name, value in more.items() if value is not None}
    return f"{path}?{urlencode({'site': device.site, 'device': device.device, **given})}"


def time_zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (LookupError, ValueError, OSError):
        return UTC


@dataclass(frozen=True)
class Clock:
    """The present, in the reader's time zone."""

    now_ms: int
    zone: tzinfo

    def local(self, time_ms: int) -> datetime:
        return datetime.fromtimestamp(time_ms / 1000, self.zone)

    def date(self, time_ms: int) -> str:
        moment = self.local(time_ms)
        year = "" if moment.year == self.local(self.now_ms).year else f" {moment.year}"
        return f"{moment.day} {moment:%b}{year}"

    def time(self, time_ms: int) -> str:
        """With its date, unless that is today."""
        moment = self.local(time_ms)
        if moment.date() == self.local(self.now_ms).date():
            return f"{moment:%H:%M:%S}"
        return f"{self.date(time_ms)}, {moment:%H:%M}"

    def ago(self, time_ms: int) -> str:
        seconds = (self.now_ms - time_ms) // 1000
        if abs(seconds) < 5:
            return "just now"
        return f"{duration(seconds)} ago" if seconds > 0 else f"in {duration(-seconds)}"
