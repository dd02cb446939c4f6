"""Devices' times: reading them, and substituting for those that cannot be right."""

import math
from array import array
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firedamp.domain.text import quoted
from firedamp.payloads.values import PayloadError
from firedamp_schemas.times import DAY_MS

EARLIEST_MS = 978_307_200_000
"""The start of 2001. Unset clocks count up from 1970, or from 2000 on an ESP32."""
MAX_AHEAD_MS = 300_000
"""How far a clock may run ahead of the sink's before its times count as being in the future."""
MENDED_AHEAD_MS = 60_000
"""How near a clock that was ahead must come before it is believed again."""
WEEK_MS = 7 * DAY_MS
MAX_WEEKS = 60
"""In how many weeks one message may have readings. InfluxDB makes a shard for each."""
LARGEST_SECONDS = 1e11
"""Epoch times below this are seconds: as milliseconds they would lie before 1974."""
NO_ZONE = -math.inf
"""Stands for a time that names no moment, since it has no offset."""

_UNSET_2000_S = 946_684_800
_LONGEST_GAP_MS = DAY_MS
_SHIFTS_TRIED = 100
_REMEMBERED_SINGLES = 256
_REMEMBERED_ROWS = 100_000


class Anchor(NamedTuple):
    """The time given to the last of a message's moved rows."""

    time_ms: int
    of_tie: bool = False
    """The moved rows are those that share the first row's time, rather than the unusable ones."""

    def as_number(self) -> int:
        return -self.time_ms if self.of_tie else self.time_ms

    @classmethod
    def from_number(cls, number: int) -> Self:
        return cls(abs(number), number < 0)


def claimed_times(times: Sequence[object], zone: tzinfo | None = None) -> list[float]:
    """The epoch milliseconds that a message's rows claim; NaN where a row claims none."""
    claimed = [claimed_time(time, zone) for time in times]
    if len(times) > 1 and any(map(_is_unset, claimed)) and _counts_milliseconds(times):
        return [
            float(time) if isinstance(time, int) and time < _UNSET_2000_S else claim
            for time, claim in zip(times, claimed, strict=True)
        ]
    return claimed


def claimed_time(time: object, zone: tzinfo | None = None) -> float:
    if time is None:
        return math.nan
    if isinstance(time, int | float):
        return time * 1000.0 if time < LARGEST_SECONDS else float(time)
    if isinstance(time, str):
        return _claimed_in_text(time, zone)
    raise PayloadError(f"the time {quoted(time)} is neither a number nor text")


def _claimed_in_text(text: str, zone: tzinfo | None) -> float:
    try:
        if ":" not in text and "T" not in text:
            return claimed_time(float(text or "nan"))
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise PayloadError(
            f"the time {quoted(text)} is neither ISO 8601 nor epoch seconds or milliseconds"
        ) from None
    if moment.tzinfo is None:
        if zone is None and moment.year > 2000:
            return NO_ZONE
        moment = moment.replace(tzinfo=zone or UTC)
    return round(moment.timestamp() * 1e6) // 1000


def _is_unset(claimed: float) -> bool:
    return claimed < EARLIEST_MS


def _counts_milliseconds(times: Sequence[object]) -> bool:
    """Tell an unset clock's unit by its steps, as its size says nothing: few sample above 10 Hz."""
    counts = [time for time in times if isinstance(time, int) and 0 <= time < _UNSET_2000_S]
    return len(counts) > 1 and float(np.median(np.abs(np.diff(counts)))) >= 100


def check_spread(claimed: Sequence[float], arrival_ms: int) -> None:
    """Refuse times so scattered that storing them would hold up every other device's readings."""
    if len(claimed) > MAX_WEEKS and not max(claimed) - min(claimed) < MAX_WEEKS * WEEK_MS:
        weeks = {time // WEEK_MS for time in claimed if EARLIEST_MS <= time <= arrival_ms}
        if len(weeks) > MAX_WEEKS:
            raise PayloadError(
                f"its times are scattered over {len(weeks):,} weeks, and the limit is {MAX_WEEKS}"
            )


def separate_ties(table: NDArray[np.float64]) -> None:
    """Give rows that share a time, and disagree, a time each. The first column holds the times.

    They go up to a second apart where a later time shows that there is room, and else 1 ms.
    """
    order = np.argsort(table[:, 0], kind="stable")
    times, starts, counts = np.unique(table[order, 0], return_index=True, return_counts=True)
    values = table[order, 1:]
    disagree = (np.fmax.reduceat(values, starts) > np.fmin.reduceat(values, starts)).any(axis=1)
    steps = np.clip(np.diff(times, append=times[-1]) // counts, 1, 1000) * disagree
    places = np.arange(len(order)) - np.repeat(starts, counts)
    table[order, 0] += places * np.repeat(steps, counts)


def substitute(claimed: NDArray[np.float64], anchor: Anchor) -> NDArray[np.float64]:
    """Move rows so that they keep their spacing and the last is at the anchor."""
    times = np.rint(claimed)
    moved = _to_move(claimed, anchor)
    if not moved.any():  # An id has been used again, for other rows.
        return times
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.diff(times[moved])
    # A row with no time, or a clock that stands still or jumps, gives no spacing to keep.
    gaps[~((gaps >= 1) & (gaps <= _LONGEST_GAP_MS))] = 1
    offsets = np.concatenate(([0], np.cumsum(gaps)))
    times[moved] = anchor.time_ms - offsets[-1] + offsets
    return times


def _to_move(claimed: NDArray[np.float64], anchor: Anchor) -> NDArray[np.bool_]:
    if anchor.of_tie:
        return np.equal(claimed, claimed[:1])
    runs_ahead = (claimed > anchor.time_ms + MENDED_AHEAD_MS).any()
    return ~(claimed >= EARLIEST_MS) | (runs_ahead & (claimed > anchor.time_ms))


class Timeline:
    """The times that one device has been given, so that none is given twice.

    A reading's identity is its device and time: two with the same time would be stored as one.
    """

    __slots__ = ("_given", "_latest", "_room")

    def __init__(self) -> None:
        self._given = array("d")
        self._latest = 0
        self._room = _REMEMBERED_SINGLES

    def reserve(self, claimed: Sequence[float], wanted: Anchor, own_ms: float) -> Anchor:
        """Choose a message's anchor: the first from the wanted one on that puts no row on another.

        `own_ms` is the last time that the device gave by itself.
        """
        time_ms = max(wanted.time_ms, self._latest + 1)
        if len(claimed) == 1:
            time_ms += time_ms == own_ms
            self._given.append(time_ms)
        else:
            time_ms = self._reserve_rows(np.array(claimed), Anchor(time_ms, wanted.of_tie), own_ms)
        self._latest = time_ms
        if len(self._given) > 2 * self._room:
            del self._given[: -self._room]
        return wanted if time_ms == wanted.time_ms else Anchor(time_ms, wanted.of_tie)

    def _reserve_rows(self, claimed: NDArray[np.float64], wanted: Anchor, own_ms: float) -> int:
        moved, anchor = _to_move(claimed, wanted), wanted.time_ms
        if not moved.any():  # Earlier messages have pushed the anchor up to these times.
            return anchor
        offsets = substitute(claimed, wanted)[moved] - anchor
        taken = np.concatenate((self._given, np.rint(claimed[~moved]), [own_ms]))
        taken.sort(kind="stable")
        for candidate in range(anchor, anchor + _SHIFTS_TRIED):
            times = offsets + candidate
            if not (taken[np.searchsorted(taken[:-1], times)] == times).any():
                break
        else:
            candidate = int(max(taken[-1], anchor) + 1 - offsets[0])
        self._given.extend((offsets + candidate).tolist())
        # Rows reach back in time, so all that was given within their reach must stay known.
        within_reach = int((taken >= candidate + offsets[0]).sum()) + len(offsets)
        self._room = min(max(self._room, 2 * within_reach), _REMEMBERED_ROWS)
        return candidate
