"""Writes tables as CSV in which users' text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence

from firedamp.domain.text import escape_formula

Cell = str | float | None


def as_csv(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    """A cell that is None is left empty."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [escape_formula(cell) if isinstance(cell, str) else cell for cell in row]
        for row in (header, *rows)
    )
    return text.getvalue()
