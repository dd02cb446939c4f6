"""A board's sensors. Neither kind waits for its hardware, so neither can hang."""

import machine

from firedamp_edge.core.analog import AnalogSensor
from firedamp_edge.core.clock import TimeSource
from firedamp_edge.core.lines import LineSensor
from firedamp_edge.core.options import Options
from firedamp_edge.core.sampling import Sensor
from firedamp_edge.core.simulated import SimulatedSensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SAMPLES = 32
"""Averaged, since the converter is noisy."""


class Adc(AnalogSensor):
    def __init__(self, options: Options) -> None:
        # At its widest attenuation the classic ESP32 is accurate from 0.15 to 2.45 V. Its
        # calibration adds an offset, so that ground reads as 142 mV.
        top_v = options.number("full_scale_v", 2.45, 0.1, 3.3)
        super().__init__(options, top_v, options.number("floor_v", 0.15, 0, top_v))
        self._pin = options.integer("pin", high=64)
        self._adc: Any = None

    def volts(self) -> float:
        if self._adc is None:
            self._adc = machine.ADC(machine.Pin(self._pin), atten=machine.ADC.ATTN_11DB)
        return sum(int(self._adc.read_uv()) for _ in range(_SAMPLES)) / _SAMPLES / 1e6

    def reset(self) -> None:
        self._adc = None


class UartLines(LineSensor):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._number = options.integer("uart", 1, high=4)
        self._settings = {
            "baudrate": options.integer("baud", 9600, 50, 4_000_000),
            "rx": options.integer("rx", high=64),
            "tx": options.integer("tx", high=64),
        }
        self._uart: Any = None

    def receive(self) -> bytes:
        if self._uart is None:
            self._uart = machine.UART(self._number, timeout=0, rxbuf=2048, **self._settings)
        waiting = self._uart.any()
        return (waiting and self._uart.read(waiting)) or b""


def build_sensor(options: Options, time: TimeSource) -> Sensor:
    driver = options.choice("driver", ("adc", "uart", "simulated"))
    if driver == "simulated":
        return SimulatedSensor(options, time.uptime_ms)
    return Adc(options) if driver == "adc" else UartLines(options)
