"""Finds a table's separator and header among its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile, zip_longest
from statistics import median, multimode
from typing import NamedTuple

from firedamp.domain.text import clean_text
from firedamp.files.tables.numbers import NO_VALUE

SEPARATORS = "\t;,|"
SPACES = " "
"""The separator of columns that are aligned by any number of spaces."""

_FIGURES = re.compile(r"[-+\u2212]?[.,]?\d[\d\s.,:/+'eETZ-]*(?:[AP]M|UTC)?")
_NO_VALUE = re.compile(NO_VALUE)
_KEY_WORD = re.compile(r"time|date|device", re.IGNORECASE)
_CLOCK = re.compile(r"\d\d?:\d")
_INFLUX_ANNOTATIONS = {"#group", "#datatype", "#default"}


class Row(NamedTuple):
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def reach(self) -> int:
        """How many columns it takes to hold the filled cells."""
        return max((place for place, cell in enumerate(self.cells, 1) if cell), default=0)


class Head(NamedTuple):
    separator: str
    header: list[str] | None
    """The header's cells as written; None if the table starts with data."""
    width: int
    lines_above_data: int
    below_header: tuple[list[str], ...] = ()
    """Further lines of the header, which give units, formats and the like."""


def find_head(lines: Sequence[str]) -> Head | None:
    """Look past titles, notes and rows of units. None if the lines hold no cell."""
    candidates = {separator: _split(lines, separator) for separator in SEPARATORS}
    separator = max(candidates, key=lambda candidate: _tidiness(candidates[candidate]))
    if not _tidiness(candidates[separator]):
        separator = ","
    if not (rows := candidates[separator]):
        return None
    head = _head_of(rows, separator)
    # Spaces are part of many a cell, so they separate only where nothing else gives a header.
    if head.header is None or head.width == 1:
        return _aligned_head(lines) or head
    return head


def _aligned_head(lines: Sequence[str]) -> Head | None:
    rows = [Row(row.last_line, row.filled) for row in _split(lines, SPACES)]
    body = _body(rows)
    if len(numeric := _numeric_columns(body)) < 2:
        return None
    width = max(multimode(len(row.cells) for row in body))
    data = next((row for row in rows if len(row.cells) == width and _is_data(row, numeric)), None)
    if data is None:
        return None
    above = [_over_columns(row, lines[row.last_line - 1], data) for row in rows[: rows.index(data)]]
    head = _head_of([*above, *rows[len(above) :]], SPACES)
    has_other_separator = any(mark in cell for cell in data.cells for mark in SEPARATORS)
    return head if head.width == width and (head.header or not has_other_separator) else None


def _over_columns(row: Row, line: str, data: Row) -> Row:
    """Cut a line into a cell for each column. A name may hold a space, or span date and time."""
    clock = next((place for place, cell in enumerate(data.cells) if _CLOCK.match(cell)), 0)
    for cells in re.split(r"\s{2,}", line.strip()), row.cells:
        if len(cells) == len(data.cells):
            return Row(row.last_line, [cell.strip('"') for cell in cells])
        if clock and len(cells) == len(data.cells) - 1:
            return Row(
                row.last_line, [*cells[:clock], f"{cells[clock - 1]} of day", *cells[clock:]]
            )
    return row


def _head_of(rows: list[Row], separator: str) -> Head:
    body = _body(rows)
    numeric = _numeric_columns(body)
    usual_filled = median(len(row.filled) for row in body)
    usual_width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    usual_reach = median(row.reach for row in body)  # A summary above the table is narrower.
    full = (row for row in rows if len(row.filled) >= usual_filled and row.reach >= usual_reach)
    first_data = next((row for row in full if _is_data(row, numeric)), None)
    above = rows[: rows.index(first_data)] if first_data else rows
    named = [row for row in above if _words(row) and not _is_data(row, numeric)]
    wide = [row for row in named if len(row.cells) >= usual_reach]
    header = max(wide or named, key=lambda row: _fitness(row, usual_width), default=None)
    if header is None or 2 * len(header.filled) < usual_filled:
        first = next((row for row in rows if _is_data(row, numeric)), rows[0])
        return Head(separator, None, max(len(row.cells) for row in body), first.last_line - 1)

    following = rows[rows.index(header) + 1 :]
    below = list(takewhile(lambda row: _describes_columns(row, numeric), following))
    last_line = (below or [header])[-1].last_line
    names, notes = header.cells, tuple(row.cells for row in below)
    over = rows[: rows.index(header)][-1:]
    for upper, lower in pairwise([*(row.cells for row in over), names, *notes[:1]]):
        if stacked := _stacked(upper, lower):
            return Head(separator, stacked, len(stacked), last_line, (upper, lower, *notes[1:]))
    return Head(separator, names, len(names), last_line, notes)


def _stacked(upper: list[str], lower: list[str]) -> list[str] | None:
    """Names that take two lines, as `CO(ppm)` over `(Avg)` does, with the time named below."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    names_time = any(not first and _KEY_WORD.search(second) for first, second in pairs)
    if names_time and any(upper) and all(second[:1] == "(" for first, second in pairs if first):
        return [" ".join(filter(None, pair)) for pair in pairs]
    return None


def column_names(head: Head) -> list[str]:
    """A column with no name is called after its position: `column3`."""
    cells = head.header or [""] * head.width
    names = [" ".join(clean_text(cell).splitlines()) for cell in cells]
    names[0] = names[0].removeprefix("# ")  # NumPy writes its header as a comment.
    return [name or f"column{position}" for position, name in enumerate(names, 1)]


def numbered_repeats(names: list[str]) -> list[str]:
    """Rename a log's second `Unit` or `CO`, as in `CO (2)`.

    Two time columns of one name are refused, since nothing shows which one holds.
    """
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += not _KEY_WORD.search(name)
        numbered.append(f"{name} ({seen[name]})" if seen[name] > 1 else name)
    return numbered


def _split(lines: Sequence[str], separator: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error:
        return []
    return [row for row in rows if row.filled and row.cells[0] not in _INFLUX_ANNOTATIONS]


def _body(rows: list[Row]) -> list[Row]:
    """Rows that are surely data: the later half, without the words of a long header."""
    with_figures = [row for row in rows if any(map(_FIGURES.fullmatch, row.cells))]
    if len(with_figures) > 1 and len(with_figures[-1].cells) > 1:
        # A signature at the end of the file is left out.
        rows = [row for row in rows if len(row.cells) > 1]
    ends_in_figures = with_figures[-1:] == rows[-1:] or 2 * len(with_figures) >= len(rows)
    candidates = with_figures if ends_in_figures else rows
    return candidates[len(candidates) // 2 :]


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


def _describes_columns(row: Row, numeric: set[int]) -> bool:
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
        any(map(_KEY_WORD.search, row.cells)),
    )
