"""Measures the time in which a device that spoke would have been heard. Only that is silence."""

import time
from typing import NamedTuple

TICK_S = 1.0


class Lap(NamedTuple):
    """The time since the last tick."""

    elapsed_s: float
    listened_s: float


class ListeningClock:
    def __init__(self) -> None:
        self.since_connect_s = 0.0
        self._listened_s = 0.0
        self._ticked_at = self._stepped_at = time.monotonic()

    def step(self, *, is_listening: bool) -> Lap | None:
        """Call this on each turn of the loop. It returns a lap whenever a tick is due."""
        now = time.monotonic()
        step_s, self._stepped_at = now - self._stepped_at, now
        if is_listening:
            # A step longer than a tick means that the process stalled, and heard nothing meanwhile.
            heard_s = min(step_s, TICK_S)
            self._listened_s += heard_s
            self.since_connect_s += heard_s
        if now - self._ticked_at < TICK_S:
            return None
        lap = Lap(now - self._ticked_at, self._listened_s)
        self._ticked_at, self._listened_s = now, 0.0
        return lap
