"""Keeps a trouble that comes and goes from being reported over and over."""

from firedamp_schemas.times import DAY_MS, MINUTE_MS

_HOLD_AFTER_RELAPSE_MS = 10 * MINUTE_MS


class Settling:
    """A trouble is over once it has stayed away for `hold_ms`.

    If it comes back within a day, it must then stay away for well over as long as it did.

    >>> trouble = Settling()
    >>> trouble.occurs(1_000)
    >>> trouble.is_over(2_000)
    True
    >>> trouble.occurs(3_000)
    >>> trouble.is_over(4_000), trouble.is_over(4_000_000)
    (False, True)
    """

    def __init__(self, hold_ms: int = 0) -> None:
        self._first_hold_ms = self._hold_ms = hold_ms
        self._last_ms: int | None = None
        self._stands = False

    def occurs(self, time_ms: int) -> None:
        if not self._stands and self._last_ms is not None:
            away_ms = time_ms - self._last_ms
            relapsed = away_ms < DAY_MS
            longer_ms = max(_HOLD_AFTER_RELAPSE_MS, min(3 * away_ms, DAY_MS))
            self._hold_ms = longer_ms if relapsed else self._first_hold_ms
        self._last_ms, self._stands = time_ms, True

    def is_over(self, time_ms: int) -> bool:
        if self._last_ms is None or time_ms - self._last_ms >= self._hold_ms:
            self._stands = False
        return not self._stands
