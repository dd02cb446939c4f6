"""What the operator has told Firedamp about devices and channels. All of it is optional."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, PositiveFloat, model_validator

from firedamp.domain.channels import Role, role_of
from firedamp_schemas.names import ChannelName, DeviceKey, Name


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
    channels: dict[ChannelName, ChannelProfile] = {}

    @property
    def key(self) -> DeviceKey:
        return DeviceKey(self.site, self.device)


class Inventory:
    """The listed devices, and profiles that hold for a channel of that name on every device."""

    def __init__(
        self,
        devices: list[DeviceProfile] | None = None,
        channels: dict[str, ChannelProfile] | None = None,
    ) -> None:
        self.devices = {profile.key: profile for profile in devices or []}
        self.channels = channels or {}

    def channel(self, key: DeviceKey, channel: str) -> ChannelProfile:
        """A channel's profile, in which the device's own entries win."""
        general = self.channels.get(channel, _UNCONFIGURED)
        if (device := self.devices.get(key)) and (own := device.channels.get(channel)):
            return general.model_copy(update=own.model_dump(exclude_none=True))
        return general

    def role(self, key: DeviceKey, channel: str) -> Role:
        return self.channel(key, channel).role or role_of(channel)


_UNCONFIGURED = ChannelProfile()
