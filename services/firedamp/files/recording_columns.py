"""Which of a recording's columns name its sites and devices, or only number its rows."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firedamp.domain.text import fit_name, quoted, simplified
from firedamp.files.options import RecordingOptions
from firedamp.files.tables.rows import Chunk
from firedamp.files.tables.table import TableFile
from firedamp.payloads.registry import MAX_DEVICES
from firedamp.payloads.sources import DEFAULT_SITE
from firedamp_schemas.names import DeviceKey, check_name

KEY_COLUMNS = ["time", "site", "device"]

SITE_COLUMNS = ["site", "siteid", "sitename"]
DEVICE_COLUMNS = ["device", "deviceid", "devicename", "deveui", "sensorid", "nodeid", "stationid"]
# These may as well hold a reading or a row's number, so they count only if they hold text.
MAYBE_DEVICE_COLUMNS = [
    *("sensor", "sensorname", "node", "station", "detector", "monitor", "entityid"),
    *("location", "room", "name", "id", "mac", "topic", "host"),
]
_ROW_NUMBER_COLUMNS = ["entryid", "index", "unnamed0", "table"]


def named_like(names: list[str], wanted: list[str]) -> list[str]:
    """The names that match any of those wanted, best first."""
    simple = [(simplified(name), name) for name in names]
    return [name for want in wanted for key, name in simple if key == want]


def holds_text(table: TableFile, column: str) -> bool:
    cells = table.sample[column]
    return bool(cells.count()) and not table.holds_numbers(cells)


def row_number_columns(table: TableFile) -> list[str]:
    """pandas writes its index as a first column with no name."""
    unnamed = ["column1"] if table.has_header else []
    return named_like(table.names, _ROW_NUMBER_COLUMNS + unnamed)


def distinct_cells(cells: pl.Series) -> tuple[list[str | None], NDArray[np.intp]]:
    """A column's distinct cells in order of appearance, and each row's place among them."""
    distinct = cells.unique(maintain_order=True)
    places = cells.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
    return distinct.to_list(), places.to_numpy().astype(np.intp)


class DeviceColumns:
    """Numbers the devices in the order in which they appear."""

    def __init__(self, table: TableFile, options: RecordingOptions, taken: Collection[str]) -> None:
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
        maybe = named_like(
            [name for name in table.names if name not in taken], MAYBE_DEVICE_COLUMNS
        )
        devices = devices or list(filter(self._holds_names, maybe))
        self.columns = sites[:1] + devices[:1]
        self._site_column = None if options.site else self._first_with_values(sites)
        self._device_column = None if options.device else self._first_with_values(devices)
        self.is_guess = not (
            options.device
            or options.device_column
            or simplified(self._device_column or "") == "device"
        )
        """Whether neither the user nor a plain column name has said what the devices are."""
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
        return repeats and holds_text(self._table, column)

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
        cells, places = (
            distinct_cells(chunk[column]) if column else ([], np.zeros(len(chunk), np.intp))
        )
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
        # Keep a mark between digits, so that 1-12 and 11-2 are not taken for similar names.
        spelling = simplified(re.sub(r"(?<=\d)\W+(?=\d)", "x", name))
        if (other := self._spellings.setdefault(spelling, name)) != name and spelling:
            self._table.note(f"{quoted(name)} and {quoted(other)} are taken as different names")
        return name
