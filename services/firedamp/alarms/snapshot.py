"""The form in which state is saved: a version, a checksum, a line of JSON, then table rows."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter, ValidationError

from firedamp.alarms.memory import DeviceMemory, SiteMemory
from firedamp.detection.kernels import layout
from firedamp.domain.channels import Role
from firedamp.domain.errors import FiredampError, first_problem


def _fields_of(form: np.dtype[Any], path: str = "", offset: int = 0) -> Iterator[str]:
    """Spelled out here, since NumPy's own way of printing a type may change with its version."""
    yield f"{path} {offset} {form.base.str} {form.itemsize}"
    for name, (inner, start, *_) in (form.fields or {}).items():
        yield from _fields_of(inner, f"{path}.{name}", offset + start)


# Rows are saved as they lie in memory, so a change to their fields is a change of format too.
_ROWS = layout.DEVICE, layout.GAUGE, layout.TRACK, layout.DOSE
_LAYOUT = zlib.crc32("\n".join(field for row in _ROWS for field in _fields_of(row)).encode())
_FORMAT = 1
_HEAD = struct.Struct("<HII")

Saved = TypeVar("Saved")


@dataclass(slots=True)
class SavedDevice:
    clock: float
    channels: list[tuple[str, Role, bool]]
    """Name, role and whether it has a dose, in the order of the rows."""
    memory: DeviceMemory


DEVICE = TypeAdapter(SavedDevice)
SITE = TypeAdapter(SiteMemory)


def pack(adapter: TypeAdapter[Saved], saved: Saved, rows: Iterable[Any] = ()) -> bytes:
    body = b"".join((adapter.dump_json(saved), b"\n", *rows))
    return _HEAD.pack(_FORMAT, _LAYOUT, zlib.crc32(body)) + body


def unpack(adapter: TypeAdapter[Saved], key: str, record: bytes) -> tuple[Saved, bytes]:
    body = record[_HEAD.size :]
    if not body or _HEAD.unpack_from(record)[2] != zlib.crc32(body):
        raise FiredampError(f"the saved state of {key} is damaged")
    if _HEAD.unpack_from(record)[:2] != (_FORMAT, _LAYOUT):
        raise FiredampError(f"the saved state of {key} is from another version of Firedamp")
    line, _, rows = body.partition(b"\n")
    try:
        return adapter.validate_json(line), rows
    except ValidationError as error:
        raise FiredampError(
            f"the saved state of {key} is damaged: {first_problem(error)}"
        ) from None
