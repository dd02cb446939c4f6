"""Takes rows from payloads of any format, and applies the rules for names and times to them."""

import struct
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any

import numpy as np

from firedamp.domain.messages import Message
from firedamp.domain.readings import Readings
from firedamp.payloads import native
from firedamp.payloads.batching import Columns, Part, assemble
from firedamp.payloads.clock import (
    EARLIEST_MS,
    MAX_AHEAD_MS,
    Timeline,
    TimeMemory,
    clock_problem,
    substitute,
)
from firedamp.payloads.registry import KnownDevice, Registry
from firedamp_schemas.names import DeviceKey

_FRESH_MS = 10_000


@dataclass(slots=True)
class Decoded:
    batches: list[Readings] = field(default_factory=list)
    """The readings, in the order in which they came."""
    receipts: list[tuple[DeviceKey, str, bool]] = field(default_factory=list)
    """Each readable id, rejected or not, and whether its newest reading is over a minute old."""
    rejected: list[tuple[Message, str]] = field(default_factory=list)
    presence: list[tuple[DeviceKey, bool]] = field(default_factory=list)
    clocks: dict[DeviceKey, str | None] = field(default_factory=dict)
    """At first sight and on each change: what is wrong with a device's clock, if anything."""
    faults: dict[DeviceKey, str | None] = field(default_factory=dict)
    """At first sight and on each change: what a device says is wrong with it, if anything."""
    ranges: dict[DeviceKey, dict[str, tuple[float, float]]] = field(default_factory=dict)
    """All the ranges of each device that changed any."""
    skipped: int = 0
    """Messages with nothing to keep: retained values of unknown age, and other topics."""


class Collector:
    """Builds the result of one call to the decoder."""

    def __init__(self, registry: Registry, memory: TimeMemory) -> None:
        self.decoded = Decoded()
        self._registry = registry
        self._memory = memory
        self._parts: list[Part] = []

    def finish(self) -> Decoded:
        self.decoded.batches = assemble(self._parts)
        return self.decoded

    def add_usual(
        self,
        device: KnownDevice,
        time: object,
        values: object,
        message: Message,
        message_id: str | None,
    ) -> int | None:
        """A short cut through `add` for one sound reading that is shaped like the one before."""
        columns = device.columns
        if (
            type(time) is not int
            or type(values) is not dict
            or not EARLIEST_MS <= time <= message.arrival_ms + MAX_AHEAD_MS
            or tuple(values) != columns.names
            or device.clock_problem
        ):
            return None
        try:
            packed = columns.pack(time, *values.values())
        except struct.error:
            return None
        if message_id and self._recall(device, message, message_id, time):
            return None
        self._parts.append((device.key, columns, packed))
        device.own_time_ms = time
        return time

    def add(
        self,
        device: KnownDevice,
        channels: tuple[str, ...],
        rows: list[list[Any]],
        message: Message,
        message_id: str | None = None,
    ) -> float:
        """Take all the rows or none, and return the newest time.

        A row is the epoch milliseconds that it claims, then its values as the device sent them.
        """
        columns = device.columns
        if channels != columns.names:
            columns = self._registry.columns(channels)
        if not rows or not channels:
            return message.arrival_ms
        packed = _pack(columns, rows)
        claimed = [row[0] for row in rows]
        latest_ms = message.arrival_ms + MAX_AHEAD_MS
        unusable = [time for time in claimed if not EARLIEST_MS <= time <= latest_ms]
        if unusable and message.retained and message_id is None:
            self.decoded.skipped += 1
            return message.arrival_ms
        if columns is not device.columns:
            self._registry.admit(device, columns)

        newest = -np.inf if unusable else max(claimed)
        anchor = self._recall(device, message, message_id, newest) if message_id else None
        if anchor is None:
            self._note_clock(device, clock_problem(claimed[-1], message.arrival_ms))
            if unusable:
                anchor = self._reserve(device, claimed, message, message_id)
            else:
                device.own_time_ms = newest
        if anchor is not None:
            packed, newest = _retime(packed, claimed, anchor), anchor
        self._parts.append((device.key, columns, packed))
        return newest

    def _recall(
        self, device: KnownDevice, message: Message, message_id: str, newest_ms: float
    ) -> int | None:
        """A time that is usable now may have lain in the future when its message first came."""
        if device.timeline is None and abs(newest_ms - message.arrival_ms) < _FRESH_MS:
            return None
        return self._memory.recall(device.key, message_id)

    def _reserve(
        self, device: KnownDevice, claimed: list[float], message: Message, message_id: str | None
    ) -> int:
        device.timeline = device.timeline or Timeline()
        anchor = device.timeline.reserve(claimed, message.arrival_ms, device.own_time_ms)
        if message_id:
            self._memory.remember(device.key, message_id, anchor)
        return anchor

    def _note_clock(self, device: KnownDevice, problem: str | None) -> None:
        if problem != device.clock_problem:
            device.clock_problem = self.decoded.clocks[device.key] = problem


def _pack(columns: Columns, rows: list[list[Any]]) -> bytes:
    try:
        return b"".join(starmap(columns.pack, rows))
    except struct.error:
        names = columns.names
        return b"".join(columns.pack(row[0], *native.numbers(names, row[1:])) for row in rows)


def _retime(packed: bytes, claimed: list[float], anchor_ms: int) -> bytes:
    if len(claimed) == 1:
        return struct.pack("d", anchor_ms) + packed[8:]
    table = np.frombuffer(packed).reshape(len(claimed), -1).copy()
    table[:, 0] = substitute(np.array(claimed, np.float64), anchor_ms)
    return table.tobytes()
