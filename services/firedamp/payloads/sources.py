"""The `[[sources]]` settings, which say how to read devices that have a format of their own."""

import re
from enum import StrEnum
from typing import Annotated, Any, NamedTuple, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, model_validator

from firedamp.payloads.patterns import TopicPattern
from firedamp_schemas.names import ChannelName, Name

DEFAULT_SITE = "default"
_SPARKPLUG_ONLY = {"device_from", "repeat_s"}
_WHOLE_NODES = re.compile(r"spBv1\.0/(([^/{]+|\{site\})/(\+/([^/{]+|\{site\})/)?)?#")


class Format(StrEnum):
    ESPHOME = "esphome"
    TASMOTA = "tasmota"
    ZIGBEE2MQTT = "zigbee2mqtt"
    THINGS_STACK = "things-stack"
    CHIRPSTACK = "chirpstack"
    SENML = "senml"
    SPARKPLUG = "sparkplug"
    JSON = "json"
    NUMBER = "number"


class DeviceNaming(StrEnum):
    """What names a device in Sparkplug."""

    DEVICE = "device"
    NODE_AND_DEVICE = "node-and-device"
    FOLDER = "folder"


class Layout(NamedTuple):
    """Where a source's messages arrive, and where in them things are."""

    topic: str = ""
    status_topic: str = ""
    time_field: str = ""
    values_field: str = ""


USUAL_LAYOUTS = {
    Format.ESPHOME: Layout("{device}/sensor/{channel}/state", "{device}/status"),
    Format.TASMOTA: Layout("tele/{device}/SENSOR", "tele/{device}/LWT", "Time"),
    Format.ZIGBEE2MQTT: Layout(
        "zigbee2mqtt/{device...}", "zigbee2mqtt/{device}/availability", "last_seen"
    ),
    Format.THINGS_STACK: Layout(
        "v3/+/devices/{device}/up", "", "received_at", "uplink_message.decoded_payload"
    ),
    Format.CHIRPSTACK: Layout("application/+/device/{device}/event/up", "", "time", "object"),
    Format.SPARKPLUG: Layout("spBv1.0/#"),
    Format.JSON: Layout(time_field="time"),
}


class FieldMapping(BaseModel):
    """What becomes of one of a device's fields. A plain string stands for `channel`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    channel: ChannelName | None = Field(
        default=None, description="The channel's name, which also gives its role."
    )
    words: dict[str, FiniteFloat] = Field(
        default={}, description="The number that each of the device's words stands for."
    )
    scale: FiniteFloat = Field(default=1, description="Multiply the value by this.")
    offset: FiniteFloat = Field(default=0, description="Then add this.")
    fahrenheit: bool = Field(default=False, description="Then convert it to Celsius.")


def _from_name(value: Any) -> Any:
    return {"channel": value} if isinstance(value, str) else value


class Source(BaseModel):
    """A family of devices. Fields inside JSON objects are written with dots: `SCD40.Humidity`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Format = Field(description="What the devices send.")
    topic: str | None = Field(
        default=None,
        description="An MQTT filter in which a level may be `{site}`, `{device}` or `{channel}`. "
        "By default, the format's usual topic.",
    )
    status_topic: str | None = Field(
        default=None, description="Where the devices say `online` and `offline`; empty for nowhere."
    )
    site: Name = Field(default=DEFAULT_SITE, description="The site, unless the topic gives it.")
    device: Name | None = Field(default=None, description="The name of the only device.")
    devices: list[Name] | None = Field(
        default=None, description="Take only these devices, where others share their topics."
    )
    device_field: str | None = Field(default=None, description="The field that names the device.")
    time_field: str | None = Field(
        default=None, description="The field that holds the time; empty for the arrival time."
    )
    timezone: ZoneInfo | None = Field(
        default=None,
        description="The zone of times that have no offset. Without it they give way to the "
        "arrival time.",
    )
    values_field: str | None = Field(
        default=None, description="The object that holds the values, if not the whole payload."
    )
    fields: dict[str, Annotated[FieldMapping, BeforeValidator(_from_name)]] = Field(
        default={}, description="The channel for each field that needs a new name or unit."
    )
    only_listed: bool = Field(default=False, description="Drop whatever `fields` does not list.")
    device_from: DeviceNaming = Field(
        default=DeviceNaming.DEVICE, description="In Sparkplug: what names a device."
    )
    repeat_s: float = Field(
        default=5,
        ge=0,
        le=3600,
        description="In Sparkplug: how often an unchanged value is repeated; 0 for never.",
    )

    @property
    def layout(self) -> Layout:
        """The format's usual layout, with whatever this source says instead."""
        given = self.model_dump(include=set(Layout._fields), exclude_none=True)
        if self.topic is not None:  # The usual status topic goes only with the usual topic.
            given.setdefault("status_topic", "")
        return USUAL_LAYOUTS.get(self.format, Layout())._replace(**given)

    @property
    def sends_bare_numbers(self) -> bool:
        return self.format in {Format.ESPHOME, Format.NUMBER}

    @model_validator(mode="after")
    def _check_layout(self) -> Self:
        layout = self.layout
        if not layout.topic:
            raise ValueError(f"a source in the {self.format} format needs a `topic`")
        names = TopicPattern(layout.topic).names
        if self.format is Format.SPARKPLUG and not _WHOLE_NODES.fullmatch(layout.topic):
            raise ValueError(
                "`topic` must take all of a node's messages, as spBv1.0/GROUP/# and "
                "spBv1.0/GROUP/+/NODE/# do"
            )
        if self.format is not Format.SPARKPLUG and self.model_fields_set & _SPARKPLUG_ONLY:
            raise ValueError("`device_from` and `repeat_s` are for the sparkplug format")
        names_itself = self.format in {Format.SENML, Format.SPARKPLUG} or (
            self.device_field and not self.sends_bare_numbers
        )
        if not (self.device or "device" in names or names_itself):
            raise ValueError("name the device: put {device} in `topic`, or set `device`")
        if layout.status_topic:
            status_names = TopicPattern(layout.status_topic).names
            if not (self.device or "device" in status_names):
                raise ValueError("name the device: put {device} in `status_topic`")
        if self.only_listed and not self.fields:
            raise ValueError("`only_listed` with no `fields` would drop every reading")
        return self
