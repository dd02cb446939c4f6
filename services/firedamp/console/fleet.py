"""The devices: whether each is really watching for gas, and finding one among thousands."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from heapq import nsmallest

from firedamp.domain.channels import Role
from firedamp.domain.text import natural_order
from firedamp_schemas.alarms import Kind
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.state import ChannelState, DeviceState, Phase

_WATCHED_ROLES = frozenset(role.value for role in Role if role.watched)


class DeviceStatus(StrEnum):
    """A device's phase, except that alarms take the place of `watching`. Worst first."""

    GAS = "gas"
    SILENT = "silent"
    FAULTY = "faulty"
    WAITING = "waiting"
    UNWATCHED = "unwatched"
    OUT_OF_SERVICE = "out_of_service"
    TESTING = "testing"
    WARMING_UP = "warming_up"
    WATCHING = "watching"

    @property
    def label(self) -> str:
        return _LABELS.get(self) or self.replace("_", " ").capitalize()


_LABELS = {
    DeviceStatus.GAS: "In gas alarm",
    DeviceStatus.WAITING: "Never heard from",
    DeviceStatus.UNWATCHED: "No gas channel",
    DeviceStatus.TESTING: "Under test",
}
_RANKS = {condition: rank for rank, condition in enumerate(DeviceStatus)}


def in_gas(device: DeviceState) -> bool:
    return Kind.LEAK in device.alarms or Kind.LIMIT in device.alarms


def condition_of(device: DeviceState) -> DeviceStatus:
    if device.phase in {Phase.WATCHING, Phase.WARMING_UP}:
        if Kind.FAULT in device.alarms:
            return DeviceStatus.FAULTY
        if in_gas(device):
            return DeviceStatus.GAS
    return DeviceStatus(device.phase.value)


def census(devices: Iterable[DeviceState]) -> dict[DeviceStatus, int]:
    counts = Counter(map(condition_of, devices))
    return {condition: counts[condition] for condition in DeviceStatus if counts[condition]}


def is_watched(channel: ChannelState) -> bool:
    return channel.role in _WATCHED_ROLES


def watched_channels(device: DeviceState) -> dict[str, ChannelState]:
    return {name: one for name, one in device.channels.items() if is_watched(one)}


def unwatched_channels(device: DeviceState) -> list[str]:
    return [name for name, one in device.channels.items() if one.role == Role.UNWATCHED]


def search(devices: Iterable[DeviceState], text: str) -> list[DeviceState]:
    """The devices that match every word, those in trouble first."""
    words = text.casefold().split()
    found = [device for device in devices if all(word in _description(device) for word in words)]
    return sorted(
        found,
        key=lambda one: (
            not in_gas(one),
            _RANKS[condition_of(one)],
            one.site,
            natural_order(one.device),
        ),
    )


def neighbours(
    devices: Mapping[DeviceKey, DeviceState], keys: Sequence[DeviceKey], most: int = 60
) -> list[DeviceState]:
    """Other devices of the first one's site, beginning with its zone."""
    zone = devices[keys[0]].zone if keys[0] in devices else None
    others = (one for key, one in devices.items() if key.site == keys[0].site and key not in keys)
    return nsmallest(most, others, key=lambda one: (one.zone != zone, len(one.device), one.device))


def names_of(device: DeviceState) -> str:
    return " ".join(filter(None, (device.site, device.device, device.name, device.zone))).casefold()


def _description(device: DeviceState) -> str:
    return " ".join([names_of(device), device.model or "", *device.channels]).casefold()
