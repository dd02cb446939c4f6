"""Finds a table's separator and header among its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from firedamp.domain.text import clean_text
from firedamp.files.tables.numbers import NO_VALUE

SEPARATORS = "\t;,|"

_FIGURES = re.compile(r"[-+\u2212]?[.,]?\d[\d\s.,:/+'eETZ-]*(?:[AP]M|UTC)?")
_NO_VALUE = re.compile(NO_VALUE)
_HEADER_WORD = re.compile(r"time|date|device", re.IGNORECASE)
_INFLUX_ANNOTATIONS = {"#group", "#datatype", "#default"}


class Row(NamedTuple):
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class Head(NamedTuple):
    separator: str
    header: list[str] | None
    """The header's cells as written; None if the table starts with data."""
    width: int
    lines_above_data: int


def find_head(lines: Sequence[str]) -> Head | None:
    """Look past titles, notes and a row of units. None if the lines hold no cell."""
    candidates = {separator: _split(lines, separator) for separator in SEPARATORS}
    separator = max(candidates, key=lambda candidate: _tidiness(candidates[candidate]))
    if not _tidiness(candidates[separator]):
        separator = ","
    if not (rows := candidates[separator]):
        return None

    body = rows[len(rows) // 2 :]
    numeric = _numeric_columns(body)
    usual_filled = median(len(row.filled) for row in body)
    usual_width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    first_data = next(
        (row for row in rows if _is_data(row, numeric) and len(row.filled) >= usual_filled), None
    )
    above = rows[: rows.index(first_data)] if first_data else rows
    named = [row for row in above if _words(row) and not _is_data(row, numeric)]
    header = max(named, key=lambda row: _fitness(row, usual_width), default=None)
    if header is None or 2 * len(header.filled) < usual_filled:
        first = next((row for row in rows if _is_data(row, numeric)), rows[0])
        return Head(separator, None, max(len(row.cells) for row in body), first.last_line - 1)

    last = header
    for units in rows[rows.index(header) + 1 :][:1]:
        if _is_units(units, numeric):
            last = units
    return Head(separator, header.cells, len(header.cells), last.last_line)


def column_names(head: Head) -> list[str]:
    """A column with no name is called after its position: `column3`."""
    cells = head.header or [""] * head.width
    names = [" ".join(clean_text(cell).splitlines()) for cell in cells]
    names[0] = names[0].removeprefix("# ")  # NumPy writes its header as a comment.
    return [name or f"column{position}" for position, name in enumerate(names, 1)]


def _split(lines: Sequence[str], separator: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error:
        return []
    return [row for row in rows if row.filled and row.cells[0] not in _INFLUX_ANNOTATIONS]


def _tidiness(rows: list[Row]) -> int:
    """The right separator gives rows of equal length, and leaves numbers whole."""
    divided = [row for row in rows if len(row.cells) > 1]
    widths = Counter(len(row.cells) for row in divided)
    figures = sum(bool(_FIGURES.fullmatch(cell)) for row in divided for cell in row.cells)
    return max(widths.values(), default=0) + figures


def _is_word(cell: str) -> bool:
    return bool(cell) and not _FIGURES.fullmatch(cell) and not _NO_VALUE.match(cell)


def _words(row: Row) -> int:
    return sum(map(_is_word, row.cells))


def _numeric_columns(rows: list[Row]) -> set[int]:
    votes: Counter[int] = Counter()
    for row in rows:
        for position, cell in enumerate(row.cells):
            votes[position] += bool(_FIGURES.fullmatch(cell)) - _is_word(cell)
    return {position for position, count in votes.items() if count > 0}


def _is_data(row: Row, numeric: set[int]) -> bool:
    cells = [cell for position, cell in enumerate(row.cells) if position in numeric and cell]
    return bool(cells) and not any(map(_is_word, cells))


def _is_units(row: Row, numeric: set[int]) -> bool:
    if set(row.filled) == {"-"}:  # No column has a unit.
        return True
    cells = [cell for position, cell in enumerate(row.cells) if position in numeric]
    return any(map(_is_word, cells)) and not any(re.match(r"\W?\d", cell) for cell in cells)


def _fitness(row: Row, width: int) -> tuple[int, ...]:
    """A header names more columns than a title, a row of groups or a row of units does."""
    names = Row(row.last_line, row.cells[:width])
    return (
        len(set(names.filled)),
        _words(names),
        -abs(len(row.cells) - width),
        any(map(_HEADER_WORD.search, row.cells)),
    )
