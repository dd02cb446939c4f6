"""Turns a site's readings into the mean of each series in each minute."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from firedamp.plume.arrays import Floats, Integers
from firedamp_schemas.times import MINUTE_MS

_GRACE_MINUTES = 1
"""How long a minute waits for late readings."""
_MOST_AHEAD_MINUTES = 60
_SET_BACK_MINUTES = 24 * 60


@dataclass(slots=True)
class Clock:
    """The latest minute that two devices have reached, so that one wrong clock cannot move it."""

    minute: int = -1
    leader: str = ""
    latest: dict[str, int] = field(default_factory=dict)
    """Each device's minute in its last reading."""

    def hear(self, device: str, minute: int) -> None:
        lead = self.latest.get(self.leader, -1)
        self.latest[device] = minute
        if len(self.latest) == 1:
            self.minute, self.leader = minute, device
        elif minute < self.minute - _SET_BACK_MINUTES:
            agreeing = sum(abs(each - minute) <= 5 for each in self.latest.values())
            if 2 * agreeing > len(self.latest):  # It was the clock that was wrong.
                self.minute, self.leader = minute, device
        elif device != self.leader:
            self.minute = max(self.minute, min(minute, lead))
            self.leader = device if minute > lead else self.leader


class Minute(NamedTuple):
    number: int
    """Counted from the epoch."""
    means: Floats
    """NaN for a series with no value."""
    closed_ms: int
    """The time of the reading that showed it to be over."""


@dataclass(slots=True)
class Minutes:
    clock: Clock = field(default_factory=Clock)
    pending: dict[int, Floats] = field(default_factory=dict)
    """The sums and the counts of each minute that is not over."""

    def take(
        self, devices: list[str], times: Integers, series: Integers, values: Floats, width: int
    ) -> Iterator[Minute]:
        """Add rows of values, each with the number of its series, and yield the minutes that end.

        Sums are made in the order of the rows, so they are the same wherever batches are cut.
        """
        minutes, clock, begun = times // MINUTE_MS, self.clock, 0
        for row, (device, minute) in enumerate(zip(devices, minutes.tolist(), strict=True)):
            if clock.latest.get(device) == minute:
                continue
            before = clock.minute
            clock.hear(device, minute)
            if clock.minute != before:
                self._add(before, minutes[begun:row], series[begun:row], values[begun:row], width)
                begun = row
                yield from self.close(clock.minute - _GRACE_MINUTES, int(times[row]), width)
                if clock.minute < before:
                    self.pending.clear()
        self._add(clock.minute, minutes[begun:], series[begun:], values[begun:], width)

    def close(self, before: int, closed_ms: int, width: int) -> Iterator[Minute]:
        for number in sorted(each for each in self.pending if each < before):
            sums, counts = _widened(self.pending.pop(number), width)
            yield Minute(number, sums / np.where(counts, counts, np.nan), closed_ms)

    def _add(
        self, now: int, minutes: Integers, series: Integers, values: Floats, width: int
    ) -> None:
        present = ~np.isnan(values)
        for minute in set(minutes.tolist()):
            if -_GRACE_MINUTES <= minute - now <= _MOST_AHEAD_MINUTES:
                totals = self.pending[minute] = _widened(self.pending.get(minute, _NONE), width)
                chosen = present & (minutes == minute)[:, None]
                np.add.at(totals[0], series[chosen], values[chosen])
                np.add.at(totals[1], series[chosen], 1.0)


_NONE = np.zeros((2, 0))


def _widened(totals: Floats, width: int) -> Floats:
    missing = width - totals.shape[1]
    return np.hstack([totals, np.zeros((2, missing))]) if missing else totals
