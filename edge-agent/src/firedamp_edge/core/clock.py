"""Dates for readings, on a device whose clock may be unset, or may step."""

EARLIEST_DATE_MS = 1_735_689_600_000
"""2025. A clock that shows an earlier date has not been set."""

_TOLERANCE_MS = 500
_LONGEST_HOLD_MS = 60_000
_ASK_AGAIN_MS = 3_600_000


class TimeSource:
    """The platform's clocks."""

    boot_id: str
    """Letters and digits that change whenever uptime starts again."""

    def uptime_ms(self) -> int:
        raise NotImplementedError

    def date_ms(self) -> int | None:
        """Milliseconds since 1970, or None while the platform does not know them."""
        raise NotImplementedError


class Clock:
    """Uptime plus an offset, which comes from the platform or, failing that, from the sink."""

    def __init__(self, source: TimeSource) -> None:
        self._source = source
        self._platform_knows = False
        self._heard_ms = -_ASK_AGAIN_MS
        self._last_stamp = -1
        self._last_asked = self._last_uptime_ms = -1
        self.boot_id = source.boot_id
        self.uptime_ms = source.uptime_ms
        self.offset_ms: int | None = None

    def update(self) -> None:
        before_ms = self.uptime_ms()
        date_ms = self._source.date_ms()
        self._platform_knows = date_ms is not None
        # A pause between reading the two clocks would look like a step.
        if date_ms is not None and self.uptime_ms() - before_ms < _TOLERANCE_MS:
            self._follow(date_ms - before_ms)

    def wants_time(self) -> bool:
        return not self._platform_knows and self.uptime_ms() - self._heard_ms >= _ASK_AGAIN_MS

    def hear(self, sink_ms: int) -> None:
        if self.wants_time() and sink_ms >= EARLIEST_DATE_MS:
            self._heard_ms = self.uptime_ms()
            self._follow(sink_ms - self._heard_ms)

    def _follow(self, offset_ms: int) -> None:
        if self.offset_ms is None or abs(offset_ms - self.offset_ms) > _TOLERANCE_MS:
            self.offset_ms = offset_ms

    def stamp(self, uptime_ms: int) -> int:
        """A reading's date, or its uptime while there is no date.

        The sink knows a reading by its time, so a small step back must not repeat one.
        """
        stamp = uptime_ms + (self.offset_ms or 0)
        if stamp == self._last_asked and uptime_ms == self._last_uptime_ms:
            return self._last_stamp  # A gateway's devices share a turn's time.
        self._last_asked, self._last_uptime_ms = stamp, uptime_ms
        if self._last_stamp - _LONGEST_HOLD_MS < stamp <= self._last_stamp:
            stamp = self._last_stamp + 1
        self._last_stamp = stamp
        return stamp
