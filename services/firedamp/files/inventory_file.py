"""Reads the list of devices from TOML or a table, and the list of equipment from a table."""

import math
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from firedamp.domain.channels import meaning_of
from firedamp.domain.errors import FiredampError, first_problem
from firedamp.domain.inventory import DeviceProfile, Equipment
from firedamp.domain.text import plain_spelling
from firedamp.domain.units import PERCENT, PERCENT_LEL, Unit, unit_named
from firedamp.files.inventory_columns import known_columns
from firedamp.payloads.sources import DEFAULT_SITE
from firedamp_schemas.names import DeviceKey

if TYPE_CHECKING:
    import polars as pl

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
    "calibration_due",
    "formerly",
    *_PLACE_COLUMNS,
)
_CHANNEL_COLUMNS = ("role", "gas", "unit", "low", "high", "twa", "stel", "range_min", "range_max")
_AMOUNT_COLUMNS = {"low", "high", "twa", "stel", "range_min", "range_max"}
_NUMBER_COLUMNS = {"interval_s", "sensitivity", *_AMOUNT_COLUMNS, *_PLACE_COLUMNS}
_COLUMNS = (*_DEVICE_COLUMNS, "sensitivity", "channel", *_CHANNEL_COLUMNS)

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
    sites: dict[str, str] = {}
    names: dict[tuple[str, str], str] = {}
    for line, row in _rows(table, _COLUMNS, "device"):
        site, name = row.get("site", DEFAULT_SITE), row.get("device", "")
        row["site"] = sites.setdefault(plain_spelling(site), site)
        if row["site"] != site:
            table.note(f"the site {site!r} is taken to be {row['site']!r}")
        if (other := names.setdefault((row["site"], plain_spelling(name)), name)) != name:
            table.note(f"{name!r} and {other!r} are taken as different devices")
        key = row["site"], name
        _, entry = devices.setdefault(key, (f"line {line}", {"channels": {}}))
        try:
            _add_row(entry, row)
        except ValueError as error:
            raise table.error(str(error), line) from None
    yield from devices.values()


def _add_row(entry: Entry, row: Entry) -> None:
    device = row.get("device", "")
    sensor = {column: row[column] for column in ("serial", "calibration_due") if column in row}
    if (serial := row.pop("serial", None)) and serial not in entry.get("serial", "").split(", "):
        # Each of a device's sensors may have its own.
        entry["serial"] = ", ".join(filter(None, (entry.get("serial"), serial)))
    profile = {column: row[column] for column in _CHANNEL_COLUMNS if column in row}
    if "role" in profile:
        profile["role"] = profile["role"].lower().replace(" ", "_")
    if "range_min" in profile or "range_max" in profile:
        profile["range"] = profile.pop("range_min", None), profile.pop("range_max", None)
    # A plant's register names each head's gas, which then stands for its channel.
    channel = row.get("channel") or profile.get("gas")
    if channel and sensor:
        entry.setdefault("sensors", {})[channel] = sensor
        row.pop("calibration_due", None)
    if channel and "sensitivity" in row:
        profile["sensitivity"] = row.pop("sensitivity")
    for column in (*_DEVICE_COLUMNS, "sensitivity"):
        if column in row and entry.setdefault(column, row[column]) != row[column]:
            raise ValueError(f"{device!r} is listed before with another {column}")
    if channel is None:
        if profile:
            raise ValueError(f"{next(iter(profile))} needs a name in a `channel` column")
        return
    for unit in row.get("limit_units", ()):
        _take_unit(profile, channel, unit)
    if entry["channels"].setdefault(channel, profile) != profile:
        raise ValueError(f"{channel!r} of {device!r} is listed twice")


def _take_unit(profile: Entry, channel: str, unit: Unit) -> None:
    """The unit in a limit's heading or cell is the channel's, unless the channel has another."""
    own = unit_named(profile["unit"]) if "unit" in profile else meaning_of(channel).unit
    if own is None and "unit" not in profile:
        gas = meaning_of(profile.get("gas", channel)).gas
        if unit is PERCENT and gas and gas.lel_percent:
            raise ValueError(f"% of {gas.name} may be %LEL or % vol: say which in a `unit` column")
        profile["unit"] = unit.symbol
    elif own is not unit and (own, unit) != (PERCENT_LEL, PERCENT):
        raise ValueError(f"{channel!r} is not in {unit.symbol}, as its limit is")


def _with_units_apart(cells: "pl.Series") -> tuple["pl.Series", list[Unit | None]]:
    """Part `5 ppm` or `10 %LEL` into number and unit. Any other cell stays whole."""
    from firedamp.files.tables.numbers import WITH_UNIT

    numbers, texts = cells.str.extract_groups(WITH_UNIT).struct.unnest()
    named = {text: unit_named(text) for text in texts.drop_nulls().unique()}
    known = {text: unit for text, unit in named.items() if unit and unit.is_concentration}
    has_unit = texts.is_in(list(known)).fill_null(False)
    return numbers.zip_with(has_unit, cells), [known.get(text) for text in texts]


def _rows(table: "TableFile", names: Sequence[str], required: str) -> Iterator[tuple[int, Entry]]:
    from firedamp.files.tables.days import read_days

    columns = known_columns(table, names, required)
    for chunk in table.chunks():
        rows: list[Entry] = [{} for _ in chunk.lines]
        for name, (column, unit) in columns.items():
            if name == "calibration_due":
                for row, day in zip(rows, read_days(table, chunk, column), strict=True):
                    row.update({name: day} if day else {})
                continue
            if name not in _NUMBER_COLUMNS:
                for row, cell in zip(rows, chunk[column], strict=True):
                    row.update({name: table.text(cell)} if cell else {})
                continue
            cells, units = chunk[column], [unit] * len(rows)
            if name in _AMOUNT_COLUMNS and not unit:
                cells, units = _with_units_apart(cells)
            values, unreadable = table.try_numbers(cells)
            # A formula that has failed must not quietly take a limit away.
            unreadable = unreadable | chunk[column].str.starts_with("#").fill_null(False).to_numpy()
            if unreadable.any():
                first = int(unreadable.argmax())
                problem = f"{chunk[column][first]!r} in column {column!r} is not a plain number"
                raise table.error(problem, int(chunk.lines[first]))
            for row, value, own in zip(rows, values.tolist(), units, strict=True):
                if not math.isnan(value):
                    row[name] = value
                    if own:
                        row.setdefault("limit_units", []).append(own)
        yield from zip(chunk.lines.tolist(), rows, strict=True)
