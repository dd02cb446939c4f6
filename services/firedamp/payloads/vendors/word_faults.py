"""Faults that a device reports by sending a word, such as `error`, in place of a reading."""

import math

from firedamp.domain.verdicts import fault_channel
from firedamp.payloads.memory import DecoderMemory
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.readings import MAX_CHANNELS

_MOST_DEVICES = 100_000


class WordFaults:
    """Such a device never says that its fault is over. It only sends a number again."""

    def __init__(self, memory: DecoderMemory) -> None:
        self._memory = memory
        self.channels: dict[DeviceKey, set[str]] = {}
        """Those of each device that last held a word for a fault."""
        for device, channel in memory.recall_failing():
            self.channels.setdefault(device, set()).add(channel)

    def begin(self, device: DeviceKey, channel: str) -> None:
        failing = self.channels.get(device, set())
        if len(failing) < MAX_CHANNELS and (failing or len(self.channels) < _MOST_DEVICES):
            self._update(device, failing | {channel})

    def end_recovered(self, device: DeviceKey, values: dict[str, float]) -> None:
        """Add a fault channel of 0 to the values, for each channel that has a number again."""
        failing = self.channels[device]
        for channel in sorted(failing):
            if not math.isnan(values.get(channel, math.nan)):
                values.setdefault(fault_channel(channel), 0.0)
        self._update(device, {one for one in failing if values.get(fault_channel(one)) != 0})

    def _update(self, device: DeviceKey, failing: set[str]) -> None:
        if failing != self.channels.pop(device, set()):
            self._memory.remember_failing(device, failing)
        if failing:
            self.channels[device] = failing
