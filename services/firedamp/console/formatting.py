"""Times and addresses as the pages show them."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Protocol
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from firedamp.domain.phrases import duration


class NamesDevice(Protocol):
    site: str
    device: str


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
