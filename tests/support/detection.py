"""A detector on a test bench, and signals to feed it."""

from itertools import count

import numpy as np

from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp_schemas.commands import Command
from firedamp_schemas.names import DeviceKey

MINUTE, HOUR, DAY = 60, 3600, 86_400
START_MS = 1_800_000_000_000
SENSOR = DeviceKey("plant", "sensor")


def noisy(seconds, level=100.0, noise=1.0, interval=1.0, seed=0):
    return np.random.default_rng(seed).normal(level, noise, round(seconds / interval))


def changes(events, kind):
    return [event.event.value for event in events if event.kind == kind]


def raised(events, kind):
    return [event for event in events if event.kind == kind and event.event == "raised"]


def seconds(event):
    return (event.time - START_MS) / 1000


class Bench:
    """Keeps the time, so that each signal follows on from the one before."""

    def __init__(self, *devices, interval=1.0, channels=None, recorded=False, **settings):
        self.config = DetectionConfig(**settings)
        self.inventory = Inventory(list(devices), channels)
        self.panel = AlarmPanel(self.config, self.inventory, recorded=recorded)
        self.interval, self.now, self.events = interval, 0.0, []
        self._numbers = count()

    @property
    def now_ms(self):
        return START_MS + round(1000 * self.now)

    def readings(self, start, device=SENSOR, **signals):
        values = np.column_stack(np.broadcast_arrays(*signals.values()))
        times = START_MS + np.round(1000 * (start + self.interval * np.arange(len(values))))
        return Readings.of_device(device, list(signals), times, values)

    def keep(self, events):
        self.events += events
        return events

    def feed(self, device=SENSOR, **signals):
        readings = self.readings(self.now, device, **signals)
        self.now += self.interval * len(readings)
        return self.keep(self.panel.observe(readings))

    def hold(self, duration, level=100.0, noise=1.0, channel="gas"):
        signal = noisy(duration, level, noise, self.interval, next(self._numbers))
        return self.feed(**{channel: signal})

    def wait(self, duration, listening=True):
        self.now += duration
        return self.keep(self.panel.tick(self.now_ms, duration if listening else 0.0))

    def command(self, action, device=SENSOR, **fields):
        fields = {"expires": self.now_ms + 1000, **fields}
        command = Command(id=f"c{next(self._numbers)}", author="operator", action=action, **fields)
        result, events = self.panel.apply(device, command, self.now_ms)
        self.keep(events)
        return result

    def latest(self, kind, device=SENSOR):
        found = [one for one in self.panel.alarms() if (one.key, one.kind) == (device, kind)]
        return found[0] if found else None

    def state(self, device=SENSOR):
        return self.panel.state(device)

    def restart(self):
        records = list(self.panel.snapshot())
        self.panel = AlarmPanel(self.config, self.inventory)
        for key, record in reversed(records):
            self.panel.restore(key, record)
