"""Devices' times: reading them, and substituting for those that cannot be right."""

import math
from array import array
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from firedamp.domain.text import quoted
from firedamp.payloads.values import PayloadError
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import DAY_MS

EARLIEST_MS = 978_307_200_000
"""The start of 2001. Unset clocks count up from 1970, or from 2000 on an ESP32."""
MAX_AHEAD_MS = 300_000
"""How far a clock may run ahead of the sink's before its times count as being in the future."""
LARGEST_SECONDS = 1e11
"""Epoch times below this are seconds: as milliseconds they would lie before 1974."""
NO_ZONE = -math.inf
"""Stands for a time that names no moment, since it has no offset."""

_UNSET_2000_S = 946_684_800
_LONGEST_GAP_MS = DAY_MS
_SHIFTS_TRIED = 100
_REMEMBERED_SINGLES = 256
_REMEMBERED_ROWS = 100_000


class TimeMemory(Protocol):
    """Keeps the arrival time that a message was given, so that a resend gets the same times."""

    def recall(self, device: DeviceKey, message_id: str, /) -> int | None: ...

    def remember(self, device: DeviceKey, message_id: str, time_ms: int, /) -> None: ...


class NoMemory:
    """For callers that see each message once."""

    def recall(self, device: DeviceKey, message_id: str, /) -> int | None:
        return None

    def remember(self, device: DeviceKey, message_id: str, time_ms: int, /) -> None:
        """Forget it at once."""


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
    if isinstance(time, int | float):
        return time * 1000.0 if time < LARGEST_SECONDS else float(time)
    if time is None:
        return math.nan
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


def clock_problem(claimed: float, arrival_ms: int) -> str | None:
    """What is wrong with the clock that gave this time, in words that stay the same."""
    if claimed == NO_ZONE:
        return "its times have no offset, such as Z or +01:00, so arrival times are used"
    if claimed < EARLIEST_MS:
        return "its clock is not set, so arrival times are used"
    if claimed > arrival_ms + MAX_AHEAD_MS:
        return "its clock is ahead of this server's, so arrival times are used"
    return None


def substitute(claimed: NDArray[np.float64], anchor_ms: int) -> NDArray[np.float64]:
    """Move the unusable times so that they keep their spacing and the last is at the anchor."""
    times = np.rint(claimed)
    moved = _unusable(claimed, anchor_ms)
    if moved.any():
        with np.errstate(invalid="ignore", over="ignore"):
            gaps = np.diff(times[moved])
        # A row with no time, or a clock that stands still or jumps, gives no spacing to keep.
        gaps[~((gaps >= 1) & (gaps <= _LONGEST_GAP_MS))] = 1
        offsets = np.concatenate(([0], np.cumsum(gaps)))
        times[moved] = anchor_ms - offsets[-1] + offsets
    return times


def _unusable(claimed: NDArray[np.float64], anchor_ms: int) -> NDArray[np.bool_]:
    runs_ahead = (claimed > anchor_ms + MAX_AHEAD_MS).any()
    return ~(claimed >= EARLIEST_MS) | (runs_ahead & (claimed > anchor_ms))


class Timeline:
    """The times that one device has been given, so that none is given twice.

    A reading's identity is its device and time: two with the same time would be stored as one.
    """

    __slots__ = ("_given", "_latest", "_room")

    def __init__(self) -> None:
        self._given = array("d")
        self._latest = 0
        self._room = _REMEMBERED_SINGLES

    def reserve(self, claimed: Sequence[float], arrival_ms: int, own_ms: float) -> int:
        """Choose a message's anchor: the first from its arrival on that puts no row on another.

        `own_ms` is the last time that the device gave by itself.
        """
        anchor = max(arrival_ms, self._latest + 1)
        if len(claimed) == 1:
            anchor += anchor == own_ms
            self._given.append(anchor)
        else:
            anchor = self._reserve_rows(np.array(claimed), anchor, own_ms)
        self._latest = anchor
        if len(self._given) > 2 * self._room:
            del self._given[: -self._room]
        return anchor

    def _reserve_rows(self, claimed: NDArray[np.float64], anchor: int, own_ms: float) -> int:
        moved = _unusable(claimed, anchor)
        offsets = substitute(claimed, anchor)[moved] - anchor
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
