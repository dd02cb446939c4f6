"""Which of a recording's columns name its devices, and which are its channels."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firedamp.domain.channels import Role
from firedamp.domain.inventory import Inventory
from firedamp.domain.text import fit_channel, fit_name, quoted, simplified
from firedamp.files.options import RecordingOptions
from firedamp.files.tables.numbers import NO_VALUE
from firedamp.files.tables.rows import Chunk
from firedamp.files.tables.table import TableFile
from firedamp.payloads.registry import MAX_CHANNELS_PER_DEVICE, MAX_DEVICES
from firedamp.payloads.sources import DEFAULT_SITE
from firedamp_schemas.names import DeviceKey, check_channel, check_name

KEY_COLUMNS = ["time", "site", "device"]

SITE_COLUMNS = ["site", "siteid", "sitename"]
DEVICE_COLUMNS = ["device", "deviceid", "devicename", "deveui", "sensorid", "nodeid", "stationid"]
# These may as well hold a reading or a row's number, so they count only if they hold text.
MAYBE_DEVICE_COLUMNS = [
    *("sensor", "sensorname", "node", "station", "detector", "monitor", "entityid"),
    *("location", "room", "name", "id", "mac", "topic", "host"),
]
_FIELD_COLUMNS = ["field", "channel", "variable", "parameter", "metric"]
_ROW_NUMBER_COLUMNS = ["entryid", "index", "unnamed0", "table"]


def named_like(names: list[str], wanted: list[str]) -> list[str]:
    """The names that match any of those wanted, best first."""
    simple = [(simplified(name), name) for name in names]
    return [name for want in wanted for key, name in simple if key == want]


def _is_text(table: TableFile, column: str) -> bool:
    cells = table.sample[column]
    return bool(cells.count()) and not table.holds_numbers(cells)


def row_number_columns(table: TableFile) -> list[str]:
    """pandas writes its index as a first column with no name."""
    unnamed = ["column1"] if table.has_header else []
    return named_like(table.names, _ROW_NUMBER_COLUMNS + unnamed)


def field_and_value_columns(table: TableFile) -> tuple[str, str] | None:
    """Of a table that has a row for each value."""
    fields, values = named_like(table.names, _FIELD_COLUMNS), named_like(table.names, ["value"])
    fields = [name for name in fields if _is_text(table, name)]
    return (fields[0], values[0]) if fields and values else None


def _distinct(cells: pl.Series) -> tuple[list[str | None], NDArray[np.intp]]:
    """A column's distinct cells in order of appearance, and each row's place among them."""
    distinct = cells.unique(maintain_order=True)
    places = cells.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
    return distinct.to_list(), places.to_numpy().astype(np.intp)


class DeviceColumns:
    """Numbers the devices in the order in which they appear."""

    def __init__(self, table: TableFile, options: RecordingOptions) -> None:
        self._table = table
        self._default = DeviceKey(
            options.site or DEFAULT_SITE, options.device or fit_name(table.path.stem) or "sensor"
        )
        sites = named_like(table.names, SITE_COLUMNS)
        devices = named_like(table.names, DEVICE_COLUMNS)
        if options.site_column:
            sites = [table.column(options.site_column, "--site-column")]
        if options.device_column:
            devices = [table.column(options.device_column, "--device-column")]
        if options.site:
            self._refuse_merging("--site", sites)
        if options.device:
            self._refuse_merging("--device", devices)
        devices = devices or list(
            filter(self._holds_names, named_like(table.names, MAYBE_DEVICE_COLUMNS))
        )
        self.columns = sites[:1] + devices[:1]
        self._site_column = None if options.site else self._first_with_values(sites)
        self._device_column = None if options.device else self._first_with_values(devices)
        self.is_guess = not (
            options.device
            or options.device_column
            or simplified(self._device_column or "") == "device"
        )
        """No user or plain column name has said what the devices are."""
        self.keys: dict[DeviceKey, int] = {}
        self._spellings: dict[str, str] = {}
        self._fitted: dict[str, str] = {}

    def read(self, chunk: Chunk) -> NDArray[np.intp]:
        """Each row's device number; -1 for a row that is left out."""
        sites, site_of_row = self._names(chunk, self._site_column, self._default.site)
        devices, device_of_row = self._names(chunk, self._device_column, self._default.device)
        pairs, pair_of_row = np.unique(
            site_of_row * len(devices) + device_of_row, return_inverse=True
        )
        numbers = np.full(len(pairs), -1)
        for position, pair in enumerate(pairs.tolist()):
            site, device = sites[pair // len(devices)], devices[pair % len(devices)]
            if site and device:
                numbers[position] = self.keys.setdefault(DeviceKey(site, device), len(self.keys))
        if len(self.keys) > MAX_DEVICES:
            raise self._table.error(f"it names more than the limit of {MAX_DEVICES:,} devices")
        return numbers[pair_of_row]

    def _holds_names(self, column: str) -> bool:
        cells = self._table.sample[column].drop_nulls()
        repeats = cells.n_unique() < len(cells) or len(cells) == 1
        return repeats and _is_text(self._table, column)

    def _first_with_values(self, columns: list[str]) -> str | None:
        return next((name for name in columns if self._table.sample[name].count()), None)

    def _refuse_merging(self, option: str, columns: list[str]) -> None:
        """The whole column is read, since a file may hold one device after another."""
        for column in columns[:1]:
            names = {name for chunk in self._table.chunks() for name in chunk[column].unique()[:3]}
            if len(names - {None}) > 1:
                raise self._table.error(
                    f"{option} gives every row one name, but {quoted(column)} holds several"
                )

    def _names(
        self, chunk: Chunk, column: str | None, default: str
    ) -> tuple[list[str | None], NDArray[np.intp]]:
        cells, places = _distinct(chunk[column]) if column else ([], np.zeros(len(chunk), np.intp))
        names: list[str | None] = []
        for place, cell in enumerate(cells or [default]):
            try:
                names.append(self._name(cell or "") if column else check_name(default))
            except ValueError as error:
                problem = f"in column {quoted(column)}, {error}" if column else str(error)
                self._table.refuse_rows(chunk, places == place, problem)
                names.append(None)
        return names, places

    def _name(self, cell: str) -> str:
        text = self._table.text(cell)
        name = check_name(fit_name(text))
        if self._fitted.setdefault(name, text) != text:
            raise ValueError(f"{quoted(text)} and {quoted(self._fitted[name])} give the same name")
        if name != text:
            self._table.note(f"{quoted(text)} cannot be a name, and becomes {quoted(name)}")
        spelling = simplified(re.sub(r"(?<=\d)\W+(?=\d)", "x", name))  # 1-12 is not like 11-2.
        if (other := self._spellings.setdefault(spelling, name)) != name and spelling:
            self._table.note(f"{quoted(name)} and {quoted(other)} are taken as different names")
        return name


class ChannelColumns:
    """Reads a column for each channel or, as InfluxDB exports them, a row for each value."""

    def __init__(
        self, table: TableFile, options: RecordingOptions, inventory: Inventory, taken: set[str]
    ) -> None:
        self._table = table
        self._inventory = inventory
        self.names: dict[str, int] = {}
        """The channels that have had a value, with their positions."""
        self._long = field_and_value_columns(table)
        self._rename = dict(options.rename)
        self._columns: dict[str, str] = {}
        if self._long:
            return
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
        found = self._read_long(chunk, *self._long) if self._long else self._read_wide(chunk)
        found = {name: values for name, values in found.items() if not np.isnan(values).all()}
        for name in found:
            self.names.setdefault(name, len(self.names))
        table = np.full((len(chunk), len(self.names)), np.nan)
        for name, values in found.items():
            table[:, self.names[name]] = values
        return table

    def role(self, channel: str) -> Role:
        """The role that a channel has unless its device says otherwise."""
        return self._inventory.role(DeviceKey("", ""), channel)

    def _channel(self, column: str) -> str:
        try:
            return check_channel(self._rename.get(column) or fit_channel(column))
        except ValueError as error:
            raise self._table.error(f"{error}; add --rename {quoted(column + '=NAME')}") from None

    def _add_column(self, column: str) -> None:
        channel = self._channel(column)
        if self._columns.setdefault(channel, column) != column:
            raise self._table.error(f"two columns give the channel {quoted(channel)}")

    def _read_wide(self, chunk: Chunk) -> dict[str, NDArray[np.float64]]:
        return {
            channel: self._values(chunk, column, channel)
            for channel, column in self._columns.items()
        }

    def _read_long(self, chunk: Chunk, field: str, value: str) -> dict[str, NDArray[np.float64]]:
        fields, places = _distinct(chunk[field])
        if len(fields) > MAX_CHANNELS_PER_DEVICE or len(self.names) > MAX_CHANNELS_PER_DEVICE:
            raise self._table.error(
                f"{quoted(field)} names more than the limit of {MAX_CHANNELS_PER_DEVICE} channels"
            )
        found: dict[str, NDArray[np.float64]] = {}
        cells = Chunk(chunk.lines, {value: chunk[value]})
        for place, name in enumerate(fields):
            rows = places == place
            if name is None:
                self._table.refuse_rows(chunk, rows, f"column {quoted(field)} is empty")
                continue
            channel = self._channel(self._table.text(name))
            values = found.setdefault(channel, np.full(len(chunk), np.nan))
            values[rows] = self._values(cells.keep(rows), value, channel)
        return found

    def _values(self, chunk: Chunk, column: str, channel: str) -> NDArray[np.float64]:
        """A cell that cannot be read stops the file only where it could hide gas or weather."""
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
