"""The agent's core on a bench: time, disk, network and sink are all in memory and obey the test."""

import errno
import json

from firedamp_edge.core.agent import Agent, SetPoints
from firedamp_edge.core.clock import EARLIEST_DATE_MS, Clock, TimeSource
from firedamp_edge.core.config import Config
from firedamp_edge.core.delivery import Delivery
from firedamp_edge.core.options import Options
from firedamp_edge.core.sampling import Sampler, Sensor
from firedamp_edge.core.spool import Spool, Storage
from firedamp_edge.core.transport import Transport

START_MS = 1_800_000_000_000


class FakeTime(TimeSource):
    def __init__(self):
        self.true_ms = START_MS
        self.error_ms = 0
        self.is_set = True
        self.reboot()

    def reboot(self):
        self.booted_ms = self.true_ms
        self.boot_id = f"{self.true_ms:x}"

    def uptime_ms(self):
        return self.true_ms - self.booted_ms

    def date_ms(self):
        return self.true_ms + self.error_ms if self.is_set else None


class FakeDisk(Storage):
    def __init__(self):
        self.files = {}
        self.synced = {}
        self.is_full = False

    def sizes(self):
        return {name: len(data) for name, data in self.files.items()}

    def read(self, name):
        return self.files[name]

    def append(self, name, data):
        if self.is_full:
            raise OSError(errno.ENOSPC, "No space left on device")
        self.files[name] = self.files.get(name, b"") + data

    def remove(self, name):
        del self.files[name]

    def rename(self, name, new_name):
        self.files[new_name] = self.files.pop(name)

    def sync(self, force=False):
        self.synced = self.sizes()

    def cut_power(self, random):
        """Any part of what was not synced survives."""
        for name, data in self.files.items():
            self.files[name] = data[: random.randint(self.synced.get(name, 0), len(data))]


class FakeSink(Transport):
    """The network and the sink in one."""

    def __init__(self, time):
        self.time = time
        self.connection = 1
        self.is_running = True
        self.tells_time = True
        self.round_trip_ms = 0
        self.backlog_sent_ms = []
        self.loses = lambda: False
        self.published = []
        self.stored = {}
        self.receipts = []

    def publish(self, payload, is_backlog):
        if is_backlog:
            self.backlog_sent_ms.append(self.time.true_ms)
        message = json.loads(payload)
        self.published.append(message)
        if not self.is_running or self.loses():
            return
        for time_ms, *values in [] if message.get("provisional") else message["rows"]:
            assert time_ms > EARLIEST_DATE_MS
            self.stored[time_ms] = values
        if "id" in message and not self.loses():
            receipt = {"ids": [message["id"]]}
            if self.tells_time and message["id"].endswith("?time"):
                receipt["time"] = self.time.true_ms
            self.receipts.append(json.dumps(receipt).encode())

    def poll(self):
        receipts, self.receipts = self.receipts, []
        return receipts

    def is_sending_backlog(self):
        return any(self.time.true_ms < at + self.round_trip_ms for at in self.backlog_sent_ms[-1:])


class Stopwatch(Sensor):
    """Reads the true seconds since the start, so that every reading tells when it was taken."""

    def __init__(self, time):
        super().__init__(["seconds"], {"seconds": (0, 1e6)})
        self.time = time
        self.taken = []

    def read(self):
        self.taken.append((self.time.true_ms - START_MS) / 1000)
        return {"seconds": self.taken[-1]}


class Bench:
    def __init__(self, max_bytes=10**7, other_sensors=(), **settings):
        self.time = FakeTime()
        self.disk = FakeDisk()
        self.sink = FakeSink(self.time)
        self.sensor = Stopwatch(self.time)
        self._max_bytes = max_bytes
        self._sensors = [self.sensor, *other_sensors]
        self._settings = {"site": "s", "device": "d", "broker": {"url": "mqtt://h"}} | settings
        self.restart()

    def restart(self):
        options = Options(self._settings)
        config, clock = Config(options), Clock(self.time)
        sampler = Sampler([(each, Options({})) for each in self._sensors], config.interval_ms)
        set_points = SetPoints(options.table("set_points"), sampler.channels)
        self.sink.receipts.clear()
        self.spool = Spool(self.disk, self._max_bytes, segment_bytes=4096)
        delivery = Delivery(self.spool, self.sink, clock, sampler, window=4)
        self.agent = Agent(config, clock, set_points, [(sampler, delivery)])

    def run(self, seconds):
        for _ in range(round(4 * seconds)):
            self.agent.step()
            self.time.true_ms += 250

    def go_offline(self):
        self.sink.connection = 0

    def go_online(self):
        self.sink.connection = self.time.true_ms

    def stored(self):
        """Each stored reading's value, in time order."""
        return [values[0] for _, values in sorted(self.sink.stored.items())]

    def worst_time_error_ms(self):
        return max(
            abs(time_ms - START_MS - 1000 * values[0])
            for time_ms, values in self.sink.stored.items()
        )
