"""The MCP3008: eight 10-bit inputs on SPI."""

from functools import cache

from adafruit_mcp3xxx.analog_in import AnalogIn
from adafruit_mcp3xxx.mcp3008 import MCP3008

from firedamp_edge.core.analog import AnalogSensor
from firedamp_edge.core.options import Options
from firedamp_edge.pi.drivers.buses import lock_for, switched_on

_SAMPLES = 16
"""Averaged, since 10 bits are coarse for a gas sensor."""


@cache
def _chip(select_pin: str) -> MCP3008:
    """A pin can be claimed only once, so the inputs of a chip share it."""
    import board
    import digitalio

    with switched_on("SPI"):
        bus = board.SPI()
    return MCP3008(bus, digitalio.DigitalInOut(getattr(board, select_pin)))


class Mcp3008(AnalogSensor):
    def __init__(self, options: Options) -> None:
        self._reference_v = options.number("reference_v", 3.3, 0.25, 5.5)
        super().__init__(options, self._reference_v)
        self._pin = options.integer("input", high=7)
        self._select_pin = options.text("select_pin", "D5")
        self._lock = lock_for("spi")

    def volts(self) -> float:
        with self._lock:
            source = AnalogIn(_chip(self._select_pin), self._pin)
            total = sum(int(source.value) for _ in range(_SAMPLES))
        return total / _SAMPLES / 65535 * self._reference_v
