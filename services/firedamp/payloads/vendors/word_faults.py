"""Faults that a device reports by sending a word, such as `error`, in place of a reading."""

import math

from firedamp.domain.verdicts import fault_channel
from firedamp_schemas.names import DeviceKey

_MOST_DEVICES = 100_000


class WordFaults:
    """Such a device never says that its fault is over. It only sends a number again."""

    def __init__(self) -> None:
        self.channels: dict[DeviceKey, set[str]] = {}
        """Those of each device that last held a word for a fault."""

    def begin(self, device: DeviceKey, channel: str) -> None:
        if device in self.channels or len(self.channels) < _MOST_DEVICES:
            self.channels.setdefault(device, set()).add(channel)

    def end_recovered(self, device: DeviceKey, values: dict[str, float]) -> None:
        """Add a fault channel of 0 to the values, for each channel that has a number again."""
        failing = self.channels[device]
        for channel in sorted(failing):
            if not math.isnan(values.get(channel, math.nan)):
                values.setdefault(fault_channel(channel), 0.0)
            if values.get(fault_channel(channel)) == 0:
                failing.remove(channel)
        if not failing:
            del self.channels[device]
