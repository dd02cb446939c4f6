"""Linux's clocks."""

import ctypes
import time
from pathlib import Path

from firedamp_edge.core.clock import EARLIEST_DATE_MS, TimeSource

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_SAVED_DATES = (Path("/etc/fake-hwclock.data"), Path("/var/lib/systemd/timesync/clock"))
"""With one of these files, the machine boots with the plausible but wrong date of its last stop."""
_TIME_ERROR = 5


def _kernel_is_synchronised() -> bool:
    timex = ctypes.create_string_buffer(512)  # Zeroed, so the call only reads.
    return ctypes.CDLL(None).adjtimex(timex) not in (-1, _TIME_ERROR)


class SystemTime(TimeSource):
    def __init__(self, trust_clock: bool) -> None:
        self.boot_id = _BOOT_ID.read_text().replace("-", "")[:12]
        self._trusted = trust_clock or not any(path.exists() for path in _SAVED_DATES)

    def uptime_ms(self) -> int:
        return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1_000_000

    def date_ms(self) -> int | None:
        self._trusted = self._trusted or _kernel_is_synchronised()
        date_ms = time.time_ns() // 1_000_000
        return date_ms if self._trusted and date_ms >= EARLIEST_DATE_MS else None
