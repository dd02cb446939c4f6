"""The form in which state is saved: a format, a checksum, a line of JSON, then what was learned."""

import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import orjson
from pydantic import TypeAdapter, ValidationError

from firedamp.alarms.memory import DeviceMemory, SiteMemory
from firedamp.detection import learned, saved
from firedamp.detection.learned import Learned
from firedamp.domain.errors import FiredampError, first_problem

_FORMAT = 2
_HEAD = struct.Struct("<HII")
"""The format, the version of the JSON, and the checksum of all that follows."""

Memory = TypeVar("Memory")


@dataclass(frozen=True)
class Form(Generic[Memory]):
    """A kind of memory, and the steps that bring its JSON from version 1 to the present one.

    Fields are read by name. Only one that is renamed or changes its form needs a step.
    """

    adapter: TypeAdapter[Memory]
    steps: list[Callable[[dict[str, Any]], None]] = field(default_factory=list)

    @property
    def version(self) -> int:
        return len(self.steps) + 1

    def upgrade(self, fields: dict[str, Any], version: int) -> None:
        if version > self.version:
            raise ValueError(f"version {version} needs a newer Firedamp")
        for step in self.steps[version - 1 :]:
            step(fields)

    def filled_fields(self, memory: Memory, without: set[str]) -> dict[str, Any]:
        """The fields that differ from those of a new memory, as JSON."""
        fields = self.adapter.dump_python(memory, mode="json", exclude=without)
        return {name: value for name, value in fields.items() if value != self._empty[name]}

    @cached_property
    def _empty(self) -> dict[str, Any]:
        return dict(self.adapter.dump_python(self.adapter.validate_python({}), mode="json"))

    def read(self, fields: dict[str, Any], version: int) -> Memory:
        self.upgrade(fields, version)
        return self.adapter.validate_json(orjson.dumps(fields))


def _gather_test(fields: dict[str, Any]) -> None:
    until, recorded = fields.pop("testing_until", None), fields.pop("test_recorded", False)
    fields["test"] = until and {"until": until, "awaited": 0 if recorded else None}


DEVICE = Form(TypeAdapter(DeviceMemory), steps=[_gather_test])
SITE = Form(TypeAdapter(SiteMemory), steps=[])


def pack(form: Form[Memory], memory: Memory, learning: Learned | None = None) -> bytes:
    return pack_json(form, form.adapter.dump_json(memory), learning)


def pack_json(form: Form[Memory], memory: bytes, learning: Learned | None) -> bytes:
    rows = learned.to_bytes(learning) if learning else b""
    body = b"".join((memory, b"\n", rows))
    return _HEAD.pack(_FORMAT, form.version, zlib.crc32(body)) + body


def unpack(form: Form[Memory], key: str, record: bytes) -> tuple[Memory, bytes]:
    """The memory, and the bytes that follow it."""
    with _reading(key):
        _, version, fields, rest = _split(record)
        return form.read(fields, version), rest


def unpack_device(key: str, record: bytes) -> tuple[DeviceMemory, Learned]:
    with _reading(key):
        format_number, version, fields, rest = _split(record)
        if format_number == 1:
            learning = learned.from_version_1(fields["clock"], fields["channels"], rest)
            fields = fields["memory"]
        else:
            learning = learned.from_bytes(rest)
        saved.upgrade(learning)
        return DEVICE.read(fields, version), learning


def _split(record: bytes) -> tuple[int, int, dict[str, Any], bytes]:
    format_number, version, checksum = _HEAD.unpack_from(record)
    body = record[_HEAD.size :]
    if checksum != zlib.crc32(body):
        raise ValueError("its checksum is wrong")
    if format_number > _FORMAT:
        raise ValueError(f"format {format_number} needs a newer Firedamp")
    line, _, rest = body.partition(b"\n")
    # Where the version now stands, format 1 had a checksum of its one layout.
    return format_number, 1 if format_number == 1 else version, orjson.loads(line), rest


@contextmanager
def _reading(key: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, struct.error, zlib.error) as error:
        reason = first_problem(error) if isinstance(error, ValidationError) else error
        raise FiredampError(f"the saved state of {key} cannot be read: {reason}") from None
