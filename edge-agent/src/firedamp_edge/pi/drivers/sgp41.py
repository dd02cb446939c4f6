"""The SGP41, read raw: its VOC index would learn a leak as normal within two days."""

import time

from adafruit_sgp41.sgp41 import SGP41

from firedamp_edge.core.options import Options
from firedamp_edge.core.sampling import Sensor
from firedamp_edge.pi.drivers.buses import I2cDevice

_CONDITIONING_S = 9.0
"""The NOx element is conditioned at the start, and is damaged by more than 10 s of it."""
_CADENCE_S = 1.0


class Sgp41(Sensor):
    """The chip wants one measurement a second, whatever the agent's interval."""

    def __init__(self, options: Options) -> None:
        # The VOC signal falls with gas, which `resistance` in its name tells the sink.
        ticks = (0.0, 65535.0)
        ranges = {"voc_resistance_ticks": ticks, "nox_ticks": ticks}
        super().__init__(list(ranges), ranges)
        self._device = I2cDevice(options, 0x59)
        self._chip: SGP41 | None = None
        self._conditioned_at = 0.0
        self._due_at = 0.0
        self._latest: dict[str, float] = {}

    def poll(self) -> None:
        now = time.monotonic()
        if self._chip is None:
            self._chip = SGP41(self._device.bus, self._device.address)
            self._conditioned_at, self._due_at = now + _CONDITIONING_S, now
        if now < self._due_at:
            return
        self._due_at = now + _CADENCE_S - (now - self._due_at) % _CADENCE_S
        if now < self._conditioned_at:
            self._chip.conditioning()
        else:
            self._latest = dict(zip(self.channels, self._chip.measure_raw(), strict=True))

    def read(self) -> dict[str, float]:
        self.poll()
        values, self._latest = self._latest, {}
        return values

    def reset(self) -> None:
        self._chip = None
