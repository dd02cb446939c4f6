"""Times and addresses as the pages show them."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Protocol
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from firedamp.domain.phrases import counted, duration
from firedamp_schemas.times import to_ms

_UTC_TIME = re.compile(r"\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z")


class NamesDevice(Protocol):
    @property
    def site(self) -> str: ...

    @property
    def device(self) -> str: ...


def words(identifier: str) -> str:
    text = identifier.replace("_", " ")
    return text[:1].upper() + text[1:]


def elapsed(seconds: float) -> str:
    """How long something has lasted, in two units where one would be too coarse.

    >>> elapsed(90), elapsed(9480), elapsed(7200), elapsed(180_000)
    ('90 s', '2 h 38 min', '2 h', '2 days 2 h')
    """
    hours, minutes = divmod(int(seconds // 60), 60)
    days, hours = divmod(hours, 24)
    if days:
        return counted(days, "day") + (f" {hours} h" if hours and days < 10 else "")
    if hours:
        return f"{hours} h" + (f" {minutes} min" if minutes else "")
    return duration(seconds)


def device_url(device: NamesDevice, path: str = "/device", **more: object) -> str:
    """Names go in the query, since a browser would resolve a device called `..` in a path."""
    given = {name: value for name, value in more.items() if value is not None}
    return (
        f"{path}?{urlencode({'site': device.site, 'device': device.device, **given}, doseq=True)}"
    )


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

    def zone_at(self, time_ms: int) -> str:
        """Such as `CEST`, or `UTC+04` where the zone has no letters."""
        name = self.local(time_ms).tzname() or ""
        return name if name.isalpha() else f"UTC{name}"

    def time(self, time_ms: int) -> str:
        """With its zone, and with its date unless that is today."""
        moment = self.local(time_ms)
        is_today = moment.date() == self.local(self.now_ms).date()
        day = "" if is_today else f"{self.date(time_ms)}, "
        return f"{day}{moment:%H:%M:%S} {self.zone_at(time_ms)}"

    def ago(self, time_ms: int) -> str:
        seconds = (self.now_ms - time_ms) // 1000
        if abs(seconds) < 5:
            return "just now"
        return f"{elapsed(seconds)} ago" if seconds > 0 else f"in {elapsed(-seconds)}"

    def localised(self, sentence: str) -> str:
        """The services know no reader's zone, so their sentences give times in UTC."""
        return _UTC_TIME.sub(self._local_text, sentence)

    def _local_text(self, found: re.Match[str]) -> str:
        try:
            return self.time(to_ms(datetime.fromisoformat(found[0])))
        except (ValueError, OverflowError):  # People's own text may only look like a time.
            return found[0]
