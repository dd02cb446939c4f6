"""Times and tables for a terminal."""

from collections.abc import Iterable, Sequence

import typer

from firedamp.domain.phrases import aligned
from firedamp.domain.text import printable
from firedamp.domain.time import in_utc


def moment(time_ms: int) -> str:
    return f"{in_utc(time_ms)}Z"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [
        ["-" if cell is None else printable(str(cell)) for cell in row] for row in [header, *rows]
    ]
    for line in aligned(cells):
        typer.echo(line)
