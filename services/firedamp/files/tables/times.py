"""Finds a table's times, and reads them in the forms that loggers and spreadsheets write."""

import re
from collections.abc import Sequence
from datetime import UTC, timedelta, timezone, tzinfo
from enum import Enum, auto
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firedamp.domain.text import quoted, simplified
from firedamp.files.options import RecordingOptions
from firedamp.files.tables import dates
from firedamp.files.tables.rows import Chunk
from firedamp.files.tables.table import TableFile
from firedamp_schemas.times import DAY_MS, to_ms

_EARLIEST_MS = 315_532_800_000  # This is 1980. An earlier time is from a clock that was never set.
_LATEST_MS = 7_258_118_400_000  # 2200
_UNIT_MS = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6, "excel": float(DAY_MS)}
_EXCEL_EPOCH_MS = -2_209_161_600_000
_DOTTED_CLOCK = r"^(?:[01]?\d|2[0-3])\.[0-5]\d\.[0-5]\d$"
_ROUNDED = r"^\d[.,]\d{1,5}E\+(?:09|1\d)$"
_STATED_ZONE = re.compile(r"(?:utc|gmt)(?: ?([-+]) ?(1[0-4]|0?\d):?([0-5]\d)?)?", re.IGNORECASE)
_TIME_NAME = re.compile(
    r"(?<!up)(?<!run)time|date|epoch|^(?:ts|t|utc|millis|seconds|createdat|receivedat|lastchanged)$"
)
_NANOSECONDS = {"nanoseconds", "nsecs"}
"""What a column is called that completes the whole seconds before it."""


class _Holds(Enum):
    MOMENT = auto()
    EPOCH = auto()
    DATE = auto()
    TIME_OF_DAY = auto()
    COUNT = auto()
    OTHER = auto()


def _what_it_holds(table: TableFile, cells: pl.Series) -> _Holds:
    cells = cells.drop_nulls()
    if cells.is_empty():
        return _Holds.OTHER
    if "date" not in cells.name.lower() and cells.str.contains(_DOTTED_CLOCK).all():
        return _Holds.TIME_OF_DAY
    parts = dates.split(cells)
    if 2 * parts["first"].count() > len(cells):
        return _Holds.MOMENT if parts["hour"].count() else _Holds.DATE
    counts, _ = table.try_numbers(cells)
    if 2 * np.isfinite(counts).sum() > len(cells):
        is_epoch = 2 * _plausible(_in_ms(counts)).sum() > len(cells)
        return _Holds.EPOCH if is_epoch else _Holds.COUNT
    is_clock = 2 * cells.str.contains(r"^\d\d?(?::\d|\.\d\d)").sum() > len(cells)
    return _Holds.TIME_OF_DAY if is_clock else _Holds.OTHER


def _in_ms(counts: NDArray[np.float64], unit_ms: float | None = None) -> NDArray[np.float64]:
    with np.errstate(over="ignore"):  # Infinity is refused like any other implausible time.
        return counts * (unit_ms or _guess_unit_ms(counts))


def _guess_unit_ms(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Since 1980, epoch times in any two units have been far apart in size."""
    units = [_UNIT_MS[unit] for unit in ("s", "ms", "us", "ns")]
    return np.array(units)[np.searchsorted([1e11, 1e14, 1e17], counts)]


def _plausible(times: NDArray[np.float64]) -> NDArray[np.bool_]:
    return (times >= _EARLIEST_MS) & (times < _LATEST_MS)


class TimeReader:
    """Reads the times of a table's chunks, which must be given in order."""

    def __init__(self, table: TableFile, options: RecordingOptions, *, needs_zone: bool) -> None:
        self._table = table
        self._options = options
        self._needs_zone = needs_zone
        self._latest: dict[int, float] = {}
        named = [name for name in table.names if _TIME_NAME.search(simplified(name))]
        named.sort(key=lambda name: simplified(name) != "time")
        self.columns = [table.column(name, "--time-column") for name in options.time_columns]
        self.columns = self.columns or self._with_zone(self._choose(named), named)
        self.other_columns = [name for name in named if self._holds(name) is not _Holds.COUNT]
        """Those that say the time again, or a part of it, and so are not channels."""
        following = table.names[table.names.index(self.columns[0]) + 1 :][:1]
        self._nanoseconds = [name for name in following if simplified(name) in _NANOSECONDS]
        self.other_columns += self._nanoseconds

    def read(self, chunk: Chunk, series: NDArray[np.integer]) -> NDArray[np.float64]:
        """Epoch milliseconds; NaN for a row that is left out. `series` tells devices apart."""
        cells = self._cells(chunk)
        times, local = self._counted(cells) if self._is_counted else self._written(cells)
        for column in self._nanoseconds:
            times += np.nan_to_num(self._table.try_numbers(chunk[column])[0]) * _UNIT_MS["ns"]
        if (bad := ~_plausible(times)).any():
            self._refuse(chunk, cells, times, bad)
            times[bad] = np.nan
        if (local := local & ~bad).any():
            times[local] = self._from_local(times[local], series[local])
        if (skipped := np.isnan(times) & ~bad).any():
            problem = f"the clocks of {self._zone} skip {quoted(cells[int(skipped.argmax())])}"
            fix = "For a logger that ignores summer time, give its offset: --timezone +01:00"
            self._table.refuse_rows(chunk, skipped, problem, fix)
        return np.rint(times)

    def _holds(self, column: str) -> _Holds:
        return _what_it_holds(self._table, self._table.sample[column].alias(column))

    def _choose(self, named: Sequence[str]) -> list[str]:
        if found := self._best(named, trust_numbers=True):
            return found
        if named and (self._options.time_format or self._options.start):
            return [named[0]]
        if found := self._best(self._table.names, trust_numbers=not self._table.has_header):
            return found
        for name in [*named, self._table.names[0]]:
            holds = self._holds(name)
            if holds is _Holds.TIME_OF_DAY:
                example = quoted(self._table.sample[name].drop_nulls()[0])
                raise self._table.error(
                    f"{example} has a time of day but no date; save the log as CSV, with a date "
                    "and time in one column and each channel in a column of its own"
                )
            if name in named:
                return [name]  # Reading it will say what is wrong with it.
        raise self._table.error(
            f"none of the columns {self._table.listing} holds dates and times. If one holds the "
            "time in another form, name it with --time-column; if the log has no times, give the "
            "time between its rows, as in --interval 60s"
        )

    def _with_zone(self, chosen: list[str], named: Sequence[str]) -> list[str]:
        """Of `Local Time` and `UTC Time`, only the second says which moment it means."""

        def kind(name: str) -> tuple[str, _Holds]:
            return re.sub("utc|gmt|local", "", simplified(name)), self._holds(name)

        zoned = {kind(name): name for name in reversed(named) if _STATED_ZONE.search(name)}
        twins = [zoned[kind(name)] for name in chosen if kind(name) in zoned]
        return twins if len(twins) == len(chosen) and not self._options.timezone else chosen

    def _best(self, names: Sequence[str], *, trust_numbers: bool) -> list[str]:
        first: dict[_Holds, str] = {}
        for name in names:
            holds = self._holds(name)
            if holds is _Holds.MOMENT or (holds is _Holds.EPOCH and trust_numbers):
                return [name]
            first.setdefault(holds, name)
        if _Holds.DATE not in first:
            return []
        # A time of day written as 18.00 or 1800 must not be dropped in favour of the bare date.
        clock = first.get(_Holds.TIME_OF_DAY) or next(
            (name for name in names if simplified(name) == "time" and name != first[_Holds.DATE]),
            None,
        )
        return [first[_Holds.DATE], clock] if clock else [first[_Holds.DATE]]

    def _cells(self, chunk: Chunk) -> pl.Series:
        cells, *others = (chunk[column] for column in self.columns)
        for other in others:
            cells = cells + " " + other
        return cells

    @cached_property
    def _is_counted(self) -> bool:
        if self._options.time_format:
            return self._options.time_format in _UNIT_MS
        return len(self.columns) == 1 and self._holds(self.columns[0]) in {
            _Holds.EPOCH,
            _Holds.COUNT,
        }

    def _counted(self, cells: pl.Series) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Times from numbers, and which of them are on a local clock."""
        if cells.count() and cells.str.contains(_ROUNDED).all():
            raise self._table.error(
                f"a spreadsheet has rounded its times to {quoted(cells.drop_nulls().first())} and "
                "the like; use the original file"
            )
        counts, _ = self._table.try_numbers(cells)
        unit, start = self._options.time_format, self._options.start
        if unit == "excel":
            return _in_ms(counts, DAY_MS) + _EXCEL_EPOCH_MS, np.ones(len(counts), np.bool_)
        if start:
            in_ms = re.search(r"milli|ms$", simplified(self.columns[0]))
            start_ms = to_ms(start.replace(tzinfo=start.tzinfo or self._zone))
            times = start_ms + _in_ms(counts, _UNIT_MS[unit or ("ms" if in_ms else "s")])
        else:
            times = _in_ms(counts, _UNIT_MS[unit] if unit else None)
        return times, np.zeros(len(counts), np.bool_)

    def _written(self, cells: pl.Series) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Times from text, and which of them are on a local clock."""
        if pattern := self._options.time_format:
            try:
                return dates.by_pattern(cells, pattern)
            except pl.exceptions.PolarsError as error:
                raise self._table.error(f"--time-format: {str(error).splitlines()[0]}") from None
        if iso := dates.as_iso(cells):
            return iso
        if self._stated_order == "ymd":
            cells = cells.str.replace(r"^(\d\d\D)", "20${1}")
        parts = dates.split(cells)
        day_first = dates.needs_order(parts) and self._day_first
        return dates.combine(parts, day_first=day_first, year_last=self._stated_order is not None)

    @cached_property
    def _heading(self) -> str:
        """All that the header says of the times."""
        return " ".join(" ".join([name, *self._table.notes_on(name)]) for name in self.columns)

    @cached_property
    def _stated_order(self) -> str | None:
        return dates.stated_order(self._heading)

    @cached_property
    def _day_first(self) -> bool:
        """Decide the order of day and month.

        A date that reads in only one way outweighs the header, since a spreadsheet rewrites the
        dates but keeps the header.
        """
        if self._options.day_first is not None:
            return self._options.day_first
        for chunk in self._table.chunks():
            if (order := dates.day_comes_first(dates.split(self._cells(chunk)))) is not None:
                return order
        if self._stated_order:
            return self._stated_order == "dmy"
        example = quoted(self._cells(self._table.sample).drop_nulls()[0])
        raise self._table.error(
            f"in dates such as {example} the day and the month could be either way round; "
            "add --day-first or --month-first"
        )

    @cached_property
    def _zone(self) -> tzinfo:
        if self._options.timezone:
            return self._options.timezone
        if stated := _STATED_ZONE.search(self._heading.replace("\N{MINUS SIGN}", "-")):
            sign, hours, minutes = stated.groups("0")
            offset = timedelta(hours=int(hours), minutes=int(minutes))
            return timezone(-offset if sign == "-" else offset)
        fix = "name theirs with --timezone, such as --timezone Europe/Paris or --timezone UTC"
        if self._needs_zone:
            raise self._table.error(f"its times have no zone; {fix}")
        self._table.note(f"its times have no zone and are taken as UTC; {fix}")
        return UTC

    def _from_local(
        self, local: NDArray[np.float64], series: NDArray[np.integer]
    ) -> NDArray[np.float64]:
        """An hour that comes twice, when clocks go back, is told apart by the order of the rows."""
        if (offset := self._zone.utcoffset(None)) is not None:
            return local - offset.total_seconds() * 1000
        times, second = dates.in_zone(local, str(self._zone))
        forward = 1 if np.sign(np.diff(local)).sum() >= 0 else -1
        for row in np.flatnonzero(times < second):
            early, late = (times[row], second[row])[::forward]
            previous = self._latest.get(int(series[row]), np.nan)
            has_passed = 0 <= (previous - early) * forward < DAY_MS
            times[row] = self._latest[int(series[row])] = late if has_passed else early
        return times

    def _refuse(
        self, chunk: Chunk, cells: pl.Series, times: NDArray[np.float64], bad: NDArray[np.bool_]
    ) -> None:
        first = int(bad.argmax())
        where = f"column {' and '.join(map(quoted, self.columns))}"
        fix: str | None = None
        if cells[first] is None:
            problem = f"there is no time in {where}"
        elif np.isnan(times[first]):
            problem = f"{quoted(cells[first])} in {where} cannot be read as a time"
            fix = "Give its form with --time-format, such as --time-format '%Y%m%d %H%M%S'"
        else:
            problem = f"{quoted(cells[first])} in {where} is not a time from 1980 to 2200"
            if self._is_counted:
                fix = (
                    "For elapsed time add --start 2027-01-05T14:00Z, "
                    "and for a spreadsheet's day numbers --time-format excel"
                )
        self._table.refuse_rows(chunk, bad, problem, fix)
