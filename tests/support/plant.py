"""Scripted sensors, and what the alarm topics then show."""

import random
import time
from uuid import uuid4

from firedamp.bus.requests import send_command
from firedamp_schemas.commands import Command
from firedamp_schemas.names import DeviceKey

ALARMS = "firedamp/+/+/alarms/+"
BOILER = DeviceKey("plant", "boiler")


class Sensor:
    """A methane sensor at 1 Hz whose clock starts in the past, so that it can be run fast."""

    def __init__(self, listener, device, site="plant", start_ms=None):
        self._listener = listener
        self._random = random.Random(device)
        self.topic = f"firedamp/{site}/{device}/readings"
        self.time_ms = start_ms or int(time.time() - 86_400) * 1000

    def send(self, seconds, ppm=2.0):
        rows = [[self.time_ms + n * 1000, self._random.gauss(ppm, 0.05)] for n in range(seconds)]
        self.time_ms += seconds * 1000
        self._listener.publish(self.topic, {"channels": ["ch4_ppm"], "rows": rows})


def order(mosquitto, action, device=BOILER, **details):
    expires = int(time.time() + 600) * 1000
    command = Command(id=uuid4().hex, author="shift", expires=expires, action=action, **details)
    return send_command(mosquitto.address, device, command, timeout_s=120)


def events(listener, kind, device="+", change=None):
    found = listener.payloads(f"firedamp/+/{device}/alarms/{kind}")
    return [event for event in found if change in (None, event["event"])]


def fault_causes(listener, device):
    """The causes of a device's fault, if one stands."""
    latest = (events(listener, "fault", device) or [{"active": False}])[-1]
    return {cause["code"] for cause in latest["causes"]} if latest["active"] else set()
