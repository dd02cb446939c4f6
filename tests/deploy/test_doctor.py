"""`firedamp doctor` against deployments that are broken in one way each."""

import threading
from contextlib import contextmanager

import pytest

from firedamp.bus.session import Session
from firedamp.domain.time import now_ms
from firedamp.operations.doctor import broker as broker_checks
from firedamp.operations.doctor import examine
from firedamp.operations.doctor import services as service_checks
from firedamp.operations.doctor.clock import check_clock
from firedamp.operations.doctor.diagnosis import Verdict
from firedamp.operations.doctor.grafana import check_grafana
from firedamp.operations.doctor.store import check_store
from firedamp.runtime.health import Monitor
from firedamp.settings import Settings
from firedamp.settings.nightly import NightlySettings
from firedamp_schemas import topics
from support.listener import Listener
from support.processes import free_port, run_firedamp
from support.servers import InfluxDB, Mosquitto
from support.waiting import wait_until
from tests.deploy.grafana_model import grafana_api


def complaints(diagnoses, verdict=Verdict.FAIL):
    chosen = [diagnosis for diagnosis in diagnoses if diagnosis.verdict is verdict]
    assert all(diagnosis.fix for diagnosis in chosen)
    return [f"{diagnosis.subject}: {diagnosis.observation}" for diagnosis in chosen]


def test_with_nothing_running_each_part_is_named_and_no_secret_is(tmp_path):
    port = free_port()
    result = run_firedamp(
        "doctor",
        env={
            "FIREDAMP_BROKER": f"mqtt://127.0.0.1:{port}",
            "FIREDAMP_STORE": f"http://127.0.0.1:{port}/gas",
            "FIREDAMP_STORE_PASSWORD": "hunter2",
            "FIREDAMP_NIGHTLY__GRAFANA_URL": f"http://127.0.0.1:{port}",
            "FIREDAMP_NIGHTLY__GRAFANA_TOKEN": "hunter2",
        },
        cwd=tmp_path,
    )
    failed = [line.split()[1] for line in result.stdout.splitlines() if line.startswith("FAIL")]
    assert failed == ["broker", "store", "grafana"]
    assert (result.returncode, result.stderr) == (1, "firedamp: 3 of the checks failed\n")
    assert "hunter2" not in result.stdout


def test_a_topic_that_the_broker_silently_drops_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(broker_checks, "ROUND_TRIP_S", 3)
    (acl := tmp_path / "acl").write_text("topic readwrite #\ntopic deny firedamp/+/+/receipt\n")
    with Mosquitto(tmp_path / "mosquitto", f"acl_file {acl}") as server:
        diagnoses = list(broker_checks.check_broker(server.address, {}))
    assert (
        complaints(diagnoses)[0] == "broker: a message did not come back on these topics: receipt"
    )


def test_dropped_messages_an_open_door_and_missing_services_are_found(tmp_path):
    config = "max_queued_messages 5\nmax_inflight_messages 1\nsys_interval 1"
    with Mosquitto(tmp_path / "mosquitto", config) as server:
        settings = Settings(broker=server.url, broker_username="anyone", data_dir=tmp_path)
        with Session(server.address, ["flood"], client_id="absent") as absent:
            absent.connect()
        with Listener(server.port, broker_checks.DROPS_TOPIC) as listener:
            for _ in range(20):
                listener.publish("flood", "x")
            wait_until(lambda: any(listener.payloads("$SYS/#")))
        diagnoses = list(examine(settings))
    assert complaints(diagnoses) == [
        "ingest: it is not running, so no reading is being stored",
        "stream: it is not running, so no alarm can be raised",
    ]
    warnings = "\n".join(complaints(diagnoses, Verdict.WARN))
    for words in ("from full queues", "accepts a client that has no login", "tells nobody"):
        assert words in warnings


@contextmanager
def beating(listener, monitor, ahead_ms):
    def beat():
        health = monitor.report().model_copy(update={"time": now_ms() + ahead_ms})
        listener.publish(topics.health(monitor.instance), health.model_dump_json(), retain=True)

    def keep_beating():
        while not stop.wait(0.1):
            beat()

    beat()
    stop = threading.Event()
    (thread := threading.Thread(target=keep_beating)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_a_services_problem_and_its_slow_clock_are_found(mosquitto):
    (ingest := Monitor("ingest")).problem("disk", "the disk is full")
    clocks = {}
    with Listener(mosquitto.port) as listener, beating(listener, ingest, -3_600_000):
        diagnoses = list(service_checks.check_services(mosquitto.address, clocks))
    assert complaints(diagnoses)[0] == "ingest: ingest: the disk is full"
    assert clocks == {"ingest": pytest.approx(-3600, abs=60)}
    assert "s behind this machine" in complaints(check_clock(clocks))[0]


def test_a_dead_services_last_heartbeat_is_not_believed(mosquitto, monkeypatch):
    monkeypatch.setattr(service_checks, "PATIENCE_S", 0.3)
    with Listener(mosquitto.port) as listener, beating(listener, Monitor("stream"), -60_000):
        pass
    diagnoses = service_checks.check_services(mosquitto.address, {})
    assert "stream: it is not running, so no alarm can be raised" in complaints(diagnoses)


def test_a_store_login_that_is_wrong_or_read_only_is_found(tmp_path):
    with InfluxDB(tmp_path, admin=("admin", "right")) as server:
        server.execute("CREATE USER reader WITH PASSWORD 'right'")
        server.execute("GRANT READ ON firedamp TO reader")

        def check(username, password):
            settings = Settings(store=server.url, store_username=username, store_password=password)
            return complaints(check_store(settings, {}))

        assert check("admin", "right") == []
        assert "refused the user name or password" in check("admin", "wrong")[0]
        assert "403" in check("reader", "right")[0]


def test_a_missing_data_folder_is_not_created(tmp_path):
    diagnoses = check_store(Settings(data_dir=tmp_path / "elsewhere"), {})
    assert "no data folder" in complaints(diagnoses, Verdict.WARN)[0]
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.parametrize(
    ("password", "answers", "expected"),
    [
        ("right", {}, None),
        ("wrong", {}, "refused the login"),
        ("right", {"/api/search": (200, [])}, "none of Firedamp's dashboards"),
        ("right", {"/api/search": (502, "")}, "502"),
        (
            "right",
            {"/api/datasources/uid/firedamp/health": (400, {"message": "no route"})},
            "no route",
        ),
        ("right", {"/api/v1/provisioning/alert-rules/firedamp-leak": (404, {})}, "no leak rule"),
    ],
)
def test_what_is_wrong_with_grafana_is_found(password, answers, expected):
    port, clocks = free_port(), {}
    settings = NightlySettings(
        grafana_url=f"http://127.0.0.1:{port}", grafana_username="admin", grafana_password=password
    )
    with grafana_api(port, "right", answers, clock_ahead_s=600):
        found = complaints(check_grafana(settings, clocks))
    assert [expected in complaint for complaint in found] == ([True] if expected else [])
    assert clocks == {"Grafana": pytest.approx(600, abs=60)}
