"""Drivers for tests of the real agent process, which loads them as `edge.rigged:Class`."""

import os
import random
import threading
import time
from pathlib import Path

from firedamp_edge.core import sampling
from firedamp_edge.core.sampling import Sensor
from firedamp_edge.pi.clock import SystemTime
from firedamp_edge.pi.drivers.modbus import ModbusRtu


class Hanging(Sensor):
    def __init__(self, options):
        super().__init__(["stuck_ppm"])

    def read(self):
        threading.Event().wait()


class Unplugged(Sensor):
    def __init__(self, options):
        super().__init__(["co_ppm"])
        sampling._FAULT_AFTER_MS = 0

    def read(self):
        raise OSError("the cable is out")


class ImpatientRtu(ModbusRtu):
    """The real driver, in an agent that reports a fault after 3 s instead of 30."""

    def __init__(self, options):
        super().__init__(options)
        sampling._FAULT_AFTER_MS = 3000


class Dateless(Sensor):
    """Takes the date away from the agent, and reads the true time of day."""

    def __init__(self, options):
        super().__init__(["second_of_day"])
        SystemTime.date_ms = lambda _: None

    def read(self):
        return {"second_of_day": time.time() % 86_400}


class Numbered(Sensor):
    """Numbers its readings across restarts, and makes each take a second on the agent's clock.

    It stops at the number in the file `limit`, and notes in `taken` the last that it has begun.
    """

    def __init__(self, options):
        super().__init__(["number", "ch4_ppm"], {"ch4_ppm": (0, 10_000)})
        self._leak = range(*options.span("leak"))
        self._taken = os.open("taken", os.O_RDWR | os.O_CREAT)
        self._number = int(os.read(self._taken, 20) or 0)
        start_ms, uptime_ms = options.number("start"), SystemTime.uptime_ms
        SystemTime.date_ms = lambda _: start_ms + 1000 * self._number
        # At an interval of 1 ms, the next reading is then due at once.
        SystemTime.uptime_ms = lambda source: uptime_ms(source) + self._number

    def read(self):
        if self._number >= int(Path("limit").read_text()):
            return {}
        self._number += 1
        os.pwrite(self._taken, b"%20d" % self._number, 0)
        gas = 300 if self._number in self._leak else 2
        return {"number": self._number, "ch4_ppm": gas + random.gauss(0, 0.05)}
