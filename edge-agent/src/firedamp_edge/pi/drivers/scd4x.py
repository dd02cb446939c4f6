"""The SCD40 and SCD41, which measure CO2 every 5 s."""

from adafruit_scd4x import SCD4X

from firedamp_edge.core.options import Options
from firedamp_edge.core.sampling import Sensor
from firedamp_edge.pi.drivers.buses import I2cDevice


class Scd4x(Sensor):
    def __init__(self, options: Options) -> None:
        super().__init__(["co2_ppm", "temperature", "humidity"], {"co2_ppm": (0, 40_000)})
        self._device = I2cDevice(options, 0x62)
        # Self-calibration takes the week's lowest value for fresh air, and so hides a steady leak.
        self._self_calibration = options.flag("self_calibration", False)
        self._chip: SCD4X | None = None

    def read(self) -> dict[str, float]:
        if self._chip is None:
            self._chip = SCD4X(self._device.bus, self._device.address)
            self._chip.self_calibration_enabled = self._self_calibration
            self._chip.start_periodic_measurement()
        if not self._chip.data_ready:
            return {}
        return {
            "co2_ppm": self._chip.CO2,
            "temperature": self._chip.temperature,
            "humidity": self._chip.relative_humidity,
        }

    def reset(self) -> None:
        self._chip = None
