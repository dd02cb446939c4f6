"""The stretch of time that a chart shows, and how an address names it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import Depends, HTTPException, Query, Request

from firedamp.console.formatting import Clock
from firedamp.console.rendering import clock_for
from firedamp.domain.time import Span
from firedamp_schemas.alarms import GAS_KINDS, AlarmEvent
from firedamp_schemas.state import DeviceState
from firedamp_schemas.times import DAY_MS, HOUR_MS, MINUTE_MS, to_iso, to_ms

Window = Literal["5m", "15m", "1h", "6h", "24h", "7d", "30d", "1y"]
WINDOWS: dict[Window, int] = {
    "5m": 5 * MINUTE_MS,
    "15m": 15 * MINUTE_MS,
    "1h": HOUR_MS,
    "6h": 6 * HOUR_MS,
    "24h": DAY_MS,
    "7d": 7 * DAY_MS,
    "30d": 30 * DAY_MS,
    "1y": 365 * DAY_MS,
}
_SHORTEST_MS, _LONGEST_MS = 10_000, 30 * WINDOWS["1y"]
_YEARS = range(1970, 2200)
_ENOUGH_READINGS = 30


@dataclass(frozen=True)
class Period:
    length_ms: int
    end_ms: int | None = None
    """None if it follows the present."""

    @classmethod
    def between(cls, start_ms: int, end_ms: int) -> "Period":
        return cls(min(max(end_ms - start_ms, _SHORTEST_MS), _LONGEST_MS), end_ms)

    @classmethod
    def around(cls, start_ms: int, end_ms: int, interval_s: float | None = None) -> "Period":
        """The period around a span, with enough on either side to show what the air was like."""
        readings_ms = round((interval_s or 0) * 1000 * _ENOUGH_READINGS / 2)
        margin_ms = max((end_ms - start_ms) // 2, readings_ms, 5 * MINUTE_MS)
        return cls.between(start_ms - margin_ms, end_ms + margin_ms)

    def span(self, now_ms: int) -> Span:
        end_ms = now_ms if self.end_ms is None else self.end_ms
        return Span(end_ms - self.length_ms, end_ms)

    def moved(self, now_ms: int, shift: float = 0.0, zoom: float = 1.0) -> "Period":
        """Shifted by a share of its length and stretched about its middle, up to the present."""
        start_ms, _ = self.span(now_ms)
        length_ms = round(self.length_ms * zoom)
        end_ms = min(round(start_ms + self.length_ms * (0.5 + shift) + length_ms / 2), now_ms)
        return Period.between(end_ms - length_ms, end_ms)

    @property
    def window(self) -> Window | None:
        named = (name for name, size in WINDOWS.items() if size == self.length_ms)
        return next(named, None) if self.end_ms is None else None

    @property
    def query(self) -> dict[str, str | None]:
        """The parameters that name this period in an address. One that is None is left out."""
        if self.end_ms is None:
            return {"window": self.window, "from": None, "to": None}
        start, end = (to_iso(time_ms // 1000 * 1000) for time_ms in self.span(self.end_ms))
        return {"window": None, "from": start.replace(".000", ""), "to": end.replace(".000", "")}


def fitting(device: DeviceState | None, alarms: Sequence[AlarmEvent], now_ms: int) -> Period:
    """The shortest window with enough readings in it, and some time before the alarms began.

    A device that has long been silent shows its last readings.
    """
    last_ms = (device and device.last_reading) or now_ms
    end_ms = last_ms + MINUTE_MS if now_ms - last_ms > DAY_MS else None
    starts = [
        alarm.raised_at or alarm.time
        for alarm in alarms
        if alarm.kind in GAS_KINDS and alarm.needs_attention
    ]
    readings_ms = ((device and device.interval_s) or 0) * 1000 * _ENOUGH_READINGS
    needed_ms = max(readings_ms, ((end_ms or now_ms) - min([last_ms, *starts])) * 1.25)
    return Period(
        next((size for size in WINDOWS.values() if size >= needed_ms), WINDOWS["1y"]), end_ms
    )


def moment_in(text: str, clock: Clock) -> int:
    """A date or a time from an address. One with no offset is in the reader's zone."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = None
    if moment is None or moment.year not in _YEARS:
        sentence = "Give a time from 1970 to 2199, such as 2026-03-01T14:30."
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, sentence)
    return to_ms(moment.replace(tzinfo=moment.tzinfo or clock.zone))


async def _asked(
    request: Request,
    window: Window | None = None,
    start: Annotated[str, Query(alias="from")] = "",
    end: Annotated[str, Query(alias="to")] = "",
) -> Period | None:
    if not (start or end):
        return Period(WINDOWS[window]) if window else None
    clock = clock_for(request)
    end_ms = moment_in(end, clock) if end else clock.now_ms
    start_ms = moment_in(start, clock) if start else end_ms - WINDOWS[window or "24h"]
    if end_ms <= start_ms:
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, "The end must come after the start.")
    return Period.between(start_ms, end_ms)


AskedPeriod = Annotated[Period | None, Depends(_asked)]
