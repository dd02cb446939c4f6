"""One device's clock: whether its times can be believed, and what its readings get if not."""

import math
from collections.abc import Callable
from enum import StrEnum

from firedamp.domain.messages import Message
from firedamp.domain.settling import Settling
from firedamp.payloads.batching import Part, row_values
from firedamp.payloads.clock import (
    EARLIEST_MS,
    MAX_AHEAD_MS,
    MENDED_AHEAD_MS,
    NO_ZONE,
    WEEK_MS,
    Anchor,
    Timeline,
)
from firedamp_schemas.times import HOUR_MS, MINUTE_MS

# A clock that counts whole seconds gives two readings one time now and then, which is no fault.
_STANDS_AFTER_READINGS, _STANDS_AFTER_MS = 3, 5_000
_CROWD = 20
_RUNS_AFTER_TICKS = 3
_STALE_AFTER_MS = 3 * HOUR_MS
_WILD_AFTER_LEAPS = 4
_BEHIND_AFTER_MS, _PACE_TOLERANCE = MINUTE_MS, 0.1


class ClockProblem(StrEnum):
    NO_ZONE = "its times have no offset, such as Z or +01:00, so arrival times are used"
    UNSET = "its clock is not set, so arrival times are used"
    AHEAD = "its clock is ahead of this server's, so arrival times are used"
    STANDS = "its clock gives many readings the same time, so they are dated by their arrival"
    WILD = "its times jump back and forth by weeks, so arrival times are used"
    BEHIND = "its clock is over a week behind this server's, so its readings are stored in the past"
    STALE = "it has repeated one reading, with the same time, for hours"


class DeviceClock:
    def __init__(self) -> None:
        self.problem: ClockProblem | None = None
        self.is_known = False
        """Enough has been seen to say whether it has a problem. One reading cannot clear it."""
        self.is_trusted = False
        """A new and recent time may be taken as it is, with only `tick` to note it."""
        self.has_moved_times = False
        self.time_ms: float = 0
        """The last usable time that the device gave."""
        self._arrival_ms = 0
        self._part: Part | None = None
        self._message_id: str | None = None
        self._tie: _Tie | None = None
        self._timeline: Timeline | None = None
        self._settling = Settling()
        self._stands = self._is_crowded = False
        self._ticks = self._recent_ticks = self._leaps = 0
        self._lag = _Lag()
        self._old_ms = 0.0

    def tick(
        self, time_ms: float, arrival_ms: int, part: Part, message_id: str | None = None
    ) -> None:
        self.time_ms, self._arrival_ms, self._part = time_ms, arrival_ms, part
        self._message_id, self._tie = message_id, None

    def can_use(self, claimed: list[float], arrival_ms: int) -> bool:
        """A clock that was found to be ahead is believed again only when it is nearly right."""
        ahead_ms = MENDED_AHEAD_MS if self.problem is ClockProblem.AHEAD else MAX_AHEAD_MS
        latest_ms = arrival_ms + ahead_ms
        if len(claimed) == 1:  # As in nearly every message.
            return EARLIEST_MS <= claimed[0] <= latest_ms
        return all(EARLIEST_MS <= time <= latest_ms for time in claimed)

    def place(
        self,
        claimed: list[float],
        part: Part,
        message: Message,
        message_id: str | None,
        sent_ms: Callable[[Message], int],
    ) -> Anchor | None:
        """For usable times: the anchor to which `substitute` must move the rows, if any."""
        anchor: Anchor | None
        if self._leaps_about(claimed, message.arrival_ms):
            anchor = self._reserve(claimed, sent_ms(message))
            self._note(ClockProblem.WILD, message.arrival_ms)
        else:
            self._follow_pace(claimed, message)
            anchor = self._keep_apart(claimed, part, message, message_id, sent_ms)
            behind = ClockProblem.BEHIND if self._lag.is_steady else None
            self._note(self._standstill(message) or behind, message.arrival_ms)
        return anchor

    def replace(self, claimed: list[float], message: Message, sent_ms: int) -> Anchor:
        """For times that are not all usable: the anchor to which `substitute` must move them."""
        self.is_known = True
        is_mended = len(claimed) > 1 and self.can_use(claimed[-1:], message.arrival_ms)
        self._note(None if is_mended else _flaw(claimed[-1]), message.arrival_ms)
        return self._reserve(claimed, sent_ms)

    def _note(self, found: ClockProblem | None, arrival_ms: int) -> None:
        if found:
            self.problem, self.is_known = found, True
            self._settling.occurs(arrival_ms)
        elif self.problem and self._settling.is_over(arrival_ms):
            self.problem = None
        self.is_trusted = self.is_known and self.problem is None

    def _follow_pace(self, claimed: list[float], message: Message) -> None:
        newest_ms, old_ms = max(claimed), message.arrival_ms - WEEK_MS
        if newest_ms > old_ms:
            self._recent_ticks += len(set(claimed) - {self.time_ms})
            self.is_known |= self._recent_ticks >= _RUNS_AFTER_TICKS
        if max(newest_ms, self.time_ms) > old_ms:  # A backlog may come between live readings.
            self._lag.forget()
        elif not (message.retained or message.waiting_since_ms):
            self._lag.note(newest_ms, message.arrival_ms)

    def _leaps_about(self, claimed: list[float], arrival_ms: int) -> bool:
        """History runs forwards. Old times that keep leaping back are noise from a broken clock."""
        time_ms = claimed[0]
        if len(claimed) > 1 or time_ms > arrival_ms - WEEK_MS:
            return False
        step_ms, self._old_ms = time_ms - self._old_ms, time_ms
        self._leaps = 0 if abs(step_ms) <= WEEK_MS else self._leaps + (step_ms < 0)
        return self._leaps >= _WILD_AFTER_LEAPS

    def _keep_apart(
        self,
        claimed: list[float],
        part: Part,
        message: Message,
        message_id: str | None,
        sent_ms: Callable[[Message], int],
    ) -> Anchor | None:
        """A reading with the time of the one before it is moved, unless it only repeats it."""
        anchor = None
        is_resent = message_id is not None and message_id == self._message_id
        if claimed[0] != self.time_ms:
            self._ticks += len(set(claimed))
            if self._ticks >= _RUNS_AFTER_TICKS:
                self._stands = self._is_crowded = False
        elif self._part and not is_resent:
            tie = self._tie = self._tie or _Tie(self._part)
            rows = claimed.count(self.time_ms)
            if not message.retained and tie.takes(part, rows, self._stands):
                self._note_tie(tie, sent_ms(message) - self._arrival_ms)
            if tie.readings:
                self.has_moved_times = True
                anchor = Anchor(round(self.time_ms) + tie.offset_ms, of_tie=True)
        if self._stands and not (is_resent or message.retained):
            anchor = self._reserve(claimed, sent_ms(message), of_tie=True)
        if claimed[-1] != self.time_ms:
            self.tick(claimed[-1], message.arrival_ms, part, message_id)
        return anchor

    def _note_tie(self, tie: "_Tie", stood_ms: int) -> None:
        # Half of the wait cannot reach the clock's next tick, however coarse that is.
        tie.offset_ms = max(tie.offset_ms, stood_ms // 2)
        self._ticks = 0
        self._is_crowded |= tie.readings >= _CROWD
        self._stands |= tie.readings >= _STANDS_AFTER_READINGS and stood_ms >= _STANDS_AFTER_MS

    def _standstill(self, message: Message) -> ClockProblem | None:
        if self._stands or self._is_crowded:
            return ClockProblem.STANDS
        only_repeats = self._tie and not self._tie.readings and not message.retained
        is_stale = only_repeats and message.arrival_ms - self._arrival_ms > _STALE_AFTER_MS
        return ClockProblem.STALE if is_stale else None

    def _reserve(self, claimed: list[float], sent_ms: int, *, of_tie: bool = False) -> Anchor:
        """After times that were ahead, run at half pace until the server's clock has caught up.

        A step back would make the new readings pass for late ones.
        """
        if len(claimed) == 1 and self.time_ms > self._arrival_ms:
            sent_ms = max(sent_ms, round(self.time_ms) + (sent_ms - self._arrival_ms) // 2)
        self._timeline, self.has_moved_times = self._timeline or Timeline(), True
        return self._timeline.reserve(claimed, Anchor(sent_ms, of_tie), self.time_ms)


class _Lag:
    """How far old times are behind. A backlog catches up, and a wrong clock keeps its distance."""

    def __init__(self) -> None:
        self.is_steady = False
        self._since: tuple[float, int] | None = None

    def forget(self) -> None:
        self.is_steady, self._since = False, None

    def note(self, time_ms: float, arrival_ms: int) -> None:
        first_ms, first_arrival_ms = self._since = self._since or (time_ms, arrival_ms)
        if (waited_ms := arrival_ms - first_arrival_ms) >= _BEHIND_AFTER_MS:
            self.is_steady |= abs(time_ms - first_ms - waited_ms) <= _PACE_TOLERANCE * waited_ms
            self._since = time_ms, arrival_ms


class _Tie:
    """The readings that claim one time. Only their values tell a new one from a repeat."""

    def __init__(self, first: Part) -> None:
        self._values = row_values(first, -1)
        self.readings = 0
        """How many have come after the first."""
        self.offset_ms = _rows_at_last_time(first) - 1
        """How far after the claimed time the latest was put."""

    def takes(self, part: Part, rows: int, clock_stands: bool) -> bool:
        """Whether a message's first row is a new reading. Other channels only add to the last."""
        values = row_values(part, 0)
        shared = values.keys() & self._values.keys()
        is_known_to_stand = clock_stands or self.readings >= _STANDS_AFTER_READINGS
        is_new = any(is_known_to_stand or values[name] != self._values[name] for name in shared)
        self._values |= values
        if is_new:
            self.readings += rows
            self.offset_ms += rows
        return is_new


def _rows_at_last_time(part: Part) -> int:
    _, columns, packed = part
    times = memoryview(packed).cast("d")[:: len(columns.names) + 1].tolist()
    return times.count(times[-1])


def _flaw(claimed: float) -> ClockProblem | None:
    """What is wrong with an unusable time. To send none at all is no fault."""
    if math.isnan(claimed):
        return None
    if claimed == NO_ZONE:
        return ClockProblem.NO_ZONE
    return ClockProblem.UNSET if claimed < EARLIEST_MS else ClockProblem.AHEAD
