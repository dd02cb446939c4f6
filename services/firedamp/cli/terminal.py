"""Times and tables for a terminal."""

from collections.abc import Iterable, Sequence

import typer

from firedamp.domain.phrases import aligned
from firedamp.domain.text import printable
from firedamp_schemas.times import to_iso


def moment(time_ms: int) -> str:
    return f"{to_iso(time_ms)[:19].replace('T', ' ')}Z"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [
        ["-" if cell is None else printable(str(cell)) for cell in row] for row in [header, *rows]
    ]
    for line in aligned(cells):
        typer.echo(line)
