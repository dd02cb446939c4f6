"""The calibration register: each gas channel's sensor, its latest upkeep, and when it is due."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, time

from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import DeviceMemory
from firedamp_schemas.commands import Action
from firedamp_schemas.state import Maintenance, RegisterEntry

WHOLE_DEVICE = ""
"""Among the due dates, this key stands for every channel."""

_NOON = time(12, tzinfo=UTC)
"""At this time of day, a listed date is the same date in nearly every time zone."""


def sensors_of(device: WatchedDevice) -> list[str]:
    return [name for name, one in device.channels.items() if one.description.role.learned]


def entries(device: WatchedDevice) -> dict[str, RegisterEntry]:
    return {name: _entry(device, name) for name in sensors_of(device)}


def device_due(
    device: WatchedDevice, known: Mapping[str, RegisterEntry] | None = None
) -> int | None:
    """A device is due when the first of its channels is."""
    if known:
        dates = [entry.due for entry in known.values()]
    else:
        names = sensors_of(device) or list(device.profile.sensors if device.profile else ())
        dates = [_due(device, name) for name in names or [WHOLE_DEVICE]]
    return min((date for date in dates if date is not None), default=None)


def set_due(memory: DeviceMemory, channels: Iterable[str], due_ms: int) -> None:
    for name in channels:
        kept = {} if name == WHOLE_DEVICE else memory.channel_due
        memory.channel_due = kept | {name: due_ms}


def records_of(device: WatchedDevice, channel: str) -> list[Maintenance]:
    """The records in the order in which the work was done, since some are entered late."""
    found = [one for one in device.memory.maintenance if one.channel in {None, channel}]
    return sorted(found, key=lambda one: one.time)


def _due(device: WatchedDevice, channel: str) -> int | None:
    """The inventory's date holds until a calibration or a swap is recorded."""
    memory = device.memory
    if recorded := memory.channel_due.get(channel) or memory.channel_due.get(WHOLE_DEVICE):
        return recorded
    if device.profile and (day := device.profile.sensor(channel).calibration_due):
        return round(1000 * datetime.combine(day, _NOON).timestamp())
    return memory.calibration_due


def _entry(device: WatchedDevice, channel: str) -> RegisterEntry:
    serial = device.profile.sensor(channel).serial if device.profile else None
    entry = RegisterEntry(serial=serial, due=_due(device, channel))
    for record in records_of(device, channel):
        if record.action == Action.CALIBRATE:
            entry.calibration = record
        elif record.action == Action.BUMP_TEST:
            entry.bump_test = record
        elif record.action == Action.SWAP_SENSOR:  # The earlier results were another sensor's.
            entry.calibration = entry.bump_test = None
            entry.serial, entry.fitted = record.serial, record.time
    return entry
