"""The clock that dates arrivals."""

import time

from firedamp_schemas.times import DAY_MS

CATCH_UP_RATE = 0.05
LONGEST_HELD_STEP_MS = DAY_MS


class ArrivalClock:
    """Wall time that runs a little slow, rather than backwards, when the system clock is set back.

    Arrival times date the readings of devices with no clock, and decide whose clock is in the
    future. A step back would put new readings among old ones, where they would pass for repeats.
    """

    def __init__(self) -> None:
        self._monotonic_s = time.monotonic()
        self._time_ms = time.time() * 1000

    def now_ms(self) -> int:
        monotonic_s, wall_ms = time.monotonic(), time.time() * 1000
        held_ms = self._time_ms + (monotonic_s - self._monotonic_s) * 1000 * (1 - CATCH_UP_RATE)
        self._time_ms = held_ms if 0 < held_ms - wall_ms < LONGEST_HELD_STEP_MS else wall_ms
        self._monotonic_s = monotonic_s
        return int(self._time_ms)
