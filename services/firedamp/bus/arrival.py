"""When messages arrive, and whether they may have waited."""

import time

from firedamp_schemas.times import DAY_MS

CATCH_UP_RATE = 0.05
LONGEST_HELD_STEP_MS = DAY_MS
STALL_MS = 2_000
QUEUE_ENDS_AFTER_MS = 2_000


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


class QueueWatch:
    """Knows when the messages that arrive may have waited at the broker, and since when."""

    def __init__(self, kept_up_ms: int = 0) -> None:
        self.kept_up_ms = kept_up_ms
        """When the client last took messages as they came; 0 if it never has."""
        self._behind_until_ms = 0

    def waiting_since_ms(self, now_ms: int) -> int:
        """Call before each read. 0 while the client keeps up."""
        if now_ms - max(self.kept_up_ms, self._behind_until_ms) > STALL_MS:
            self.note_queue(now_ms)
        if now_ms < self._behind_until_ms:
            return self.kept_up_ms
        self.kept_up_ms = now_ms
        return 0

    def note_queue(self, now_ms: int) -> None:
        """MQTT marks no end to a queue, so it counts as going on for a moment."""
        if self.kept_up_ms:
            self._behind_until_ms = now_ms + QUEUE_ENDS_AFTER_MS
