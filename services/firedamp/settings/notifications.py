"""The `[notifications]` section."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import NoDecode

from firedamp.settings.lists import WithCommas
from firedamp_schemas.alarms import Kind, Severity

DEFAULT_TARGET = "default"


class Route(BaseModel):
    """Where notices go, and which ones."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    url: SecretStr | None = Field(
        default=None, description="An Apprise URL for mail, chat or a webhook."
    )
    kinds: Annotated[list[Kind], NoDecode, WithCommas] = Field(
        default=[Kind.LEAK, Kind.LIMIT, Kind.FAULT], description="The kinds of alarm to send."
    )
    sites: Annotated[list[str], NoDecode, WithCommas] = Field(
        default=[], description="Send only these sites' alarms. Without it, every site's."
    )
    zones: Annotated[list[str], NoDecode, WithCommas] = Field(
        default=[], description="Send only these zones' alarms. Without it, every zone's."
    )
    min_severity: Severity = Field(default=Severity.LOW, description="The least severity to send.")
    endings: bool = Field(default=False, description="Also send a notice when an incident ends.")
    after_s: float = Field(
        default=0,
        ge=0,
        le=86_400,
        description="Tell this target only once an alarm has gone unacknowledged for this long.",
    )

    def takes(self, kind: Kind, site: str, zone: str | None) -> bool:
        return (
            kind in self.kinds
            and (not self.sites or site in self.sites)
            and (not self.zones or zone in self.zones)
        )


class Target(Route):
    url_file: Path | None = Field(
        default=None, description="The absolute path of a file that holds the URL."
    )

    @model_validator(mode="after")
    def _has_one_url(self) -> Self:
        if bool(self.url) == bool(self.url_file):
            raise ValueError("give either url or url_file")
        if self.url_file and not self.url_file.is_absolute():
            raise ValueError("url_file must be an absolute path")
        return self


class NotificationSettings(Route):
    targets: dict[str, Target] = Field(
        default={}, description="Further targets by name, each with its own `url` and routing."
    )
    gather_s: float = Field(
        default=20,
        ge=0,
        le=3600,
        description="How long a fault or drift notice waits for others, to share one message.",
    )
    console_url: str | None = Field(
        default=None, description="The console's address, to put in each notice."
    )
    heartbeat_url: SecretStr | None = Field(
        default=None, description="A watchdog's HTTP address, fetched while alarms can get through."
    )
    heartbeat_s: float = Field(default=60, gt=0, le=86_400, description="How often it is fetched.")

    @field_validator("heartbeat_url")
    @classmethod
    def _is_a_web_address(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("http://", "https://")):
            raise ValueError("expected an address that begins with http:// or https://")
        return url

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if self.url and DEFAULT_TARGET in self.targets:
            raise ValueError(f"the name {DEFAULT_TARGET!r} is taken by notifications.url")
        return self

    def routes(self) -> dict[str, Route]:
        """Every configured target by name."""
        return {**({DEFAULT_TARGET: self} if self.url else {}), **self.targets}
