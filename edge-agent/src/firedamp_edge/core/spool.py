"""The readings that the sink has not yet receipted, in files that survive a power cut.

The spool is a row of segments. A segment is a file that is only appended to, and is deleted when
all its rows have receipts. One with damage is set aside then instead.

A segment is named `<number>-<run>`. Its run is random, so names are never reused. While the clock
is unset the name ends in `-<boot>`, and rows carry that boot's uptime in place of a date.
"""

import binascii
import errno
import json
import os

from firedamp_edge.core.spool_format import (
    SET_ASIDE,
    current_version,
    file_name,
    frame,
    parse_name,
    read_records,
    read_segment,
    to_json,
)

BLOCK_BYTES = 4096
_OFFSETS = "offsets.clock1"


class Storage:
    """A folder of files. Any method may raise OSError."""

    def sizes(self) -> dict[str, int]:
        raise NotImplementedError

    def read(self, name: str) -> bytes:
        raise NotImplementedError

    def append(self, name: str, data: bytes) -> None:
        raise NotImplementedError

    def remove(self, name: str) -> None:
        raise NotImplementedError

    def rename(self, name: str, new_name: str) -> None:
        raise NotImplementedError

    def sync(self, force: bool = False) -> None:
        """Make appends safe from a power cut. Unless forced, flash may put that off a while."""
        raise NotImplementedError


def _boot_of(segment: str) -> str:
    """The boot whose uptime a segment's rows carry; empty if they carry dates."""
    return "".join(segment.split("-")[2:])


def _time_of(row: bytes) -> int:
    return int(row[1 : row.find(b",")].decode())


def _in_blocks(size: int) -> int:
    return -(-size // BLOCK_BYTES) * BLOCK_BYTES


class _Progress:
    """How many rows a segment has, and which have receipts. A restart forgets it, and resends."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.is_damaged = False
        self._settled = 0

    def settle(self, first: int, end: int) -> None:
        if 0 <= first < end <= self.rows:
            self._settled |= (1 << end) - (1 << first)

    def is_settled(self, row: int) -> bool:
        return bool(self._settled >> row & 1)

    def is_complete(self) -> bool:
        return self._settled == (1 << self.rows) - 1


class Spool:
    def __init__(self, storage: Storage, max_bytes: int, segment_bytes: int) -> None:
        self._storage = storage
        self._max_bytes = max_bytes
        self._segment_bytes = segment_bytes
        self._run = binascii.hexlify(os.urandom(6)).decode()
        self._progress: dict[str, _Progress] = {}
        self._offsets: dict[str, int] = {}
        self._sizes: dict[str, int] = {}
        self._old_versions: dict[str, int] = {}
        self.set_aside = 0
        """Files that are damaged, or from a later version. They stay for a person to look at."""
        files = storage.sizes()
        for name, size in files.items():
            self._take_stock(name, size)
        self.segments = sorted(self._sizes)
        """Oldest first."""
        self.open_segment: str | None = None
        self.sent_ms: dict[str, int] = {}
        """The sender's note of when each segment last went out, which goes with the segment."""
        self.used_bytes = sum(map(_in_blocks, self._sizes.values()))
        self.lost = 0
        """Readings that were dropped for lack of room, or found damaged."""
        self._number = int(self.segments[-1].split("-")[0]) if self.segments else 0
        if _OFFSETS in files:
            self._load_offsets()

    def _take_stock(self, name: str, size: int) -> None:
        parsed = parse_name(name)
        if parsed is None:
            return
        segment, version = parsed
        if not version:
            self.set_aside += 1
            return
        self._sizes[segment] = size
        if version != current_version():
            self._old_versions[segment] = version

    def _version_of(self, segment: str) -> int:
        return self._old_versions.get(segment, current_version())

    def _load_offsets(self) -> None:
        # A file that is set aside may need its offset too.
        if self.set_aside or any(map(_boot_of, self.segments)):
            for record in filter(None, read_records(self._storage.read(_OFFSETS))):
                self._offsets.update(json.loads(record))
            return
        try:
            self._storage.remove(_OFFSETS)
        except OSError:
            pass  # A card that has turned read-only must not stop the live readings.

    def fits(self, row: bytes, boot: str) -> bool:
        """Whether a row may join the open segment."""
        name = self.open_segment
        return name is not None and (
            _boot_of(name) == boot and self._sizes[name] + len(frame(row)) <= self._segment_bytes
        )

    def seal(self) -> None:
        """Let the next row start a new segment."""
        self.open_segment = None

    def append(self, channels: list[str], row: bytes, boot: str) -> tuple[str, int]:
        """Keep a row, and return its segment and its place there. `boot` is empty for a date."""
        data = frame(row)
        name = self.open_segment
        if name is None:
            self._number += 1
            name = f"{self._number:010d}-{self._run}" + (boot and "-" + boot)
            data = frame(to_json(channels)) + data
        self.open_segment = None  # Nothing may follow a write that fails half-way.
        self._storage.append(file_name(name, current_version()), data)
        self.open_segment = name
        if name not in self._sizes:
            self.segments.append(name)
            self._sizes[name] = 0
            self._progress[name] = _Progress(0)
        self.used_bytes += _in_blocks(self._sizes[name] + len(data)) - _in_blocks(self._sizes[name])
        self._sizes[name] += len(data)
        self._progress[name].rows += 1
        self._make_room()
        return name, self._progress[name].rows - 1

    def _make_room(self) -> None:
        """The newest readings matter most, so the oldest go."""
        while self.used_bytes > self._max_bytes and len(self.segments) > 1:
            oldest = self.segments[0]
            try:
                _, rows, progress = self._load(oldest)
                self.lost += sum(not progress.is_settled(row) for row in range(len(rows)))
            finally:
                self._remove(oldest)

    def sync(self, force: bool = False) -> None:
        self._storage.sync(force)

    def settle(self, segment: str, first: int, end: int) -> None:
        """Take the receipt for a run of rows."""
        progress = self._progress.get(segment)
        if progress:
            progress.settle(first, end)
            if progress.is_complete():
                self._remove(segment)

    def _remove(self, segment: str) -> None:
        self.segments.remove(segment)
        self.used_bytes -= _in_blocks(self._sizes.pop(segment))
        progress = self._progress.pop(segment, None)
        self.sent_ms.pop(segment, None)
        if segment == self.open_segment:
            self.seal()
        name = file_name(segment, self._version_of(segment))
        if progress and progress.is_damaged:
            self._storage.rename(name, name + SET_ASIDE)
            self.set_aside += 1
        else:
            self._storage.remove(name)

    def _load(self, segment: str) -> tuple[list[str], list[bytes], _Progress]:
        version, exists = self._version_of(segment), True
        try:
            records = read_segment(self._storage.read(file_name(segment, version)), version)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EIO):
                raise  # It may well be readable later.
            records, exists = [b"", b""], error.errno != errno.ENOENT
        header, rows = records[0] if records else b"", records[1:]
        progress = self._progress.setdefault(segment, _Progress(len(rows)))
        progress.is_damaged = exists and not all(records)
        # Rows cannot be read without their channels, and a file may have lost its end.
        rows = (rows[: progress.rows] if header else []) + [b""] * progress.rows
        rows = rows[: progress.rows]
        for index, row in enumerate(rows):
            if not row and not progress.is_settled(index):
                self.lost += 1
                progress.settle(index, index + 1)
        return json.loads(header) if header else [], rows, progress

    def unsettled(self, segment: str) -> tuple[list[str], list[tuple[int, list[bytes]]]]:
        """A segment's channels, and each run of dated rows that lacks a receipt, with its place.

        Call `repair` first.
        """
        channels, rows, progress = self._load(segment)
        offset_ms = self._offsets.get(_boot_of(segment), 0)
        runs: list[tuple[int, list[bytes]]] = []
        for index, row in enumerate(rows):
            if progress.is_settled(index):
                continue
            if index == 0 or progress.is_settled(index - 1):
                runs.append((index, []))
            runs[-1][1].append(f"[{_time_of(row) + offset_ms}".encode() + row[row.find(b",") :])
        if not runs:
            self._remove(segment)
        return channels, runs

    def repair(self, boot: str, offset_ms: int) -> None:
        """Fix the dates of undated rows for good, now that this boot's offset is known.

        A boot that never learned the date is taken to have ended as the next one began.
        """
        offsets = {boot: offset_ms} | self._offsets
        next_boot_ms = offset_ms
        needed = False
        for segment in reversed(self.segments):
            earlier = _boot_of(segment)
            if not earlier:
                continue
            if earlier not in offsets:
                rows = [row for row in self._load(segment)[1] if row]
                if not rows:
                    continue
                offsets[earlier] = next_boot_ms - _time_of(rows[-1]) - 1
            next_boot_ms = offsets[earlier]
            needed = needed or earlier not in self._offsets
        self._offsets = offsets
        if needed:
            # The newline parts this record from a torn one.
            self._storage.append(_OFFSETS, b"\n" + frame(to_json(offsets)))
            self._storage.sync(force=True)
