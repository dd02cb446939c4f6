"""The one reader of tables, for recordings, samples and inventories alike."""

import io
import logging
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firedamp.domain.errors import FiredampError
from firedamp.domain.text import clean_text, quoted, simplified
from firedamp.files.options import TableOptions
from firedamp.files.tables import workbook
from firedamp.files.tables.clutter import is_not_data, why_not_last_row
from firedamp.files.tables.header import SPACES, Head, column_names, find_head, numbered_repeats
from firedamp.files.tables.numbers import NO_VALUE, decimal_mark, parse_numbers
from firedamp.files.tables.rows import Chunk, read_lines, split_parquet, split_text

MAX_COLUMNS = 2_000
HEAD_LINES = 200

_SAMPLE_ROWS = 500
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"|\s*\[\s*\[')

log = logging.getLogger(__name__)


class TableFile:
    """A text file, a workbook or a Parquet file, read in chunks of bounded size as often as needed.

    Titles, empty rows, comments, repeated headers, rows of units and a final total are left out.
    """

    def __init__(
        self, path: Path, options: TableOptions | None = None, *, is_log: bool = False
    ) -> None:
        """A log may repeat a column's name, and end in the middle of a row, which is left out.

        Without `options`, no message advises one.
        """
        self.path = path
        self.options = options or TableOptions()
        self._takes_options = options is not None
        self._is_log = is_log
        self._noted: set[str] = set()
        self._head: Head | None = None
        self._sheet: str | None = None
        if path.suffix.lower() == ".numbers":
            raise self.error("it is a Numbers document; export it as Excel or CSV")
        with self._reading():
            if path.is_fifo():
                raise self.error("it is a pipe; save it to a file, which can be read twice")
            if path.suffix.lower() in workbook.SUFFIXES:
                self._sheet = self._choose_sheet(workbook.read_sheets(path))
            if path.suffix.lower() == ".parquet":
                self.names = pl.scan_parquet(path, glob=False).collect_schema().names()
            else:
                self._head = self._find_head()
                self.names = column_names(self._head)
        if is_log:
            self.names = numbered_repeats(self.names)
        self.has_header = self._head is None or self._head.header is not None
        if not 0 < len(self.names) <= MAX_COLUMNS:
            raise self.error(f"it has {len(self.names):,} columns; the limit is {MAX_COLUMNS:,}")
        if (repeated := Counter(self.names).most_common(1)[0])[1] > 1:
            raise self.error(f"two columns are called {quoted(repeated[0])}")

    def chunks(self) -> Iterator[Chunk]:
        """Yield all the rows. No chunk is empty."""
        with self._reading():
            if self._head is None:
                yield from split_parquet(self.path, self.names)
                return
            with self._open() as file:
                blocks = split_text(file, self._head)
                block = next(blocks, None)
                while block is not None:
                    following = next(blocks, None)
                    chunk = self._tidy(block, self._head, is_last=following is None)
                    if len(chunk):
                        yield chunk
                    block = following

    @cached_property
    def sample(self) -> Chunk:
        """Rows from across the first chunk, to tell what each column holds."""
        first = next(self.chunks(), None)
        if first is None:
            raise self.error("it has no rows of data")
        return first.keep(np.arange(len(first)) % -(-len(first) // _SAMPLE_ROWS) == 0)

    def column(self, name: str, option: str) -> str:
        """The column that a user means by a name, in any letter case."""
        if name in self.names:
            return name
        near = [column for column in self.names if simplified(column) == simplified(name)]
        if len(near) != 1:
            raise self.error(f"{option}: there is no column {name!r} among {self.listing}")
        return near[0]

    @property
    def listing(self) -> str:
        """The columns' names, for a message."""
        return ", ".join(map(quoted, self.names[:20])) + (", ..." if self.names[20:] else "")

    def notes_on(self, column: str) -> list[str]:
        """What further lines of the header say of a column, such as its unit."""
        place, rows = self.names.index(column), self._head.below_header if self._head else ()
        return [cell for row in rows for cell in row[place : place + 1] if cell]

    def text(self, cell: str) -> str:
        """The name or label in a cell. Parquet holds it exactly, where CSV may have escaped it."""
        return clean_text(cell) if self._head else cell

    def holds_numbers(self, cells: pl.Series) -> bool:
        """Whether most of the values begin like a number."""
        values = cells.filter(~cells.str.contains(NO_VALUE) & ~cells.is_in(self.options.missing))
        numeric = values.str.contains(r"(?i)^(?:[-+\u2212<>(]?[.,]?\d|true$|false$)")
        return 2 * numeric.sum() > len(values)

    def numbers(self, chunk: Chunk, column: str) -> NDArray[np.float64]:
        """A column's values, with NaN where one is missing. One that cannot be read is an error."""
        values, unreadable = self.try_numbers(chunk[column])
        if unreadable.any():
            cell = chunk[column][int(unreadable.argmax())]
            if re.fullmatch(r"[-+]?[\d.,]+", cell):
                fix = "Give its decimal mark with --decimal . or --decimal ,"
            else:
                fix = f"If it stands for no value, add --missing {quoted(cell)}"
            problem = f"{quoted(cell)} in column {quoted(column)} is not a number"
            self.refuse_rows(chunk, unreadable, problem, fix)
        return values

    def try_numbers(self, cells: pl.Series) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """The values, with NaN where there is none, and which cells could not be read."""
        parsed = cells.cast(pl.Float64, strict=False)
        unreadable = np.zeros(len(cells), np.bool_)
        is_plain = self._usual_mark == "." or (self._usual_mark is None and self._separator == ",")
        if parsed.null_count() > cells.null_count() or not is_plain:
            parsed = self._parse_with_marks(cells)
            unreadable = parsed.is_null().to_numpy()
        values = parsed.to_numpy(writable=True)
        missing = np.isinf(values)
        for marker in self.options.missing:
            missing |= (cells == marker).fill_null(False).to_numpy()
            with suppress(ValueError):
                missing |= values == float(marker.replace(",", "."))
        values[missing] = np.nan
        return values, unreadable & ~missing

    def refuse_rows(
        self, chunk: Chunk, rows: NDArray[np.bool_], problem: str, fix: str | None = None
    ) -> None:
        """Raise for the first of these rows, unless the user has asked to go on without them."""
        line = int(chunk.lines[rows.argmax()])
        if not self.options.skip_bad_rows:
            skipping = "--skip-bad-rows leaves out what cannot be read"
            raise self.error(problem + self._advice(f". {fix}; " if fix else ". ", skipping), line)
        others = f", and {rows.sum() - 1:,} more like it" if rows.sum() > 1 else ""
        self.note(f"left out: {problem}{others}", line)

    def error(self, problem: str, line: int | None = None) -> FiredampError:
        return FiredampError(self._placed(problem, line))

    def note(self, remark: str, line: int | None = None) -> None:
        """Tell the user, once, of something that was assumed or left out."""
        if (text := self._placed(remark, line)) not in self._noted:
            self._noted.add(text)
            log.warning("%s", text)

    def _advice(self, *about_options: str) -> str:
        return "".join(about_options) if self._takes_options else ""

    def _placed(self, text: str, line: int | None) -> str:
        unit = "line" if self._head and self._sheet is None else "row"
        return f"{self.path}, {unit} {line}: {text}" if line else f"{self.path}: {text}"

    @cached_property
    def _usual_mark(self) -> str | None:
        if self._head is None:
            return "."
        stored = None if self._sheet is None else "."
        return self.options.decimal or stored or decimal_mark(self.sample.columns.values())

    @property
    def _separator(self) -> str | None:
        return self._head.separator if self._head else None

    def _parse_with_marks(self, cells: pl.Series) -> pl.Series:
        if mark := self.options.decimal or decimal_mark([cells]) or self._usual_mark:
            return parse_numbers(cells, mark)
        # Every mark has three digits after it. Beside a bare 950, a 1.050 is likely thousands.
        if self._separator != "," and cells.str.contains(r"^-?[1-9]\d\d$").any():
            return parse_numbers(cells, None).set(
                cells.str.contains(r"\d\.\d").fill_null(False), None
            )
        has_comma = cells.str.contains(",", literal=True).any()
        return parse_numbers(cells, "," if has_comma and self._separator == ";" else None)

    def _choose_sheet(self, sheets: dict[str, str]) -> str:
        wanted, listed = self.options.sheet, ", ".join(map(quoted, sheets))
        if wanted and wanted not in sheets:
            raise self.error(f"--sheet: {wanted!r} is not among the sheets with cells: {listed}")
        if not wanted and len(sheets) > 1:
            self.note(
                f"only the first of the sheets {listed} is read" + self._advice("; see --sheet")
            )
        return sheets[wanted] if wanted else next(iter(sheets.values()), "")

    def _open(self) -> TextIO:
        if self._sheet is not None:
            text = io.StringIO(self._sheet)
            text.name = str(self.path)
            return text
        return self.path.open(encoding=self.options.encoding or "utf-8-sig")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self.error(f"cannot be read: {error.strerror or error}") from None
        except UnicodeError:
            raise self.error(
                f"it is not {self.options.encoding or 'UTF-8'} text; save it as UTF-8"
                + self._advice(
                    ", or name its encoding, such as --encoding cp1252 or --encoding utf-16"
                )
            ) from None
        except pl.exceptions.PolarsError as error:
            raise self.error(f"cannot be read: {str(error).splitlines()[0]}") from None

    def _ends_line(self) -> bool:
        with self.path.open("rb") as file:
            file.seek(-2, os.SEEK_END)
            return bool(set(file.read()) & set(b"\r\n"))

    def _find_head(self) -> Head:
        with self._open() as file:
            if _JSON.match(file.read(200)):
                raise self.error("it is JSON, and only tables are read; convert it to CSV")
            file.seek(0)
            head = find_head(list(islice(read_lines(file), HEAD_LINES)))
        if head is None:
            raise self.error("it is empty, or is not a table")
        return head

    def _tidy(self, block: pl.DataFrame, head: Head, *, is_last: bool) -> Chunk:
        cells = pl.col("cells")
        frame = block.select(
            cells.list.get(position, null_on_oob=True)
            .str.strip_chars()
            .replace("", None)
            .alias(str(position))
            for position in range(head.width)
        )
        chunk = Chunk(block["line"].to_numpy(), dict(zip(self.names, frame, strict=True)))
        lengths = block["cells"].list.len().to_numpy()
        wanted = ~frame.select(is_not_data(head)).to_series().to_numpy()
        if lengths.max() > head.width:
            surplus = block["cells"].list.slice(head.width).list.join("").str.strip_chars()
            if (overlong := wanted & (surplus != "").to_numpy()).any():
                length = lengths[overlong.argmax()]
                self.refuse_rows(chunk, overlong, f"{length} cells in {head.width} columns")
                wanted &= ~overlong
        rows = np.flatnonzero(wanted).tolist() if is_last else []
        for last, previous in pairwise(reversed(rows)):
            is_short = self._is_log and last == rows[-1] and lengths[last] < lengths[previous]
            reason = why_not_last_row(frame, last, cut=is_short and not self._ends_line())
            if reason is None:
                break
            self.note(f"left out: {reason}", int(chunk.lines[last]))
            wanted[last] = False
            # In a list of devices, such a row may be a device that is called Peak.
            if not self._is_log:
                break
        if head.separator == SPACES:
            wanted &= ~self._have_gaps(chunk, frame, wanted)
        return chunk.keep(wanted)

    def _have_gaps(
        self, chunk: Chunk, frame: pl.DataFrame, wanted: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        """Between spaces an empty cell leaves no trace, and the next ones take the wrong column."""
        is_short = pl.last().is_null() & pl.any_horizontal(pl.all().str.contains(r"^[-+]?\d"))
        short = wanted & frame.select(is_short.fill_null(False)).to_series().to_numpy()
        if short.any():
            self.refuse_rows(chunk, short, "a cell is missing, and the spaces do not show which")
        return np.asarray(short)
