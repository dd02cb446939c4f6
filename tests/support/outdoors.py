"""A simulated yard, and the alarm panel run over it."""

from dataclasses import replace
from functools import cache

import numpy as np

from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.config import DetectionConfig
from firedamp.simulator.events import HOUR
from firedamp.simulator.noise import Noise
from firedamp.simulator.outdoors import MeteredRelease, OutdoorSite, fence
from firedamp.simulator.puffs import Weather

EQUIPMENT = {"pump": (-20.0, 12.0, 2.0), "tank": (20.0, 10.0, 3.0), "valve": (0.0, -20.0, 1.0)}


def leak(where, start_h, hours, kg_h):
    return MeteredRelease(EQUIPMENT.get(where, where), start_h * HOUR, hours * HOUR, kg_h)


@cache
def yard(*releases, hours=6, sensors=10, **weather):
    """A site, and its readings."""
    site = OutdoorSite(
        seed=1,
        sensors=fence(sensors, 55, 45),
        equipment=EQUIPMENT,
        releases=releases,
        weather=Weather(Noise("yard"), **{"speed_m_s": 4.0} | weather),
    )
    return site, site.readings(site.start_ms, site.at(hours * HOUR))


def changed(readings, channel, change, name=None):
    """With `change(values, hours)` applied to one channel, which may get a new name."""
    column, values = readings.channels.index(channel), readings.values.copy()
    hours = (readings.times - readings.times[0]) / (1000 * HOUR)
    old = values[:, column]
    values[:, column] = np.where(np.isnan(old), np.nan, change(old, hours))
    channels = tuple(name or channel if each == channel else each for each in readings.channels)
    return replace(readings, values=values, channels=channels)


class Run:
    def __init__(self, inventory):
        self.inventory, self.events, self._records = inventory, [], {}
        self.panel = AlarmPanel(DetectionConfig(), inventory, recorded=True)

    def observe(self, readings):
        self.events += self.panel.observe(readings)
        self._records |= {each.id: each for each in self.panel.incidents.take_changes()}
        return self

    def restart(self, inventory=None):
        saved = list(self.panel.snapshot())
        self.panel = AlarmPanel(DetectionConfig(), inventory or self.inventory, recorded=True)
        for key, record in saved:
            self.panel.restore(key, record)
        self.panel.incidents.align(self.panel.alarms())

    @property
    def incidents(self):
        self._records |= {each.id: each for each in self.panel.incidents.take_changes()}
        return sorted(self._records.values(), key=lambda each: each.start)

    def finish(self):
        self.panel.incidents.finish()
        return self.incidents


def incidents_of(site, readings):
    return Run(site.inventory).observe(readings).finish()
