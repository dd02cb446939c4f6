"""Numbers as they are written around the world, and the ways of writing that there is none."""

import re
from collections.abc import Iterable

import polars as pl

NO_VALUE = (
    r"(?i)^(?:[-+]?(?:nan|inf|infinity)|n/?a|n\.a\.|null|none|nil|missing|unknown|unavailable|ovf"
    r"|no ?data|\?|[-\u2013\u2014]+|#[\w/]+[!?]?)$"
)
WITH_UNIT = r"^([-+]?\d(?:[\d.,]*\d)?)\s*([^\d\s.,].*)$"

# Three digits after a mark could as well be thousands, unless what comes before rules that out.
_SURE_DECIMAL = r"^[-+]?(?:\d*M(?:\d\d?|\d{4,})|(?:0|\d{4,}|\d+(?:G\d{3})+)M\d+|\d+M\d+[eE].+)$"
_GROUPED = r"^[-+]?[1-9]\d{0,2}(?:G\d{3})+(?:M\d*)?$"


def _for_mark(pattern: str, mark: str | None) -> str:
    """Fill in M, the decimal mark, and G, what may then set off thousands."""
    grouping = {".": "[, ']", ",": "[. ']", None: "[ ']"}[mark]
    return pattern.replace("M", re.escape(mark or ".")).replace("G", grouping)


def decimal_mark(columns: Iterable[pl.Series]) -> str | None:
    """The decimal mark, if the cells leave no doubt."""
    cells = pl.concat([pl.Series(dtype=pl.String), *columns])
    marks = [mark for mark in ".," if cells.str.contains(_for_mark(_SURE_DECIMAL, mark)).any()]
    return marks[0] if len(marks) == 1 else None


def parse_numbers(cells: pl.Series, mark: str | None) -> pl.Series:
    """Floats, with NaN for a missing value and null for a cell that cannot be read.

    While the mark is not known, a point is taken as one and a comma is not read.
    """
    cell = pl.first().str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-", literal=True)
    grouped = cell.str.contains(_for_mark(_GROUPED, mark))
    cell = pl.when(grouped).then(cell.str.replace_all(_for_mark("G", mark), "")).otherwise(cell)
    if mark == ",":
        cell = pl.when(~cell.str.contains(".", literal=True)).then(cell.str.replace(",", "."))
    word = pl.first().str.to_lowercase()
    return (
        cells.to_frame()
        .select(
            pl.when(pl.first().is_null() | pl.first().str.contains(NO_VALUE))
            .then(float("nan"))
            .when(word.is_in(["true", "false"]))
            .then((word == "true").cast(pl.Float64))
            .otherwise(cell.cast(pl.Float64, strict=False))
        )
        .to_series()
    )
