"""What the operator has told Firedamp about devices and channels. All of it is optional."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, PositiveFloat, model_validator

from firedamp.domain.channels import Role, role_of
from firedamp_schemas.names import ChannelName, DeviceKey, Name

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Height = Annotated[float, Field(ge=0, le=300)]

USUAL_HEIGHT_M = 2.0
"""Stands for a height that is not listed."""


class ChannelProfile(BaseModel):
    """Whatever is left out follows from the channel's name."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    role: Role | None = Field(default=None, description="How the channel is watched.")
    gas: str | None = Field(default=None, description="The gas, such as `ch4` or `co`.")
    unit: str | None = Field(default=None, description="The unit, such as `ppm` or `%LEL`.")
    low: FiniteFloat | None = Field(default=None, description="The first set point.")
    high: FiniteFloat | None = Field(default=None, description="The second set point.")
    twa: FiniteFloat | None = Field(default=None, description="The limit on the 8-hour average.")
    stel: FiniteFloat | None = Field(default=None, description="The limit over 15 minutes.")
    range: tuple[FiniteFloat, FiniteFloat] | None = Field(
        default=None, description="The lowest and highest value that the sensor can report."
    )

    @model_validator(mode="after")
    def _range_runs_upwards(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range needs the lowest value first, and a higher one second")
        return self


class DeviceProfile(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    site: Name
    device: Name
    name: str | None = Field(default=None, description="What people call it.")
    zone: str | None = Field(default=None, description="Devices in one zone share their air.")
    model: str | None = Field(default=None, description="The type of sensor.")
    gateway: Name | None = Field(default=None, description="The gateway that it reports through.")
    interval_s: PositiveFloat | None = Field(default=None, description="Seconds between readings.")
    latitude: Latitude | None = Field(default=None, description="Degrees north, in WGS 84.")
    longitude: Longitude | None = Field(default=None, description="Degrees east, in WGS 84.")
    height_m: Height | None = Field(default=None, description="Metres above the ground.")
    altitude_m: float | None = Field(
        default=None, ge=-500, le=6000, description="The ground's height above the sea."
    )
    channels: dict[ChannelName, ChannelProfile] = {}

    @model_validator(mode="after")
    def _position_is_whole(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("a position needs both latitude and longitude")
        return self

    @property
    def key(self) -> DeviceKey:
        return DeviceKey(self.site, self.device)


class Equipment(BaseModel):
    """Something that might leak. Without a site, it belongs to any site that it stands near."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    source: str = Field(min_length=1, max_length=200)
    latitude: Latitude
    longitude: Longitude
    height_m: Height = USUAL_HEIGHT_M
    site: Name | None = None


class Inventory:
    """The listed devices and equipment, and profiles that hold for a channel on every device."""

    def __init__(
        self,
        devices: list[DeviceProfile] | None = None,
        channels: dict[str, ChannelProfile] | None = None,
        equipment: Sequence[Equipment] = (),
    ) -> None:
        self.devices = {profile.key: profile for profile in devices or []}
        self.channels = channels or {}
        self.equipment = tuple(equipment)

    def channel(self, key: DeviceKey, channel: str) -> ChannelProfile:
        """A channel's profile, in which the device's own entries win."""
        general = self.channels.get(channel, _UNCONFIGURED)
        if (device := self.devices.get(key)) and (own := device.channels.get(channel)):
            return general.model_copy(update=own.model_dump(exclude_none=True))
        return general

    def role(self, key: DeviceKey, channel: str) -> Role:
        return self.channel(key, channel).role or role_of(channel)


_UNCONFIGURED = ChannelProfile()
