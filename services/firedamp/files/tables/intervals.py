"""Times for a log that has none, from the interval between its rows."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firedamp.files.options import RecordingOptions
from firedamp.files.tables.rows import Chunk
from firedamp.files.tables.table import TableFile
from firedamp_schemas.times import to_ms

_ANY_START = datetime(2000, 1, 1, tzinfo=UTC)


class IntervalCounter:
    """Counts the rows of a table's chunks, which must be given in order."""

    def __init__(
        self, table: TableFile, options: RecordingOptions, interval_s: float, *, needs_start: bool
    ) -> None:
        if options.start is None:
            fix = "give the time of the first row, as in --start 2027-01-05T14:00Z"
            if needs_start:
                raise table.error(f"with --interval, {fix}")
            table.note(f"its rows are counted from {_ANY_START:%Y-%m-%d}; {fix}")
        start = options.start or _ANY_START
        self._start_ms = to_ms(start.replace(tzinfo=start.tzinfo or options.timezone or UTC))
        self._interval_ms = 1000 * interval_s
        self._counted: dict[int, int] = {}

    def read(self, chunk: Chunk, series: NDArray[np.integer]) -> NDArray[np.float64]:
        """Epoch milliseconds. `series` tells devices apart, and each has a count of its own."""
        rows, own = pl.DataFrame({"series": series}), pl.col("series")
        before = own.replace_strict(self._counted, default=0, return_dtype=pl.Int64)
        rows = rows.with_columns(count=before + own.cum_count().over(own))
        self._counted.update(rows.group_by(own).agg(pl.col("count").max()).rows())
        earlier_rows: NDArray[np.int64] = rows["count"].to_numpy() - 1
        return np.rint(self._start_ms + self._interval_ms * earlier_rows)
