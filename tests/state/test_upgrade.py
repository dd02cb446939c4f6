"""What the first release stored opens whole. Only what users can see is compared."""

import json
import random
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from firedamp import clustering
from firedamp.alarms.panel import AlarmPanel
from firedamp.domain.inventory import Inventory
from firedamp.domain.time import now_ms
from firedamp.nightly.points import read_runs, read_signatures
from firedamp.runtime.health import Monitor
from firedamp.runtime.judging.engine import Engine
from firedamp.settings import load_settings
from firedamp.state.database import Database
from firedamp.state.journal import Journal
from firedamp.state.outbox import Outbox
from firedamp.store.documents import document_in
from firedamp.store.recall import recall
from firedamp.store.sqlite import SqliteStore
from firedamp.store.upkeep import read_upkeep
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.commands import Command
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.signatures import Signatures
from firedamp_schemas.state import DeviceState
from support.listener import Listener
from support.plant import ALARMS, events, order
from support.processes import run_firedamp
from support.waiting import wait_until
from support.webhook import Webhook

VERSION_1 = Path(__file__).parent / "version_1"
STEP_MS = 10_000
OF_AN_ALARM = ("id", "active", "acknowledged", "raised_at", "shelved_until", "resembles")
OF_A_DEVICE = ("alarms", "shelved", "calibration_due", "maintenance", "marks", "last_reading")


def unpack(name, folder):
    """Return what the release showed of the files."""
    with tarfile.open(VERSION_1 / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return json.loads(next(folder.glob("*.json")).read_text())


def holds(found, expected):
    """Whether `found` is `expected`, apart from fields that have been added since."""
    if isinstance(expected, dict):
        return all(holds(found[name], value) for name, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


def latest(bus, device, topic):
    return wait_until(lambda: bus.payloads(f"firedamp/plant/{device}/{topic}"), topic)[-1]


def stored_rows(store, device):
    batches = store.read_readings(DeviceKey("plant", device))
    return [row for one in batches for row in np.column_stack([one.times, one.values]).tolist()]


def go_on(bus, rows, count, level):
    noise = random.Random(len(rows))
    new = [
        [rows[-1][0] + STEP_MS * step, level + noise.gauss(0, 0.1)] for step in range(1, count + 1)
    ]
    rows += new
    bus.publish("firedamp/plant/boiler/readings", {"channels": ["ch4_ppm"], "rows": new})


@pytest.mark.parametrize("ending", ["stopped", "killed"])
def test_an_upgrade_keeps_everything(ending, tmp_path, mosquitto, start_firedamp):
    shown = unpack(ending, tmp_path)
    options = "--broker", mosquitto.url, "--config", VERSION_1 / "settings.toml"
    with (
        Webhook() as webhook,
        Listener(mosquitto.port, ALARMS, "firedamp/+/+/state") as bus,
        closing(SqliteStore(tmp_path / "firedamp-data/store/firedamp.db")) as store,
    ):
        start_firedamp("ingest", *options)
        stream = start_firedamp(
            "stream", *options, env={"FIREDAMP_NOTIFICATIONS__URL": webhook.url}
        ).wait_for_output("watching")

        for alarm in shown["alarms"]:
            found = latest(bus, alarm["device"], f"alarms/{alarm['kind']}")
            assert holds(found, {name: alarm[name] for name in OF_AN_ALARM}), (found, alarm)
        for state in shown["states"]:
            found = latest(bus, state["device"], "state")
            assert holds(found, {name: state[name] for name in OF_A_DEVICE}), (found, state)
            for name, channel in state["channels"].items():
                baseline = found["channels"][name]["baseline"]
                assert baseline == pytest.approx(channel["baseline"], rel=0.01)
        for device, rows in shown["readings"].items():
            wait_until(lambda: stored_rows(store, device) == rows, device)  # noqa: B023
        for pending in ("kitchen: ch4_ppm is 130", "cellar: The sensor failed its bump test"):
            wait_until(lambda: pending in str(webhook.received), pending)  # noqa: B023

        # The leak goes on as the same acknowledged alarm, and ends only when the gas does.
        rows = shown["readings"]["boiler"]
        go_on(bus, rows, 360, 420)
        gas_gone_ms = rows[-1][0]
        go_on(bus, rows, 720, 20)
        (cleared,) = wait_until(lambda: events(bus, "leak", "boiler", "cleared"), "the all-clear")
        assert np.datetime64(cleared["time"][:-1], "ms").astype(int) > gas_gone_ms
        assert cleared["acknowledged"]
        announced = {event["id"] for event in bus.payloads("firedamp/plant/+/alarms/+")}
        assert announced == {alarm["id"] for alarm in shown["alarms"]}
        assert order(mosquitto, "revoke_mark", DeviceKey("plant", "kitchen"), mark="mark-1").ok
        assert "cannot be read" not in stream.output

        cellar = DeviceKey("plant", "cellar")
        assert order(mosquitto, "bump_test", cellar, passed=True, as_found=0, gas_lot="lot-26").ok
        wait_until(lambda: len(read_upkeep(store, cellar)) == 27, "the last record")
    listed = run_firedamp("device", "records", "plant/cellar", "--json", cwd=tmp_path).stdout
    records = [json.loads(line) for line in listed.splitlines()]
    assert [one["gas_lot"] for one in records] == [f"lot-{number}" for number in range(27)]
    assert [one["passed"] for one in records[-4:]] == [True, None, False, False]


def test_the_releases_journal_keeps_its_ids_when_it_is_judged_otherwise(tmp_path):
    class SlowerPanel(AlarmPanel):
        """It finds each leak later, which would give the alarm another id."""

        def observe(self, readings):
            return super().observe(readings[3:])

    shown = unpack("killed", tmp_path)
    settings = load_settings(VERSION_1 / "settings.toml")
    store = SqliteStore(tmp_path / "firedamp-data/store/firedamp.db")
    database = Database(tmp_path / "firedamp-data/stream/stream.db")
    panel = SlowerPanel(settings.detection, Inventory())
    engine = Engine(panel, Journal(database), Monitor("stream"))
    engine.recover(lambda: recall(settings, store, Outbox(database)))
    assert {event.event for event in engine.panel.tick(now_ms(), 0)} <= {"updated"}
    found = {one.id: (one.active, one.acknowledged) for one in engine.panel.alarms()}
    assert found == {one["id"]: (one["active"], one["acknowledged"]) for one in shown["alarms"]}


def test_the_store_alone_gives_back_the_alarms_and_records(tmp_path):
    shown = unpack("killed", tmp_path)
    store = SqliteStore(tmp_path / "firedamp-data/store/firedamp.db")
    outbox = Outbox(Database(tmp_path / "firedamp-data/stream/stream.db"))
    recalled = recall(load_settings(VERSION_1 / "settings.toml"), store, outbox)
    for alarm in map(AlarmEvent.model_validate, shown["alarms"]):
        assert alarm in recalled.events(alarm.key)
    for state in map(DeviceState.model_validate, shown["states"]):
        memory = recalled.devices[state.key]
        assert memory.maintenance[-20:] == state.maintenance
        assert memory.calibration_due == state.calibration_due
    assert recalled.sites["plant"].gas_names == {"gas-a": "acetone"}


def test_messages_are_read_whichever_release_wrote_them(tmp_path):
    shown = unpack("stopped", tmp_path)
    store = SqliteStore(tmp_path / "firedamp-data/store/firedamp.db")
    (run,) = read_runs(store, "plant").values()
    assert run.summary.endswith("4 devices, 3 exposures, 1 signature")
    signatures = read_signatures(store, "plant", {})
    assert len(signatures.signatures) == 1

    later = {"added_later": [1]}
    for model, messages in {AlarmEvent: shown["alarms"], DeviceState: shown["states"]}.items():
        for message in messages:
            read = model.model_validate_json(json.dumps(message | later))
            assert holds(read.model_dump(mode="json"), message)
    assert Signatures.model_validate(signatures.model_dump() | later) == signatures
    point = store.read_points("command")[0]
    point.fields["json"] = json.dumps(json.loads(point.fields["json"]) | later)
    assert document_in(point, Command).gas_lot == "lot-0"


def test_saved_models_answer_as_they_did(tmp_path):
    answers = unpack("models", tmp_path)
    points = np.array(answers.pop("points"))
    for name, expected in answers.items():
        model = getattr(clustering, name).load(tmp_path / name)
        found = model.statistic if name == "MEWMA" else model.predict_many(points).tolist()
        assert found == pytest.approx(expected), name
