"""Reads a column of calendar days, such as due dates."""

from datetime import date, timedelta

import numpy as np

from firedamp.files.tables import dates
from firedamp.files.tables.rows import Chunk
from firedamp.files.tables.table import TableFile
from firedamp_schemas.times import DAY_MS

_EPOCH = date(1970, 1, 1)


def read_days(table: TableFile, chunk: Chunk, column: str) -> list[date | None]:
    """None where a cell is empty, or has a remark without a digit, such as `n/a`."""
    cells = chunk[column]
    parts = dates.split(cells)
    order = dates.stated_order(column)
    day_first = order == "dmy" if order else dates.day_comes_first(parts)
    if day_first is None and dates.needs_order(parts):
        raise table.error(
            f"the dates in column {column!r} could have the day or the month first; "
            "write them as 2027-03-01, or add (dd/mm/yyyy) or (mm/dd/yyyy) to the heading"
        )
    times, _ = dates.combine(parts, day_first=bool(day_first))
    unreadable = np.isnan(times) & cells.str.contains(r"\d").fill_null(False).to_numpy()
    if unreadable.any():
        first = int(unreadable.argmax())
        problem = f"{cells[first]!r} in column {column!r} is not a date"
        raise table.error(problem, int(chunk.lines[first]))
    return [None if np.isnan(time) else _EPOCH + timedelta(time // DAY_MS) for time in times]
