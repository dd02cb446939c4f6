"""What the operator has told Firedamp about devices and channels. All of it is optional."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, PositiveFloat, model_validator

from firedamp.domain import units
from firedamp.domain.channels import Meaning, Role, meaning_of, names_only_a_gas, role_of
from firedamp.domain.gases import SetPoints
from firedamp.domain.text import plain_spelling
from firedamp.domain.units import Unit
from firedamp_schemas.names import ChannelName, DeviceKey, Name

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Height = Annotated[float, Field(ge=0, le=300)]
Sensitivity = Annotated[float, Field(ge=0.1, le=10)]

USUAL_HEIGHT_M = 2.0
"""Stands for a height that is not listed."""


class ChannelProfile(BaseModel):
    """What the user has said of a channel. Whatever is left out follows from its name."""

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
    sensitivity: Sensitivity | None = Field(
        default=None, description="2 halves this channel's leak threshold; 0.5 doubles it."
    )

    @property
    def set_points(self) -> dict[str, float]:
        """Those that are given."""
        return self.model_dump(include=set(SetPoints._fields), exclude_none=True)

    def role_for(self, channel: str) -> Role:
        """A channel that is said to measure a gas is watched, whatever it is called."""
        named = self.role or role_of(channel)
        if self.role or named not in {Role.UNWATCHED, Role.GAS}:
            return named
        stated = role_of(f"{self.gas or ''} {self.unit or ''}".strip())
        return stated if stated.learned else named

    @model_validator(mode="after")
    def _range_runs_upwards(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range needs the lowest value first, and a higher one second")
        return self


class SensorProfile(BaseModel):
    """The part behind one channel, which is calibrated and replaced by itself."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    serial: str | None = None
    calibration_due: date | None = None


class DeviceProfile(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    site: Name
    device: Name
    name: str | None = Field(default=None, description="What people call it.")
    zone: str | None = Field(default=None, description="Devices in one zone share their air.")
    model: str | None = Field(default=None, description="The type of sensor.")
    gateway: Name | None = Field(default=None, description="The gateway that it reports through.")
    interval_s: PositiveFloat | None = Field(default=None, description="Seconds between readings.")
    serial: str | None = Field(default=None, description="Its serial number.")
    calibration_due: date | None = Field(default=None, description="Until one is recorded.")
    formerly: Name | None = Field(default=None, description="The `device` that it had before.")
    sensitivity: Sensitivity | None = Field(
        default=None, description="2 halves its leak thresholds; 0.5 doubles them."
    )
    latitude: Latitude | None = Field(default=None, description="Degrees north, in WGS 84.")
    longitude: Longitude | None = Field(default=None, description="Degrees east, in WGS 84.")
    height_m: Height | None = Field(default=None, description="Metres above the ground.")
    altitude_m: float | None = Field(
        default=None, ge=-500, le=6000, description="The ground's height above the sea."
    )
    channels: dict[ChannelName, ChannelProfile] = {}
    sensors: dict[ChannelName, SensorProfile] = {}

    def sensor(self, channel: str) -> SensorProfile:
        """The device's own serial number and date stand in for those that a channel lacks."""
        if not (self.sensors or self.serial or self.calibration_due):
            return _UNLISTED
        name = listed_as(dict.fromkeys(self.sensors, _UNCONFIGURED) | self.channels, channel)
        own = self.sensors.get(name or "", _UNLISTED)
        has_serials = any(one.serial for one in self.sensors.values())
        return SensorProfile(
            serial=own.serial if has_serials else self.serial,
            calibration_due=own.calibration_due or self.calibration_due,
        )

    @model_validator(mode="after")
    def _position_is_whole(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("a position needs both latitude and longitude")
        return self

    def limits_without_channel(self, sent: Iterable[str]) -> list[str]:
        """The listed channels whose limits reach none of those that the device sends."""
        reached = {listed_as(self.channels, channel) for channel in sent}
        return [
            name for name, one in self.channels.items() if one.set_points and name not in reached
        ]

    @property
    def key(self) -> DeviceKey:
        return DeviceKey(self.site, self.device)


class ZoneProfile(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    sensitivity: Sensitivity | None = Field(
        default=None, description="2 halves the zone's leak thresholds; 0.5 doubles them."
    )
    channels: dict[ChannelName, ChannelProfile] = {}


class Equipment(BaseModel):
    """Something that might leak. Without a site, it belongs to any site that it stands near."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    source: str = Field(min_length=1, max_length=200)
    latitude: Latitude
    longitude: Longitude
    height_m: Height = USUAL_HEIGHT_M
    site: Name | None = None


class Inventory:
    """The listed devices and equipment, and profiles that hold for a channel on every device.

    A name finds its entry whatever its letter case, spaces and punctuation, unless two entries
    are that much alike.
    """

    def __init__(
        self,
        devices: list[DeviceProfile] | None = None,
        channels: dict[str, ChannelProfile] | None = None,
        equipment: Sequence[Equipment] = (),
        zones: Mapping[str, ZoneProfile] | None = None,
    ) -> None:
        self.devices = {profile.key: profile for profile in devices or []}
        self.channels = channels or {}
        self.equipment = tuple(equipment)
        self.zones = dict(zones or {})
        self._by_spelling: dict[tuple[str, str], DeviceProfile | None] = {}
        for key, profile in self.devices.items():
            spelling = plain_spelling(key.site), plain_spelling(key.device)
            self._by_spelling[spelling] = None if spelling in self._by_spelling else profile
        self.heirs = {
            former: profile
            for profile in self.devices.values()
            if profile.formerly
            and (former := DeviceKey(profile.site, profile.formerly)) not in self.devices
        }
        """The devices by their former names.

        A device keeps its limits while it still reports by that name.
        """

    def is_like(self, other: "Inventory") -> bool:
        return vars(self) == vars(other)

    def device(self, key: DeviceKey) -> DeviceProfile | None:
        if key in self.devices or not self.devices:
            return self.devices.get(key)
        spelling = plain_spelling(key.site), plain_spelling(key.device)
        return self._by_spelling.get(spelling) or self.heirs.get(key)

    def channel(self, key: DeviceKey, channel: str) -> ChannelProfile:
        """A channel's profile, in which a device's entries win over its zone's."""
        profile = _profile_among(self.channels, channel)
        if device := self.device(key):
            own: dict[str, Any] = {}
            # `SITE/ZONE` is narrower than `ZONE`.
            for name in sorted(self.zones, key=lambda name: "/" in name):
                if _is_in(device, name):
                    zone = self.zones[name]
                    own |= {"sensitivity": zone.sensitivity} if zone.sensitivity else {}
                    own |= _stated(zone.channels, channel)
            if device.sensitivity:
                own["sensitivity"] = device.sensitivity
            if own := own | _stated(device.channels, channel):
                return profile.model_copy(update=own)
        return profile

    def role(self, key: DeviceKey, channel: str) -> Role:
        return self.channel(key, channel).role_for(channel)


def crossed_set_points(profiles: Mapping[str, ChannelProfile]) -> str | None:
    """What is wrong with the first channel whose gas would pass `high` before `low`."""
    for channel, profile in profiles.items():
        low, high = profile.low, profile.high
        if low is None or high is None or low <= high:
            continue
        if (role := profile.role_for(channel)).watched and not role.falls:
            return f"{channel} rises with gas, but its low ({low:g}) is above its high ({high:g})"
    return None


def unknown_zones(names: Iterable[str], devices: Sequence[DeviceProfile]) -> list[str]:
    return [name for name in names if not any(_is_in(device, name) for device in devices)]


def _is_in(device: DeviceProfile, zone: str) -> bool:
    if device.zone is None:
        return False
    site, _, rest = zone.partition("/")
    own = plain_spelling(device.zone)
    in_site = plain_spelling(site) == plain_spelling(device.site) and plain_spelling(rest) == own
    return in_site or plain_spelling(zone) == own


def _stated(profiles: Mapping[str, ChannelProfile], channel: str) -> dict[str, Any]:
    return _profile_among(profiles, channel).model_dump(exclude_none=True)


def listed_as(profiles: Mapping[str, ChannelProfile], channel: str) -> str | None:
    """The one listed name that plainly means this channel: `co_ppm` means `CO_ppm` and `CO`."""
    if channel in profiles:
        return channel
    spelling = plain_spelling(channel), meaning_of(channel)
    alike = [name for name in profiles if (plain_spelling(name), meaning_of(name)) == spelling]
    if not alike and names_only_a_gas(channel):
        alike = [
            name
            for name, profile in profiles.items()
            if names_only_a_gas(name)
            and meaning_of(name).gas is meaning_of(channel).gas
            and _factor(_unit_of(name, profile), meaning_of(channel))
        ]
    return alike[0] if len(alike) == 1 else None


def _unit_of(name: str, profile: ChannelProfile) -> Unit | None:
    return units.unit_named(profile.unit or "") or meaning_of(name).unit


def _factor(listed: Unit | None, sent: Meaning) -> float | None:
    """The factor from a listed figure to the unit that a gas is sent in, if there is one."""
    usual = units.usual_unit(sent.gas)
    if listed is sent.unit:
        return 1.0
    if listed is None:
        return 1.0 if sent.unit is (usual or units.PPM) else None
    unit = sent.unit or usual
    if unit is None:
        return 1.0 if listed.is_concentration else None
    if units.PERCENT_LEL in {listed, unit}:
        return None  # The explosive limit is a setting.
    given, wanted = listed.in_ppm(sent.gas), unit.in_ppm(sent.gas)
    return given / wanted if given and wanted else None


def _profile_among(profiles: Mapping[str, ChannelProfile], channel: str) -> ChannelProfile:
    name = listed_as(profiles, channel)
    if name is None:
        return _UNCONFIGURED
    profile, sent = profiles[name], meaning_of(channel)
    unit = _unit_of(name, profile)
    if unit is None or meaning_of(name) == sent:
        return profile
    factor = _factor(unit, sent) or 1.0
    if factor == 1.0:
        return profile.model_copy(update={"unit": unit.symbol})
    limits = SetPoints(**profile.set_points).times(factor)._asdict()
    span = profile.range and (profile.range[0] * factor, profile.range[1] * factor)
    return profile.model_copy(update=limits | {"range": span, "unit": None})


_UNCONFIGURED = ChannelProfile()
_UNLISTED = SensorProfile()
