"""The spool's files: their names, their lines, and the versions of both.

A segment's file is `<segment>.spool<version>`. Each line is a CRC-32 and some JSON: first the
channels, then the rows. A power cut can therefore tear only the last line, and damage costs only
the lines that it touches.
"""

import binascii
import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MIGRATIONS: "list[Callable[[list[bytes]], list[bytes]]]" = []
"""In order, each turns a segment's records into those of the next version, starting from 1.

They run as a segment is read. No file is rewritten, so there is no half-way state to recover from.
"""

SET_ASIDE = ".unreadable"
"""Ends the name of a damaged file, which the agent then leaves alone."""
_SUFFIX = ".spool"


def current_version() -> int:
    return len(MIGRATIONS) + 1


def file_name(segment: str, version: int) -> str:
    return f"{segment}{_SUFFIX}{version}"


def parse_name(name: str) -> tuple[str, int] | None:
    """A file's segment and version, which is 0 if it cannot be read. None for others' files."""
    segment, suffix, version = name.partition(_SUFFIX)
    if not suffix or not segment.split("-")[0].isdigit():
        return None
    is_known = version.isdigit() and int(version) <= current_version()
    return segment, int(version) if is_known else 0


def to_json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def frame(record: bytes) -> bytes:
    return f"{binascii.crc32(record):08x} ".encode() + record + b"\n"


def read_records(data: bytes) -> list[bytes]:
    """The record on each whole line; empty where the line is damaged."""
    lines = data.split(b"\n")[:-1]
    return [line[9:] if frame(line[9:])[:-1] == line else b"" for line in lines]


def read_segment(data: bytes, version: int) -> list[bytes]:
    """A segment's records, as the current version would have written them."""
    records = read_records(data)
    for migrate in MIGRATIONS[version - 1 :]:
        records = migrate(records)
    return records
