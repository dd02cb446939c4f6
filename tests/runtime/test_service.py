import shutil
import threading
from types import SimpleNamespace

import httpx
import pytest

from firedamp.domain.errors import FiredampError
from firedamp.runtime.endpoints import serve_health
from firedamp.runtime.health import Monitor
from firedamp.runtime.service import ServiceContext, run_services
from firedamp.settings import Settings
from support.processes import free_port


@pytest.fixture
def settings(tmp_path):
    return Settings(data_dir=tmp_path)


def test_a_second_instance_on_one_folder_is_refused(settings):
    with ServiceContext("ingest", settings), pytest.raises(FiredampError, match="already running"):
        ServiceContext("ingest", settings).__enter__()


def test_a_damaged_database_is_set_aside_and_reported(settings):
    with ServiceContext("stream", settings) as context:
        (context.directory / "state.db").write_bytes(b"not a database" * 100)
        with context.database("state.db") as database:
            assert database.query("SELECT count(*) FROM sqlite_schema") == [(0,)]
        assert "damaged" in context.monitor.report().problems["state"]
        (kept,) = context.directory.glob("damaged-*/state.db")
        assert kept.read_bytes().startswith(b"not a database")


def test_a_disk_is_reported_days_before_it_is_full(settings, monkeypatch):
    def check(context, hour, free_gb):
        usage = SimpleNamespace(total=500e9, free=free_gb * 1e9)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
        monkeypatch.setattr("time.monotonic", lambda: hour * 3600)
        context.check_disk()
        return "disk_space" in context.monitor.report().problems

    with ServiceContext("ingest", settings) as context:
        assert not check(context, 0, 100)
        assert not check(context, 1, 99.9)
        assert not check(context, 2, 97)
        assert not check(context, 3, 94)
        assert check(context, 4, 91)
        assert not check(context, 5, 91)
        assert check(context, 5.1, 0.5)


def test_one_failing_service_stops_the_others_and_its_error_is_raised(settings):
    stopped = []

    def steady(_, stop):
        stopped.append(stop.wait())

    def failing(*_):
        raise FiredampError("port taken")

    with pytest.raises(FiredampError, match="port taken"):
        run_services(settings, [steady, failing], threading.Event())
    assert stopped == [True]


def test_health_and_metrics_are_served():
    monitor, port = Monitor("ingest"), free_port()
    monitor.count("readings", 3)
    with (
        serve_health("127.0.0.1", port, [monitor]),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http,
    ):
        assert http.get("/health").status_code == 200
        assert 'firedamp_readings_total{service="ingest"} 3.0' in http.get("/metrics").text
        monitor.problem("store", "it is down")
        assert http.get("/health").status_code == 503
        assert http.get("/health").json()[0]["problems"] == {"store": "it is down"}
