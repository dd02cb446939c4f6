"""One guessed source: what it makes of the messages that were heard, and how it is printed."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from firedamp.domain.channels import Role, meaning_of, role_of, with_unit
from firedamp.domain.inventory import Inventory
from firedamp.domain.messages import Message
from firedamp.domain.phrases import listed
from firedamp.domain.text import printable
from firedamp.domain.units import FAHRENHEIT, unit_named, usual_unit
from firedamp.operations.discovery.guessing import Settings
from firedamp.payloads.decoder import Decoder
from firedamp.payloads.memory import NoMemory
from firedamp.payloads.sources import Source
from firedamp_schemas.names import MAX_NAME_LENGTH, DeviceKey

_DEVICES_SHOWN = 10
_HOTTER_THAN_ANY_ROOM = 60

Latest = dict[DeviceKey, dict[str, float]]
"""The latest value of each device's channels."""


def try_out(decoder: Decoder, messages: list[Message]) -> tuple[Latest, set[str]]:
    """What a decoder makes of some messages, and its reasons for rejecting any."""
    decoded, devices = decoder.decode(messages), Latest()
    for readings in (one for batch in decoded.batches for one in batch.by_device()):
        latest = devices.setdefault(readings.devices[0], {})
        for channel, values in zip(readings.channels, readings.values.T, strict=True):
            latest[channel] = float(values[~np.isnan(values)][-1])
    return devices, {reason for _, reason in decoded.rejected}


@dataclass
class Proposal:
    settings: Settings
    inventory: Inventory
    messages: list[Message] = field(default_factory=list)
    devices: Latest = field(default_factory=dict)
    problems: set[str] = field(default_factory=set)
    sites: dict[str, str] = field(default_factory=dict)
    """The site of each device, unless the topic gives it."""
    doubt: str | None = None
    """Why these settings might give wrong data. They are then printed commented out."""

    def decode(self) -> None:
        decoder = Decoder([Source(**self.settings)], [], NoMemory())
        self.devices, self.problems = try_out(decoder, self.messages)

    def placed(self, key: DeviceKey) -> DeviceKey:
        return DeviceKey(self.sites.get(key.device, key.site), key.device)

    def role(self, key: DeviceKey, channel: str) -> Role:
        return self.inventory.role(self.placed(key), channel)

    @property
    def gas_devices(self) -> list[DeviceKey]:
        return sorted(
            key
            for key, channels in self.devices.items()
            if any(self.role(key, channel).watched for channel in channels)
        )

    def take_units(self, by_topic: Mapping[str, str]) -> None:
        """Name or convert each channel by the unit that all the devices which have it announce."""
        fields: dict[str, Settings] = {}
        topics = {one.topic: one.topic.split("/") for one in self.messages}
        for channel in sorted({name for latest in self.devices.values() for name in latest}):
            own = [topic for topic, levels in topics.items() if channel in levels]
            said = {by_topic.get(topic, "") for topic in own or topics}
            unit = said.pop() if len(said) == 1 else ""
            role = role_of(channel)
            if role is Role.TEMPERATURE and FAHRENHEIT in {
                unit_named(unit),
                meaning_of(channel).unit,
            }:
                fields[channel] = {"fahrenheit": True}
            elif role.learned and (own or self._is_only_gas(channel)):
                named = with_unit(channel, unit)
                if _changes_meaning(channel, named) and len(named) <= MAX_NAME_LENGTH:
                    fields[channel] = {"channel": named}
        if fields:
            self.settings["fields"] = fields
            self.decode()

    def _is_only_gas(self, channel: str) -> bool:
        names = {name for latest in self.devices.values() for name in latest}
        return [name for name in names if role_of(name).learned] == [channel]

    def sources(self) -> list[Settings]:
        """One for each site. Beside gas sensors, devices that measure no gas are left out."""
        taken, by_site = self.gas_devices or sorted(self.devices), dict[str | None, list[str]]()
        for key in taken:
            by_site.setdefault(self.sites.get(key.device), []).append(key.device)
        takes_all = len(by_site) == 1 and len(taken) == len(self.devices)
        return [
            self.settings
            | ({"site": site} if site else {})
            | ({} if takes_all else {"devices": sorted(set(names))})
            for site, names in by_site.items()
        ] or [self.settings]

    def lines(self) -> Iterator[str]:
        gas_devices = self.gas_devices
        yield from map(_comment, self._findings(gas_devices))
        lines = [line for source in self.sources() for line in _section(source)]
        if gas_devices and not self.doubt:
            yield from lines
            return
        if self.doubt:
            yield _comment(f"Not safe to use as it is: {self.doubt}.")
        else:
            example = next((name for latest in self.devices.values() for name in latest), "NAME")
            yield _comment("No channel is named like a gas. To use this, add a line such as")
            yield _comment(f'fields.{_toml(example)} = "gas_raw" for the field that is one,')
            yield _comment('or give a name such as "ch4_ppm" if its values are in that unit.')
        yield from (f"# {line}" for line in lines)

    def _findings(self, gas_devices: list[DeviceKey]) -> Iterator[str]:
        devices = gas_devices or sorted(self.devices)
        for key in devices[:_DEVICES_SHOWN]:
            is_stranger = self.inventory.devices and not self.inventory.device(self.placed(key))
            yield f"{key.device} (not in the inventory)" if is_stranger else key.device
            for channel, value in self.devices[key].items():
                yield f"    {channel} = {value:g} ({_describe(self.role(key, channel), value)})"
        if len(devices) > _DEVICES_SHOWN:
            yield f"and {len(devices) - _DEVICES_SHOWN:,} more devices"
        for problem in sorted(self.problems)[:_DEVICES_SHOWN]:
            yield f"Rejected: {_toml(problem)}"
        others = sorted(key.device for key in self.devices.keys() - set(gas_devices))
        if gas_devices and others:
            yield f"Left out, as no channel is named like a gas: {listed(others, 50)}"
            yield "Add to `devices` any gas sensor that was not heard, or that comes later."


def _changes_meaning(channel: str, named: str) -> bool:
    before = meaning_of(channel)
    return named != channel and meaning_of(named).unit is not (
        before.unit or usual_unit(before.gas)
    )


def _describe(role: Role, value: float) -> str:
    if role is Role.TEMPERATURE and value > _HOTTER_THAN_ANY_ROOM:
        return "temperature; in Fahrenheit?"
    return "not watched" if role is Role.UNWATCHED else role.replace("_", " ")


def _comment(text: str) -> str:
    return f"# {printable(text)}"


def _section(source: Settings) -> Iterator[str]:
    yield "[[sources]]"
    yield from (f"{key} = {_toml(value)}" for key, value in source.items() if key != "fields")
    for name, mapping in source.get("fields", {}).items():
        yield from (f"fields.{_toml(name)}.{key} = {_toml(one)}" for key, one in mapping.items())


def _toml(value: str | bool | list[str]) -> str:
    """JSON's strings and lists are TOML's too, but for one control character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
