"""The text format of the UCI gas sensor data sets."""

import logging
import re
import string
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firedamp.domain.errors import FiredampError
from firedamp.files.options import TableOptions
from firedamp.files.tables.rows import read_lines
from firedamp.files.tables.table import MAX_COLUMNS

log = logging.getLogger(__name__)

_UCI_LINE = re.compile(r"(?:[^:]{0,60}\s)?\d+:[^\s:,;]+(?:\s+\d+:[^\s:,;]+)*\s*")


class UciTable(NamedTuple):
    features: list[str]
    values: NDArray[np.float64]
    labels: list[str]
    lines: list[int]


def is_uci(path: Path, options: TableOptions) -> bool:
    if path.suffix.lower() == ".parquet" or not path.is_file():
        return False
    try:
        _, first = next(_lines(path, options), (0, ""))
    except FiredampError:  # The table reader has more to say about such a file.
        return False
    return bool(_UCI_LINE.fullmatch(first))


def read_uci(path: Path, options: TableOptions) -> UciTable:
    """Lines of `gas;ppm 1:v 2:v ...`, where `;ppm` or the whole label may be missing."""
    names: list[str] = []
    rows, labels, lines = [], [], []
    for line, text in _lines(path, options):
        before, colon, after = text.partition(":")
        label = before.rstrip(string.digits)
        pairs = before[len(label) :] + colon + after
        try:
            own_names, row = _uci_row(pairs)
            if own_names != (names := names or own_names):
                raise ValueError(f"its features are not the {len(names)} of the first line")
        except ValueError as error:
            if options.skip_bad_rows:
                log.warning("%s, line %d: left out: %s", path, line, error)
                continue
            raise FiredampError(f"{path}, line {line}: {error}; --skip-bad-rows goes on") from None
        rows.append(row)
        labels.append(re.split(r"[;,\s]", label.lstrip())[0])
        lines.append(line)
    if not rows:
        raise FiredampError(f"{path}: no line can be read")
    return UciTable(names, np.array(rows), labels, lines)


def _uci_row(pairs: str) -> tuple[list[str], NDArray[np.float64]]:
    cells = pairs.replace(":", " ").split()
    if len(cells) > 2 * MAX_COLUMNS:
        raise ValueError(f"it has more than the limit of {MAX_COLUMNS:,} features")
    if not cells or len(cells) != 2 * pairs.count(":"):
        raise ValueError("it is not a list of number:value")
    return cells[::2], np.array(cells[1::2], np.float64)


def _lines(path: Path, options: TableOptions) -> Iterator[tuple[int, str]]:
    """Those that hold something, with their numbers."""
    try:
        with path.open(encoding=options.encoding or "utf-8-sig") as file:
            for line, text in enumerate(read_lines(file), 1):
                if text.strip() and not text.startswith("#"):
                    yield line, text
    except (OSError, UnicodeError) as error:
        raise FiredampError(f"cannot read {path}: {error}") from None
