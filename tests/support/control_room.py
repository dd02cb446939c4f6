"""The real alarm panel behind a console, with a test in charge of the readings and their times."""

import json
import threading
from collections import defaultdict

import numpy as np

from firedamp.alarms.inputs import CommandRequest, PanelOutput, feed
from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import DeviceProfile, Inventory
from firedamp.domain.readings import Readings
from firedamp.domain.time import now_ms
from firedamp.store import alarm_points
from firedamp.store.baselines import baseline_points
from firedamp.store.incidents import incident_point
from firedamp_schemas import topics
from firedamp_schemas.commands import Command
from firedamp_schemas.names import DeviceKey


class ControlRoom:
    """Does what stream and ingest would: judges, stores, publishes and answers commands."""

    def __init__(self, stage, site, zones, ago_s, interval_s=1, **profile):
        """`zones` gives the devices of each zone. The readings begin `ago_s` before now."""
        self.stage, self.site, self.interval_s = stage, site, interval_s
        self.time_ms = now_ms() // 1000 * 1000 - 1000 * ago_s
        listed = [
            DeviceProfile(site=site, device=device, zone=zone, name=profile.get(device))
            for zone, devices in zones.items()
            for device in devices
        ]
        self.panel = AlarmPanel(DetectionConfig(), Inventory(listed), recorded=True)
        self._lock = threading.Lock()
        self._random = np.random.default_rng(0)
        self._retained = defaultdict(str)

    def read(self, count, values, channel="co_ppm", noise=0.05):
        """`count` readings of each device. A value may be a list, with one for each reading."""
        keys = tuple(DeviceKey(self.site, device) for device in values)
        table = np.array([np.broadcast_to(value, count) for value in values.values()], float).T
        table = (table + self._random.normal(0, noise, table.shape)).round(2)
        times = self.time_ms + 1000 * self.interval_s * np.arange(count)
        self.time_ms += 1000 * self.interval_s * count
        batch = Readings(
            devices=keys,
            channels=(channel,),
            device_index=np.tile(np.arange(len(keys), dtype=np.int32), count),
            times=np.repeat(times, len(keys)),
            values=table.reshape(-1, 1),
        )
        self.stage.store.write_readings(batch)
        self.feed(batch)

    def feed(self, item):
        outcome = PanelOutput([], [])
        with self._lock:
            feed(self.panel, item, outcome)
            states = {key: self.panel.state(key) for key in self.panel.devices}
            self.stage.store.write_points(
                [
                    *map(alarm_points.alarm_event, outcome.events),
                    *(alarm_points.command(one) for one in outcome.answers),
                    *(point for state in states.values() for point in baseline_points(state)),
                    *map(incident_point, self.panel.incidents.take_changes()),
                ]
            )
            alarms = {topics.alarm(one.key, one.kind): one for one in self.panel.alarms()}
            self._retain(alarms | {topics.state(key): state for key, state in states.items()})
        return outcome

    def answer_commands(self, stop):
        while not stop.wait(0.02):
            while self.stage.broker.messages:
                sent = self.stage.broker.messages.pop(0)
                key, _ = topics.parse(sent.topic)
                command = Command(**json.loads(sent.payload))
                outcome = self.feed(CommandRequest(device=key, command=command, wall_ms=now_ms()))
                result = outcome.answers[0].result
                self.stage.broker.publish(topics.results(key), result.model_dump_json())

    def close(self):
        self._retain({})

    def _retain(self, messages):
        for topic in {*self._retained, *messages}:
            payload = messages[topic].model_dump_json() if topic in messages else ""
            if payload != self._retained[topic]:
                self.stage.broker.publish(topic, payload, retain=True)
                self._retained[topic] = payload
        self.stage.show()
