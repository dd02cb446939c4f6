"""The command line, against real processes and a real browser."""

import json
import sys

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from firedamp.cli.app import main
from support.detection import START_MS, noisy
from support.listener import Listener
from support.plant import ALARMS, Sensor, events
from support.servers import find_program
from support.waiting import wait_until

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def firedamp(monkeypatch, capsys, tmp_path):
    """Runs a command in this process, and returns its output, or its one line of failure."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["firedamp", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr().out
        return ended.value.code or printed

    return run


@pytest.fixture
def recording(tmp_path):
    gas = np.r_[noisy(600, 2, 0.02), noisy(60, 9, 0.02), noisy(600, 2, 0.02)]
    rows = [f"{START_MS + 1000 * n},{MARKUP},{value:.3f},21,3.3" for n, value in enumerate(gas)]
    path = tmp_path / "hall.csv"
    path.write_text("\n".join(["time,device,ch4_ppm,temperature,battery", *rows]))
    return path


def test_replay_prints_json_lines_and_nothing_else(firedamp, recording):
    lines = firedamp("replay", recording, "--json").splitlines()
    assert [json.loads(line)["event"] for line in lines] == ["raised", "cleared"]


def test_replay_says_what_it_watched(firedamp, recording):
    output = firedamp("replay", recording)
    assert "Read as gas: ch4_ppm" in output
    assert "Not watched: battery" in output
    assert "Alarms: 1 leak, 0 limit, 0 drift, 0 fault; 1 leak incident" in output


def test_a_report_is_refused_a_bad_place(firedamp, recording):
    assert "no folder" in firedamp("replay", recording, "--report", "absent/out.html")
    assert "overwrite the recording" in firedamp("replay", recording, "--report", recording)


def test_the_report_draws_by_itself_and_keeps_names_as_text(firedamp, recording, tmp_path):
    firedamp("replay", recording, "--report", "out.html")
    problems, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_program("chromium")).new_page()
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "out.html").as_uri(), timeout=120_000)
        assert page.locator("#signal .legendtext").all_text_contents().count("baseline") == 1
        assert page.locator("#clusters .point").count() > 1000
        assert [MARKUP in text for text in page.locator("tbody").all_inner_texts()] == [True, True]
        assert MARKUP in page.locator("#timeline .ytick").text_content()
        page.select_option("#channel", label="battery (not watched)")
        assert page.locator("#signal .ytitle").text_content() == "battery"
        assert page.locator("img").count() == 0
    assert (problems, len(requests)) == ([], 1)


def test_with_no_stream_service_there_is_no_all_clear(firedamp, mosquitto):
    assert "`stream` has never reported" in firedamp("alarms", "list", "--broker", mosquitto.url)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["alarms", "ack", "boiler"], "expected SITE/DEVICE"),
        (["alarms", "ack", "plant/#"], "may not contain"),
        (["alarms", "ack", "plant/boiler", "smoke"], "'leak', 'limit', 'drift' or 'fault'"),
        (["alarms", "shelve", "a/b", "leak", "--reason", "x", "--for", "soon"], "such as 90s"),
        (["alarms", "harmless", "a/b", "--reason", " "], "reason"),
        (["alarms", "journal"], "there is no store"),
    ],
)
def test_a_mistake_is_named(firedamp, arguments, cause):
    assert cause in firedamp(*arguments)


def test_an_operator_handles_a_leak(firedamp, mosquitto, start_firedamp, monkeypatch):
    monkeypatch.setenv("FIREDAMP_BROKER", mosquitto.url)
    with Listener(mosquitto.port, ALARMS, "firedamp/_services/+/health") as listener:
        stream = start_firedamp("stream")
        stream.wait_for(lambda: listener.payloads("firedamp/_services/+/health"), "a heartbeat")
        sensor = Sensor(listener, "boiler")
        sensor.send(600)
        sensor.send(30, ppm=40)
        stream.wait_for(lambda: events(listener, "leak"), "the alarm")

    def answer(group, action, *arguments):
        return firedamp(group, action, "plant/boiler", *arguments, "--author", "shift")

    assert "active, unacknowledged" in firedamp("alarms", "list")
    assert answer("alarms", "ack", "leak") == "acknowledged: leak\n"
    assert "no latched alarm" in answer("alarms", "reset")
    assert "shelved until" in answer("alarms", "shelve", "leak", "--reason", "a\x1b[2Jb")
    assert json.loads(firedamp("alarms", "list", "--json").splitlines()[-1])["shelved_until"]
    assert "no longer shelved" in answer("alarms", "unshelve", "leak")
    assert "mark-1" in answer("alarms", "harmless", "--reason", "purge")
    wait_until(lambda: "purge" in firedamp("alarms", "marks"), "the mark")
    shown = firedamp("device", "show", "plant/boiler")
    assert all(word in shown for word in ("ch4_ppm", "rises", "ppm", "low 4400, high 8800"))
    assert "revoked" in answer("alarms", "revoke", "mark-1")
    assert "has no signature" in firedamp("alarms", "name", "plant", "gas-1", "acetone")
    assert "set aside" in answer("device", "start-test")
    assert "passed" in answer("device", "bump-test", "--passed")
    assert "--air-is-clean" in answer("device", "calibrate")
    check = "--as-found", 40, "--as-left", 43, "--test-gas", 50
    assert "failed calibration" in answer("device", "calibrate", *check)
    assert "due on" in answer("device", "calibrate", *check, "--tolerance", 20, "--air-is-clean")
    assert "afresh" in answer("device", "rebaseline")
    assert "out of service" in answer("device", "out-of-service", "--reason", "repair")
    assert "back in service" in answer("device", "in-service")
    assert "plant/boiler" in firedamp("device", "list")
    assert "forgotten" in answer("device", "forget")

    wait_until(lambda: "forgotten" in firedamp("alarms", "journal"), "the journal")
    journal = firedamp("alarms", "journal", "plant/boiler", "--last", "2d")
    assert all(
        words in journal for words in ("leak raised", "reset (refused)", "shift", r"a\x1b[2Jb")
    )
