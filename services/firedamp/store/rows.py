"""Turns a batch into text rows quickly, for both stores."""

from collections.abc import Callable, Sequence

import numpy as np
import orjson
from numpy.typing import NDArray

from firedamp.domain.readings import Readings


def numbers_as_text(numbers: NDArray[np.float64] | NDArray[np.int64]) -> list[bytes]:
    """The shortest text that reads back exactly; orjson does this ten times faster than repr."""
    flat = np.ascontiguousarray(numbers).ravel()
    return orjson.dumps(flat, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",")


def format_fields(readings: Readings, label: Callable[[str], bytes]) -> Sequence[bytes]:
    """For each row, its labelled values joined by commas. Absent channels are left out."""
    if not len(readings):
        return []
    labels = [label(channel).replace(b"%", b"%%") + b"%b" for channel in readings.channels]
    present = ~np.isnan(readings.values)
    if present.all():
        template = (b",".join(labels) + b"\n") * len(readings)
    else:
        packed = np.ascontiguousarray(np.packbits(present, axis=1))
        _, examples, layout_of_row = np.unique(
            packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
        )
        layouts = [
            b",".join([labels[column] for column in np.flatnonzero(present[row])]) + b"\n"
            for row in examples
        ]
        template = b"".join([layouts[layout] for layout in layout_of_row.tolist()])
    return (template % tuple(numbers_as_text(readings.values[present]))).split(b"\n")[:-1]
