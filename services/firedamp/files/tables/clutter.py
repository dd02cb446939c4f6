"""Tells the rows of a table that hold no data: comments, repeated headers and totals."""

import re

import polars as pl

from firedamp.files.tables.header import Head

_COMMENT = r"^(?:#(?:\s|$|group$|datatype$|default$)|```)"
_TOTAL = re.compile(
    r"(?:(?:grand )?totals?|sum|average|mean|peak|min(?:imum)?|max(?:imum)?):?", re.IGNORECASE
)
_TIME = re.compile(r"\d+[-/.:]\d+[-/.:]\d")


def is_not_data(head: Head) -> pl.Expr:
    """Empty rows, comments, and the header again where a logger restarted."""
    unwanted = pl.all_horizontal(pl.all().is_null()) | pl.first().str.contains(_COMMENT)
    for line in filter(None, [head.header, *head.below_header]):
        cells = enumerate(line[: head.width])
        unwanted |= pl.all_horizontal(
            pl.nth(place).eq_missing(cell or None) for place, cell in cells
        )
    return unwanted.fill_null(False)


def why_not_last_row(frame: pl.DataFrame, last: int, *, cut: bool) -> str | None:
    has_time = any(_TIME.match(cell or "") for cell in frame.row(last))
    for cells in frame:
        is_label = _TOTAL.fullmatch(cells[last] or "") and (cells == cells[last]).sum() == 1
        if is_label and not has_time:
            return "the row of totals"
    return "the last row, which is cut short" if cut else None
