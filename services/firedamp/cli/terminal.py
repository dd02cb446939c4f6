"""Text for a terminal: times, tables, and users' words made harmless."""

import re
from collections.abc import Iterable, Sequence

import typer

from firedamp_schemas.times import to_iso

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def moment(time_ms: int) -> str:
    return f"{to_iso(time_ms)[:19].replace('T', ' ')}Z"


def plain(text: str) -> str:
    """Operators' words must not steer a terminal."""
    return _CONTROL_CHARACTERS.sub(" ", text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned and never wrapped, so that `grep` finds a whole row."""
    cells = [["-" if cell is None else plain(str(cell)) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())
