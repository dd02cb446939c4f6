"""The values that stand for one device. A node reports only changes, so these are repeated."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import orjson

from firedamp.domain.channels import role_of
from firedamp.domain.messages import Message
from firedamp.payloads.sparkplug.metrics import Sample
from firedamp.payloads.sparkplug.protocol import Address
from firedamp.payloads.vendors.reduced import MAX_FIELDS
from firedamp_schemas import topics
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.readings import MAX_CHANNELS, Status

_ONE_SCAN_MS = 1_000
"""Metrics that a node reads one after another within this time make one reading."""
_IN_FLIGHT_MS = 2_000
"""A repeat waits this long, so that it does not overtake a change that is on its way."""
_ROWS_A_MESSAGE = 500
_LATEST_MS = 2**62
"""An unset clock may give all ones, and time added to that would not fit a JSON number."""
_TOO_MANY = (
    f"only {MAX_CHANNELS} of its metrics are read; choose some with `fields` and `only_listed`, "
    'or set `device_from = "folder"`'
)

Values = dict[str, float]
Row = tuple[int, Values]


class Change(NamedTuple):
    sample: Sample
    values: Values
    """By channel, with NaN if the metric has no usable value now."""
    doubt: str | None


class StandingValues:
    def __init__(self, key: DeviceKey, sender: Address, repeat_ms: int) -> None:
        self.key = key
        self.sender = sender
        self._repeat_ms = repeat_ms
        self._by_metric: dict[str, Values] = {}
        self._doubts: dict[str, str] = {}
        self._time_ms = self._arrival_ms = 0
        """The latest reading's time by the node's clock, and by ours."""

    @property
    def is_live(self) -> bool:
        return bool(self._by_metric)

    def take(self, changes: list[Change], sent_ms: int, cause: Message) -> Iterator[Message]:
        """The readings that the changes make: history as it came, and the rest in full."""
        past = [change for change in changes if change.sample.is_historical]
        rows = [(time_ms, _merged(each.values for each in scan)) for time_ms, scan in _scans(past)]
        if rows:
            yield from self._messages(rows, cause)
        rows = []
        for time_ms, scan in _scans([each for each in changes if not each.sample.is_historical]):
            for change in scan:
                self._note(change)
            rows.append((time_ms, _merged(self._by_metric.values())))
        if rows:
            self._time_ms, self._arrival_ms = max(sent_ms, rows[-1][0]), cause.arrival_ms
            yield from self._messages(rows, cause)

    def repeat(self, now_ms: int) -> Iterator[Message]:
        if not (self._repeat_ms and self._by_metric):
            return
        step_ms = (now_ms - _IN_FLIGHT_MS - self._arrival_ms) // self._repeat_ms * self._repeat_ms
        if step_ms > 0:
            self._time_ms += step_ms
            self._arrival_ms += step_ms
            row = self._time_ms, _merged(self._by_metric.values())
            yield from self._messages([row], Message("", b"", now_ms))

    def lapse(self) -> None:
        """Nothing vouches for the values any longer."""
        self._by_metric.clear()
        self._doubts.clear()

    def status(self, status: Status, arrival_ms: int) -> Message:
        return Message(topics.status(self.key), status.encode(), arrival_ms)

    def _note(self, change: Change) -> None:
        name = change.sample.name
        if name in self._by_metric or len(self._by_metric) < MAX_FIELDS:
            self._by_metric[name] = change.values
        self._doubts.pop(name, None)
        if change.doubt and len(self._doubts) < MAX_CHANNELS - 1:
            self._doubts[name] = change.doubt

    def _messages(self, rows: list[Row], cause: Message) -> Iterator[Message]:
        channels = list(_merged(values for _, values in rows))
        faults = dict(self._doubts)
        if len(channels) > MAX_CHANNELS:
            channels = sorted(channels, key=lambda name: not role_of(name).watched)[:MAX_CHANNELS]
            faults["channels"] = _TOO_MANY
        table = [
            [min(time_ms, _LATEST_MS), *map(values.get, channels)]
            for time_ms, values in rows
            if not all(map(math.isnan, values.values()))
        ]
        for first in range(0, len(table) or 1, _ROWS_A_MESSAGE):
            some = table[first : first + _ROWS_A_MESSAGE]
            body = orjson.dumps({"channels": channels, "rows": some, "faults": faults})
            yield cause._replace(topic=topics.readings(self.key), payload=body)


def _scans(changes: list[Change]) -> Iterator[tuple[int, list[Change]]]:
    """The changes in time order, in groups that each make one reading, with its time."""
    scan: dict[str, Change] = {}
    start_ms = end_ms = 0
    for change in sorted(changes, key=lambda each: each.sample.time_ms):
        sample = change.sample
        if scan and (sample.name in scan or sample.time_ms - start_ms >= _ONE_SCAN_MS):
            yield end_ms, list(scan.values())
            scan = {}
        start_ms, end_ms = start_ms if scan else sample.time_ms, sample.time_ms
        scan[sample.name] = change
    if scan:
        yield end_ms, list(scan.values())


def _merged(parts: Iterable[Values]) -> Values:
    return {channel: value for values in parts for channel, value in values.items()}
