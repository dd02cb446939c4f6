"""A board's clocks, whose tick counter wraps and whose calendar may begin in 2000."""

import binascii
import os
import time

from firedamp_edge.core.clock import EARLIEST_DATE_MS, TimeSource

_FROM_1970_TO_2000_MS = 946_684_800_000
_TRUST_MS = 6 * 3_600_000


class BoardTime(TimeSource):
    """The calendar counts only for a while after NTP has set it, as a board's crystal drifts."""

    def __init__(self) -> None:
        self.boot_id = binascii.hexlify(os.urandom(6)).decode()
        self._epoch_ms = _FROM_1970_TO_2000_MS if time.gmtime(0)[0] == 2000 else 0
        self._ticks = time.ticks_ms()
        self._uptime_ms = 0
        self._trusted_until_ms = 0

    def uptime_ms(self) -> int:
        ticks = time.ticks_ms()
        self._uptime_ms += int(time.ticks_diff(ticks, self._ticks))
        self._ticks = ticks
        return self._uptime_ms

    def calendar_was_set(self) -> None:
        self._trusted_until_ms = self.uptime_ms() + _TRUST_MS

    def date_ms(self) -> int | None:
        date_ms = time.time_ns() // 1_000_000 + self._epoch_ms
        trusted = self.uptime_ms() < self._trusted_until_ms
        return date_ms if trusted and date_ms >= EARLIEST_DATE_MS else None
