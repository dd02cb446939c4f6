import random
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from firedamp.alarms.inputs import CommandAnswer, CommandRequest
from firedamp.console import api, history
from firedamp.domain.readings import Readings
from firedamp.domain.time import ALL_TIME, now_ms
from firedamp.nightly.report import share_reports
from firedamp.reports.pages import chart_script
from firedamp.store import alarm_points
from firedamp.store.incidents import incident_point
from firedamp.store.renaming import move_history
from firedamp_schemas.commands import Command, CommandResult
from firedamp_schemas.names import DeviceKey
from support.incidents import at, incident
from support.samples import alarm, state
from support.waiting import wait_until

DEVICE = {"site": "plant", "device": "boiler-1"}
ORDER = DEVICE | {"action": "acknowledge"}


def test_the_headline_is_all_clear_only_when_that_is_known(stage):
    def page():
        return stage.http.get("/").text

    assert "No device is watching yet" in page()
    stage.show(state())
    assert "No alarms" in page()
    stage.broker.publish("firedamp/_services/stream/health", b"", retain=True)
    wait_until(lambda: "The present state is unknown</h1>" in page())
    assert "No alarms" not in page()
    assert stage.http.get("/api/alarms").json()["doubts"]


def test_a_leak_on_a_silent_sensor_says_so(stage):
    stage.show(alarm(), state(phase="silent"))
    card = stage.http.get("/").text.partition("<article")[2].partition("</article>")[0]
    assert "Leak in boiler" in card
    assert "Silent" in card


def test_a_sites_network_is_not_a_device(stage):
    stage.show(alarm("_network", "fault"), state("_network", "unwatched"))
    assert stage.http.get("/api/devices").json() == []
    assert "the whole site" in stage.http.get("/").text


def test_the_fleet_shows_warm_up_silence_and_unwatched_channels(stage):
    channels = {"flux": {"role": "unwatched"}, "temperature": {"role": "temperature"}}
    stage.show(
        state("a", "warming_up"), state("b", "silent"), state("c", "unwatched", channels=channels)
    )
    table = stage.http.get("/fleet").text.partition("<tbody>")[2]
    assert all(text in table for text in ("Warming up", "Silent", "No gas channel", ">flux<"))
    assert stage.http.get("/fleet?show=silent").text.count("<tr id=") == 1


def test_long_lists_come_in_pages(stage):
    stage.show(*(state(f"d{number}") for number in range(60)))
    rows = {
        page: stage.http.get("/fleet", params={"page": page}).text.count("<tr id=")
        for page in ("1", "2", "99", "x")
    }
    assert rows == {"1": 50, "2": 10, "99": 10, "x": 50}


def test_it_keeps_to_its_sites(make_stage):
    stage = make_stage(sites=["yard"])
    stage.show(alarm(), alarm("tank", site="yard"), alarm("stream", "fault", site="_services"))
    listed = stage.http.get("/api/alarms").json()["alarms"]
    assert {event["device"] for event in listed} == {"tank", "stream"}

    stage.store.write_points(
        [*map(alarm_points.alarm_event, [alarm(), alarm("tank", site="yard")])]
    )
    assert [entry["site"] for entry in stage.http.get("/api/journal").json()] == ["yard"]
    for order in (
        DEVICE | {"action": "forget", "incident": None},
        DEVICE | {"action": "review", "incident": "any", "verdict": "false"},
    ):
        assert stage.http.post("/api/commands", json=order).status_code == 404
    assert stage.broker.messages == []
    stage.store.write_points([incident_point(incident(site="plant"))])
    for path in ("/period-report?site=plant", "/api/incident?id=incident-0"):
        assert stage.http.get(path).status_code == 404
    assert stage.http.get("/period-report?site=yard&verdict=&to=").status_code == 200


def test_an_incident_opens_its_chart_under_the_name_that_has_the_readings_now(stage):
    record = incident()
    key = DeviceKey(record.site, record.strongest.device)
    stage.store.write_points([incident_point(record)])
    for minute, name in ((100, "second"), (200, "third")):
        command = Command(id=name, author="fitter", expires=0, action="rename", name=name)
        request = CommandRequest(device=key, command=command, wall_ms=at(minute))
        answer = CommandAnswer(request, CommandResult(id=name, ok=True, message=""), False)
        stage.store.write_points([alarm_points.command(answer)])
        list(move_history(stage.store, key, key := answer.renamed_to, ALL_TIME))
    led = stage.http.get("/chart/incident", params={"id": record.id})
    assert "device=third&" in led.headers["location"]


@pytest.mark.parametrize(("ok", "status"), [(True, 200), (False, 409)])
def test_a_command_goes_out_under_the_operators_name(stage, ok, status):
    stage.show(state())
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(stage.http.post, "/api/commands", json=ORDER, auth=("ann", ""))
        command = stage.answer(ok, "so be it")
    assert (asked.result().status_code, asked.result().json()["message"]) == (status, "so be it")
    assert (command["author"], command["action"]) == ("ann", "acknowledge")


def test_commands_that_cannot_be_carried_out_say_why(stage, monkeypatch):
    monkeypatch.setattr(api, "COMMAND_TIMEOUT_S", 1)
    stage.show(state())
    for changes, status, cause in [
        ({"device": "#"}, 404, "No device plant/# is known"),
        ({"action": "shelve"}, 422, "Shelve needs kind and reason and duration_s"),
        ({"author": "someone else"}, 422, "author"),
        ({}, 503, "is `stream` running?"),
    ]:
        response = stage.http.post("/api/commands", json=ORDER | changes)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True)


def test_paging_through_the_journal_misses_and_repeats_nothing(stage):
    now = now_ms()
    times = [now - 7 ** (number % 13) for number in range(260)]  # Twenty share each time.
    events = [alarm(f"d{number}", time=time) for number, time in enumerate(times)]
    stage.store.write_points(list(map(alarm_points.alarm_event, events)))
    seen, before = [], {}
    while entries := stage.http.get("/api/journal", params=before).json():
        seen += [entry["device"] for entry in entries]
        before = {"before": entries[-1]["time"]}
    assert sorted(seen) == sorted(event.device for event in events)
    assert len(stage.http.get("/api/journal?site=plant&device=d7").json()) == 1


def test_alarms_are_served_while_the_store_hangs_or_is_down(make_stage, influxdb, monkeypatch):
    def chart():
        return stage.http.get("/fragments/charts", params=DEVICE | {"window": "1h"})

    monkeypatch.setattr(history, "PATIENCE_S", 0.2)
    monkeypatch.setattr(history, "_FRESH_S", 0)
    stage = make_stage(store=influxdb.url)
    times = [now_ms() - 2000, now_ms() - 1000]
    stage.store.write_readings(Readings.of_device(DeviceKey(**DEVICE), ["ch4_ppm"], times, [2, 40]))
    stage.show(alarm(), state())
    wait_until(lambda: "ch4_ppm ranged from 2 to 40" in chart().text)

    influxdb.signal(signal.SIGSTOP)
    wait_until(lambda: "slow to answer" in chart().text)
    assert "Leak in boiler" in stage.http.get("/").text
    influxdb.kill()
    wait_until(lambda: "cannot reach the store" in chart().text)
    assert "Leak in boiler" in stage.http.get("/").text


def test_nightly_reports_come_through_the_store_and_are_served_in_a_sandbox(stage, tmp_path):
    folder = tmp_path / "another machine"
    folder.mkdir()
    noise = random.Random(0).randbytes(100_000).hex()  # It takes several parts.
    for name in ("2027-01-01_2027-01-08", "2027-01-02_2027-01-09", "latest"):
        page = f"{name}<script>{chart_script()}</script>{noise}"
        (folder / f"{name}.html").write_text(page, encoding="utf-8")
    for _ in range(2):
        share_reports(folder, stage.store, "north plant")
    assert (
        sum(len(str(point.fields)) for point in stage.store.read_points("nightly_page")) < 400_000
    )
    newest, _ = stage.http.get("/api/reports").json()
    assert newest["site"] == "north plant"
    assert "2027-01-02 to 2027-01-09" in stage.http.get("/fragments/reports").text
    response = stage.http.get("/report", params=newest)
    assert response.content == (folder / "2027-01-02_2027-01-09.html").read_bytes()
    assert response.headers["content-security-policy"].startswith("sandbox")
    assert stage.http.get("/report", params=newest | {"name": "../x"}).status_code == 404


def test_the_api_is_described(stage):
    description = stage.http.get("/api/openapi.json").json()
    order = description["components"]["schemas"]["Order"]
    assert order["required"] == ["site", "device", "action"]
    for path, methods in description["paths"].items():
        if "get" in methods and path not in {"/api/incident", "/api/accounts", "/api/tokens"}:
            stage.show(state())
            assert stage.http.get(path, params=DEVICE).status_code == 200, path


def test_a_dangerous_gas_with_no_limits_says_so(stage):
    stage.show(state(channels={"h2s": {"role": "gas", "gas": "h2s"}}))
    assert "No limits for h2s" in stage.http.get("/fleet").text
    assert "No limits are set for h2s" in stage.http.get("/device", params=DEVICE).text
