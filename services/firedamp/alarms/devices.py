"""The devices and channels that are known: how they are admitted, saved and forgotten."""

from collections import defaultdict
from collections.abc import Iterator

from firedamp.alarms import snapshot
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import SiteMemory
from firedamp.detection import saved
from firedamp.detection.config import DetectionConfig
from firedamp.detection.detector import Detector
from firedamp.detection.tables import Channel, Tables
from firedamp.domain import setpoints
from firedamp.domain.channels import Role
from firedamp.domain.inventory import Inventory
from firedamp_schemas.names import SERVICES_SITE, DeviceKey

NETWORK = "_network"
"""The name that stands for the gateway of those devices of a site that have none listed."""
# How many devices must fall silent together before their gateway is blamed.
_GATEWAY_QUORUM, _NETWORK_QUORUM = 2, 10


def is_real(key: DeviceKey) -> bool:
    """Whether this is a real sensor, and not a stand-in that only carries faults."""
    return key.site != SERVICES_SITE and key.device != NETWORK


def _places_in_zones(inventory: Inventory) -> dict[DeviceKey, int]:
    """Number the devices of each zone that has several. Only these are known to share their air."""
    zones = defaultdict(list)
    for key, profile in sorted(inventory.devices.items()):
        if profile.zone:
            zones[key.site, profile.zone].append(key)
    return {key: place for keys in zones.values() if keys[1:] for place, key in enumerate(keys)}


class WatchedDevices:
    def __init__(self, config: DetectionConfig, inventory: Inventory, detector: Detector) -> None:
        self.devices: dict[DeviceKey, WatchedDevice] = {}
        self.by_row: dict[int, WatchedDevice] = {}
        self.sites: defaultdict[str, SiteMemory] = defaultdict(SiteMemory)
        self.behind: defaultdict[DeviceKey, set[WatchedDevice]] = defaultdict(set)
        """The devices that report through each gateway."""
        self._config, self._inventory, self._detector = config, inventory, detector
        self._changed: set[DeviceKey] = set()
        self._spare_tables: Tables | None = None
        """This is kept between snapshots, since fresh memory is several times slower to fill."""
        self._places = _places_in_zones(inventory)
        self._listed_gateways = {
            DeviceKey(profile.site, profile.gateway)
            for profile in inventory.devices.values()
            if profile.gateway
        }
        for key in inventory.devices:
            self.require(key)

    @property
    def is_full(self) -> bool:
        return len(self.devices) >= self._config.max_devices

    def admit(self, key: DeviceKey) -> WatchedDevice | None:
        """The device, which is added if it is new and there is room."""
        return self.devices.get(key) or (None if self.is_full else self.require(key))

    def require(self, key: DeviceKey) -> WatchedDevice:
        if key not in self.devices:
            profile, site = self._inventory.device(key), self.sites[key.site]
            device = WatchedDevice(key, self._detector.add_device(), profile, site, self._config)
            self.devices[key] = self.by_row[device.row] = device
            if (gateway := self.gateway_of(device)) != key:
                self.behind[gateway].add(device)
            self._configure(device)
        return self.devices[key]

    def gateway_of(self, device: WatchedDevice) -> DeviceKey:
        if device.key in self._listed_gateways:
            return device.key
        return DeviceKey(device.key.site, (device.profile and device.profile.gateway) or NETWORK)

    def _configure(self, device: WatchedDevice) -> None:
        gateway, detector, profile = self.gateway_of(device), self._detector, device.profile
        quorum = _NETWORK_QUORUM if gateway.device == NETWORK else _GATEWAY_QUORUM
        detector.put_behind(device.row, gateway, quorum)
        detector.list_interval(device.row, (profile and profile.interval_s) or 0.0)
        detector.stop_at_findings(device.row, device.site.signatures is not None)
        if profile and profile.key in self._places:
            detector.put_in_zone(
                device.row, (profile.site, profile.zone), self._places[profile.key]
            )

    def add_channel(self, device: WatchedDevice, name: str) -> Channel | None:
        """Start to follow a channel, unless a limit on their number forbids it."""
        config = self._config
        if len(device.channels) >= config.max_channels:
            return None
        if len(self._detector.channels) >= config.max_total_channels:
            return None
        profile = self._inventory.channel(device.key, name)
        description = setpoints.describe(name, profile, config.methane_lel_percent)
        channel = self._detector.add_channel(device.row, name, description)
        device.add_channel(channel)
        self.configure_channel(device, channel)
        self._changed.add(device.key)
        return channel

    def take_changed(self) -> set[DeviceKey]:
        """The devices that have gained a channel since the last call."""
        changed, self._changed = self._changed, set()
        return changed

    def configure_channel(self, device: WatchedDevice, channel: Channel) -> None:
        """Of several thermometers or hygrometers, the first to report corrects the gas channels."""
        role = channel.description.role
        compensates = role in {Role.TEMPERATURE, Role.HUMIDITY} and channel is next(
            each for each in device.channels.values() if each.description.role is role
        )
        self._detector.configure(channel, device.memory.ranges.get(channel.name), compensates)

    def remove(self, device: WatchedDevice) -> None:
        self._detector.remove_device(device.row, list(device.channels.values()))
        self.behind[self.gateway_of(device)].discard(device)
        del self.devices[device.key], self.by_row[device.row]

    def save(self, device: WatchedDevice) -> bytes:
        learned = saved.save(self._detector.tables, device.row, device.channels.values())
        return snapshot.pack(snapshot.DEVICE, device.memory, learned)

    def prepare_to_save(self) -> bool:
        self._spare_tables = self._spare_tables or Tables()
        return self._spare_tables.prepare_for(self._detector.tables)

    def save_all(self) -> Iterator[tuple[str, bytes]]:
        """Copy the state now, and pack each record only when it is read.

        Packing a whole fleet at once would take seconds.
        """
        tables, self._spare_tables = self._spare_tables or Tables(), None
        tables.copy_from(self._detector.tables)
        dump = snapshot.DEVICE.adapter.dump_json
        taken = [
            (key, dump(device.memory), device.row, tuple(device.channels.values()))
            for key, device in self.devices.items()
        ]

        def records() -> Iterator[tuple[str, bytes]]:
            for key, memory, row, channels in taken:
                learned = saved.save(tables, row, channels)
                yield str(key), snapshot.pack_json(snapshot.DEVICE, memory, learned)
            self._spare_tables = tables

        return records()

    def load(self, key: DeviceKey, record: bytes) -> WatchedDevice:
        """Bring a device back. The settings win over what was saved under older ones."""
        memory, learned = snapshot.unpack_device(str(key), record)
        if key in self.devices:
            self.remove(self.devices[key])
        detector, device = self._detector, self.require(key)
        device.memory = memory
        for name, of_channel in learned.channels.items():
            channel = self.add_channel(device, name)
            if channel is None or channel.description.role != of_channel.role:
                device.forget_learning(name, every_kind=True)
            else:
                saved.restore_channel(detector, channel, of_channel)
                self.configure_channel(device, channel)
        saved.restore_device(detector, device.row, learned)
        self._configure(device)
        return device
