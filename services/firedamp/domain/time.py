"""The present, and spans of time. Times are epoch milliseconds."""

import time
from typing import NamedTuple

from firedamp_schemas.times import DAY_MS, to_iso


class Span(NamedTuple):
    """A span of epoch milliseconds. The default is all the time that InfluxDB can hold."""

    start_ms: int = -9_000_000_000_000
    end_ms: int = 9_000_000_000_000

    def describe(self) -> str:
        return " to ".join(map(short_iso, self))


ALL_TIME = Span()


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def days_ago_ms(days: float) -> int:
    return now_ms() - round(days * DAY_MS)


def short_iso(time_ms: int) -> str:
    return to_iso(time_ms).replace(".000Z", "Z").removesuffix("T00:00:00Z")


def in_utc(time_ms: int, *, seconds: bool = True) -> str:
    """For people to read. The caller adds the zone.

    >>> in_utc(1_798_890_000_999), in_utc(1_798_890_000_999, seconds=False)
    ('2027-01-02 11:40:00', '2027-01-02 11:40')
    """
    return to_iso(time_ms)[: 19 if seconds else 16].replace("T", " ")
