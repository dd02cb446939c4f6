import socket
import threading
from contextlib import closing

import httpx
import pytest

from firedamp.console import access, service
from firedamp.domain.errors import FiredampError
from firedamp.domain.time import now_ms
from firedamp.settings import Settings
from firedamp.settings.console import ConsoleSettings
from firedamp.state.accounts import Accounts
from firedamp.state.database import Database
from support.processes import run_firedamp
from support.samples import state

PASSWORD = "grüne Lampe 1815"
ORDER = {"site": "plant", "device": "boiler-1", "action": "acknowledge"}


@pytest.fixture
def locked(make_stage):
    return make_stage(password=PASSWORD)


@pytest.fixture
def stranger(locked):
    with httpx.Client(base_url=locked.url, timeout=120, trust_env=False) as client:
        yield client


def test_signing_in_and_out(stranger):
    def sign_in(password):
        return stranger.post("/api/session", json={"name": "Zoë", "password": password})

    assert sign_in("wrong").status_code == 401
    assert "HttpOnly" in sign_in(PASSWORD).headers["set-cookie"]
    assert "Zoë" in stranger.get("/", headers={"Host": "sink.test"}).text
    stranger.delete("/api/session")
    assert stranger.get("/api/status").status_code == 401


def test_a_bad_login_is_not_echoed(stranger):
    response = stranger.post("/api/session", json={"password": PASSWORD})
    assert (response.status_code, response.json()) == (422, {"detail": "The name is missing."})
    assert stranger.get("/api/status", headers={"Authorization": "Basic ?"}).status_code == 401


def test_wrong_passwords_are_limited(stranger):
    tries = 2 * access.WRONG_PASSWORDS_PER_MINUTE + 1  # A new minute may begin among them.
    statuses = [stranger.get("/api/status", auth=("a", "b")).status_code for _ in range(tries)]
    assert (statuses[0], statuses[-1]) == (401, 429)


def test_a_session_outlives_a_restart_but_not_its_time_or_the_password(tmp_path, monkeypatch):
    with closing(Database(tmp_path / "console.db")) as database:

        def gate(**settings):
            chosen = ConsoleSettings(**{"password": PASSWORD} | settings)
            return access.Gate(chosen, Accounts(database), on_loopback=True)

        session = gate().new_session("ann")
        assert gate().user_in(session).name == "ann"
        assert gate(password="another one").user_in(session) is None
        in_two_days = now_ms() + 2 * 86_400_000
        monkeypatch.setattr(access, "now_ms", lambda: in_two_days)
        assert gate(session_days=3).user_in(session).name == "ann"
        assert gate(session_days=1).user_in(session) is None
        gate(session_days=1).new_session("bob")
        assert database.query("SELECT name FROM session") == [("bob",)]


def test_a_damaged_key_file_is_set_aside(make_stage, tmp_path):
    folder = tmp_path / "console"
    folder.mkdir()
    (folder / "console.db").write_bytes(b"not a database" * 100)
    assert make_stage().http.get("/api/status").status_code == 200
    assert list(folder.glob("damaged-*/console.db"))


def test_without_a_password_it_answers_only_to_loopback_names(stage):
    def status(**headers):
        return stage.http.get("/api/status", headers=headers).status_code

    assert status(Host="localhost:1") == status(Host="[::1]:1") == 200
    assert status(Host="sink.test") == status(Host="127.0.0.1.test") == status(Host="[") == 403
    assert status(Forwarded="for=unknown") == 403


def test_requests_from_other_sites_and_oversized_ones_send_no_command(stage):
    stage.show(state())
    for headers in (
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Origin": stage.url},
    ):
        assert stage.http.post("/api/commands", json=ORDER, headers=headers).status_code == 403
    assert (
        stage.http.post("/api/commands", json=ORDER | {"reason": "x" * 20_000}).status_code == 413
    )
    assert stage.broker.messages == []


@pytest.mark.parametrize("password", [None, "short"])
def test_it_will_not_listen_beyond_loopback_without_a_good_password(tmp_path, password):
    settings = Settings(data_dir=tmp_path, console={"host": "0.0.0.0", "password": password})
    stopped = threading.Event()
    stopped.set()
    with pytest.raises(FiredampError, match="FIREDAMP_CONSOLE__PASSWORD"):
        service.run(settings, stopped)


def test_a_taken_port_is_one_line(mosquitto, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run_firedamp("console", "--port", port, "--broker", mosquitto.url, cwd=tmp_path)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert f"127.0.0.1:{port}: Address already in use" in line
