"""Which of a recording's columns hold its channels, and in what units."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firedamp.domain.channels import Role, meaning_of, role_of, with_unit
from firedamp.domain.inventory import Inventory
from firedamp.domain.text import fit_channel, quoted, simplified
from firedamp.domain.units import is_unit, unit_named
from firedamp.files.options import RecordingOptions
from firedamp.files.recording_columns import KEY_COLUMNS, distinct_cells, holds_text, named_like
from firedamp.files.recording_verdicts import reports_in
from firedamp.files.tables.numbers import NO_VALUE, WITH_UNIT
from firedamp.files.tables.rows import Chunk
from firedamp.files.tables.table import TableFile
from firedamp.payloads.registry import MAX_CHANNELS_PER_DEVICE
from firedamp_schemas.names import DeviceKey, check_channel

_FIELD_COLUMNS = ["field", "channel", "variable", "parameter", "metric"]
# These name a device as often as a quantity, so what their cells hold has to decide.
_MAYBE_FIELD_COLUMNS = [
    *("entityid", "entity", "gas", "species", "pollutant", "measurement", "type"),
    *("sensor", "sensorname", "name", "tag", "tagname", "topic"),
]
_VALUE_COLUMNS = ["value", "state", "reading", "concentration"]
_UNIT_COLUMNS = ("unit", "uom")
_STATUS_AND_UNIT = r"^[VPNRS]\*?\s+([^(]+?)\s*(?:\(.*\))?$"
"""As UK-AIR writes a unit: after a letter for verified or provisional, and before a method."""
_MOST_UNITS = 10
_ANY_DEVICE = DeviceKey("", "")

_Part = tuple[str, str, NDArray[np.bool_]]
"""A channel, and the column and rows that hold its values."""


def field_and_value_columns(
    table: TableFile, inventory: Inventory, renamed: Collection[str] = ()
) -> tuple[str, str] | None:
    """Of a table that has a row for each value."""

    def text_among(names: list[str]) -> list[str]:
        return [name for name in named_like(table.names, names) if holds_text(table, name)]

    fields, values = text_among(_FIELD_COLUMNS), named_like(table.names, ["value"])
    if fields and values:
        return fields[0], values[0]
    maybe, values = text_among(_MAYBE_FIELD_COLUMNS), named_like(table.names, _VALUE_COLUMNS)
    others = [name for name in table.names if name not in {*maybe, *fields, *values[:1]}]
    if not values or named_like(values, list(map(simplified, renamed))):
        return None
    if any(inventory.role(_ANY_DEVICE, name).watched for name in others):
        return None
    fields += [
        name
        for name in maybe
        if simplified(name) == "entityid" or _quantities(table.sample[name].drop_nulls().unique())
    ]
    return (fields[0], values[0]) if fields else None


def _quantities(names: Iterable[str]) -> set[Role]:
    return set(map(role_of, names)) - {Role.UNWATCHED}


def _unit_columns(table: TableFile) -> dict[str, str]:
    """Each column of numbers that has a column of units after it, with that column."""
    units, numbers = {}, None
    for name in table.names:
        if not holds_text(table, name):
            numbers = name
        elif numbers and _holds_units(table, name):
            units[numbers] = name
    return units


def _holds_units(table: TableFile, column: str) -> bool:
    if simplified(column).startswith("status"):
        units = table.sample[column].str.extract(_STATUS_AND_UNIT).drop_nulls()
        return any(map(is_unit, units.unique(maintain_order=True).head(_MOST_UNITS)))
    return simplified(column).startswith(_UNIT_COLUMNS)


def _split_unit(cells: pl.Series, channel: str) -> tuple[pl.Series, pl.Series]:
    """Part `612 ppm` into number and unit, if the channel can have that unit.

    Any other cell stays whole and is refused later: for CO2, `1.2 K` is not 1.2 kelvins.
    """
    numbers, units = cells.str.extract_groups(WITH_UNIT).struct.unnest()
    fitting = [
        text
        for text in units.drop_nulls().unique(maintain_order=True).head(_MOST_UNITS)
        if is_unit(text) and meaning_of(f"{channel} {text}").unit is unit_named(text)
    ]
    fits = units.is_in(fitting).fill_null(False)
    return numbers.zip_with(fits, cells), units.set(~fits, None)


class ChannelColumns:
    """Reads a column for each channel or, as databases export them, a row for each value."""

    def __init__(
        self,
        table: TableFile,
        options: RecordingOptions,
        inventory: Inventory,
        taken: set[str],
        long: tuple[str, str] | None,
    ) -> None:
        self._table = table
        self._inventory = inventory
        self.names: dict[str, int] = {}
        """The channels that have had a value, with their positions."""
        self._long = long
        self._units = _unit_columns(table)
        self._rename = dict(options.rename)
        self._columns: dict[str, str] = {}
        self._with_own_units: dict[str, str] = {}
        """The columns whose cells hold a unit beside the number, with their channels."""
        if long:
            units = [name for name in table.names if _holds_units(table, name)]
            self._units = {long[1]: units[0]} if units else {}
            return
        taken = taken | set(self._units.values())
        self._rename = {table.column(old, "--rename"): new for old, new in options.rename.items()}
        for column in table.names:
            if column in self._rename or not (column in taken or column in KEY_COLUMNS):
                self._add_column(column)

    def series(self, chunk: Chunk, devices: NDArray[np.intp]) -> NDArray[np.int64]:
        """A number that rows share if they follow one another in time."""
        if self._long is None:
            return devices.astype(np.int64)
        return chunk[self._long[0]].hash().to_numpy().view(np.int64) ^ devices

    def read(self, chunk: Chunk) -> NDArray[np.float64]:
        """Rows by all the channels met so far."""
        found: dict[str, NDArray[np.float64]] = {}
        chunk = self._with_units_apart(chunk)
        parts = self._long_parts(chunk, *self._long) if self._long else self._wide_parts(chunk)
        for channel, column, rows in parts:
            cells = Chunk(chunk.lines, {column: chunk[column]}).keep(rows)
            for name, values in self._with_reports(cells, column, channel).items():
                found.setdefault(name, np.full(len(chunk), np.nan))[rows] = values
        found = {name: values for name, values in found.items() if not np.isnan(values).all()}
        for name in found:
            self.names.setdefault(name, len(self.names))
        table = np.full((len(chunk), len(self.names)), np.nan)
        for name, values in found.items():
            table[:, self.names[name]] = values
        return table

    def check(self, devices: Iterable[DeviceKey]) -> None:
        """Refuse to store a temperature as a gas, where the "devices" are really channels."""
        renamed = named_like(list(self._rename), _VALUE_COLUMNS)
        if renamed and not self._long and len(_quantities(key.device for key in devices)) > 1:
            raise self._table.error(
                f"{quoted(renamed[0])} holds several quantities, so it cannot be one channel; "
                "leave --rename out, and each becomes a channel of its own"
            )

    def role(self, channel: str) -> Role:
        """The role that a channel has unless its device says otherwise."""
        return self._inventory.role(_ANY_DEVICE, channel)

    def _channel(self, name: str, unit: str | None = None) -> str:
        """Join a unit that is given apart to the name, unless the user has described that name."""
        try:
            channel = check_channel(self._rename.get(name) or fit_channel(name))
        except ValueError as error:
            raise self._table.error(f"{error}; add --rename {quoted(name + '=NAME')}") from None
        is_settled = name in self._rename or channel in self._inventory.channels
        return channel if is_settled or not unit else with_unit(channel, unit)

    def _add_column(self, column: str) -> None:
        channel = self._channel(column, next(filter(is_unit, self._table.notes_on(column)), None))
        if self._columns.setdefault(channel, column) != column:
            raise self._table.error(f"two columns give the channel {quoted(channel)}")
        if (
            column not in self._units
            and _split_unit(self._table.sample[column], channel)[1].count()
        ):
            self._units[column] = f"{column}\0unit"
            self._with_own_units[column] = channel

    def _with_units_apart(self, chunk: Chunk) -> Chunk:
        columns = dict(chunk.columns)
        for column, channel in self._with_own_units.items():
            columns[column], columns[self._units[column]] = _split_unit(chunk[column], channel)
        return Chunk(chunk.lines, columns)

    def _wide_parts(self, chunk: Chunk) -> Iterator[_Part]:
        for channel, column in self._columns.items():
            if column in self._units:
                yield from self._by_unit(chunk, column, column, np.ones(len(chunk), np.bool_))
            else:
                yield channel, column, np.ones(len(chunk), np.bool_)

    def _long_parts(self, chunk: Chunk, field: str, value: str) -> Iterator[_Part]:
        fields, places = distinct_cells(chunk[field])
        if len(fields) > MAX_CHANNELS_PER_DEVICE or len(self.names) > MAX_CHANNELS_PER_DEVICE:
            raise self._table.error(
                f"{quoted(field)} names more than the limit of {MAX_CHANNELS_PER_DEVICE} channels"
            )
        for place, name in enumerate(fields):
            if name is None:
                self._table.refuse_rows(chunk, places == place, f"column {quoted(field)} is empty")
            else:
                yield from self._by_unit(chunk, self._table.text(name), value, places == place)

    def _by_unit(
        self, chunk: Chunk, name: str, column: str, rows: NDArray[np.bool_]
    ) -> Iterator[_Part]:
        """A meter that changes from ppm to %LEL gives two channels, each with its own limits."""
        if column not in self._units:
            yield self._channel(name), column, rows
            return
        cells = chunk[self._units[column]].str.replace(_STATUS_AND_UNIT, "$1")
        units = [
            unit
            for unit in cells.filter(rows).unique(maintain_order=True)
            if unit and is_unit(unit)
        ]
        channels = [self._channel(name, unit) for unit in units]
        if len(set(channels)) < 2:  # Then a row that leaves its unit out has the same.
            yield self._channel(name, next(iter(units), None)), column, rows
            return
        for channel, unit in zip(channels, units, strict=True):
            yield channel, column, rows & cells.eq_missing(unit).to_numpy()
        yield self._channel(name), column, rows & ~cells.is_in(units).fill_null(False).to_numpy()

    def _with_reports(
        self, chunk: Chunk, column: str, channel: str
    ) -> dict[str, NDArray[np.float64]]:
        """A column's own channel, and those that its flags or words stand for."""
        reports = reports_in(chunk[column], channel)
        if not reports:
            return {channel: self._values(chunk, column, channel)}
        has_own_column = self._columns.keys() - {channel}
        reports = {name: values for name, values in reports.items() if name not in has_own_column}
        return {channel: self._table.try_numbers(chunk[column])[0]} | reports

    def _values(self, chunk: Chunk, column: str, channel: str) -> NDArray[np.float64]:
        """Read a column.

        An unreadable cell stops the file only where it could hide gas or weather.
        """
        cells = chunk[column]
        values, unreadable = self._table.try_numbers(cells)
        if not unreadable.any():
            return values
        has_figures = cells.filter(~cells.str.contains(NO_VALUE)).str.contains(r"^\W*\d").any()
        if has_figures and self.role(channel) is not Role.UNWATCHED:
            return self._table.numbers(chunk, column)
        if unreadable.sum() < np.isfinite(values).sum():
            self._table.note(f"left out: the text among the numbers of {quoted(channel)}")
            return values
        self._table.note(f"left out: {quoted(channel)}, which does not hold plain numbers")
        return np.full(len(chunk), np.nan)
