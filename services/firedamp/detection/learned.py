"""What has been learned of one device, as named rows, and the bytes that hold them."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from typing import Any

import numpy as np
import orjson

from firedamp.detection.layouts import RecordType, Row, layout_of, type_of

Parts = dict[str, Row]
"""Rows by the name of their table. All rows of one name are of one type."""

_WATCHED_IN_VERSION_1 = frozenset({"gas", "resistance", "oxygen", "air_quality"})


@dataclass(slots=True)
class LearnedChannel:
    role: str
    parts: Parts


@dataclass(slots=True)
class Learned:
    version: int
    clock: float
    """The clock that silence is measured by."""
    parts: Parts
    channels: dict[str, LearnedChannel]


def to_bytes(learned: Learned) -> bytes:
    """A line of JSON that lists the rows, then their layouts, then the rows as they lie."""
    owners = [learned.parts, *(channel.parts for channel in learned.channels.values())]
    types = {name: row.dtype for parts in owners for name, row in parts.items()}
    layouts = _pack_layouts(tuple(types.items()))
    contents = {
        "version": learned.version,
        "clock": learned.clock,
        "layout_bytes": len(layouts),
        "parts": list(learned.parts),
        "channels": [[name, one.role, list(one.parts)] for name, one in learned.channels.items()],
    }
    rows = (row.tobytes() for parts in owners for row in parts.values())
    return b"".join((orjson.dumps(contents), b"\n", layouts, *rows))


def from_bytes(data: bytes) -> Learned:
    line, _, rest = data.partition(b"\n")
    contents = orjson.loads(line)
    size = contents["layout_bytes"]
    return _read_rows(contents, _unpack_layouts(rest[:size]), rest[size:])


def from_version_1(clock: float, channels: Iterable[tuple[str, str, bool]], rows: bytes) -> Learned:
    """The first release saved no layouts, so a file beside this one holds them."""
    listed = [
        (name, role, ["gauge"] + ["track"] * (role in _WATCHED_IN_VERSION_1) + ["dose"] * has_dose)
        for name, role, has_dose in channels
    ]
    contents = {"version": 1, "clock": clock, "parts": ["device"], "channels": listed}
    return _read_rows(contents, _types_of_version_1(), rows)


def _read_rows(contents: dict[str, Any], types: Mapping[str, RecordType], rows: bytes) -> Learned:
    buffer, offset = bytearray(rows), 0  # Writable, for migrations.

    def take(names: list[str]) -> Parts:
        nonlocal offset
        parts = {}
        for name in names:
            parts[name] = np.frombuffer(buffer, types[name], 1, offset)
            offset += types[name].itemsize
        return parts

    parts = take(contents["parts"])
    channels = {name: LearnedChannel(role, take(each)) for name, role, each in contents["channels"]}
    return Learned(contents["version"], contents["clock"], parts, channels)


@lru_cache
def _pack_layouts(types: tuple[tuple[str, RecordType], ...]) -> bytes:
    return zlib.compress(orjson.dumps({name: layout_of(form) for name, form in types}))


@lru_cache
def _unpack_layouts(packed: bytes) -> dict[str, RecordType]:
    return _types(zlib.decompress(packed))


@lru_cache
def _types_of_version_1() -> dict[str, RecordType]:
    return _types(files("firedamp.detection").joinpath("layouts_v1.json").read_bytes())


def _types(layouts: bytes) -> dict[str, RecordType]:
    return {name: type_of(layout) for name, layout in orjson.loads(layouts).items()}
