"""A site: zones of devices, a script of events, and the truth about what happened."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from firedamp.domain.errors import FiredampError
from firedamp.domain.inventory import ChannelProfile, DeviceProfile, Inventory
from firedamp.domain.readings import Readings
from firedamp.simulator.air import dilution
from firedamp.simulator.device import SimulatedDevice, Zone
from firedamp.simulator.events import DAY, Ageing, Event, Fault, Leak, Poisoning, PowerCut
from firedamp.simulator.noise import Noise
from firedamp.simulator.sensors import METHANE
from firedamp_schemas.names import DeviceKey

DEFAULT_START_MS = 1_772_409_600_000
"""Monday 2 March 2026, at midnight UTC."""

TruthKind = Literal["leak", "drift", "fault", "poisoning", "power_cut"]
_KINDS: dict[type[Event], TruthKind] = {
    Leak: "leak",
    Ageing: "drift",
    Fault: "fault",
    Poisoning: "poisoning",
    PowerCut: "power_cut",
}


@dataclass(frozen=True)
class Truth:
    """One occurrence of a scripted event."""

    kind: TruthKind
    start_ms: int
    end_ms: int
    devices: dict[DeviceKey, float]
    """Those affected, most first. For a leak, the mean ppm that reaches each; otherwise 1."""
    event: Event


class Site:
    """Sensors whose readings depend only on the arguments and on the time.

    Parameters
    ----------
    zones
        A number stands for one outdoor zone, `yard`, with that many methane sensors.
    ageing
        Scales the natural ageing of every sensor; 0 turns it off.
    new
        The sensors come out of a month in storage at the start, and warm up.

    Examples
    --------
    >>> site = Site(seed=1, zones=4, events=[Leak("yard-2", 3600, 600, ppm=300)])
    >>> len(site.readings(site.start_ms, site.at(DAY)))
    5760
    """

    def __init__(
        self,
        seed: int,
        zones: int | Sequence[Zone] = 6,
        events: Sequence[Event] = (),
        *,
        name: str = "simulated",
        start_ms: int = DEFAULT_START_MS,
        interval_s: float = 60.0,
        ageing: float = 1.0,
        new: bool = False,
    ) -> None:
        if not interval_s >= 0.001:
            raise FiredampError(f"the interval must be at least 0.001 s, not {interval_s}")
        self.name = name
        self.start_ms = start_ms
        self.interval_s = interval_s
        self.events = tuple(events)
        noise = Noise(str(seed))
        places = _lay_out([Zone("yard", zones, METHANE)] if isinstance(zones, int) else zones)
        if unknown := {event.device for event in events} - places.keys():
            raise FiredampError(f"the simulated site has no device called {min(unknown)!r}")

        leaks = [event for event in events if isinstance(event, Leak)]
        self._devices = []
        for device, (zone, position) in places.items():
            own = [each for each in events if each.device == device and not isinstance(each, Leak)]
            if new:
                own.append(PowerCut(device, -30 * DAY, 30 * DAY))
            near = [
                (leak, math.dist(position, places[leak.device][1]))
                for leak in leaks
                if places[leak.device][0] is zone
            ]
            interval_ms = round(interval_s * 1000)
            self._devices.append(
                SimulatedDevice(
                    device, zone, position, noise, start_ms, interval_ms, ageing, own, near
                )
            )
        self.devices = tuple(DeviceKey(name, device) for device in places)
        self.channels = tuple(dict.fromkeys(c for each in self._devices for c in each.channels))

    def at(self, seconds: float) -> int:
        """The epoch milliseconds of a time in the script."""
        return self.start_ms + round(seconds * 1000)

    def readings(self, start_ms: int, end_ms: int) -> Readings:
        """Every reading from `start_ms` up to `end_ms`, in time order."""
        parts = [device.rows(start_ms, end_ms) for device in self._devices]
        counts = [len(times) for times, _ in parts]
        times = np.concatenate([times for times, _ in parts])
        values = np.full((len(times), len(self.channels)), np.nan)
        blocks = np.split(values, np.cumsum(counts)[:-1])
        for device, (_, rows), block in zip(self._devices, parts, blocks, strict=True):
            block[:, [self.channels.index(channel) for channel in device.channels]] = rows
        device_index = np.repeat(np.arange(len(parts), dtype=np.int32), counts)
        batch = Readings(self.devices, self.channels, device_index, times, values)
        return batch[np.argsort(times, kind="stable")]

    def batches(self, duration_s: float, rows: int = 500_000) -> Iterator[Readings]:
        """The first `duration_s` seconds, in batches of about `rows` readings."""
        end_ms = self.at(duration_s)
        step_ms = math.ceil(1000 * self.interval_s * max(1, rows / len(self.devices)))
        for start_ms in range(self.start_ms, end_ms, step_ms):
            if len(batch := self.readings(start_ms, min(start_ms + step_ms, end_ms))):
                yield batch

    def truth(self, duration_s: float) -> list[Truth]:
        """What happened in the first `duration_s` seconds, by starting time, cut off at the end."""
        occurrences = [
            Truth(
                _KINDS[type(event)],
                self.at(start_s),
                self.at(min(start_s + event.duration_s, duration_s)),
                self._affected(event),
                event,
            )
            for event in self.events
            for start_s in event.starts(duration_s)
        ]
        return sorted(occurrences, key=lambda each: each.start_ms)

    def _affected(self, event: Event) -> dict[DeviceKey, float]:
        if not isinstance(event, Leak):
            return {DeviceKey(self.name, event.device): 1.0}
        reached = [
            (key, event.ppm * dilution(event, distance_m))
            for key, device in zip(self.devices, self._devices, strict=True)
            for leak, distance_m in device.leaks
            if leak is event
        ]
        return dict(sorted(reached, key=lambda pair: -pair[1]))

    @property
    def inventory(self) -> Inventory:
        """Each device's zone, model, interval and ranges, as an operator would list them."""
        return Inventory([self._profile(device) for device in self._devices])

    def _profile(self, device: SimulatedDevice) -> DeviceProfile:
        return DeviceProfile(
            site=self.name,
            device=device.name,
            zone=device.zone.name,
            model=device.zone.model.name,
            interval_s=self.interval_s,
            channels={
                each.channel: ChannelProfile(range=each.range(device.noise / each.channel))
                for each in device.zone.model.elements
            },
        )


def _lay_out(zones: Sequence[Zone]) -> dict[str, tuple[Zone, tuple[float, float]]]:
    """Name each device, and place it on its zone's square grid."""
    if not zones or min(zone.sensors for zone in zones) < 1:
        raise FiredampError("a simulated site needs at least one sensor in every zone")
    places = {}
    for zone in zones:
        for number in range(zone.sensors):
            row, column = divmod(number, math.ceil(math.sqrt(zone.sensors)))
            position = (row * zone.spacing_m, column * zone.spacing_m)
            places[f"{zone.name}-{number + 1}"] = (zone, position)
    return places
