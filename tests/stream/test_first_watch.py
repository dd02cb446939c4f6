"""Set points are judged before the detector has been compiled."""

import json
import sys

import numpy as np
import pytest

from firedamp.alarms.panel import AlarmPanel
from firedamp.bus.session import Session
from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.domain.time import now_ms
from firedamp.runtime.judging import first_watch
from firedamp.runtime.judging.first_watch import FirstWatch
from firedamp_schemas import topics
from firedamp_schemas.names import DeviceKey
from support.detection import MINUTE, SENSOR, START_MS
from support.processes import Process
from support.rig import Rig


@pytest.mark.parametrize("seed", range(10))
def test_a_glance_raises_the_alarms_that_the_detector_will(seed):
    random = np.random.default_rng(seed)
    keys = tuple(DeviceKey("site", f"sensor{number}") for number in range(20))
    channels = {
        "co_ppm": [1, 60, 500, -9999, np.nan],
        "o2_percent": [20.9, 19, 25, 900, np.nan],
        "methane_ppm": [2, 6_000, 12_000, -9999, np.nan],
    }
    shares = [0.94, 0.01, 0.01, 0.02, 0.02]
    values = np.column_stack([random.choice(each, 200, p=shares) for each in channels.values()])
    devices = random.integers(len(keys), size=200, dtype=np.int32)
    readings = Readings(keys, tuple(channels), devices, START_MS + 10 * np.arange(200), values)

    def raised(judge):
        panel = AlarmPanel(DetectionConfig(), Inventory())
        events = [event for batch in readings.chunks(30) for event in judge(panel, batch)]
        return [event for event in events if (event.kind, event.event) == ("limit", "raised")]

    assert raised(AlarmPanel.glance) == raised(AlarmPanel.observe) != []


def test_what_people_have_answered_or_shelved_is_not_raised_again(tmp_path, monkeypatch):
    monkeypatch.setattr(first_watch, "LOADING_S", 0)
    rig = Rig(tmp_path)
    rig.start(low=150, high=1000)
    rig.hold(MINUTE)

    def look(level):
        rig.engine.has_kernels = False
        rig.engine.submit([Readings.of_device(SENSOR, ["gas"], [rig.now_ms + 500], [level])])
        events = FirstWatch(rig.engine, rig.new_panel).look()
        rig.engine.waiting.clear()
        return [(event.event, event.suppressed) for event in events]

    assert look(100) == []
    assert look(200) == [("raised", False)]
    rig.order("out_of_service", reason="painting")
    assert look(200) == [("raised", True)]
    rig.order("in_service")
    rig.hold(MINUTE, 200)
    rig.order("acknowledge", kind="limit")
    assert look(200) == []
    assert look(2000) == [("escalated", False)]


SLOW_COMPILER = """
import pathlib, time
from firedamp.runtime.judging import engine
def compile_when_told(load=engine.load_detector):
    while not pathlib.Path("compiled").exists():
        time.sleep(0.05)
    load()
engine.load_detector = compile_when_told
import runpy; runpy.run_module("firedamp", run_name="__main__")
"""


def test_a_set_point_alarm_does_not_wait_for_the_compiler_and_comes_once(mosquitto, tmp_path):
    command = [sys.executable, "-c", SLOW_COMPILER, "stream", "--broker", mosquitto.url]
    alarms = [topics.alarm(topics.ANY_DEVICE, "limit")]
    heard = []

    def exceed(device):
        reading = {"time": now_ms(), "values": {"co_ppm": 500}}
        bus.publish(topics.readings(DeviceKey("site", device)), json.dumps(reading))

        def is_told():
            heard.extend(json.loads(message.payload) for message in bus.receive(0.05))
            return heard and heard[-1]["device"] == device

        stream.wait_for(is_told, f"the alarm of {device}")

    with (
        Process(command, tmp_path / "log", cwd=tmp_path) as stream,
        Session(mosquitto.address, alarms).connect() as bus,
    ):
        stream.wait_for_output("listening")
        exceed("early")
        (tmp_path / "compiled").touch()
        stream.wait_for_output("limit raised on site/early")
        exceed("late")
    assert [(one["device"], one["event"]) for one in heard] == [
        ("early", "raised"),
        ("late", "raised"),
    ], heard
