"""What a user can say about a file that cannot say it itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from firedamp.domain.channels import Role
from firedamp.domain.errors import FiredampError
from firedamp.domain.inventory import ChannelProfile, Inventory


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    encoding: str | None = None
    decimal: str | None = None
    """`.` or `,`."""
    missing: tuple[str, ...] = ()
    """Markers for a missing value, besides an empty cell, `NaN`, `n/a` and the like."""
    skip_bad_rows: bool = False
    sheet: str | None = None
    """Of a workbook. The default is the first that holds anything."""

    def __post_init__(self) -> None:
        if self.decimal not in {None, ".", ","}:
            raise FiredampError(f"--decimal takes a point or a comma, not {self.decimal!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise FiredampError(f"--encoding: there is no encoding {self.encoding!r}") from None


@dataclass(frozen=True, kw_only=True)
class RecordingOptions(TableOptions):
    time_columns: tuple[str, ...] = ()
    """One column, or a date and a time of day."""
    time_format: str | None = None
    """`s`, `ms`, `us`, `ns`, `excel`, or a pattern such as `%Y%m%d %H%M`."""
    timezone: tzinfo | None = None
    day_first: bool | None = None
    start: datetime | None = None
    """The moment from which a column of elapsed time counts."""
    interval_s: float | None = None
    """The time from each of a device's rows to the next, in a log that has no times."""
    site: str | None = None
    device: str | None = None
    site_column: str | None = None
    device_column: str | None = None
    roles: Mapping[str, Role] = field(default_factory=dict)
    """By channel name, after renaming."""
    rename: Mapping[str, str] = field(default_factory=dict)

    def with_roles(self, inventory: Inventory) -> Inventory:
        """The inventory in which these roles hold, for the detector that is to judge the file."""
        channels = dict(inventory.channels)
        for name, role in self.roles.items():
            channels[name] = channels.get(name, ChannelProfile()).model_copy(update={"role": role})
        devices = list(inventory.devices.values())
        return Inventory(devices, channels, inventory.equipment, inventory.zones)
