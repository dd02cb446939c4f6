"""Every setting, with its default and the description that the reference is generated from."""

import json
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    SecretStr,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from firedamp.bus.address import Broker, MqttVersion
from firedamp.detection.config import DetectionConfig
from firedamp.domain.errors import FiredampError
from firedamp.domain.inventory import (
    ChannelProfile,
    Inventory,
    ZoneProfile,
    crossed_set_points,
    unknown_zones,
)
from firedamp.payloads.sources import Source
from firedamp.settings.console import ConsoleSettings
from firedamp.settings.lists import WithCommas
from firedamp.settings.nightly import NightlySettings
from firedamp.settings.notifications import NotificationSettings
from firedamp_schemas.names import ChannelName, Name

LOCAL_BROKER = "mqtt://127.0.0.1:1883"


def _check_url(url: str, schemes: tuple[str, str], form: str, *, has_path: bool) -> str:
    parts = urlsplit(url)
    if "@" in url or parts.query:
        raise ValueError("a login does not belong in the address; use the password setting")
    if (
        parts.scheme not in schemes
        or not parts.hostname
        or parts.port == 0
        or bool(parts.path.strip("/")) != has_path
    ):
        raise ValueError(f"expected {form}")
    return url


def _broker_url(url: str) -> str:
    return _check_url(url, ("mqtt", "mqtts"), "mqtt://HOST:PORT or mqtts://...", has_path=False)


def _store_url(url: str) -> str:
    return _check_url(url, ("http", "https"), "http://HOST:PORT/DATABASE", has_path=True)


class Origin(NamedTuple):
    """How settings were loaded, and what came of it, so that they can be loaded again."""

    file: Path
    had_file: bool
    flags: dict[str, Any]
    values: dict[str, Any]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FIREDAMP_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
    )

    broker: Annotated[str, AfterValidator(_broker_url)] | None = Field(
        default=None,
        description=f"The MQTT broker. Without it `up` runs its own; others use {LOCAL_BROKER}.",
    )
    broker_username: str | None = Field(default=None, description="The broker login.")
    broker_password: SecretStr | None = Field(default=None, description="Its password.")
    broker_ca_file: Path | None = Field(
        default=None, description="The authority that signed the broker's certificate, if private."
    )
    broker_cert_file: Path | None = Field(default=None, description="A client certificate.")
    broker_key_file: Path | None = Field(default=None, description="That certificate's key.")
    mqtt_version: Annotated[MqttVersion, BeforeValidator(str)] = Field(
        default="auto", description="`5`, `3.1.1`, or `auto` to try them in that order."
    )
    store: Annotated[str, AfterValidator(_store_url)] | None = Field(
        default=None,
        description="InfluxDB, as `http://HOST:PORT/DATABASE`. Without it, SQLite in `data_dir`.",
    )
    store_username: str | None = Field(default=None, description="The InfluxDB login.")
    store_password: SecretStr | None = Field(
        default=None, description="Its password, or a token for InfluxDB 2."
    )
    store_ca_file: Path | None = Field(
        default=None, description="The authority that signed the store's certificate, if private."
    )
    data_dir: Path = Field(
        default=Path("firedamp-data"), description="Where each service keeps a folder of its own."
    )
    sites: Annotated[list[Name], NoDecode, WithCommas] = Field(
        default=[], description="The sites that this process serves. Without it, all of them."
    )
    retention_days: PositiveFloat | None = Field(
        default=None,
        description="Delete older readings, routine state and reports. Default: keep all.",
    )
    outbox_limit_mb: PositiveFloat = Field(
        default=4096, description="How much may wait for the store before ingest takes no more."
    )
    health_host: str = Field(default="127.0.0.1", description="Where `health_port` listens.")
    health_port: int | None = Field(
        default=None, ge=1, le=65_535, description="Serve `/health` and `/metrics` on this port."
    )
    home_assistant: bool = Field(
        default=False, description="Announce alarms to Home Assistant through MQTT discovery."
    )
    inventory: Path | None = Field(default=None, description="A CSV or TOML list of devices.")
    channels: dict[ChannelName, ChannelProfile] = Field(
        default={}, description="Roles, units and limits by channel name, for every device."
    )
    zones: dict[str, ZoneProfile] = Field(
        default={}, description="The same for the devices of one zone, named `ZONE` or `SITE/ZONE`."
    )
    sources: Annotated[list[Source], NoDecode] = Field(
        default=[],
        description='As `sources = "sources.csv"`, the equipment that might leak. '
        "As `[[sources]]` sections, other vendors' devices.",
    )
    equipment: Path | None = Field(
        default=None,
        description="The CSV list of equipment, where `[[sources]]` sections have taken that name.",
    )
    detection: DetectionConfig = DetectionConfig()
    nightly: NightlySettings = NightlySettings()
    console: ConsoleSettings = ConsoleSettings()
    notifications: NotificationSettings = NotificationSettings()
    _origin: Origin | None = None

    @property
    def origin(self) -> Origin | None:
        return self._origin

    def loaded_from(self, file: Path, *, had_file: bool, flags: dict[str, Any]) -> Self:
        self._origin = Origin(file, had_file, flags, dict(self))
        return self

    @model_validator(mode="before")
    @classmethod
    def _tell_sources_apart(cls, values: Any) -> Any:
        """`sources` is a file's name, or a list, which the environment gives as JSON."""
        sources = values.get("sources") if isinstance(values, dict) else None
        if isinstance(sources, str) and sources.lstrip().startswith("["):
            return values | {"sources": json.loads(sources)}
        if not isinstance(sources, str | Path):
            return values
        if values.get("equipment"):
            raise ValueError("sources and equipment both name a file; keep one")
        return values | {"sources": [], "equipment": sources}

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: Any, init_settings: PydanticBaseSettingsSource, *_: Any, **__: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Only `load_settings` looks at the environment, so `Settings()` is the defaults."""
        return (init_settings,)

    def broker_address(self) -> Broker:
        return Broker(
            self.broker or LOCAL_BROKER,
            self.broker_username,
            self.broker_password.get_secret_value() if self.broker_password else None,
            self.mqtt_version,
            self.broker_ca_file,
            self.broker_cert_file,
            self.broker_key_file,
        )

    def load_inventory(self) -> Inventory:
        """The listed devices and equipment of this process's sites."""
        listed, equipment = [], []
        if self.inventory:
            from firedamp.files.inventory_file import read_devices, read_equipment

            listed = read_devices(self.inventory)
            equipment = read_equipment(self.equipment) if self.equipment else []
        # Otherwise a misspelt zone would lose its limits unnoticed.
        if unknown := unknown_zones(self.zones, listed):
            raise FiredampError(f"bad setting zones: no listed device is in {unknown[0]!r}")
        for place, profiles in [
            ("[channels]", self.channels),
            *((f"zone {name}", zone.channels) for name, zone in self.zones.items()),
            *((str(device.key), device.channels) for device in listed),
        ]:
            if problem := crossed_set_points(profiles):
                raise FiredampError(f"bad limits for {place}: {problem}")
        ours = [device for device in listed if not self.sites or device.site in self.sites]
        return Inventory(ours, self.channels, equipment, self.zones)
