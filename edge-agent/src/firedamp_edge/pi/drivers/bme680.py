"""The BME680 and BME688, read raw: an auto-baseline index would learn a leak as normal."""

from adafruit_bme680 import Adafruit_BME680_I2C

from firedamp_edge.core.options import Options
from firedamp_edge.core.sampling import Sensor
from firedamp_edge.pi.drivers.buses import I2cDevice


class Bme680(Sensor):
    def __init__(self, options: Options) -> None:
        super().__init__(["gas_resistance", "temperature", "humidity", "pressure"])
        self._device = I2cDevice(options, 0x77)
        self._chip: Adafruit_BME680_I2C | None = None

    def read(self) -> dict[str, float]:
        if self._chip is None:
            # The library measures again for each value unless told that the last one is fresh.
            # Extra heater pulses would shift the resistance.
            self._chip = Adafruit_BME680_I2C(self._device.bus, self._device.address, refresh_rate=2)
        return {
            "gas_resistance": self._chip.gas,
            "temperature": self._chip.temperature,
            "humidity": self._chip.relative_humidity,
            "pressure": self._chip.pressure,
        }

    def reset(self) -> None:
        self._chip = None
