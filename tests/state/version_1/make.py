"""Writes the archives beside it with the first release, commit 6fdf2de.

Run it with the Python of a checkout of that commit:

    PYTHONPATH=CHECKOUT/tests CHECKOUT/.venv/bin/python make.py

Two hold a data folder, and `shown.json`: what that release showed its users of it. The third
holds saved models.
"""

import json
import random
import shutil
import sqlite3
import tarfile
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from firedamp import clustering
from firedamp.bus.requests import read_retained
from firedamp.store.sqlite import SqliteStore
from firedamp_schemas.names import DeviceKey
from support.listener import Listener
from support.plant import ALARMS, events, order
from support.processes import FIREDAMP, Process, free_port, run_firedamp
from support.servers import Mosquitto
from support.waiting import wait_until

HERE = Path(__file__).parent.resolve()
START_MS, STEP_MS = 1_735_689_600_000, 10_000
CENTURY_S = 100 * 365 * 86_400
MODELS = "DenStream", "CluStream", "ClusTree", "StreamKMPlusPlus", "ClusCTAMEWMA", "MCOD", "MEWMA"
CLEAN = {
    "boiler": {"ch4_ppm": 20.0},
    "cellar": {"co_ppm": 3.0},
    "kitchen": {"ch4_ppm": 30.0},
    "nose": {"mq2": 100.0, "mq4": 200.0},
}
SIGNATURE = {"id": "gas-a", "channels": ["mq2", "mq4"], "examples": [[300, 100]], "noise": [1, 1]}
SIGNATURE |= {"tolerance": 0.3, "exposures": 3, "first_seen": START_MS, "last_seen": START_MS}


class Plant:
    def __init__(self, folder, broker, bus):
        self.broker, self.bus = broker, bus
        self.data = folder / "firedamp-data"
        self.sent = {device: [] for device in CLEAN}
        self._random = random.Random(1)
        env = {"FIREDAMP_NOTIFICATIONS__URL": f"json://127.0.0.1:{free_port()}"}  # Nobody answers.
        options = ["--broker", broker.url, "--config", HERE / "settings.toml"]
        self.ingest, self.stream = (
            Process([*FIREDAMP, name, *options], folder / f"{name}.log", env, folder)
            for name in ("ingest", "stream")
        )

    def start(self):
        self.ingest.start().wait_for_output("listening")
        self.stream.start().wait_for_output("listening").wait_for_output("watching")

    def send(self, device, count, **excess):
        clean, sent = CLEAN[device], self.sent[device]
        rows = [
            [START_MS + STEP_MS * (len(sent) + number)]
            + [
                round(level * self._random.gauss(1, 0.005) + excess.get(name, 0), 2)
                for name, level in clean.items()
            ]
            for number in range(count)
        ]
        sent += rows
        payload = {"channels": list(clean), "rows": rows}
        self.bus.publish(f"firedamp/plant/{device}/readings", payload)

    def order(self, device, action, **details):
        result = order(self.broker, action, DeviceKey("plant", device), **details)
        assert result.ok, result

    def await_event(self, device, kind, change="raised"):
        wait_until(lambda: events(self.bus, kind, device, change), f"{kind} {change} on {device}")

    def await_store(self):
        with closing(SqliteStore(self.data / "store/firedamp.db")) as store:
            wait_until(
                lambda: all(
                    sum(map(len, store.read_readings(DeviceKey("plant", device)))) == len(rows)
                    for device, rows in self.sent.items()
                )
            )

    def retained(self, topic):
        return [json.loads(one) for one in read_retained(self.broker.address, [topic]).values()]


def before_the_last_snapshot(plant):
    signatures = {"site": "plant", "time": START_MS, "signatures": [SIGNATURE]}
    plant.bus.publish("firedamp/plant/signatures", signatures, retain=True)
    for device in CLEAN:
        plant.send(device, 180)
    plant.order("cellar", "calibrate", gas_lot="lot-0", as_found=48.0, as_left=50.0)
    for number in range(1, 24):  # More than the 20 records that the release keeps in its state.
        plant.order("cellar", "bump_test", passed=True, gas_lot=f"lot-{number}")
    plant.send("cellar", 180)
    plant.send("kitchen", 12, ch4_ppm=100)
    plant.send("kitchen", 180)
    plant.await_event("kitchen", "leak", "cleared")
    plant.order("kitchen", "mark_harmless", reason="lighting the stove")
    plant.order("nose", "name", signature="gas-a", name="acetone")


def while_the_store_works(plant):
    plant.send("boiler", 12, ch4_ppm=8)  # It grows, so detectors differ on when it begins.
    plant.send("boiler", 12, ch4_ppm=400)
    plant.await_event("boiler", "leak")
    plant.order("boiler", "acknowledge", alarm_id=events(plant.bus, "leak", "boiler")[0]["id"])
    plant.order("cellar", "calibrate", gas_lot="lot-24", as_found=47.0, as_left=50.0)
    plant.send("cellar", 180)


def last_of_all(plant):
    plant.send("boiler", 12, ch4_ppm=400)
    plant.send("nose", 12, mq2=300, mq4=100)
    plant.await_event("nose", "leak")
    plant.order("cellar", "bump_test", passed=False, gas_lot="lot-25")
    plant.order("nose", "shelve", kind="leak", reason="painting", duration_s=CENTURY_S)


def make(ending, folder):
    with Mosquitto(folder / "broker") as broker, Listener(broker.port, ALARMS) as bus:
        plant = Plant(folder, broker, bus)
        try:
            live_through(plant, ending)
            shutil.copytree(plant.data, folder / "kept")
            plant.start()  # To see what the release itself makes of these files.
            time.sleep(3)
            shown = {
                "alarms": plant.retained("firedamp/plant/+/alarms/+"),
                "states": plant.retained("firedamp/plant/+/state"),
                "readings": plant.sent,
            }
        finally:
            plant.stream.kill()
            plant.ingest.kill()
    (folder / "shown.json").write_text(json.dumps(shown))
    with tarfile.open(HERE / f"{ending}.tar.xz", "w:xz") as archive:
        archive.add(folder / "kept", "firedamp-data", filter=without_owner)
        archive.add(folder / "shown.json", "shown.json", filter=without_owner)


def live_through(plant, ending):
    plant.start()
    before_the_last_snapshot(plant)
    assert plant.stream.stop() == 0
    plant.stream.start().wait_for_output("watching")
    while_the_store_works(plant)
    plant.await_store()
    time.sleep(2)
    if ending == "stopped":
        last_of_all(plant)
        plant.await_store()
        assert plant.stream.stop() == plant.ingest.stop() == 0
        day = "--from", "2025-01-01", "--to", "2025-01-02"
        broker = Mosquitto(plant.data.parent / "other")  # So that stream keeps its signatures.
        with broker:
            options = "--broker", broker.url, "--data-dir", plant.data
            assert run_firedamp("nightly", *day, *options).returncode == 0
        shutil.rmtree(plant.data / "nightly")  # Its report is large, and is only ever displayed.
        return
    with closing(sqlite3.connect(plant.data / "store/firedamp.db")) as store:
        store.execute("BEGIN IMMEDIATE")  # From here on, everything waits in the outboxes.
        last_of_all(plant)
        time.sleep(2)
        plant.stream.kill()
        plant.ingest.kill()


def save_models(folder):
    """Each model after 300 points, and what it then answered."""
    points = np.random.default_rng(1).normal(0, 1, (300, 2)).round(1) + [[0, 0], [9, 9]] * 150
    answers = {"points": points[:20].tolist()}
    for name in MODELS:
        model = getattr(clustering, name)()
        model.learn_many(points)
        model.save(folder / name)
        answer = model.statistic if name == "MEWMA" else model.predict_many(points[:20]).tolist()
        answers[name] = answer
    (folder / "answers.json").write_text(json.dumps(answers))
    with tarfile.open(HERE / "models.tar.xz", "w:xz") as archive:
        archive.add(folder, ".", filter=without_owner)


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    for ending in ("stopped", "killed"):
        with tempfile.TemporaryDirectory() as folder:
            make(ending, Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        save_models(Path(folder))
