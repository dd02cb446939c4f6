"""Splits text or a Parquet file into chunks of text cells."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firedamp.domain.errors import FiredampError
from firedamp.files.tables.header import SPACES, Head

BLOCK_CHARACTERS = 1 << 20
MAX_LINE_CHARACTERS = 1 << 20
_PARQUET_CELLS = 250_000


@dataclass(frozen=True)
class Chunk:
    """Some of a table's rows. A cell is text without outer spaces, or null if it is empty."""

    lines: NDArray[np.int64]
    """Each row's line number in the file."""
    columns: dict[str, pl.Series]

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, column: str) -> pl.Series:
        return self.columns[column]

    def keep(self, rows: NDArray[np.bool_]) -> "Chunk":
        if rows.all():
            return self
        return Chunk(
            self.lines[rows], {name: cells.filter(rows) for name, cells in self.columns.items()}
        )


def read_lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE_CHARACTERS):
        if len(line) == MAX_LINE_CHARACTERS:
            raise FiredampError(
                f"{file.name}: a line is past the limit of {MAX_LINE_CHARACTERS:,} characters"
            )
        yield line.replace("\0", "")  # A power cut leaves runs of NUL bytes on an SD card.


def split_text(file: TextIO, head: Head) -> Iterator[pl.DataFrame]:
    """Yield blocks of the rows below the header, with the columns `line` and `cells`."""
    lines = read_lines(file)
    for _ in range(head.lines_above_data):
        next(lines)
    done = head.lines_above_data
    while block := file.read(BLOCK_CHARACTERS):
        block = block.replace("\0", "") + next(lines, "")
        if '"' in block or head.separator == SPACES:
            rows, count = _split_quoted(block, lines, head.separator, done, file.name)
        else:
            rows, count = _split_plain(block, head.separator, done)
        done += count
        yield rows


def _split_plain(block: str, separator: str, done: int) -> tuple[pl.DataFrame, int]:
    lines = pl.Series([block.removesuffix("\n")]).str.split("\n")[0]
    numbers = np.arange(done + 1, done + 1 + len(lines))
    return pl.DataFrame({"line": numbers, "cells": lines.str.split(separator)}), len(lines)


def _split_quoted(
    block: str, following: Iterator[str], separator: str, done: int, name: str
) -> tuple[pl.DataFrame, int]:
    """Polars' CSV reader takes neither rows of uneven length nor a space before a quote."""
    lines = io.StringIO(block).readlines()
    reader = csv.reader(
        chain(lines, following), delimiter=separator, skipinitialspace=True, strict=True
    )
    numbers, records, count = [], [], 0
    try:
        while count < len(lines):  # The last record may reach into the lines that follow.
            records.append("\0".join(next(reader)))
            numbers.append(done + count + 1)
            count = reader.line_num
    except csv.Error as error:
        raise FiredampError(
            f"{name}, line {done + count + 1}: a quotation mark is misplaced ({error})"
        ) from None
    return pl.DataFrame({"line": numbers, "cells": pl.Series(records).str.split("\0")}), count


def split_parquet(path: Path, names: list[str]) -> Iterator[Chunk]:
    """Floats survive being written as text, and so one set of rules serves both kinds of file."""
    table = pl.scan_parquet(path, glob=False)
    step = max(1, _PARQUET_CELLS // len(names))
    for start in range(0, table.select(pl.len()).collect().item(), step):
        rows = table.slice(start, step).collect()
        columns = (cells.cast(pl.String).str.strip_chars().replace("", None) for cells in rows)
        yield Chunk(np.arange(len(rows)) + start + 1, dict(zip(names, columns, strict=True)))
