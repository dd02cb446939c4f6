"""Writes readings as a CSV or Parquet recording, which reads back the same."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from firedamp.domain.errors import FiredampError
from firedamp.domain.readings import Readings
from firedamp.domain.text import escape_formula
from firedamp.files.recording_columns import KEY_COLUMNS

_PART_CELLS = 1_000_000
_PART_CHANNELS = 256


def write_recording(path: Path, batches: Iterable[Readings]) -> int:
    """Return the number of readings. The file appears only once it is whole, and has some."""
    kind = path.suffix.lower()
    if kind not in {".csv", ".parquet"}:
        raise FiredampError(f"{path}: the name must end in .csv or .parquet")
    try:
        with TemporaryDirectory(prefix=".firedamp-", dir=path.parent) as folder:
            # The header needs every channel, which is known only after the last batch.
            channels: dict[str, str] = {}
            parts, count = [], 0
            for number, frame in enumerate(_frames(batches, channels, escape=kind == ".csv")):
                parts.append(Path(folder, f"{number}.arrow"))
                frame.write_ipc(parts[-1])
                count += len(frame)
            if count:
                draft = Path(folder, "draft")
                write = _write_csv if kind == ".csv" else _write_parquet
                write(draft, parts, dict(sorted(channels.items())))
                draft.replace(path)
            return count
    except OSError as error:
        raise FiredampError(f"cannot write {path}: {error.strerror or error}") from error


def _frames(
    batches: Iterable[Readings], channels: dict[str, str], *, escape: bool
) -> Iterator[pl.DataFrame]:
    """Channels go by numbers, noted in `channels`, since polars takes some names as patterns."""
    frames: list[pl.DataFrame] = []
    rows, held = 0, set[str]()
    for batch in filter(len, batches):
        columns = {"time": pl.Series(batch.times).cast(pl.Datetime("ms", "UTC"))}
        for key, names in zip(KEY_COLUMNS[1:], zip(*batch.devices, strict=True), strict=True):
            cells = list(map(escape_formula, names)) if escape else names
            columns[key] = pl.Series(cells).gather(batch.device_index)
        for channel, values in zip(batch.channels, batch.values.T, strict=True):
            number = channels.setdefault(channel, str(len(channels)))
            columns[number] = pl.Series(values, nan_to_null=True)
        frames.append(pl.DataFrame(columns))
        rows += len(batch)
        held.update(batch.channels)
        if rows * (len(held) + len(KEY_COLUMNS)) >= _PART_CELLS or len(held) >= _PART_CHANNELS:
            yield pl.concat(frames, how="diagonal")
            frames, rows, held = [], 0, set()
    if frames:
        yield pl.concat(frames, how="diagonal")


def _scan(part: Path, channels: dict[str, str]) -> pl.LazyFrame:
    frame = pl.scan_ipc(part, glob=False)
    present = frame.collect_schema()
    return frame.select(
        *KEY_COLUMNS,
        *(
            (pl.col(number) if number in present else pl.lit(None, pl.Float64)).alias(number)
            for number in channels.values()
        ),
    )


def _write_csv(path: Path, parts: list[Path], channels: dict[str, str]) -> None:
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(map(escape_formula, [*KEY_COLUMNS, *channels]))
    with path.open("wb") as file:
        file.write(header.getvalue().encode())
        for part in parts:
            rows = _scan(part, channels).collect()
            rows.write_csv(file, include_header=False, datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ")


def _write_parquet(path: Path, parts: list[Path], channels: dict[str, str]) -> None:
    rows = pl.concat([_scan(part, channels) for part in parts])
    rows.rename({number: name for name, number in channels.items()}).sink_parquet(path)
