"""Tables of samples, one exposure to a row: CSV, Parquet, and the UCI gas sets' text format."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from firedamp.domain.channels import role_of
from firedamp.domain.errors import FiredampError
from firedamp.domain.inventory import Inventory
from firedamp.domain.text import clean_text, natural_order, quoted, simplified
from firedamp.files.channel_columns import field_and_value_columns
from firedamp.files.options import TableOptions
from firedamp.files.recording_columns import row_number_columns
from firedamp.files.tables.rows import Chunk
from firedamp.files.tables.table import TableFile
from firedamp.files.uci import is_uci, read_uci

# Columns that would give the answer away, or that measure nothing, by their simplified names.
_LABEL = re.compile(
    r"(gas|true|class)?(labels?|class|target|name)|gas(type|id)?|analyte|category|(ground)?truth"
)
_PERIOD = re.compile(r"(batch|period)(id|no|number)?")
_TIME = re.compile(r"(date)?time(stamp)?(s|ms|utc)?|date|createdat|epoch|ts")
_NO_FEATURE = re.compile(r"(gas)?conc(entration)?(ppm)?|ppmv?|dose|(sample|row|serial)?(id|number)")
_DATE_OR_CLOCK = r"^\d+(?:[-/]\w+[-/]\d|\.\d\d?\.\d|:\d\d)"
_NO_LABEL = {"?", "-", "nan", "na", "n/a", "none", "null"}


@dataclass(frozen=True, kw_only=True)
class SampleColumns:
    """What the user has said about the columns."""

    label: str | None = None
    period: str | None = None
    ignored: tuple[str, ...] = ()


@dataclass(frozen=True)
class Samples:
    """Rows in the order of the files, and of their lines."""

    features: list[str]
    values: NDArray[np.float64]
    """NaN where one is missing."""
    labels: NDArray[np.str_]
    """Empty where a row has none."""
    periods: NDArray[np.str_]
    """What the period column says; empty if there is none."""
    lines: NDArray[np.int64]
    files: NDArray[np.int64]
    """Positions among the paths."""


def read_samples(paths: Sequence[Path], columns: SampleColumns, options: TableOptions) -> Samples:
    """All files must have the same features, in any order."""
    parts = [
        _read_uci(path, columns, options)
        if is_uci(path, options)
        else _read_table(TableFile(path, options), columns)
        for path in paths
    ]
    features = parts[0].features
    for path, part in zip(paths, parts, strict=True):
        if odd := set(part.features) ^ set(features):
            raise FiredampError(f"only one of {paths[0]} and {path} has the feature {min(odd)!r}")
    return Samples(
        features,
        np.concatenate(
            [part.values[:, list(map(part.features.index, features))] for part in parts]
        ),
        _spelled_alike(np.concatenate([part.labels for part in parts])),
        np.concatenate([part.periods for part in parts]),
        np.concatenate([part.lines for part in parts]),
        np.repeat(np.arange(len(parts)), [len(part.lines) for part in parts]),
    )


def periods_of(samples: Samples, paths: Sequence[Path]) -> NDArray[np.int64]:
    """Number the periods in order of time: by the period column, or else by file.

    Files count in the order given, unless a shell has sorted them: it puts batch10 before batch2.
    """
    names = [str(path) for path in paths]
    if (samples.periods != "").any():
        texts, positions = np.unique(samples.periods, return_inverse=True)
        return _natural_ranks(texts.tolist())[positions]
    plain = [simplified(name) for name in names]
    is_sorted = names == sorted(names) or plain == sorted(plain)
    return _natural_ranks(names)[samples.files] if is_sorted else samples.files


def is_recording(path: Path, options: TableOptions) -> bool:
    """Whether a file holds readings over time: it has a time and a gas channel, but no label."""
    if is_uci(path, options):
        return False
    table = TableFile(path, options)
    plain = map(simplified, table.names)
    has_time = any(_TIME.fullmatch(name) or name.startswith(("time", "date")) for name in plain)
    if not has_time or _guess_label(table):
        return False
    if field_and_value_columns(table, Inventory()) or any(
        role_of(name).watched for name in table.names
    ):
        return True
    table.note(
        "it has times but no gas channel, so each row is taken as one exposure;"
        " for a recording, name a channel with --role COLUMN=gas"
    )
    return False


@dataclass(frozen=True)
class Knowledge:
    """Rows are numbered from 0 here, and from 1 in the file."""

    names: dict[int, str]
    must: list[tuple[int, int]]
    cannot: list[tuple[int, int]]


def read_constraints(path: Path, rows: int, options: TableOptions) -> Knowledge:
    """A table of `row,name`, or of `row,other,link` with a link of `must` or `cannot`, or both."""
    table = TableFile(path, options)
    present = {simplified(name): name for name in table.names}
    if "row" not in present or not ("name" in present or {"other", "link"} <= set(present)):
        raise table.error("constraints need the columns row and name, or row, other and link")

    def position(cell: str, line: int) -> int:
        if not (re.fullmatch(r"\d{1,12}(\.0*)?", cell) and 1 <= float(cell) <= rows):
            raise table.error(f"{quoted(cell)} is not a row from 1 to {rows}", line)
        return int(float(cell)) - 1

    known = Knowledge({}, [], [])
    for chunk in table.chunks():
        cells = [_texts(chunk, present.get(name)) for name in ("row", "name", "other", "link")]
        for line, row, name, other, link in zip(chunk.lines.tolist(), *cells, strict=True):
            if name and known.names.setdefault(position(row, line), _plain(name)) != _plain(name):
                raise table.error(f"row {row} already has another name", line)
            if other or link:
                pairs = {"must": known.must, "cannot": known.cannot}.get(link.lower())
                if pairs is None:
                    raise table.error(f"a link is must or cannot, not {quoted(link)}", line)
                pairs.append((position(row, line), position(other, line)))
    return known


def _read_table(table: TableFile, columns: SampleColumns) -> Samples:
    label = table.column(columns.label, "--label") if columns.label else _guess_label(table)
    period = table.column(columns.period, "--period") if columns.period else _named(table, _PERIOD)
    ignored = {table.column(name, "--ignore") for name in columns.ignored}
    label, period = (None if name in ignored else name for name in (label, period))
    if label and not columns.label:
        table.note(f"{quoted(label)} is taken as the label, for scoring only")
    if period and not columns.period:
        table.note(f"{quoted(period)} is taken as the period")
    features = _features(table, ignored | {label, period})

    blocks, labels, periods, lines = [], list[str](), list[str](), list[int]()
    for chunk in table.chunks():
        values = np.column_stack([table.numbers(chunk, name) for name in features])
        if (empty := np.asarray(np.isnan(values).all(axis=1))).any():
            table.refuse_rows(chunk, empty, "the row has no value for any feature")
        kept = chunk.keep(~empty)
        blocks.append(values[~empty])
        labels += map(_label, _texts(kept, label))
        periods += _texts(kept, period)
        lines += kept.lines.tolist()
    return _one_file(features, np.concatenate(blocks), labels, periods, lines)


def _features(table: TableFile, taken: set[str | None]) -> list[str]:
    others = [name for name in table.names if name not in taken]
    counters = row_number_columns(table)
    features = [
        name
        for name in others
        if name not in counters
        and not any(each.fullmatch(simplified(name)) for each in (_NO_FEATURE, _TIME, _PERIOD))
        and table.holds_numbers(table.sample[name])
        and not table.sample[name].str.contains(_DATE_OR_CLOCK).all()
    ]
    if not features:
        raise table.error(f"no column among {table.listing} holds a sensor's numbers")
    if left_out := [name for name in others if name not in features]:
        table.note(f"not features, so left out: {', '.join(map(quoted, left_out[:20]))}")
    return features


def _guess_label(table: TableFile) -> str | None:
    """A column with a label's name, unless it holds measurements, as one called `gas` may.

    With no header, it is the first or the last column, if no other could be a label.
    """
    if table.has_header:
        named = [name for name in table.names if _LABEL.fullmatch(simplified(name))]
        # A column named y is a label, unless a column named x shows that it is a coordinate.
        if "x" not in map(simplified, table.names):
            named += [name for name in table.names if simplified(name) == "y"]
        return next((name for name in named if _holds_classes(table, name)), None)
    classes = [name for name in table.names if _holds_classes(table, name)]
    at_an_end = classes in (table.names[:1], table.names[-1:]) and len(table.names) > 2
    return classes[0] if at_an_end else None


def _holds_classes(table: TableFile, column: str) -> bool:
    """Whether it holds only words and small whole numbers."""
    values, _ = table.try_numbers(table.sample[column])
    numbers = values[np.isfinite(values)]
    return bool((numbers % 1 == 0).all() and (np.abs(numbers) < 100).all())


def _named(table: TableFile, pattern: re.Pattern[str]) -> str | None:
    return next((name for name in table.names if pattern.fullmatch(simplified(name))), None)


def _texts(chunk: Chunk, column: str | None) -> list[str]:
    return [clean_text(cell or "") for cell in chunk[column]] if column else [""] * len(chunk)


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _spelled_alike(labels: NDArray[np.str_]) -> NDArray[np.str_]:
    """`Acetone` and `acetone.` are one label, spelled as it first appears."""
    spellings: dict[str, str] = {}
    return np.array([spellings.setdefault(_plain(each), each) for each in labels.tolist()])


def _label(text: str) -> str:
    return "" if text.lower() in _NO_LABEL else text


def _read_uci(path: Path, columns: SampleColumns, options: TableOptions) -> Samples:
    if columns.label or columns.period:
        raise FiredampError(f"{path} is in the UCI format, which has no label or period column")
    names, values, labels, lines = read_uci(path, options)
    if unknown := set(columns.ignored) - set(names):
        raise FiredampError(f"--ignore: {path} has no feature {min(unknown)!r}")
    kept = [at for at, name in enumerate(names) if name not in columns.ignored]
    if not kept:
        raise FiredampError(f"--ignore leaves no feature of {path}")
    features, periods = [names[at] for at in kept], [""] * len(lines)
    return _one_file(features, values[:, kept], list(map(_label, labels)), periods, lines)


def _one_file(
    features: list[str],
    values: NDArray[np.float64],
    labels: list[str],
    periods: list[str],
    lines: list[int],
) -> Samples:
    texts = np.array(labels, np.str_), np.array(periods, np.str_)
    return Samples(features, values, *texts, np.array(lines), np.zeros(len(lines), np.int64))


def _natural_ranks(texts: list[str]) -> NDArray[np.int64]:
    keys = [natural_order(text) for text in texts]
    return np.argsort(np.argsort(keys, kind="stable"))
