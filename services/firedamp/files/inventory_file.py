"""Reads the list of devices from a TOML or CSV file, and the list of equipment from a CSV."""

import difflib
import math
import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from firedamp.domain.errors import FiredampError, first_problem
from firedamp.domain.inventory import DeviceProfile, Equipment
from firedamp.domain.text import simplified
from firedamp.payloads.sources import DEFAULT_SITE
from firedamp_schemas.names import DeviceKey

if TYPE_CHECKING:
    from firedamp.files.tables.table import TableFile

_PLACE_COLUMNS = ("latitude", "longitude", "height_m", "altitude_m")
_EQUIPMENT_COLUMNS = ("source", "latitude", "longitude", "height_m", "site")
_DEVICE_COLUMNS = (
    "site",
    "device",
    "name",
    "zone",
    "model",
    "gateway",
    "interval_s",
    "serial",
    *_PLACE_COLUMNS,
)
_CHANNEL_COLUMNS = ("role", "gas", "unit", "low", "high", "twa", "stel", "range_min", "range_max")
_NUMBER_COLUMNS = {"interval_s", "low", "high", "twa", "stel", "range_min", "range_max"}
_NUMBER_COLUMNS |= {*_PLACE_COLUMNS, "sensitivity"}
_COLUMNS = (*_DEVICE_COLUMNS, "sensitivity", "channel", *_CHANNEL_COLUMNS)
_SHORT_NAMES = {"lat": "latitude", "lon": "longitude", "lng": "longitude", "long": "longitude"}
_LIKE_A_LIMIT = re.compile(r"low$|high$|twa$|stel$|limit|setpoint|threshold|interval")

Entry = dict[str, Any]


def read_devices(path: Path) -> list[DeviceProfile]:
    entries = _from_toml(path) if path.suffix.lower() == ".toml" else _from_table(path)
    devices: dict[DeviceKey, DeviceProfile] = {}
    for place, entry in entries:
        try:
            profile = DeviceProfile.model_validate({"site": DEFAULT_SITE} | entry)
        except ValidationError as error:
            raise FiredampError(f"{path}, {place}: {first_problem(error)}") from None
        if devices.setdefault(profile.key, profile) is not profile:
            raise FiredampError(f"{path}, {place}: {profile.key} is listed twice")
    if not devices:
        raise FiredampError(f"{path}: it lists no device")
    return list(devices.values())


def read_equipment(path: Path) -> list[Equipment]:
    from firedamp.files.tables.table import TableFile

    table = TableFile(path)
    listed: dict[tuple[str | None, str], Equipment] = {}
    for line, row in _rows(table, _EQUIPMENT_COLUMNS, "source"):
        try:
            equipment = Equipment.model_validate(row)
        except ValidationError as error:
            raise table.error(first_problem(error), line) from None
        if listed.setdefault((equipment.site, equipment.source), equipment) is not equipment:
            raise table.error(f"{equipment.source!r} is listed twice", line)
    return list(listed.values())


def _from_toml(path: Path) -> Iterator[tuple[str, Entry]]:
    try:
        shared = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise FiredampError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise FiredampError(f"{path}: it is not UTF-8 text") from None
    except tomllib.TOMLDecodeError as error:
        raise FiredampError(f"{path}: {error}") from None
    entries = shared.pop("devices", None)
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise FiredampError(f"{path}: each device needs a [[devices]] section")
    for number, entry in enumerate(entries, 1):
        yield f"device {number}", shared | entry


def _from_table(path: Path) -> Iterator[tuple[str, Entry]]:
    """A device takes one row, or one for each channel that has limits."""
    from firedamp.files.tables.table import TableFile  # Services without a CSV do without polars.

    table = TableFile(path)
    devices: dict[tuple[str, str], tuple[str, Entry]] = {}
    for line, row in _rows(table, _COLUMNS, "device"):
        key = row.get("site", DEFAULT_SITE), row.get("device", "")
        _, entry = devices.setdefault(key, (f"line {line}", {"channels": {}}))
        for column in _DEVICE_COLUMNS:
            if column in row and entry.setdefault(column, row[column]) != row[column]:
                raise table.error(f"{key[1]!r} is listed before with another {column}", line)
        profile = {column: row[column] for column in _CHANNEL_COLUMNS if column in row}
        if "role" in profile:
            profile["role"] = profile["role"].lower().replace(" ", "_")
        if "range_min" in profile or "range_max" in profile:
            profile["range"] = profile.pop("range_min", None), profile.pop("range_max", None)
        if "sensitivity" in row:
            (profile if "channel" in row else entry)["sensitivity"] = row["sensitivity"]
        if "channel" in row:
            if entry["channels"].setdefault(row["channel"], profile) != profile:
                raise table.error(f"{row['channel']!r} of {key[1]!r} is listed twice", line)
        elif profile:
            raise table.error(f"{next(iter(profile))} needs a name in a `channel` column", line)
    yield from devices.values()


def _rows(table: "TableFile", names: Sequence[str], required: str) -> Iterator[tuple[int, Entry]]:
    columns = _known_columns(table, names, required)
    for chunk in table.chunks():
        rows: list[Entry] = [{} for _ in chunk.lines]
        for name, column in columns.items():
            if name not in _NUMBER_COLUMNS:
                for row, cell in zip(rows, chunk[column], strict=True):
                    row.update({name: table.text(cell)} if cell else {})
                continue
            values, unreadable = table.try_numbers(chunk[column])
            # A formula that has failed must not quietly take a limit away.
            unreadable = unreadable | chunk[column].str.starts_with("#").fill_null(False).to_numpy()
            if unreadable.any():
                first = int(unreadable.argmax())
                problem = f"{chunk[column][first]!r} in column {column!r} is not a plain number"
                raise table.error(problem, int(chunk.lines[first]))
            for row, value in zip(rows, values.tolist(), strict=True):
                row.update({} if math.isnan(value) else {name: value})
        yield from zip(chunk.lines.tolist(), rows, strict=True)


def _known_columns(table: "TableFile", names: Sequence[str], required: str) -> dict[str, str]:
    """Other columns, such as serial numbers, are allowed, but not one that looks like a slip."""
    spellings = _SHORT_NAMES | {simplified(name): name for name in names}
    columns = {}
    for column in table.names:
        name = simplified(column)
        if name in spellings:
            columns[spellings[name]] = column
        elif _LIKE_A_LIMIT.search(name) or difflib.get_close_matches(
            name, list(map(simplified, names)), 1, 0.75
        ):
            known = ", ".join(names)
            raise table.error(f"the column {column!r} is not known; use one of {known}")
    if required not in columns:
        raise table.error(f"there is no `{required}` column among {table.listing}")
    return columns
