"""The stream service's engine, without its broker."""

from firedamp.alarms.inputs import CommandRequest, Tick
from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import ChannelProfile, Inventory
from firedamp.domain.readings import Readings
from firedamp.runtime.judging.engine import Engine, open_journal
from firedamp.runtime.service import ServiceContext
from firedamp.settings import Settings
from firedamp.state.files import STREAM_FILE
from firedamp.store.sqlite import SqliteStore
from firedamp_schemas.commands import Command
from support.detection import SENSOR, START_MS, noisy


class Rig:
    """A worker's engine on one sensor. Starting it again is a crash."""

    def __init__(self, folder):
        self.folder, self.now_ms = folder, START_MS
        self.store = SqliteStore(folder / "store.db")
        self.start()

    def start(self, sites=(), sensitivity=1.0, **set_points):
        inventory = Inventory(channels={"gas": ChannelProfile(**set_points)})
        self.new_panel = lambda: AlarmPanel(DetectionConfig(sensitivity=sensitivity), inventory)
        context = ServiceContext("stream", Settings(data_dir=self.folder, sites=list(sites)))
        self._opened = context.database(STREAM_FILE)
        self.database, self.monitor = self._opened.__enter__(), context.monitor
        self.engine = Engine(self.new_panel(), open_journal(context, self.database), self.monitor)
        self.engine.recover()
        return self.tick()

    def give(self, *inputs, snapshot=False):
        self.engine.submit(inputs)
        events = self.engine.judge().events
        while self.engine.backlog:
            events += self.engine.judge().events
        with self.engine.transaction(snapshot=snapshot):
            return [(event.kind, event.event) for event in events]

    def tick(self):
        return self.give(Tick(wall_ms=self.now_ms, listened_s=0))

    def hold(self, seconds, level=100.0):
        times = range(self.now_ms, self.now_ms + 1000 * seconds, 1000)
        self.now_ms = times.stop
        readings = Readings.of_device(SENSOR, ["gas"], times, noisy(seconds, level, seed=seconds))
        self.store.write_readings(readings)
        return self.give(readings)

    def order(self, action, **fields):
        self.now_ms += 1
        signed = {"id": str(self.now_ms), "author": "shift", "expires": self.now_ms}
        command = Command(action=action, **signed, **fields)
        return self.give(CommandRequest(device=SENSOR, command=command, wall_ms=self.now_ms))

    def told(self):
        state, alarms = self.state(), self.engine.panel.alarms()
        standing = {one.id: (one.kind, one.active, one.acknowledged) for one in alarms}
        return standing, state.maintenance, state.marks, state.calibration_due, state.shelved

    def state(self):
        return self.engine.panel.state(SENSOR)

    def problems(self):
        return self.monitor.report().problems
