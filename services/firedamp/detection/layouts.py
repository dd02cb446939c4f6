"""Describes any NumPy record type, and copies between two of them by field name.

A field inside another is named by its path, as in `live.expected`.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Row: TypeAlias = NDArray[np.void]
"""A record array of length one."""
RecordType: TypeAlias = np.dtype[np.void]
Layout: TypeAlias = dict[str, Any]
"""A record type as JSON: its size, and each field's offset, type and shape."""


class _Plan(NamedTuple):
    source_bytes: NDArray[np.intp]
    target_bytes: NDArray[np.intp]
    """Where the fields lie that need no conversion. NumPy copies records slowly, and bytes fast."""
    converted: list[str]


def layout_of(record_type: RecordType) -> Layout:
    fields = {
        path: [offset, form.base.str, list(form.shape)]
        for path, offset, form in _fields(record_type, (), 0)
    }
    return {"size": record_type.itemsize, "fields": fields}


def type_of(layout: Layout) -> RecordType:
    """A type with no nesting, whose fields are named by their paths."""
    fields = layout["fields"]
    described: Any = {
        "names": list(fields),
        "offsets": [offset for offset, _, _ in fields.values()],
        "formats": [(form, tuple(shape)) for _, form, shape in fields.values()],
        "itemsize": layout["size"],
    }
    record_type: RecordType = np.dtype(described)
    return record_type


def row_of(values: Mapping[str, ArrayLike]) -> Row:
    """A row with these fields, for a migration to return."""
    arrays = {path: np.asarray(value) for path, value in values.items()}
    fields = [(path, array.dtype, array.shape) for path, array in arrays.items()]
    return np.array([tuple(arrays.values())], fields)


def copy_fields(source: Row, target: Row) -> None:
    """Copy the fields that have the same name and shape in both. The others stay as they are."""
    plan = _plan(source.dtype, target.dtype)
    target.view(np.uint8)[plan.target_bytes] = source.view(np.uint8)[plan.source_bytes]
    for path in plan.converted:
        target.view(_flat(target.dtype))[path] = source.view(_flat(source.dtype))[path]


def _fields(
    form: np.dtype[Any], path: tuple[str, ...], offset: int
) -> Iterator[tuple[str, int, np.dtype[Any]]]:
    if form.fields:
        for name, (inner, start, *_) in form.fields.items():
            yield from _fields(inner, (*path, name), offset + start)
    elif form.base.fields:
        for index, start in enumerate(range(0, form.itemsize, form.base.itemsize)):
            yield from _fields(form.base, (*path, str(index)), offset + start)
    else:
        yield ".".join(path), offset, form


@lru_cache
def _flat(record_type: RecordType) -> RecordType:
    return type_of(layout_of(record_type))


@lru_cache
def _plan(source: RecordType, target: RecordType) -> _Plan:
    saved = {path: (offset, form) for path, offset, form in _fields(source, (), 0)}
    source_bytes: list[int] = []
    target_bytes: list[int] = []
    converted = []
    for path, offset, form in _fields(target, (), 0):
        saved_offset, saved_form = saved.get(path, (0, None))
        if saved_form is None or saved_form.shape != form.shape:
            continue
        if saved_form == form:
            source_bytes += range(saved_offset, saved_offset + form.itemsize)
            target_bytes += range(offset, offset + form.itemsize)
        else:
            converted.append(path)
    return _Plan(np.array(source_bytes, np.intp), np.array(target_bytes, np.intp), converted)
