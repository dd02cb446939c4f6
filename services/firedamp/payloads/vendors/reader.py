"""Applies one source's settings to its topics and payloads."""

import math
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from firedamp.domain.messages import Message
from firedamp.domain.text import fit_name, quoted
from firedamp.domain.verdicts import standing_reports
from firedamp.payloads.clock import claimed_time, claimed_times
from firedamp.payloads.patterns import TopicPattern
from firedamp.payloads.sources import Format, Source
from firedamp.payloads.values import PayloadError
from firedamp.payloads.vendors.fields import FieldReader
from firedamp.payloads.vendors.payloads import read_records
from firedamp.payloads.vendors.reduced import Record
from firedamp.payloads.vendors.word_faults import WordFaults
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.readings import MAX_CHANNELS, MAX_ROWS

_ZIGBEE_TRAFFIC = re.compile(r"^bridge(/|$)|/(set|get)(/|$)|/action$")
_ZIGBEE_STATUS = "/availability"
_OFFSET = re.compile(r"(?:Z|[-+]\d\d(?::?\d\d)?)$")

_Reading = tuple[object, dict[str, float]]
"""The time as the device gave it, and the values by channel."""


class TopicMeaning(NamedTuple):
    """What a topic says about its messages."""

    reader: "SourceReader"
    site: str
    device: str | None
    key: DeviceKey | None
    """None if each payload may name its own device."""
    channel: str | None
    is_status: bool
    is_flag: bool = False
    """One of ESPHome's binary sensors, most of which have nothing to do with gas."""


class DeviceRows(NamedTuple):
    key: DeviceKey
    channels: tuple[str, ...]
    rows: list[list[Any]]


class SourceReader:
    def __init__(self, source: Source, faults: WordFaults) -> None:
        self._source = source
        self._layout = layout = source.layout
        self._readings = TopicPattern(layout.topic)
        self._status = TopicPattern(layout.status_topic) if layout.status_topic else None
        self._devices = None if source.devices is None else frozenset(source.devices)
        self._flags = None
        if source.format is Format.ESPHOME and "/sensor/" in layout.topic:
            self._flags = TopicPattern("/binary_sensor/".join(layout.topic.rsplit("/sensor/", 1)))
        self._fields = FieldReader(source, faults)
        patterns = self._readings, self._status, self._flags
        self.filters = [pattern.filter for pattern in patterns if pattern]

    def may_serve(self, sites: Sequence[str]) -> bool:
        return "site" in self._readings.names or self._source.site in sites

    def route(self, topic: str) -> TopicMeaning | None:
        """None for a topic that is not this source's."""
        levels = self._status.match(topic) if self._status else None
        is_status = levels is not None
        flag = self._flags.match(topic) if self._flags else None
        if levels is None:
            levels = self._readings.match(topic) if flag is None else flag
        if levels is None:
            return None
        device = levels.get("device")
        if device and self._source.format is Format.ZIGBEE2MQTT:
            if _ZIGBEE_TRAFFIC.search(device):
                return None
            is_status |= device.endswith(_ZIGBEE_STATUS)
            device = device.removesuffix(_ZIGBEE_STATUS)
        device = self._source.device or (device and fit_name(device))
        if device and not self._source.device_field and not self._is_wanted(device):
            return None
        site = fit_name(levels["site"]) if "site" in levels else self._source.site
        is_fixed = self._source.device or not self._source.device_field
        key = DeviceKey(site, device) if device and is_fixed else None
        channel = levels.get("channel")
        return TopicMeaning(self, site, device, key, channel, is_status, flag is not None)

    def read(self, route: TopicMeaning, message: Message) -> list[DeviceRows]:
        """The rows of each device in the message; none if it has nothing for Firedamp."""
        records = read_records(self._source, self._layout, message, route.channel)
        if len(records) > MAX_ROWS:
            raise PayloadError(f"it has {len(records):,} rows, and the limit is {MAX_ROWS:,}")
        found: dict[DeviceKey, list[_Reading]] = {}
        for record in records:
            key = route.key or DeviceKey(route.site, self._device_named_in(record, route))
            if not (values := self._fields.values(record, key, route.is_flag)):
                continue
            if not key.device:
                raise PayloadError(f"`{self._source.device_field or 'bn'}` does not name a device")
            time = self._usable(record.time)
            # Its age is unknown, but a device that sends only changes may not say it again.
            if message.retained and time is None and (standing := standing_reports(values)):
                time, values = message.arrival_ms, standing
            found.setdefault(key, []).append((time, values))
        if records and not found and self._source.format is Format.JSON:
            wanted = "listed field" if self._source.only_listed else "field that holds a number"
            raise PayloadError(f"there is no {wanted} among {quoted(list(records[0].fields))}")
        return [
            self._tabulate(key, readings)
            for key, readings in found.items()
            if self._is_wanted(key.device)
        ]

    def _is_wanted(self, device: str) -> bool:
        return self._devices is None or device in self._devices

    def _device_named_in(self, record: Record, route: TopicMeaning) -> str:
        """Empty if neither the payload nor the topic names one."""
        in_payload = str(record.device) if isinstance(record.device, str | int) else ""
        return fit_name(in_payload) if in_payload else route.device or ""

    def _tabulate(self, key: DeviceKey, readings: list[_Reading]) -> DeviceRows:
        zone = self._source.timezone
        if len(readings) == 1:  # As nearly all messages have.
            ((time, values),) = readings
            return DeviceRows(
                key, _within_limit(values), [[claimed_time(time, zone), *values.values()]]
            )
        channels = _within_limit({name: None for _, values in readings for name in values})
        times = claimed_times([time for time, _ in readings], zone)
        rows = [
            [time, *(values.get(name, math.nan) for name in channels)]
            for time, (_, values) in zip(times, readings, strict=True)
        ]
        return DeviceRows(key, channels, rows)

    def _usable(self, time: object) -> object:
        """A local time of an unknown zone is as good as none, and is no fault of the device."""
        if time is None:
            return None
        if isinstance(time, str) and ":" in time:
            return time if self._source.timezone or _OFFSET.search(time[-6:]) else None
        if isinstance(time, int | float) and time >= 1e14:
            return time / (1e6 if time >= 1e17 else 1e3)  # Nanoseconds or microseconds.
        return time


def _within_limit(channels: Collection[str]) -> tuple[str, ...]:
    if len(channels) > MAX_CHANNELS:
        raise PayloadError(
            f"it has {len(channels):,} channels, and the limit is {MAX_CHANNELS}; "
            "choose some with `fields` and `only_listed`"
        )
    return tuple(channels)
