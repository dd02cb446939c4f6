"""`demo`, `up`, `simulate` and `publish`, as a newcomer meets them."""

import signal
import socket
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from firedamp.bus.sender import Sender
from firedamp.domain.errors import FiredampError
from firedamp.domain.readings import Readings
from firedamp.store.sqlite import SqliteStore
from firedamp_schemas.names import DeviceKey
from support.listener import Listener
from support.plant import ALARMS, events
from support.processes import free_port, run_firedamp

ROOT = Path(__file__).parents[2]


def test_the_demo_from_a_built_wheel_shows_a_leak_and_leaves_nothing_behind(tmp_path):
    site, work = tmp_path / "site", tmp_path / "work"
    work.mkdir()
    build = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target=wheel",
        f"--directory={tmp_path}",
    ]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    ZipFile(wheel).extractall(site)
    env = {"PYTHONPATH": str(site), "TMPDIR": str(work)}
    demo = run_firedamp("demo", "--duration", 30, "--console-port", 0, env=env, cwd=work)
    assert demo.returncode == 0, demo.stderr
    assert "leak raised  demo/boiler-1" in demo.stdout
    assert "Traceback" not in demo.stderr
    assert list(site.rglob("*.nbi")), "the demo did not run from the wheel"
    assert not list(work.iterdir())


def test_up_stores_and_judges_a_simulated_site_with_no_other_program(start_firedamp, tmp_path):
    port = free_port()
    up = start_firedamp(
        "up", "--port", port, "--console-port", 0, "--no-mosquitto"
    ).wait_for_output("ready")
    with Listener(port, ALARMS) as bus:
        start_firedamp("simulate", "--broker", f"mqtt://127.0.0.1:{port}", "--site", "Halle 3")
        (leak, *_) = up.wait_for(lambda: events(bus, "leak", change="raised"), "the leak")
    assert up.stop() == 0
    assert leak["site"] == "Halle 3"
    assert "Traceback" not in up.output
    store = SqliteStore(tmp_path / "firedamp-data/store/firedamp.db")
    assert len(store.devices()) == 6
    assert store.count_values("Halle 3")["ch4_ppm"] > 4 * 1200


def test_ctrl_c_ends_the_demo(start_firedamp):
    demo = start_firedamp("demo", "--console-port", 0).wait_for_output("Watching")
    demo.signal(signal.SIGINT)
    assert demo.child.wait(120) == 0
    assert "Traceback" not in demo.output


def test_sending_fails_when_no_receipt_comes(mosquitto):
    with Sender(mosquitto.address, patience_s=0.5) as sender:
        sender.send(Readings.of_device(DeviceKey("plant", "boiler"), ["ch4"], [1], [2]))
        with pytest.raises(FiredampError, match="is `firedamp ingest` running"):
            sender.finish()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("up --port {taken}", "Address already in use"),
        ("up --port 0 --console-port {taken}", "{taken}"),
        ("ingest --config absent.toml", "cannot read absent.toml"),
        ("stream --broker pi:1883", "expected mqtt://HOST:PORT"),
        ("ingest --data-dir recording.csv", "cannot use recording.csv"),
        ("publish absent.csv", "absent.csv"),
        ("replay absent.csv", "absent.csv"),
        ("publish recording.csv --broker mqtt://127.0.0.1:{closed}", "cannot reach the broker"),
    ],
)
def test_an_expected_failure_ends_with_one_line_that_names_the_cause(tmp_path, arguments, cause):
    (tmp_path / "recording.csv").write_text("time,ch4_ppm\n2024-01-01T00:00:00Z,2\n")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        ports = {"taken": listener.getsockname()[1], "closed": free_port()}
        result = run_firedamp(*arguments.format(**ports).split(), cwd=tmp_path)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert result.stderr.splitlines()[-1].startswith("firedamp: ")
    assert cause.format(**ports) in result.stderr.splitlines()[-1]


def test_help_imports_nothing_heavy(tmp_path):
    result = run_firedamp("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}, cwd=tmp_path)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pydantic", "numba", "httpx", "paho"}
