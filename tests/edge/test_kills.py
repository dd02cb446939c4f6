"""The real agent sends 50,000 readings while everything on their way is killed, again and again."""

import time
from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from firedamp.domain.time import ALL_TIME, Span
from firedamp.store.sqlite import SqliteStore
from firedamp_schemas.names import DeviceKey
from support.processes import free_port
from support.servers import Mosquitto
from support.waiting import wait_until

READINGS = 50_000
ROUNDS = 3
DEVICE = DeviceKey("plant", "boiler")


class Ordeal:
    """Kills the agent and each of `others` in turn. Gas leaks while the first of them is dead."""

    def __init__(self, folder, write_config, start_agent, url, store, others):
        self._folder = folder
        self._store = store
        self._start_ms = (int(time.time()) - READINGS - 3600) * 1000
        self._stride = READINGS // ((1 + len(others)) * ROUNDS + 1)
        self._leak_turn = len(others) + 3
        leak_from = self._leak_turn * self._stride + 700
        self._leak = [leak_from, leak_from + 200]
        self._unspooled = set()
        """The reading that the agent was taking at each kill, which it may not have spooled."""

        self._allow(0)
        sensor = f'driver = "edge.rigged:Numbered"\nleak = {self._leak}\nstart = {self._start_ms}'
        self._agent = start_agent(write_config(url, sensor, "interval_s = 0.001\nbatch_s = 0.05"))
        self._victims = [self._agent, *others] * ROUNDS

    def _allow(self, number):
        (self._folder / "next").write_text(str(number))
        (self._folder / "next").replace(self._folder / "limit")

    def _taken(self):
        path = self._folder / "taken"
        return int(path.read_text() or 0) if path.exists() else 0

    def _take(self, number, and_on_to=0):
        self._allow(max(number, and_on_to))
        self._agent.wait_for(lambda: self._taken() >= number, f"reading {number}")

    def _trickle_until(self, condition, what):
        def met():
            for process in self._victims:
                assert process.running, f"{process.command} died by itself:\n{process.output}"
            self._allow(self._taken() + 1)
            time.sleep(0.1)
            return condition()

        self._agent.wait_for(met, what)

    def _stored(self, span=ALL_TIME):
        batches = self._store.read_readings(DEVICE, span)
        columns = [batch.values[:, batch.channels.index("number")] for batch in batches]
        return Counter(np.concatenate([[], *columns]).astype(int).tolist())

    def _await_live_readings(self):
        since = Span(self._start_ms + 1000 * (self._taken() + 1), ALL_TIME.end_ms)
        self._trickle_until(lambda: self._stored(since), "readings to flow")

    def _leak_alarms(self):
        return self._store.read_points("alarm_event", tags={"kind": "leak", "event": "raised"})

    def run(self):
        for turn, victim in enumerate(self._victims, 1):
            self._await_live_readings()
            # With readings in flight.
            self._take(turn * self._stride, and_on_to=turn * self._stride + 600)
            victim.kill()
            if victim is self._agent:
                self._unspooled.add(self._taken())
            else:
                self._take(turn * self._stride + 1800)
            self._allow(self._taken())
            victim.start()
            if turn == self._leak_turn:
                self._await_live_readings()
                self._trickle_until(self._leak_alarms, "the leak alarm")
        self._await_live_readings()
        self._take(READINGS)

    def assert_each_reading_is_stored_once(self):
        owed = set(range(1, READINGS + 1)) - self._unspooled
        wait_until(lambda: not list(self._folder.glob("spool/*.spool1")), "an empty spool")
        wait_until(lambda: time.sleep(0.5) or owed <= self._stored().keys(), "every reading")
        stored = self._stored()
        print(f"{len(stored)} of {READINGS} readings stored, through {len(self._victims)} kills")
        assert set(stored.values()) == {1}

    def assert_the_leak_is_reported_once(self):
        (alarm,) = self._leak_alarms()
        assert self._leak[0] - 1 <= (alarm.time_ms - self._start_ms) / 1000 <= self._leak[1]


@pytest.fixture
def endure(tmp_path, write_config, start_agent):
    def endure(url, store, others):
        ordeal = Ordeal(tmp_path, write_config, start_agent, url, store, others)
        ordeal.run()
        ordeal.assert_each_reading_is_stored_once()
        ordeal.assert_the_leak_is_reported_once()

    return endure


def test_through_mosquitto_and_influxdb(endure, influxdb, start_firedamp, tmp_path):
    with (
        Mosquitto(tmp_path / "mosquitto", "persistence false") as broker,
        closing(influxdb.store()) as store,
    ):
        servers = ("--broker", broker.url, "--store", influxdb.url)
        ingest = start_firedamp("ingest", *servers)
        start_firedamp("stream", *servers).wait_for_output("watching")
        endure(broker.url, store, [broker, ingest, influxdb])


def test_through_firedamp_up(endure, start_firedamp, tmp_path):
    port = free_port()
    up = start_firedamp("up", "--port", port, "--console-port", 0).wait_for_output("ready")
    with closing(SqliteStore(tmp_path / "firedamp-data/store/firedamp.db")) as store:
        endure(f"mqtt://127.0.0.1:{port}", store, [up])
