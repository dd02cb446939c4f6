"""The board's own main.py and package under MicroPython's unix port, against real Mosquitto.

`board/` stands in for the hardware's modules.
"""

import json
import random
import re
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from edge.sink import Sink
from firedamp_edge.esp32 import packets
from support.processes import Process
from support.servers import find_program
from support.waiting import wait_until

AGENT = Path(__file__).parents[2] / "edge-agent"
BOARD = Path(__file__).parent / "board"
PACKAGE = json.loads((AGENT / "package.json").read_text())["urls"]
STARTED_MS = 1_780_000_000_000
SENSORS = [
    {"driver": "adc", "pin": 34, "channel": "mq4_ohm", "convert": "resistance", "load_ohm": 1000},
    {"driver": "uart", "rx": 16, "tx": 17, "channels": {"N": "number"}},
]


@pytest.fixture
def board(tmp_path):
    """The board's file system, with what `mpremote mip install` would put there."""
    for target, source in PACKAGE:
        (tmp_path / "lib" / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(AGENT / source, tmp_path / "lib" / target)
    shutil.copy(AGENT / "esp32/main.py", tmp_path)
    (tmp_path / "wifi").touch()
    (tmp_path / "ntp").write_text(str(STARTED_MS))
    return tmp_path


@pytest.fixture
def switch_on(board):
    with ExitStack() as stack:

        def start(broker, speed=10, **settings):
            wifi = {"ssid": "plant", "ntp_host": "stand-in"}
            config = {"site": "plant", "device": "boiler", "wifi": wifi, "sensor": SENSORS}
            (board / "firedamp.json").write_text(json.dumps(config | {"broker": broker} | settings))
            env = {"MICROPYPATH": f"{BOARD}:lib:.frozen", "BOARD_SPEED": str(speed)}
            # Objects are twice a board's size here, so this is about 150 kB of an ESP32's heap.
            command = [find_program("micropython"), "-X", "heapsize=300K", "main.py"]
            return stack.enter_context(Process(command, board / "console.log", env, board))

        yield start


def test_through_a_broker_outage_and_past_packet_id_65535(mosquitto, switch_on):
    with Sink(mosquitto.port, ids_per_receipt=50) as sink:
        esp32 = switch_on({"url": mosquitto.url}, speed=8, interval_s=0.001, batch_s=0)
        esp32.wait_for(lambda: sink.count > 1000, "the first messages")
        mosquitto.kill()
        esp32.wait_for_output("the connection was refused")
        mosquitto.start()
        esp32.wait_for(lambda: sink.count > 66_500, "the packet id to wrap")
        last = sink.values("number")[-1]
        esp32.wait_for(lambda: time.sleep(0.5) or last in sink.unbroken("number"), "each reading")
    assert not re.search("malformed|protocol error", mosquitto.output)


def test_the_backlog_gets_through_when_every_step_sends_a_live_reading(mosquitto, switch_on, board):
    (board / "wifi").unlink()
    with Sink(mosquitto.port) as sink:
        esp32 = switch_on({"url": mosquitto.url}, interval_s=0.05, batch_s=0)
        esp32.wait_for(lambda: list(board.glob("spool/*.spool1")), "a backlog")
        (board / "wifi").touch()
        esp32.wait_for(lambda: 1 in sink.values("number"), "the backlog")


def test_an_outage_a_power_cut_and_a_clock_that_is_set_late(mosquitto, switch_on, board):
    def spooled_rows():
        return sum(path.read_bytes().count(b"\n") - 1 for path in board.glob("spool/*.spool1"))

    (board / "wifi").unlink()
    with Sink(mosquitto.port) as sink:
        esp32 = switch_on({"url": mosquitto.url}, speed=30, interval_s=0.5)
        esp32.wait_for(lambda: spooled_rows() > 30, "undated readings on the flash")
        (board / "wifi").touch()
        esp32.wait_for(lambda: 1 in sink.values("number"), "the backlog")
        assert sink.statuses[0] == "online"
        assert next(iter(sink.rows.values()))["number"] > 30, "live readings go first"
        assert 3000 <= min(sink.rows) - STARTED_MS < 600_000
        assert set(sink.values("mq4_ohm")) == {4000}

        wait_until(lambda: not list(board.glob("spool/*.spool1")), "an empty spool")
        mosquitto.kill()
        before = max(sink.values("number"))
        esp32.wait_for(lambda: spooled_rows() > 100, "a backlog")
        mosquitto.start()
        esp32.wait_for(lambda: before + 150 in sink.unbroken("number"), "each reading, once")

        mosquitto.kill()
        esp32.wait_for(lambda: spooled_rows() > 100, "another backlog")
        esp32.kill()
        files = b"".join(path.read_bytes() for path in board.glob("spool/*.spool1"))
        on_flash = {int(time_ms) for time_ms in re.findall(rb" \[(\d+),.*\n", files)}
        assert on_flash - sink.rows.keys()
        (board / "ntp").write_text(str(STARTED_MS + 86_400_000))
        mosquitto.start()
        esp32.start().wait_for(lambda: on_flash <= sink.rows.keys(), "what the flash held")


def test_a_full_spool_fits_in_memory_and_keeps_the_newest_readings(mosquitto, switch_on):
    esp32 = switch_on({"url": mosquitto.url}, speed=10, interval_s=0.001, batch_s=0.05)
    esp32.wait_for_output("readings were lost")
    with Sink(mosquitto.port) as sink:
        esp32.wait_for(lambda: sink.rows, "live readings")
        live = next(iter(sink.rows.copy().values()))["number"]
        esp32.wait_for(lambda: live - 100 in sink.values("number"), "the end of the backlog")
    assert 1 not in sink.values("number")


def test_tls_a_password_and_the_last_will(secure_mosquitto, switch_on):
    broker = {"url": secure_mosquitto.tls_url, "ca_file": "ca.crt"}
    login = {"username": "boiler", "password": "s3crét"}
    with Sink(secure_mosquitto.port, ("sink", "sink")) as sink:
        esp32 = switch_on(broker | login, batch_s=0)
        esp32.wait_for(lambda: sink.count > 3, "readings")
        assert "watchdog fed" in esp32.output
        esp32.kill()
        wait_until(lambda: sink.statuses[-2:] == ["online", "offline"], "the will")

    switch_on(broker | login | {"password": "x"}).wait_for_output("refuses this username").kill()
    switch_on(broker | login | {"ca_file": "other-ca.crt"}).wait_for_output("not correctly signed")


def test_a_frozen_broker_stops_no_sampling(mosquitto, switch_on):
    with Sink(mosquitto.port) as sink:
        esp32 = switch_on({"url": mosquitto.url}, speed=30, batch_s=0)
        esp32.wait_for(lambda: sink.count, "a reading")
        mosquitto.signal(signal.SIGSTOP)
        before = max(sink.values("number"))
        esp32.wait_for_output("the broker does not answer")
        mosquitto.signal(signal.SIGCONT)
        esp32.wait_for(lambda: before + 40 in sink.unbroken("number"), "each reading, once")


def test_with_no_ntp_the_time_comes_from_the_sink(mosquitto, switch_on):
    with Sink(mosquitto.port) as sink:
        esp32 = switch_on({"url": mosquitto.url}, wifi={"ssid": "plant"}, batch_s=0)
        esp32.wait_for(lambda: sink.latest and sink.latest["rows"][0][0], "a dated reading")
        assert sink.latest["rows"][0][0] > STARTED_MS


def test_the_example_starts_and_a_mistake_ends_at_the_prompt(switch_on, mosquitto):
    example = json.loads((AGENT / "esp32/firedamp.json").read_text())
    example["broker"]["url"] = mosquitto.url
    switch_on(speed=100, **example).wait_for_output("watchdog fed").kill()

    esp32 = switch_on(speed=100, **example, sensors=[])
    assert esp32.child.wait(120) == 0
    assert esp32.output.startswith("firedamp.json: sensors is not a setting here")


def test_the_flash_is_spared_and_outlives_a_power_cut(board):
    run = subprocess.run(
        [find_program("micropython"), "-c", (BOARD / "wear.py").read_text()],
        env={"MICROPYPATH": f"{board}/lib"},
        capture_output=True,
        check=True,
    )
    online, offline, recovered = map(json.loads, run.stdout.splitlines())
    print(f"erases in an hour at 1 Hz: {online['erases']} online, {offline['erases']} offline")
    assert online == {"erases": 0, "rows": 3600}
    assert offline["erases"] < 400
    assert 7200 - 35 <= recovered["rows"] <= 7200 + 10


def test_the_package_lists_every_module_that_a_board_needs():
    modules = [*AGENT.glob("src/*/core/*.py"), *AGENT.glob("src/*/esp32/*.py")]
    expected = {str(path.relative_to(AGENT)) for path in modules}
    assert {source for _, source in PACKAGE} == expected | {"src/firedamp_edge/__init__.py"}


@pytest.mark.parametrize("seed", range(5))
def test_packets_are_read_however_they_are_cut_and_huge_ones_are_skipped(seed):
    chance = random.Random(seed)
    payloads = [chance.randbytes(chance.choice([0, 5, 200, 9000, 70_000])) for _ in range(20)]
    stream = b"".join(packets.publish(1, "t", payload) for payload in payloads)
    reader, bodies = packets.Reader(), []
    while stream:
        size = chance.choice([1, 2, 1024])
        bodies += [body[5:] for _, body in reader.feed(stream[:size])]
        stream = stream[size:]
    assert bodies == [payload for payload in payloads if len(payload) < 70_000]
