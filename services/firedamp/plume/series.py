"""Which of a site's channels matter to plumes, and their values in standard units."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firedamp.domain.channels import Role
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.domain.setpoints import Description, describe
from firedamp.domain.weather import in_standard_unit
from firedamp.plume.arrays import Floats, Integers
from firedamp.plume.layout import Layout
from firedamp_schemas.names import DeviceKey

_MOST_SERIES = 8192
_MOST_IGNORED = 65_536
_POSSIBLE = {
    Role.WIND_SPEED: (0.0, 75.0),
    Role.WIND_DIRECTION: (-180.0, 360.0),
    Role.TEMPERATURE: (-60.0, 60.0),
    Role.PRESSURE: (0.0, np.inf),
}


class GasSeries(NamedTuple):
    molar_mass: float | None
    numbers: Integers
    """The series numbers, as choices by placed devices.

    A device's first choice that has a value counts.
    """


@dataclass(frozen=True)
class Roles:
    """The numbers of the series. A direction takes two: its sine, then its cosine."""

    speeds: dict[str, int]
    directions: dict[str, int]
    temperatures: list[int]
    pressures: list[int]
    gases: dict[str, GasSeries]


class Series:
    """Numbers each device's channels. Number 0 stands for none, and never has a value."""

    def __init__(self, layout: Layout, inventory: Inventory, methane_lel_percent: float) -> None:
        self.listed: list[tuple[str, str]] = [("", "")]
        """The device and channel of each number."""
        self._layout = layout
        self._inventory = inventory
        self._methane_lel_percent = methane_lel_percent
        self.devices = [key.device for key in layout.devices]
        self._indices = {key: index for index, key in enumerate(layout.devices)}
        self._numbers: dict[tuple[str, str], int] = {}
        self._ignored: set[tuple[str, str]] = set()
        """The channels that do not matter are kept only to save describing them in each batch."""
        self._descriptions: dict[int, Description] = {}
        self._roles: Roles | None = None

    def restore(self, listed: list[tuple[str, str]]) -> None:
        self.listed, self._roles = listed, None
        self._numbers = {pair: number for number, pair in reversed(list(enumerate(listed)))}
        self._descriptions = {
            number: self._describe(*pair) for pair, number in self._numbers.items() if number
        }

    def of(self, readings: Readings) -> tuple[Integers, Floats]:
        """Rows of series numbers and of their values, with NaN for whatever does not matter."""
        numbers, values = [], []
        for column, channel in enumerate(readings.channels):
            raw = readings.values[:, column]
            by_device = np.zeros(len(readings.devices), np.int64)
            alike = defaultdict(list)
            for index in np.unique(readings.device_index[~np.isnan(raw)]).tolist():
                if number := self._number(readings.devices[index].device, channel):
                    by_device[index] = number
                    each = self._descriptions[number]
                    alike[each.role, each.gas, each.unit, each.range].append(index)
            for indices in alike.values():
                description = self._descriptions[by_device[indices[0]]]
                chosen = np.where(np.isin(readings.device_index, indices), raw, np.nan)
                for offset, part in enumerate(_standard(description, chosen)):
                    numbers.append(by_device[readings.device_index] + offset)
                    values.append(part)
        shape = len(values), len(readings)
        return np.array(numbers, np.int64).reshape(shape).T, np.array(values).reshape(shape).T

    def _index(self, device: str) -> int | None:
        """Its place among the layout's devices, where it may be spelled a little differently."""
        profile = self._inventory.device(DeviceKey(self._layout.site, device))
        return self._indices.get(profile.key) if profile else None

    def _describe(self, device: str, channel: str) -> Description:
        profile = self._inventory.channel(DeviceKey(self._layout.site, device), channel)
        return describe(channel, profile, self._methane_lel_percent)

    def _number(self, device: str, channel: str) -> int:
        if number := self._numbers.get((device, channel)):
            return number
        if (device, channel) in self._ignored:
            return 0
        description = self._describe(device, channel)
        is_placed_gas = _is_gas(description) and self._index(device) is not None
        matters = description.role in _POSSIBLE or is_placed_gas
        if not matters or len(self.listed) >= _MOST_SERIES:
            if len(self._ignored) < _MOST_IGNORED:
                self._ignored.add((device, channel))
            return 0
        number = self._numbers[device, channel] = len(self.listed)
        self.listed += [(device, channel)] * (2 if description.role is Role.WIND_DIRECTION else 1)
        self._descriptions[number], self._roles = description, None
        return number

    @property
    def roles(self) -> Roles:
        if self._roles is None:
            self._roles = self._sort_out()
        return self._roles

    def _sort_out(self) -> Roles:
        by_role: defaultdict[Role, dict[str, int]] = defaultdict(dict)
        by_gas: defaultdict[str, defaultdict[int, list[int]]] = defaultdict(
            lambda: defaultdict(list)
        )
        masses: dict[str, float | None] = {}
        for number in sorted(self._descriptions, key=self.listed.__getitem__):
            (device, channel), description = self.listed[number], self._descriptions[number]
            by_role[description.role].setdefault(device, number)
            if _is_gas(description) and (index := self._index(device)) is not None:
                self.devices[index] = device
                known = description.ppm_per_unit and description.gas
                gas = known or channel
                by_gas[gas][index].append(number)
                masses[gas] = description.molar_mass if known else None
        gases = {}
        for gas, choices in sorted(by_gas.items()):
            numbers = np.zeros((max(map(len, choices.values())), len(self.devices)), np.int64)
            for index, own in choices.items():
                numbers[: len(own), index] = own
            gases[gas] = GasSeries(masses[gas], numbers)
        return Roles(
            by_role[Role.WIND_SPEED],
            by_role[Role.WIND_DIRECTION],
            list(by_role[Role.TEMPERATURE].values()),
            list(by_role[Role.PRESSURE].values()),
            gases,
        )


def _is_gas(description: Description) -> bool:
    return description.role in {Role.GAS, Role.AIR_QUALITY}


def _standard(description: Description, values: Floats) -> tuple[Floats, ...]:
    if possible := _POSSIBLE.get(description.role):
        values = in_standard_unit(description, values)
    least, most = possible or description.bounds(None)[:2]
    values = np.where((least <= values) & (values <= most), values, np.nan)
    if description.role is Role.WIND_DIRECTION:
        return np.sin(np.radians(values)), np.cos(np.radians(values))
    return (values if possible else values * (description.ppm_per_unit or 1.0),)
