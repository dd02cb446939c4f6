"""What the first release stored opens whole. Only what users can see is compared."""

import json
import random
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from firedamp.store.sqlite import SqliteStore
from firedamp_schemas.names import DeviceKey
from support.listener import Listener
from support.plant import ALARMS, events, order
from support.waiting import wait_until
from support.webhook import Webhook

VERSION_1 = Path(__file__).parent / "version_1"
STEP_MS = 10_000
OF_AN_ALARM = ("id", "active", "acknowledged", "raised_at", "shelved_until", "resembles")
OF_A_DEVICE = ("alarms", "shelved", "calibration_due", "maintenance", "marks", "last_reading")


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
    with tarfile.open(VERSION_1 / f"{ending}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    shown = json.loads((tmp_path / "shown.json").read_text())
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
