"""Turns a site's readings into the mean of each series in each minute."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from firedamp.plume.arrays import Flags, Floats, Integers
from firedamp_schemas.times import MINUTE_MS

_PATIENCE_MINUTES = 15
"""How long a minute waits for a device that lags behind the others."""
_MOST_AHEAD_MINUTES = 60
_SET_BACK_MINUTES = 24 * 60


@dataclass(slots=True)
class SiteClock:
    """The first minute that is not over, by the readings' own times.

    It takes two devices to move it on, so that one wrong clock cannot.
    """

    minute: int = -1
    front: int = -1
    """The latest minute that two devices have reached."""
    leader: str = ""
    latest: dict[str, int] = field(default_factory=dict)
    """Each device's minute in its last reading."""
    crowds: dict[int, int] = field(default_factory=dict)
    """How many devices are at each of those minutes."""

    def hear(self, device: str, minute: int) -> None:
        lead, crowds = self.latest.get(self.leader, -1), self.crowds
        if (left := self.latest.get(device)) is not None and (stay := crowds.pop(left) - 1):
            crowds[left] = stay
        self.latest[device], crowds[minute] = minute, crowds.get(minute, 0) + 1
        if len(self.latest) == 1 or self._was_wrong(minute):
            self.minute, self.front, self.leader = minute, minute, device
            return
        if device != self.leader:
            self.front = max(self.front, min(minute, lead))
            self.leader = device if minute > lead else self.leader
        awaited = range(max(self.minute, self.front - _PATIENCE_MINUTES), self.front)
        self.minute = next((each for each in awaited if each in crowds), self.front)

    def _was_wrong(self, minute: int) -> bool:
        """Whether most devices agree on a time long before the clock's."""
        if minute >= self.minute - _SET_BACK_MINUTES:
            return False
        agreeing = sum(self.crowds.get(each, 0) for each in range(minute - 5, minute + 6))
        return 2 * agreeing > len(self.latest)


class Minute(NamedTuple):
    number: int
    """Counted from the epoch."""
    means: Floats
    """NaN for a series with no value."""
    closed_ms: int
    """The time of the reading that showed it to be over."""


@dataclass(slots=True)
class Minutes:
    clock: SiteClock = field(default_factory=SiteClock)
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
                yield from self.close(clock.minute, int(times[row]), width)
                if clock.minute < before:
                    self.pending.clear()
        self._add(clock.minute, minutes[begun:], series[begun:], values[begun:], width)

    def close(self, before: int, closed_ms: int, width: int) -> Iterator[Minute]:
        for number in sorted(each for each in self.pending if each < before):
            sums, counts = _widened(self.pending.pop(number), width)
            yield Minute(number, sums / np.where(counts, counts, np.nan), closed_ms)

    def drop(self, series: Flags) -> None:
        """Take these series out of the minutes that are not over."""
        for totals in self.pending.values():
            totals[:, series[: totals.shape[1]]] = 0

    def _add(
        self, now: int, minutes: Integers, series: Integers, values: Floats, width: int
    ) -> None:
        present = ~np.isnan(values)
        for minute in set(minutes.tolist()):
            if 0 <= minute - now <= _MOST_AHEAD_MINUTES:
                totals = self.pending[minute] = _widened(self.pending.get(minute, _NONE), width)
                chosen = present & (minutes == minute)[:, None]
                np.add.at(totals[0], series[chosen], values[chosen])
                np.add.at(totals[1], series[chosen], 1.0)


_NONE = np.zeros((2, 0))


def _widened(totals: Floats, width: int) -> Floats:
    missing = width - totals.shape[1]
    return np.hstack([totals, np.zeros((2, missing))]) if missing else totals
