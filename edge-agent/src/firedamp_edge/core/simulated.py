"""A methane sensor that needs no hardware, for trying an installation."""

import math
import random

from firedamp_edge.core.options import Options
from firedamp_edge.core.sampling import Sensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_CLEAN_AIR_PPM = 2.0
_LAG_MS = 5000
_DAY_MS = 86_400_000


def _noise(size: float) -> float:
    return size * (random.random() + random.random() - 1)


class SimulatedSensor(Sensor):
    """Clean air; and with `leak_after_s`, one leak that long after the start."""

    def __init__(self, options: Options, uptime_ms: "Callable[[], int]") -> None:
        channel = options.text("channel", "ch4_ppm")
        super().__init__([channel, "temperature", "humidity"], {channel: (0, 10_000)})
        self._uptime_ms = uptime_ms
        self._leak_from_ms = uptime_ms() + options.milliseconds("leak_after_s", 0)
        self._leak_for_ms = options.milliseconds("leak_for_s", 120)
        leak_ppm = options.number("leak_ppm", 500, 0, 9000)
        self._leak_ppm = leak_ppm if "leak_after_s" in options else 0

    def read(self) -> dict[str, float]:
        now_ms = self._uptime_ms()
        age_ms = max(0, now_ms - self._leak_from_ms)
        risen = 1 - math.exp(-min(age_ms, self._leak_for_ms) / _LAG_MS)
        left = math.exp(-max(0, age_ms - self._leak_for_ms) / _LAG_MS)
        daily = math.sin(2 * math.pi * (now_ms % _DAY_MS) / _DAY_MS)
        gas = _CLEAN_AIR_PPM + self._leak_ppm * risen * left
        return {
            self.channels[0]: round(gas + _noise(0.1), 3),
            "temperature": round(21 + 2 * daily + _noise(0.1), 2),
            "humidity": round(45 - 5 * daily + _noise(0.4), 1),
        }
