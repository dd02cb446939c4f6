"""The devices and channels that a decoder has met, within limits that a flood cannot pass."""

from collections import defaultdict
from dataclasses import dataclass, field

from firedamp.domain.text import quoted
from firedamp.payloads.batching import Columns
from firedamp.payloads.device_clock import DeviceClock
from firedamp.payloads.values import PayloadError
from firedamp_schemas.names import DeviceKey, check_channel, check_name
from firedamp_schemas.readings import MAX_CHANNELS

MAX_DEVICES = 100_000
MAX_CHANNELS_PER_DEVICE = 128
MAX_CHANNEL_NAMES = 10_000
"""For each site."""
ASSURED_CHANNELS = 16
"""A device may have this many names even when others have used up its site's."""

_MAX_CACHED_COLUMNS = 10_000
_NOT_KNOWN = "not known yet"
_NO_COLUMNS = Columns(())


@dataclass(slots=True, eq=False)
class KnownDevice:
    key: DeviceKey
    columns: Columns = _NO_COLUMNS
    """Those of its last message, which are nearly always those of the next."""
    channels: set[str] = field(default_factory=set)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    ranges_as_sent: dict[str, list[float]] | None = None
    fault: str | None = _NOT_KNOWN
    clock: DeviceClock = field(default_factory=DeviceClock)
    clock_problem: str | None = _NOT_KNOWN
    """As last reported."""
    last_id: str | None = None
    last_identity: str | None = None
    resends: int = 0
    """How often in a row that id has come again."""


class Registry:
    """The devices and channels seen so far. Past a limit, only new names are refused."""

    def __init__(self, max_channels: int = MAX_CHANNELS_PER_DEVICE) -> None:
        self.max_channels = max(max_channels, MAX_CHANNELS_PER_DEVICE)
        self._devices: dict[DeviceKey, KnownDevice] = {}
        self._names_at_site: defaultdict[str, set[str]] = defaultdict(set)
        self._columns: dict[tuple[str, ...], Columns] = {}

    def device(self, key: DeviceKey) -> KnownDevice:
        """The known device, or a new one that counts only once `admit` has taken it."""
        if known := self._devices.get(key):
            return known
        try:
            return KnownDevice(DeviceKey(check_name(key.site), check_name(key.device)))
        except ValueError as error:
            raise PayloadError(str(error)) from None

    def __contains__(self, key: DeviceKey) -> bool:
        return key in self._devices

    def columns(self, names: tuple[str, ...]) -> Columns:
        """Check a message's list of channels."""
        if known := self._columns.get(names):
            return known
        if len(names) > MAX_CHANNELS:
            raise PayloadError(f"it has {len(names):,} channels, and the limit is {MAX_CHANNELS}")
        for position, name in enumerate(names):
            if name in names[:position]:
                raise PayloadError(f"the channel {quoted(name)} is listed twice")
            try:
                check_channel(name)
            except ValueError as error:
                raise PayloadError(str(error)) from None
        if len(self._columns) >= _MAX_CACHED_COLUMNS:
            self._columns.clear()
        columns = self._columns[names] = Columns(names)
        return columns

    def admit(self, device: KnownDevice) -> None:
        """Count a device against the limit."""
        if device.key not in self._devices and len(self._devices) >= MAX_DEVICES:
            raise PayloadError(f"the device is new, and the limit of {MAX_DEVICES:,} is reached")
        self._devices[device.key] = device

    def admit_channels(self, device: KnownDevice, columns: Columns) -> str | None:
        """Add to a device's channels as many as the limits allow, and say why if any is left."""
        self.admit(device)
        at_site, problem = self._names_at_site[device.key.site], None
        for name in columns.names:
            if name in device.channels:
                continue
            site_is_full = name not in at_site and len(at_site) >= MAX_CHANNEL_NAMES
            if len(device.channels) >= self.max_channels:
                limit = f"the device has reached its limit of {self.max_channels:,} (max_channels)"
            elif site_is_full and len(device.channels) >= ASSURED_CHANNELS:
                limit = f"its site has reached the limit of {MAX_CHANNEL_NAMES:,} names"
            else:
                at_site.add(name)
                device.channels.add(name)
                continue
            problem = problem or f"the new channel {quoted(name)} is left out, as {limit}"
        if problem is None:
            device.columns = columns
        return problem
