"""Turns MQTT messages into readings. ingest and stream each own one decoder."""

import contextlib
import logging
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from itertools import starmap
from typing import Any

import numpy as np

from firedamp.formats import native
from firedamp.formats.batching import Columns, Part, assemble
from firedamp.formats.clock import (
    EARLIEST_MS,
    MAX_AHEAD_MS,
    Timeline,
    TimeMemory,
    claimed_times,
    clock_problem,
    substitute,
)
from firedamp.formats.patterns import without_overlap
from firedamp.formats.registry import MAX_CHANNELS_PER_DEVICE, Device, Registry
from firedamp.formats.sources import Source
from firedamp.formats.values import PayloadError, load_json, read_presence
from firedamp.messages import Message
from firedamp.readings import Readings
from firedamp_schemas import topics
from firedamp_schemas.names import DeviceKey

__all__ = ["Decoded", "Decoder", "TimeMemory"]

BACKLOG_AGE_MS = 60_000

_log = logging.getLogger(__name__)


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
    ranges: dict[DeviceKey, dict[str, tuple[float, float]]] = field(default_factory=dict)
    """All the ranges of each device that changed any."""
    skipped: int = 0
    """Messages with nothing to keep: retained values of unknown age, and other topics."""


class Decoder:
    """Reads the given sites' messages, or every site's if none is given."""

    def __init__(self, sources: Sequence[Source], sites: Sequence[str], memory: TimeMemory) -> None:
        self._sites = frozenset(sites)
        self._memory = memory
        self._registry = Registry()
        self._native_topics: dict[str, Device] = {}
        self._decoded = Decoded()
        self._parts: list[Part] = []
        own = topics.devices_of(sites)
        self.filters = without_overlap([*map(topics.readings, own), *map(topics.status, own)])
        """The subscriptions that this decoder needs. No topic matches two."""

    def decode(self, messages: Sequence[Message]) -> Decoded:
        """One bad message never affects another. Only a failure of the time memory is raised."""
        decoded = self._decoded = Decoded()
        self._parts = []
        for message in messages:
            try:
                if device := self._native_topics.get(message.topic):
                    self._read_native(device, message)
                else:
                    self._route(message)
            except PayloadError as error:
                decoded.rejected.append((message, str(error)))
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
                _log.exception("the decoder failed on a message to %r", message.topic)
                decoded.rejected.append((message, f"the decoder failed: {type(error).__name__}"))
        decoded.batches = assemble(self._parts)
        return decoded

    def _route(self, message: Message) -> None:
        match topics.parse(message.topic):
            case key, "readings" if self._serves(key):
                self._read_first_native(key, message)
            case key, "status" if self._serves(key):
                self._note_presence(key, message)
            case _:
                self._decoded.skipped += 1

    def _serves(self, key: DeviceKey) -> bool:
        return not self._sites or key.site in self._sites

    def _note_presence(self, key: DeviceKey, message: Message) -> None:
        if message.payload:  # An empty one only clears the retained status.
            online = read_presence(message.payload)
            device = self._registry.device(key)
            self._registry.admit(device)
            self._decoded.presence.append((device.key, online))

    def _read_first_native(self, key: DeviceKey, message: Message) -> None:
        try:
            device = self._registry.device(key)
        except PayloadError:
            self._receipt_unread(key, message)
            raise
        self._read_native(device, message)
        if key in self._registry:
            self._native_topics[message.topic] = device

    def _receipt_unread(self, key: DeviceKey, message: Message) -> None:
        """Without a receipt the device would resend a hopeless message for ever."""
        if message_id := native.salvage_id(message.payload):
            self._decoded.receipts.append((key, message_id, False))

    def _read_native(self, device: Device, message: Message) -> None:
        try:
            document = load_json(message.payload)
            if type(document) is not dict:
                raise PayloadError("the payload must be a JSON object")
            message_id = document.get("id")
            if message_id is not None:
                message_id = native.message_id(message_id)
            ranges = document.get("ranges")
            changed = ranges is not None and ranges != device.ranges_as_sent
            checked_ranges = native.ranges(ranges) if changed else None
            newest = self._add_usual(device, document, message, message_id) or self._add(
                device, *native.table(document), message, message_id
            )
        except PayloadError:
            self._receipt_unread(device.key, message)
            raise
        if checked_ranges is not None:
            self._note_ranges(device, checked_ranges)
            device.ranges_as_sent = ranges
        if message_id is not None:
            is_backlog = newest < message.arrival_ms - BACKLOG_AGE_MS
            self._decoded.receipts.append((device.key, message_id, is_backlog))

    def _note_ranges(self, device: Device, ranges: dict[str, tuple[float, float]]) -> None:
        merged = device.ranges | ranges
        if merged != device.ranges and len(merged) <= MAX_CHANNELS_PER_DEVICE:
            device.ranges = self._decoded.ranges[device.key] = merged

    def _add_usual(
        self, device: Device, document: dict[str, Any], message: Message, message_id: str | None
    ) -> int | None:
        """A short cut through `_add` for one sound reading that is shaped like the one before."""
        time, values, columns = document.get("time"), document.get("values"), device.columns
        if (
            type(time) is not int
            or type(values) is not dict
            or not EARLIEST_MS <= time <= message.arrival_ms + MAX_AHEAD_MS
            or tuple(values) != columns.names
            or device.clock_problem
            or "rows" in document
            or (message_id and _may_have_been_moved(device, time, message))
        ):
            return None
        try:
            self._parts.append((device.key, columns, columns.pack(time, *values.values())))
        except struct.error:
            return None
        device.own_time_ms = time
        return time

    def _add(
        self,
        device: Device,
        channels: tuple[str, ...],
        rows: list[list[Any]],
        message: Message,
        message_id: str | None = None,
        zone: tzinfo | None = None,
    ) -> float:
        """Take rows of a time and its values, or none of them. Return the newest time."""
        if not rows:
            return message.arrival_ms
        columns = device.columns
        if channels != columns.names:
            columns = self._registry.columns(channels)
        claimed = claimed_times([row[0] for row in rows], zone)
        for row, time in zip(rows, claimed, strict=True):
            row[0] = time
        packed = _pack(columns, rows)

        latest_ms = message.arrival_ms + MAX_AHEAD_MS
        usable = all(EARLIEST_MS <= time <= latest_ms for time in claimed)
        if message.retained and not usable and message_id is None:
            self._decoded.skipped += 1
            return message.arrival_ms
        if columns is not device.columns:
            self._registry.admit(device, columns)

        newest = max(claimed)
        anchor = None
        if message_id and (not usable or _may_have_been_moved(device, newest, message)):
            anchor = self._memory.recall(device.key, message_id)
        if anchor is None:
            self._note_clock(device, clock_problem(claimed[-1], message.arrival_ms))
            if usable:
                device.own_time_ms = newest
            else:
                anchor = self._reserve(device, claimed, message, message_id)
        if anchor is not None:
            packed, newest = _retime(packed, claimed, anchor), anchor
        self._parts.append((device.key, columns, packed))
        return newest

    def _reserve(
        self, device: Device, claimed: list[float], message: Message, message_id: str | None
    ) -> int:
        device.timeline = device.timeline or Timeline()
        anchor = device.timeline.reserve(claimed, message.arrival_ms, device.own_time_ms)
        if message_id:
            self._memory.remember(device.key, message_id, anchor)
        return anchor

    def _note_clock(self, device: Device, problem: str | None) -> None:
        if problem != device.clock_problem:
            device.clock_problem = self._decoded.clocks[device.key] = problem


def _may_have_been_moved(device: Device, newest_ms: float, message: Message) -> bool:
    """Whether a usable time may have lain in the future when its message first came."""
    return device.timeline is not None or abs(newest_ms - message.arrival_ms) > 10_000


def _pack(columns: Columns, rows: list[list[Any]]) -> bytes:
    with contextlib.suppress(struct.error):
        return b"".join(starmap(columns.pack, rows))
    return b"".join(columns.pack(row[0], *native.numbers(columns.names, row[1:])) for row in rows)


def _retime(packed: bytes, claimed: list[float], anchor_ms: int) -> bytes:
    if len(claimed) == 1:
        return struct.pack("d", anchor_ms) + packed[8:]
    table = np.frombuffer(packed).reshape(len(claimed), -1).copy()
    table[:, 0] = substitute(np.array(claimed, np.float64), anchor_ms)
    return table.tobytes()
