"""The real `firedamp-edge` command against real Mosquitto."""

import configparser
import json
import re
import socket
import subprocess
import sys
import time
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from edge.sink import Sink
from firedamp_edge.core.spool import Spool
from firedamp_edge.core.spool_format import to_json
from firedamp_edge.pi import check, clock
from firedamp_edge.pi.cli import main
from firedamp_edge.pi.service import SEGMENT_BYTES
from firedamp_edge.pi.settings import Settings
from firedamp_edge.pi.storage import DiskStorage
from support.processes import free_port
from support.servers import Mosquitto, find_program
from support.waiting import wait_until

ROOT = Path(__file__).parents[2]
QUICK = "interval_s = 0.05\nbatch_s = 0"
LOGIN = 'username = "boiler"\npassword = "s3crét"'
LINE = 'driver = "modbus-tcp"\nhost = "127.0.0.1"\nport = 1\nchannel = "x"\nregister = 0\n'
HOPELESS_CURVE = (
    'driver = "mcp3008"\ninput = 0\nchannel = "x"\n'
    'convert = "ppm"\nmodel = "mq4"\nload_ohm = 1\nclean_air_ohm = 1e9'
)


def test_tls_a_password_and_the_last_will(secure_mosquitto, write_config, start_agent, tmp_path):
    (tmp_path / "password").write_text("s3crét\r\n")
    broker = 'username = "boiler"\npassword_file = "password"\nca_file = "ca.crt"'
    config = write_config(secure_mosquitto.tls_url, top=QUICK, broker=broker)
    with Sink(secure_mosquitto.port, ("sink", "sink")) as sink:
        agent = start_agent(config)
        agent.wait_for(lambda: sink.rows, "a reading")
        assert sink.latest["ranges"] == {"ch4_ppm": [0, 10_000]}
        assert " as plant/boiler " in secure_mosquitto.output
        agent.kill()
        wait_until(lambda: sink.statuses == ["online", "offline"], "the will")

        agent.start().wait_for(lambda: len(sink.statuses) == 3, "its return")
        assert agent.stop() == 0
        wait_until(lambda: sink.statuses == ["online", "offline"] * 2, "its farewell")
    assert "s3cr" not in agent.log_path.read_text()


def test_a_hanging_sensor_stops_neither_the_others_nor_the_exit(
    mosquitto, write_config, start_agent
):
    sensors = 'driver = "edge.rigged:Hanging"\ntimeout_s = 0.2\n[[sensor]]\ndriver = "simulated"'
    with Sink(mosquitto.port) as sink:
        agent = start_agent(write_config(mosquitto.url, sensors, QUICK))
        agent.wait_for_output("stuck_ppm: no answer within 0.2 s")
        agent.wait_for(lambda: len(sink.values("ch4_ppm")) > 15, "the other sensor's readings")
        assert not sink.values("stuck_ppm")
        assert agent.stop() == 0


def test_it_stays_under_40_mb_with_a_days_backlog(mosquitto, write_config, start_agent, tmp_path):
    channels = [f"mq{n}_ohm" for n in range(8)]
    start_ms = time.time_ns() // 1_000_000 - 90_000_000
    with closing(DiskStorage(tmp_path / "spool")) as storage:
        spool = Spool(storage, 10**9, SEGMENT_BYTES)
        for second in range(86_400):
            row = to_json([start_ms + 1000 * second, *[12345.67] * 8])
            if not spool.fits(row, ""):
                spool.seal()
            spool.append(channels, row, "")

    with Sink(mosquitto.port) as sink:
        agent = start_agent(write_config(mosquitto.url))
        day = range(start_ms, start_ms + 86_400_000, 1000)
        agent.wait_for(lambda: all(time_ms in sink.rows for time_ms in day), "the backlog")
        status = Path(f"/proc/{agent.child.pid}/status").read_text()
    peak_kb = int(re.search(r"VmHWM:\s*(\d+)", status)[1])
    print(f"peak resident memory: {peak_kb * 1024 / 1e6:.1f} MB")
    assert peak_kb * 1024 < 40e6


def test_it_reports_to_systemd_and_a_second_agent_is_refused(write_config, start_agent, tmp_path):
    config = write_config(f"mqtt://127.0.0.1:{free_port()}")
    address = f"firedamp-edge-test-{free_port()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{address}")
        systemd.settimeout(120)
        start_agent(config, NOTIFY_SOCKET=f"@{address}")
        assert systemd.recv(100) == b"READY=1\nWATCHDOG=1"
    second = start_agent(config)
    assert second.child.wait(120) == 1
    assert second.output == f"firedamp-edge: {tmp_path}/spool: another agent is using the spool\n"


def test_check_reads_each_sensor_and_hears_from_the_sink(mosquitto, write_config, capsys):
    with Sink(mosquitto.port) as sink:
        assert main(["check", "--config", str(write_config(mosquitto.url))]) == 0
    output = capsys.readouterr().out
    assert re.search(r"^ok +ch4_ppm: [12]\.\d+$", output, re.MULTILINE)
    assert "ok   sink: it sent a receipt" in output
    assert not sink.statuses
    assert not sink.rows


def test_check_works_with_a_login_that_is_tied_to_its_client_id(
    write_config, tmp_path, monkeypatch
):
    monkeypatch.setattr(check, "_SINK_WAIT_S", 0)
    rules = tmp_path / "rules.json"
    init = [find_program("mosquitto_ctrl"), "dynsec", "init", rules, "boiler", "s3crét"]
    subprocess.run(init, check=True, capture_output=True)
    document = json.loads(rules.read_text())
    document["clients"][0]["clientid"] = "plant/boiler"
    document["defaultACLAccess"]["subscribe"] = True
    rules.write_text(json.dumps(document))
    plugin = next(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"))
    config = f"allow_anonymous false\nplugin {plugin}\nplugin_opt_config_file {rules}"
    with Mosquitto(tmp_path / "mosquitto", config) as broker:
        assert main(["check", "--config", str(write_config(broker.url, broker=LOGIN))]) == 0
        assert "not authorised" in broker.output


def test_check_names_a_failing_sensor(mosquitto, write_config, capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(check, "_SINK_WAIT_S", 0)
    sensor = f'driver = "serial"\nport = "{tmp_path}/ttyUSB9"\nchannels = ["co_ppm"]'
    assert main(["check", "--config", str(write_config(mosquitto.url, sensor))]) == 1
    output = capsys.readouterr().out
    assert re.search(r"^FAIL co_ppm: .*ttyUSB9", output, re.MULTILINE)
    assert "note sink: no receipt" in output


@pytest.mark.parametrize(
    ("url", "broker", "cause"),
    [
        ("{plain}", 'username = "boiler"\npassword = "wrong"', "refuses this username"),
        ("{tls}", f'{LOGIN}\nca_file = "other-ca.crt"', "certificate verify failed"),
        ("mqtts://127.0.0.1:{port}", f'{LOGIN}\nca_file = "ca.crt"', "mismatch"),
        ("mqtt://127.0.0.1:{port}", LOGIN, "mqtts://"),
        ("mqtt://127.0.0.1:{closed}", "", "Connection refused"),
    ],
    ids=["password", "authority", "name", "scheme", "port"],
)
def test_check_names_why_it_cannot_connect(
    secure_mosquitto, write_config, capsys, url, broker, cause
):
    tls = secure_mosquitto.tls_url
    port = tls.rpartition(":")[2]
    url = url.format(plain=secure_mosquitto.url, tls=tls, port=port, closed=free_port())
    assert main(["check", "--config", str(write_config(url, broker=broker))]) == 1
    assert cause in capsys.readouterr().out


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"top": "intervall_s = 3"}, "intervall_s is not a setting here; these are: batch_s"),
        ({"top": "interval_s = 0"}, "interval_s must be at least"),
        ({"top": "interval_s = nan"}, "interval_s must be a number"),
        ({"top": "interval_s ="}, "not TOML in UTF-8: Invalid value (at line 3"),
        ({"top": "set_points.co = {above = 1}"}, "set_points.co is not one of the channels"),
        ({"top": "set_points.ch4_ppm = 100"}, "set_points.ch4_ppm must be a table"),
        ({"url": "127.0.0.1:1883"}, "broker.url must be mqtt://"),
        ({"url": "mqtt://me:hunter2@127.0.0.1"}, "broker.url may not hold a login"),
        ({"broker": 'password = "hunter2"'}, "broker.username is needed"),
        ({"broker": 'ca_file = "ca.crt"'}, "must begin with mqtts://"),
        ({"url": "mqtts://127.0.0.1:1", "broker": 'ca_file = "ca.crt"'}, "ca.crt"),
        ({"broker": 'password_file = "absent"'}, "absent: No such file"),
        ({"sensors": 'driver = "mq4"'}, "sensor[1].driver must be one of ads1115"),
        ({"sensors": 'driver = "nowhere:Thing"'}, "sensor[1].driver cannot be loaded"),
        ({"sensors": 'driver = "ads1115"\nchannel = "x"'}, "sensor[1].input is missing"),
        ({"sensors": 'driver = "simulated"\nchannel = "time"'}, "may not be called 'time'"),
        ({"sensors": 'driver = "simulated"\nrename.ch4 = "x"'}, "rename.ch4 is not a setting"),
        ({"sensors": LINE + "heads = []"}, "sensor[1].heads lists no head"),
        ({"sensors": LINE + "heads = [{unit = 1}]"}, "sensor[1].heads[1].device is missing"),
        ({"sensors": LINE + 'heads = [{device = "a", unit = 300}]'}, "heads[1].unit must be at"),
        ({"sensors": LINE + 'heads = [{device = "a", zone = "b"}]'}, "heads[1].zone is not a"),
        ({"sensors": LINE + 'scale = "x"\nheads = [{device = "a"}]'}, "sensor[1].scale must be"),
        (
            {"sensors": LINE + 'heads = [{device = "a", unit = 2}, {device = "b", unit = 2}]'},
            "heads[2].device reads the same unit and register as an earlier row",
        ),
        ({"sensors": HOPELESS_CURVE}, "'x' leave it no range"),
        ({"sensors": 'driver = "bme680"\n[[sensor]]\ndriver = "scd4x"'}, "two sensors report"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(write_config, capsys, mistake, cause):
    assert main(["check", "--config", str(write_config(**mistake))]) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert "hunter2" not in line


def test_a_missing_library_names_its_extra(write_config, capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, "firedamp_edge.pi.drivers.scd4x", raising=False)
    monkeypatch.setitem(sys.modules, "adafruit_scd4x", None)
    assert main(["check", "--config", str(write_config(sensors='driver = "scd4x"'))]) == 2
    assert "edge-agent[scd4x]" in capsys.readouterr().err


def test_a_file_from_windows_and_a_password_from_the_environment(write_config, monkeypatch):
    monkeypatch.setenv("FIREDAMP_EDGE_PASSWORD", "from the environment")
    path = write_config("mqtts://[::1]", broker=LOGIN)
    path.write_text(path.read_text(), "utf-8-sig", newline="\r\n")
    broker = Settings(path).broker
    assert (broker.host, broker.port, broker.password) == ("::1", 8883, "from the environment")


def test_a_date_restored_from_a_file_is_not_believed_until_it_is_synchronised(
    monkeypatch, tmp_path
):
    assert clock._kernel_is_synchronised() in {True, False}
    monkeypatch.setattr(clock, "_kernel_is_synchronised", lambda: False)
    monkeypatch.setattr(clock, "_SAVED_DATES", [tmp_path / "fake-hwclock.data"])
    assert clock.SystemTime(trust_clock=False).date_ms()

    (tmp_path / "fake-hwclock.data").touch()
    pi = clock.SystemTime(trust_clock=False)
    assert pi.date_ms() is None
    assert clock.SystemTime(trust_clock=True).date_ms()
    monkeypatch.setattr(clock, "_kernel_is_synchronised", lambda: True)
    assert pi.date_ms() == pytest.approx(1000 * time.time(), abs=60_000)


def test_it_needs_nothing_but_paho():
    project = tomllib.loads((ROOT / "edge-agent/pyproject.toml").read_text())["project"]
    assert [re.match(r"[\w-]+", each)[0] for each in project["dependencies"]] == ["paho-mqtt"]
    code = (
        "import sys; before = set(sys.modules); import firedamp_edge.pi.cli;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, check=True, text=True
    )
    optional_for_paho = {"dns", "socks", "typing_extensions"}
    third_party = set(loaded.stdout.split()) - sys.stdlib_module_names - optional_for_paho
    assert third_party == {"firedamp_edge", "paho"}


def test_the_unit_and_the_example_agree_with_the_command():
    unit = configparser.ConfigParser()
    unit.read(ROOT / "deploy/systemd/firedamp-edge.service")
    assert unit["Service"]["ExecStart"].split()[1:] == [
        "run",
        "--config",
        "/etc/firedamp/edge.toml",
    ]
    assert Settings(ROOT / "edge-agent/edge.example.toml").samplers["boiler-2"].channels
