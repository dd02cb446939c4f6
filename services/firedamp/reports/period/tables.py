"""A table that is written twice: in words for the page, and in plain figures as CSV."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from firedamp.files.spreadsheets import Cell, as_csv
from firedamp_schemas.times import to_iso

Row = Sequence[Cell]


class Column(NamedTuple):
    name: str
    """Its header in the CSV file."""
    heading: str | None
    """Its heading on the page, or None to leave it off."""
    holds: Literal["text", "time", "seconds", "count", "number", "percent"] = "text"
    """A time is in epoch milliseconds."""


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[Row]

    def as_csv(self) -> str:
        rows = (list(map(_plain, self.columns, row)) for row in self.rows)
        return as_csv([column.name for column in self.columns], rows)


def _plain(column: Column, cell: Cell) -> Cell:
    if cell is None or isinstance(cell, str):
        return cell
    if column.holds == "time":
        return to_iso(int(cell))
    return round(cell) if column.holds in {"seconds", "count"} else float(f"{cell:.7g}")


SITE, DEVICE = Column("site", "Site"), Column("device", "Device")
