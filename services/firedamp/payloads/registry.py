"""The devices and channels that a decoder has met, within limits that a flood cannot pass."""

from dataclasses import dataclass, field

from firedamp.domain.text import quoted
from firedamp.payloads.batching import Columns
from firedamp.payloads.clock import Timeline
from firedamp.payloads.values import PayloadError
from firedamp_schemas.names import DeviceKey, check_channel, check_name
from firedamp_schemas.readings import MAX_CHANNELS

MAX_DEVICES = 100_000
MAX_CHANNELS_PER_DEVICE = 128
MAX_CHANNEL_NAMES = 10_000

_MAX_CACHED_COLUMNS = 10_000
_NOT_KNOWN = "not known yet"
_NO_COLUMNS = Columns(())


@dataclass(slots=True, eq=False)
class KnownDevice:
    key: DeviceKey
    columns: Columns = _NO_COLUMNS
    """Those of its last message, which are nearly always those of the next."""
    channels: frozenset[str] = frozenset()
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    ranges_as_sent: dict[str, list[float]] | None = None
    fault: str | None = _NOT_KNOWN
    clock_problem: str | None = _NOT_KNOWN
    own_time_ms: float = 0
    """The last usable time that it gave."""
    timeline: Timeline | None = None
    """Exists once a time has been substituted."""


class Registry:
    """Past a limit, new names are refused and the known ones carry on."""

    def __init__(self) -> None:
        self._devices: dict[DeviceKey, KnownDevice] = {}
        self._channel_names: set[str] = set()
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

    def admit(self, device: KnownDevice, columns: Columns | None = None) -> None:
        """Count a device and its channels against the limits."""
        columns = columns or device.columns
        if device.key not in self._devices and len(self._devices) >= MAX_DEVICES:
            raise PayloadError(f"the device is new, and the limit of {MAX_DEVICES:,} is reached")
        if not device.channels.issuperset(columns.names):
            channels = device.channels.union(columns.names)
            if len(channels) > MAX_CHANNELS_PER_DEVICE:
                raise PayloadError(
                    f"the device would pass its limit of {MAX_CHANNELS_PER_DEVICE} channel names"
                )
            if len(self._channel_names) + len(channels - self._channel_names) > MAX_CHANNEL_NAMES:
                raise PayloadError(
                    f"a channel is new, and the limit of {MAX_CHANNEL_NAMES:,} names is reached"
                )
            self._channel_names |= channels
            device.channels = channels
        device.columns = columns
        self._devices[device.key] = device
