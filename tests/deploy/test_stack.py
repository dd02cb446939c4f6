"""docker-compose.yml from the one-shot to a stored leak, and Grafana's queries on what it stored.

The demo profile supplies the live leak. A recording of a second site, which goes in through the
admin service, supplies the days and the other kinds of alarm that the rest of the queries need.
"""

import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import pytest
import yaml

from firedamp.bus.requests import send_command
from firedamp.domain.time import now_ms
from firedamp.operations.stack import SECRETS
from firedamp.simulator.events import DAY, HOUR, MINUTE, Ageing, Fault, Leak
from firedamp.simulator.sensors import ARRAY, CARBON_MONOXIDE, METHANE
from firedamp.simulator.site import Site, Zone
from firedamp_schemas.alarms import Kind
from firedamp_schemas.commands import Action, Command
from firedamp_schemas.names import DeviceKey
from support.listener import Listener
from support.plant import ALARMS, events
from support.waiting import wait_until
from tests.deploy.grafana_model import DASHBOARDS, FOLDER, RULES, DataSource, grafana_api
from tests.deploy.local_stack import LocalStack

OURS = ("ingest", "stream", "nightly", "console")
HISTORY_S = 7.5 * DAY  # The last night must have six whole days, to give a monthly drift.
WRITTEN_AGAIN = {"baseline"}
"""A silent device's row is dated by its last reading, but may be written after a backup."""
LIVE_LEAK = "SELECT annunciated FROM alarm_state WHERE kind = 'leak' AND device = 'boiler-1'"


def write_recording(path, end_ms):
    spills = [
        Leak("store-1", 1 * DAY + hour * HOUR, 20 * MINUTE, gas=gas, ppm=40, every_s=DAY / 2)
        for hour, gas in ((0, "ethanol"), (6, "acetone"))
    ]
    site = Site(
        1,
        [
            Zone("hall", 4, METHANE, 0.3),
            Zone("store", 1, ARRAY, 0.3),
            Zone("garage", 1, CARBON_MONOXIDE, 0.3),
        ],
        [
            *spills,
            Leak("hall-1", HISTORY_S - 2 * HOUR, 30 * MINUTE, ppm=600),
            Leak("garage-1", 5 * DAY, 30 * MINUTE, gas="co", ppm=300),
            Fault("hall-3", HISTORY_S - 3 * HOUR, kind="frozen"),
        ],
        name="plant",
        start_ms=end_ms - round(HISTORY_S * 1000),
        interval_s=120,
    )
    # Drift shows only over weeks, so one slow sensor has a longer history.
    ageing = Site(
        1,
        [Zone("loft", 1, METHANE, 0.3)],
        [Ageing("loft-1", 14 * DAY, 30 * DAY, fraction=0.4)],
        name="plant",
        start_ms=end_ms - round(60 * DAY * 1000),
        interval_s=1800,
    )
    tables = [table_of(each.readings(each.start_ms, end_ms)) for each in (site, ageing)]
    pl.concat(tables, how="diagonal").write_csv(path)


def table_of(readings):
    devices = np.array([key.device for key in readings.devices])[readings.device_index]
    table = pl.DataFrame(readings.values, list(readings.channels), orient="row").fill_nan(None)
    return table.with_columns(time=readings.times, site=pl.lit("plant"), device=devices)


def grafanas_data_source(stack):
    """As Grafana would read its provisioning file."""
    text = stack.localise(
        "grafana", (FOLDER / "provisioning/datasources/influxdb.yaml").read_text()
    )
    text = re.sub(r"\$__file\{(.*)\}", lambda found: repr(Path(found[1]).read_text()), text)
    (source,) = yaml.safe_load(text)["datasources"]
    login = (source["basicAuthUser"], source["secureJsonData"]["basicAuthPassword"])
    return DataSource(source["url"], source["jsonData"]["dbName"], login)


def stored(stack, query):
    """Wait for a query to have rows, and return them."""
    return wait_until(lambda: stack.processes["influxdb"].execute(query), query)[0]["values"]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with LocalStack(tmp_path_factory.mktemp("stack")) as stack:
        stack.run("setup")
        stack.start_mosquitto()
        stack.start_influxdb()
        for service in OURS:
            stack.start(service)
        password_file = stack.environment("grafana")["GF_SECURITY_ADMIN_PASSWORD__FILE"]
        grafana = grafana_api(stack.ports["grafana", 3000], Path(password_file).read_text())
        stack.annotations = stack.enter_context(grafana)
        for service in ("mosquitto", "influxdb", *OURS):
            stack.wait_until_healthy(service)
        stack.start("simulator")
        yield stack


@pytest.fixture(scope="module")
def source(stack):
    return grafanas_data_source(stack)


@pytest.fixture(scope="module")
def worked(stack):
    """The stack after days of a second site, an operator's visit, a bad message and a night."""
    write_recording(recording := stack.folder / "plant.csv", now_ms())
    stack.run("admin", "publish", recording)
    for kind in Kind:
        stored(stack, f"SELECT * FROM alarm_state WHERE site = 'plant' AND kind = '{kind}'")
    admin = stack.broker("admin", "broker-admin")
    visit = Command(id="1", author="test", expires=now_ms() + 600_000, action=Action.CALIBRATE)
    assert send_command(admin, DeviceKey("plant", "hall-1"), visit, timeout_s=120).ok
    with Listener(stack.mqtt_port, login=(admin.username, admin.password)) as listener:
        listener.publish("firedamp/plant/hall-1/readings", "not JSON")
    stored(stack, "SELECT * FROM reading WHERE site = 'plant' AND time > now() - 10m LIMIT 1")
    stack.processes["nightly"].stop()
    stack.processes["nightly"].start()  # It analyses as it starts.
    stack.processes["nightly"].wait_for(
        lambda: any("site:plant" in mark["tags"] for mark in stack.annotations), "a marked run"
    )
    stored(stack, "SELECT rejected FROM health WHERE rejected > 0")
    stored(stack, "SELECT calibration_days FROM device_state")
    stored(stack, LIVE_LEAK)
    stack.leaking_ms = now_ms()  # The demo's leak may be over by the time a later test runs.
    return stack


def test_every_health_check_passes(stack):
    checked = [name for name, service in stack.services.items() if "healthcheck" in service]
    assert {name: stack.health(name).returncode for name in checked} == dict.fromkeys(checked, 0)


def test_a_new_device_runs_on_the_configuration_that_it_was_given(stack):
    config = stack.folder / "edge.toml"
    config.write_text(stack.run("admin", "device", "add", "annex/pit").stdout)
    check = [sys.executable, "-m", "firedamp_edge", "check", "--config", config]
    result = subprocess.run(check, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "receipt" in result.stdout


def test_the_logins_that_are_shown_open_the_console_and_grafana(stack):
    console, grafana = re.findall(r"password (\w+)", stack.run("admin", "stack", "logins").stdout)
    assert grafana == stack.secret("grafana-admin")
    url = f"http://127.0.0.1:{stack.ports['console', 8470]}/api/alarms"
    for password, status in ((console, 200), (grafana, 401)):
        assert httpx.get(url, auth=("Ada", password), trust_env=False).status_code == status


def test_the_store_takes_nothing_from_strangers_or_from_grafana(stack):
    url = f"{stack.processes['influxdb'].server}/write?db=firedamp"
    for login, status in ((None, 401), (("grafana", stack.secret("store-grafana")), 403)):
        response = httpx.post(url, content="forged x=1", auth=login, trust_env=False)
        assert response.status_code == status


@pytest.mark.parametrize("name", DASHBOARDS)
def test_every_query_of_a_dashboard_returns_rows(worked, source, name):
    chosen = {"site": "plant", "device": "hall-1"}

    def empty_queries():
        rows = source.dashboard_rows(DASHBOARDS[name], now_ms(), chosen)
        return [query for query, found in rows.items() if not found]

    with suppress(AssertionError):  # A rate needs two heartbeats, which may be yet to come.
        wait_until(lambda: not empty_queries(), timeout_s=60)
    assert empty_queries() == []


def test_a_mark_shows_its_summary_as_text_and_the_rest_as_tags(worked, source):
    """Grafana names a column MEASUREMENT.FIELD, and matches tags first, by substring."""
    page = DASHBOARDS["device"]
    (marks,) = (each for each in page["annotations"]["list"] if "tagsColumn" in each["target"])
    rows = source.dashboard_rows(page, now_ms(), {"site": "plant", "device": "hall-1"})
    row = {
        f"alarm_event.{name}": value for name, value in rows[f"marks: {marks['name']}"][0].items()
    }
    words = marks["target"]["tagsColumn"].split(",")
    tags = [row.pop(name) for name in list(row) if any(word in name for word in words)]
    (text,) = (value for name, value in row.items() if marks["target"]["textColumn"] in name)
    assert len(tags) == 2
    assert tags[0] in set(Kind)
    assert " " in text


def test_every_column_of_a_table_is_one_that_is_stored(worked):
    def keys(kind):
        series = worked.processes["influxdb"].execute(f"SHOW {kind} KEYS")
        return {(one["name"], row[0]) for one in series for row in one["values"]}

    known = keys("FIELD") | keys("TAG")
    for panel in (panel for page in DASHBOARDS.values() for panel in page["panels"]):
        if panel["type"] == "table":
            query = panel["targets"][0]["query"]
            (measurement,) = re.findall(r'FROM "(\w+)"', query)
            columns = re.findall(r'(?<!AS )"(\w+)"', query.partition(" FROM ")[0])
            assert {(measurement, column) for column in columns} <= known


@pytest.mark.parametrize("uid", RULES)
def test_every_rule_has_rows_and_fires_only_for_what_is_wrong(worked, source, uid):
    outcomes = wait_until(lambda: source.evaluate(uid, now_ms()), f"rows for {uid}")
    if RULES[uid]["labels"]["kind"] == "pipeline":
        assert not any(outcomes.values())


def test_the_leak_rule_is_false_before_the_leak_and_true_during_it(worked, source):
    leaking = ("boiler-1", "demo")
    began_ms = stored(worked, LIVE_LEAK)[0][0]
    stored(worked, "SELECT * FROM alarm_event WHERE kind = 'leak' AND device = 'boiler-1'")
    assert not source.evaluate("firedamp-leak", began_ms - 1).get(leaking)
    assert source.evaluate("firedamp-leak", began_ms)[leaking]
    later = source.evaluate("firedamp-leak", worked.leaking_ms)
    assert later[leaking]
    assert later["hall-1", "plant"] is False  # Its leak is over.


def test_the_fleet_shows_the_standing_alarms_alone(worked, source):
    rows = source.dashboard_rows(DASHBOARDS["fleet"], worked.leaking_ms, {})
    standing = {(row["device"], row["kind"]) for row in rows["Standing alarms A"]}
    assert {("boiler-1", "leak"), ("hall-3", "fault"), ("loft-1", "drift")} <= standing
    assert ("hall-1", "leak") not in standing
    assert rows["Devices known A"][0]["count"] == 13


def test_the_nightly_run_is_marked_as_the_dashboards_expect(worked):
    for page in DASHBOARDS.values():
        wanted = set(page["annotations"]["list"][0]["target"]["tags"])
        assert any(wanted <= set(mark["tags"]) for mark in worked.annotations)


def test_doctor_finds_no_failure_and_leaves_no_trace(worked):
    report = worked.run("admin", "doctor").stdout
    for subject in ("broker", *OURS, "store", "grafana", "clock"):
        assert re.search(rf"^ok +{subject} ", report, re.MULTILINE), report
    rejected = worked.run("admin", "rejected", "list").stdout
    assert "hall-1" in rejected
    assert "doctor" not in rejected


def test_a_backup_under_load_restores_the_same_stack_and_stops_nothing(worked, tmp_path):
    def contents(stack):
        """All that is stored for the site whose history is complete, and the demo's readings."""
        execute = stack.processes["influxdb"].execute
        of_plant = execute(f"SELECT * FROM /.*/ WHERE site = 'plant' AND time < {until_ms}ms")
        of_demo = execute(f"SELECT * FROM reading WHERE site = 'demo' AND time < {until_ms}ms")
        return {
            (
                one["name"],
                *((c, v) for c, v in zip(one["columns"], row, strict=True) if v is not None),
            )
            for one in of_plant + of_demo
            if one["name"] not in WRITTEN_AGAIN
            for row in one["values"]
        }

    def drift_alarm(stack):
        with Listener(stack.mqtt_port, ALARMS, login=("firedamp", password)) as bus:
            event = wait_until(lambda: events(bus, "drift", "loft-1"), "the retained alarm")[-1]
        return {key: event[key] for key in ("id", "active", "acknowledged", "raised_at")}

    password = worked.secret("broker-services")
    with closing(sqlite3.connect(worked.volume("grafana") / "grafana.db")) as grafana:
        grafana.execute("CREATE TABLE user AS SELECT 'shift' AS login")
    worked.run("admin", "device", "add", "plant/new", "--url", worked.broker_url)
    until_ms = now_ms()
    for measurement in "reading", "alarm_state":
        stored(worked, f"SELECT * FROM {measurement} WHERE time > {until_ms + 3000}ms")
    worked.run("backup")
    assert all(worked.processes[service].running for service in OURS)
    (backup,) = (worked.project / "backup").iterdir()

    with LocalStack(tmp_path) as restored:
        shutil.copy(backup, restored.project / "backup")
        restored.run("restore-files", f"/backup/{backup.name}")
        restored.run("setup")
        restored.start_influxdb()
        restored.run("restore-store", f"/backup/{backup.name}")
        assert (rows := contents(restored)) == contents(worked)
        assert {name for name, *_ in rows} >= {"reading", "alarm_event", "command"}

        assert [restored.secret(name) for name in SECRETS] == [worked.secret(n) for n in SECRETS]
        assert "plant/new" in (restored.volume("mosquitto") / "dynamic-security.json").read_text()
        assert b"shift" in (restored.volume("grafana") / "grafana.db").read_bytes()
        # Without the broker's saved messages, the alarm can come only from stream's own state.
        (restored.volume("mosquitto") / "mosquitto.db").unlink(missing_ok=True)
        restored.start_mosquitto()
        restored.start("stream")
        assert drift_alarm(restored) == drift_alarm(worked)


def test_no_secret_reaches_a_log(worked):
    logs = "".join(process.output for process in worked.processes.values())
    assert [name for name in SECRETS if worked.secret(name) in logs] == []


def test_a_store_outage_shows_in_the_health_check_and_a_stop_is_clean(worked):
    worked.processes["influxdb"].kill()
    assert "outbox" in wait_until(lambda: worked.health("ingest").stderr)
    worked.processes["influxdb"].start()
    for service in ("simulator", *OURS):
        worked.processes[service].signal(signal.SIGTERM)
    for service in ("simulator", *OURS):
        assert worked.processes[service].child.wait(120) == 0
    assert "no answer" in worked.health("ingest").stderr
