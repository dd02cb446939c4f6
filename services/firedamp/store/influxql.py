"""InfluxQL: writing the parts of a statement, and reading the tables that come back."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from firedamp.domain.readings import Readings
from firedamp.domain.time import Span
from firedamp_schemas.names import DeviceKey


def quote_name(name: str) -> str:
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def quote_text(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"


def tag_conditions(tags: Mapping[str, str]) -> list[str]:
    return [f"{quote_name(key)} = {quote_text(value)}" for key, value in tags.items()]


def where_clause(span: Span, tags: Mapping[str, str]) -> str:
    times = [f"time >= {span.start_ms:d}ms", f"time < {span.end_ms:d}ms"]
    return "WHERE " + " AND ".join(times + tag_conditions(tags))


def results_of(function: str, table: Readings) -> Readings:
    """`min(*)` names its columns `min_ch4` and so on."""
    columns = {
        name.removeprefix(f"{function}_"): column
        for column, name in enumerate(table.channels)
        if name.startswith(f"{function}_")
    }
    values = table.values[:, list(columns.values())]
    return Readings.of_device(table.devices[0], list(columns), table.times, values)


def to_readings(device: DeviceKey, channels: Sequence[str], rows: list[list[Any]]) -> Readings:
    """Text is left out. Another program may have written it, even under a channel's name."""
    try:
        table = np.array(rows, np.float64)  # null becomes NaN; millisecond times fit exactly.
    except ValueError:
        numbers = [[None if isinstance(cell, str) else cell for cell in row] for row in rows]
        table = np.array(numbers, np.float64)
        table = table[~np.isnan(table[:, 1:]).all(axis=1)]
    reported = np.flatnonzero(~np.isnan(table[:, 1:]).all(axis=0))
    names = [channels[column] for column in reported.tolist()]
    return Readings.of_device(device, names, table[:, 0], table[:, reported + 1])
