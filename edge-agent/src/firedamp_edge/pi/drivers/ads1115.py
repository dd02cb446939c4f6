"""The ADS1115: four 16-bit inputs on I2C."""

from adafruit_ads1x15.ads1115 import ADS1115
from adafruit_ads1x15.analog_in import AnalogIn

from firedamp_edge.core.analog import AnalogSensor
from firedamp_edge.core.options import Options
from firedamp_edge.pi.drivers.buses import I2cDevice, lock_for

_GAINS = {6.144: 2 / 3, 4.096: 1, 2.048: 2, 1.024: 4, 0.512: 8, 0.256: 16}


class Ads1115(AnalogSensor):
    def __init__(self, options: Options) -> None:
        full_scale_v = options.number("full_scale_v", 4.096)
        if full_scale_v not in _GAINS:
            raise options.error("full_scale_v", f"must be one of {', '.join(map(str, _GAINS))}")
        # No input can rise above the chip's own supply.
        chip_supply_v = options.number("chip_supply_v", 3.3, 2, 5.5)
        super().__init__(options, min(full_scale_v * 32767 / 32768, chip_supply_v))
        self._gain = _GAINS[full_scale_v]
        self._pin = options.integer("input", high=3)
        self._device = I2cDevice(options, 0x48)
        self._lock = lock_for(f"ads1115 {self._device.address}")
        self._input: AnalogIn | None = None

    def volts(self) -> float:
        with self._lock:  # The inputs share one multiplexer.
            if self._input is None:
                chip = ADS1115(self._device.bus, self._gain, address=self._device.address)
                self._input = AnalogIn(chip, self._pin)
            return float(self._input.voltage)

    def reset(self) -> None:
        self._input = None
