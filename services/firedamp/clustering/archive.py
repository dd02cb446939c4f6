"""The saved form of a model: NumPy arrays and a JSON header in one zip file, with no pickle."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firedamp.clustering.checks import ClusteringError

Arrays = dict[str, NDArray[Any]]

STEPS: list[Callable[[dict[str, Any], Arrays], None]] = []
"""The first turns the header and arrays of format 1 into those of format 2, in place, and so on."""
FORMAT = len(STEPS) + 1


def pack(header: Mapping[str, Any], arrays: Arrays) -> bytes:
    """Return the bytes that hold a header and arrays."""
    text = json.dumps({"format": FORMAT, **header}, default=_plain)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, header=np.array(text.encode()), **arrays)
    return buffer.getvalue()


def unpack(data: bytes) -> tuple[dict[str, Any], Arrays]:
    """Return the header and arrays. The zip file's checksums reveal damage."""
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False) as file:
            if file.zip is None or file.zip.testzip():
                raise zipfile.BadZipFile
            arrays = dict(file)
        header = json.loads(arrays.pop("header").item())
        version = header["format"]
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError):
        raise ClusteringError("the data is not a saved model, or is damaged") from None
    if version not in range(1, FORMAT + 1):
        raise ClusteringError(f"the model was saved in format {version}; this reads {FORMAT}")
    for step in STEPS[version - 1 :]:
        step(header, arrays)
    return header, arrays


def _plain(value: object) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    raise ClusteringError(f"cannot save the feature name {value!r}: use strings or numbers")
