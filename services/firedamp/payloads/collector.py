"""Takes rows from payloads of any format, and applies the rules for names and times to them."""

import math
import struct
import zlib
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any

import numpy as np

from firedamp.domain.messages import Message
from firedamp.domain.readings import Readings
from firedamp.payloads import native
from firedamp.payloads.batching import Columns, Part, assemble
from firedamp.payloads.clock import (
    MAX_AHEAD_MS,
    WEEK_MS,
    Anchor,
    check_spread,
    separate_ties,
    substitute,
)
from firedamp.payloads.memory import DecoderMemory
from firedamp.payloads.pacing import Pacer
from firedamp.payloads.registry import KnownDevice, Registry
from firedamp.payloads.values import PayloadError
from firedamp_schemas.names import DeviceKey

_FRESH_MS = 10_000
_MOST_RESENDS_IN_A_ROW = 5


@dataclass(slots=True)
class Decoded:
    batches: list[Readings] = field(default_factory=list)
    """The readings, in the order in which they came."""
    receipts: list[tuple[DeviceKey, str, bool]] = field(default_factory=list)
    """Each readable id, rejected or not, and whether its newest reading is over a minute old."""
    rejected: list[tuple[Message, str]] = field(default_factory=list)
    """Messages that were not read, or only in part, with the reasons."""
    unread: dict[DeviceKey | None, str] = field(default_factory=dict)
    """The last such reason for each device's readings; None stands for devices with no name."""
    presence: list[tuple[DeviceKey, bool]] = field(default_factory=list)
    clocks: dict[DeviceKey, str | None] = field(default_factory=dict)
    """Once it is known, and on each change: what is wrong with a device's clock, if anything."""
    faults: dict[DeviceKey, str | None] = field(default_factory=dict)
    """At first sight and on each change: what a device says is wrong with it, if anything."""
    ranges: dict[DeviceKey, dict[str, tuple[float, float]]] = field(default_factory=dict)
    """All the ranges of each device that changed any."""
    skipped: int = 0
    """Messages with nothing to keep: retained values of unknown age, and other topics."""


class Collector:
    """Builds the result of one call to the decoder."""

    def __init__(self, registry: Registry, memory: DecoderMemory, pacer: Pacer) -> None:
        self.decoded = Decoded()
        self._registry = registry
        self._memory = memory
        self._pacer = pacer
        self._parts: list[Part] = []

    def finish(self) -> Decoded:
        self.decoded.batches = assemble(self._parts)
        return self.decoded

    def add_usual(
        self,
        device: KnownDevice,
        document: dict[str, Any],
        message: Message,
        message_id: str | None,
    ) -> float | None:
        """A short cut through `add` for sound, recent readings in the shape of those before."""
        columns, clock, arrival_ms = device.columns, device.clock, message.arrival_ms
        if not (clock.is_trusted and (names := columns.names)):
            return None
        values = document.get("values")
        try:
            if type(values) is dict and tuple(values) == names and "rows" not in document:
                first = last = oldest = newest = document.get("time", 0)
                packed = columns.pack(first, *values.values())
            elif rows := native.usual_rows(document, names):
                packed = b"".join(starmap(columns.pack, rows))
                first, last, times = rows[0][0], rows[-1][0], sorted({row[0] for row in rows})
                if len(times) < len(rows):
                    return None
                oldest, newest = times[0], times[-1]
            else:
                return None
        except (struct.error, TypeError):
            return None
        is_recent = oldest > arrival_ms - WEEK_MS and newest <= arrival_ms + MAX_AHEAD_MS
        if not is_recent or clock.time_ms in (first, last):
            return None
        if (
            message_id
            and (clock.has_moved_times or abs(arrival_ms - newest) >= _FRESH_MS)
            and self._recall(device, _identity(message_id, packed))
        ):
            return None
        self._parts.append(part := (device.key, columns, packed))
        clock.tick(last, arrival_ms, part)
        return float(newest)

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
        if len(rows) == 1:  # As in nearly every message.
            claimed = rows[0][:1]
        else:
            check_spread(claimed := [row[0] for row in rows], message.arrival_ms)
        is_usable = device.clock.can_use(claimed, message.arrival_ms)
        if not is_usable and message.retained and message_id is None:
            self.decoded.skipped += 1
            return message.arrival_ms
        part = device.key, columns, packed
        if columns is not device.columns:
            part = self._admit(device, part, message)

        clock, newest = device.clock, max(claimed) if is_usable else -math.inf
        identity = _identify(device, message_id, packed) if message_id else None
        anchor = None
        # A time that is usable now may have lain in the future when its message first came.
        if identity and (clock.has_moved_times or abs(message.arrival_ms - newest) >= _FRESH_MS):
            anchor = self._recall(device, identity)
        if anchor is None:
            if is_usable:
                anchor = clock.place(claimed, part, message, identity, self._pacer.sent_ms)
            else:
                anchor = clock.replace(claimed, message, self._pacer.sent_ms(message))
            if anchor is not None and identity:
                self._memory.remember(device.key, identity, anchor.as_number())
            if clock.is_known and clock.problem != device.clock_problem:
                device.clock_problem = self.decoded.clocks[device.key] = clock.problem
        self._parts.append(_dated(part, claimed, anchor))
        return newest if anchor is None or anchor.of_tie else anchor.time_ms

    def reject(self, message: Message, reason: str, device: DeviceKey | None) -> None:
        """Keep a message whose readings are not all taken, and name the device that loses them."""
        self.decoded.rejected.append((message, reason))
        self.decoded.unread[device] = reason

    def _admit(self, device: KnownDevice, part: Part, message: Message) -> Part:
        """A channel past a limit is left out, and the device's others are still taken."""
        key, columns, packed = part
        if (problem := self._registry.admit_channels(device, columns)) is None:
            return part
        kept = [place for place, name in enumerate(columns.names) if name in device.channels]
        if not kept:
            raise PayloadError(problem)
        self.reject(message, problem, key)
        table = np.frombuffer(packed).reshape(-1, len(columns.names) + 1)
        fewer = self._registry.columns(tuple(columns.names[place] for place in kept))
        return key, fewer, table[:, [0, *(place + 1 for place in kept)]].tobytes()

    def _recall(self, device: KnownDevice, identity: str) -> Anchor | None:
        number = self._memory.recall(device.key, identity)
        return None if number is None else Anchor.from_number(number)


def _identity(message_id: str, packed: bytes) -> str:
    """A counter that restarts with its device gives old ids to new readings, so rows count too."""
    return f"{message_id} {zlib.crc32(packed):08x}"


def _identify(device: KnownDevice, message_id: str, packed: bytes) -> str | None:
    """What a resend is known by. None for a device that gives all its messages one id."""
    identity = _identity(message_id, packed)
    if message_id != device.last_id:
        device.last_id, device.last_identity, device.resends = message_id, identity, 0
    else:
        device.resends += 1 if identity == device.last_identity else _MOST_RESENDS_IN_A_ROW
    return identity if device.resends < _MOST_RESENDS_IN_A_ROW else None


def _pack(columns: Columns, rows: list[list[Any]]) -> bytes:
    try:
        return columns.pack(*rows[0]) if len(rows) == 1 else b"".join(starmap(columns.pack, rows))
    except struct.error:
        names = columns.names
        return b"".join(columns.pack(row[0], *native.numbers(names, row[1:])) for row in rows)


def _dated(part: Part, claimed: list[float], anchor: Anchor | None) -> Part:
    """The rows with their final times, of which no two readings share one."""
    key, columns, packed = part
    if anchor is None and len(set(claimed)) == len(claimed):
        return part
    if anchor and len(claimed) == 1:
        return key, columns, struct.pack("d", anchor.time_ms) + packed[8:]
    table = np.frombuffer(packed).reshape(len(claimed), -1).copy()
    if anchor:
        table[:, 0] = substitute(np.array(claimed, np.float64), anchor)
    separate_ties(table)
    return key, columns, table.tobytes()
