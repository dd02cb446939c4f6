import json
import os
import re
import threading
from contextlib import closing
from datetime import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import sync_playwright

from firedamp.domain.points import Point
from firedamp.domain.time import ALL_TIME, Span
from firedamp.nightly import windows
from firedamp.nightly.job import Job, StoppedError
from firedamp.nightly.report import folder_of
from firedamp.settings import Settings
from firedamp.simulator.events import DAY, HOUR, Leak
from firedamp.simulator.sensors import ARRAY
from firedamp.simulator.site import Site, Zone
from firedamp.store.sqlite import SqliteStore
from firedamp_schemas.commands import Command
from firedamp_schemas.times import DAY_MS
from support.processes import free_port
from support.servers import find_program

MEASUREMENTS = "nightly_run", "nightly_quality", "nightly_drift", "nightly_sensor", "signature"
INDICES = {"silhouette", "davies_bouldin", "calinski_harabasz", "dunn"}


def lab(name="lab", zone="bench"):
    leaks = [
        Leak(f"{zone}-1", hours * HOUR, 1_800, every_s=DAY, gas=gas)
        for hours, gas in ((6, "acetone"), (15, "methane"))
    ]
    return Site(0, [Zone(zone, 2, ARRAY, pollution=0)], leaks, name=name, interval_s=300)


LAB = lab()


class Plant:
    """A store, and the nightly job at any moment of simulated time."""

    def __init__(self, folder, store):
        self.folder, self.store = folder, store

    def record(self, first_day, last_day, site=LAB):
        self.store.write_readings(site.readings(site.at(first_day * DAY), site.at(last_day * DAY)))

    def job(self, day, stop=None, **nightly):
        """At three in the morning of that day, counting from 0."""
        settings = Settings.model_validate({"nightly": {"window_days": 2, **nightly}})
        return Job(settings, self.store, self.folder, LAB.at(day * DAY + 3 * HOUR), stop)

    def everything(self):
        pages = {path: path.read_bytes() for path in self.folder.glob("reports/*/*")}
        return pages, [self.store.read_points(measurement) for measurement in MEASUREMENTS]

    def runs(self):
        """By the day on which the window ends."""
        points = self.store.read_points("nightly_run")
        return {(each.fields["window_end"] - LAB.start_ms) / DAY_MS: each.fields for each in points}

    def name(self, site, signature, name):
        command = Command(
            id="1", author="a", expires=0, action="name", signature=signature, name=name
        )
        tags = {"site": site, "device": "any", "action": "name"}
        self.store.write_points(
            [Point("command", tags, 1, {"ok": 1.0, "json": command.model_dump_json()})]
        )


@pytest.fixture
def plant(tmp_path):
    with closing(SqliteStore(tmp_path / "store.db")) as store:
        yield Plant(tmp_path, store)


def ids(outcome):
    return [each.id for each in outcome.signatures[0].signatures]


def test_a_night_writes_its_figures_and_a_repeat_changes_nothing(plant):
    plant.record(0, 2)
    first = plant.job(2).scheduled()
    quality = {each.tags["basis"]: each for each in plant.store.read_points("nightly_quality")}
    assert set(quality["readings"].fields) >= INDICES <= set(quality["exposures"].fields)
    assert quality["exposures"].fields["clusters"] == 2
    assert quality["exposures"].time_ms == LAB.at(2 * DAY) - 1
    assert len(plant.store.read_points("nightly_drift")) == 16
    assert first.runs[0].summary == "2 devices, 8 exposures, 2 signatures"

    before = plant.everything()
    again = plant.job(2).scheduled()
    assert (again.analysed, again.signatures) == (0, first.signatures)
    assert plant.everything() == before

    # Even when it has to be worked out again, to replace a lost report.
    (plant.folder / "reports" / "lab" / first.runs[0].report).unlink()
    assert plant.job(2).scheduled().analysed == 1
    assert plant.everything() == before


@pytest.mark.parametrize(("retention_days", "kept"), [(None, 4), (1.5, 2)])
def test_old_reports_go_only_with_a_retention(plant, retention_days, kept):
    plant.record(0, 4)
    settings = Settings(retention_days=retention_days, nightly={"window_days": 1})
    for day in range(1, 5):
        now_ms = LAB.at(day * DAY + 3 * HOUR)
        run = Job(settings, plant.store, plant.folder, now_ms).scheduled().runs[-1]
        os.utime(plant.folder / "reports" / "lab" / run.report, (now_ms / 1000,) * 2)
    assert len(list(plant.folder.glob("reports/lab/*_*.html"))) == kept
    assert (plant.folder / "reports/lab/latest.html").exists()


def test_missed_nights_are_caught_up_and_ids_stay(plant):
    plant.record(0, 5)
    first = plant.job(2).scheduled()
    later = plant.job(5).scheduled()
    assert later.analysed == 3
    assert list(plant.runs()) == [2, 3, 4, 5]
    assert ids(later) == ids(first)


def test_late_readings_redo_only_the_nights_that_they_belong_to(plant):
    plant.record(0, 1.5)
    plant.record(2, 4)
    plant.job(2).scheduled()
    plant.job(4).scheduled()
    assert [run["exposures"] for run in plant.runs().values()] == [6, 6, 8]
    plant.record(1.5, 2)
    assert plant.job(4).scheduled().analysed == 2
    assert [run["exposures"] for run in plant.runs().values()] == [8, 8, 8]
    reports = plant.folder / "reports" / "lab"
    assert (reports / "latest.html").read_text() == (
        reports / plant.runs()[4]["report"]
    ).read_text()


def test_a_retention_does_not_undo_past_nights(plant):
    plant.record(0, 4)
    plant.job(2).scheduled()
    plant.job(4).scheduled()
    plant.store.delete_before(LAB.at(2 * DAY))
    assert plant.job(4).scheduled().analysed == 0


def test_a_named_signature_outlasts_a_long_silence(plant):
    plant.record(0, 2)
    named, _ = ids(plant.job(2).scheduled())
    plant.name("lab", named, "acetone")
    other_gas = [Leak("bench-1", 200 * DAY + HOUR, 1_800, gas="ammonia")]
    plant.record(
        200, 201, Site(0, [Zone("bench", 2, ARRAY)], other_gas, name="lab", interval_s=300)
    )
    published = ids(plant.job(201, catch_up_days=0).scheduled())
    assert len(published) == 2
    assert published[0] == named


def test_a_quiet_site_gets_drift_and_no_indices(plant):
    plant.record(0, 2, Site(0, 2, interval_s=300))
    outcome = plant.job(2).scheduled()
    (quality,) = plant.store.read_points("nightly_quality")
    assert quality.fields["clusters"] == 1
    assert not INDICES & set(quality.fields)
    assert outcome.signatures == []
    two_days = plant.store.read_points("nightly_drift")[0].fields
    assert "drift_per_day" in two_days
    assert "drift_percent_per_month" not in two_days


def test_one_sites_failure_spares_the_others_and_is_made_good(plant):
    plant.record(0, 2, lab("a"))
    plant.record(0, 2, lab("b"))
    (plant.folder / "reports").mkdir()
    (plant.folder / "reports" / "a").touch()
    outcome = plant.job(2).scheduled()
    assert list(outcome.failures) == ["a"]
    assert [run.site for run in outcome.runs] == ["b"]
    (plant.folder / "reports" / "a").unlink()
    assert plant.job(2).scheduled().analysed == 1


def test_a_stopped_run_leaves_no_record(plant):
    plant.record(0, 1)
    (stop := threading.Event()).set()
    with pytest.raises(StoppedError):
        plant.job(1, stop).scheduled()
    assert plant.runs() == {}


def test_windows_that_users_ask_for(plant):
    plant.record(0, 1.1)
    first_two_days = Span(LAB.at(0), LAB.at(2 * DAY))
    (today,) = plant.job(1).up_to_now().runs
    assert today.window == first_two_days
    assert today.time_ms < LAB.at(1.1 * DAY)
    assert plant.job(900).up_to_now().runs[0].window == first_two_days
    assert plant.job(900).over(Span(0, ALL_TIME.end_ms)).runs[0].window == first_two_days
    assert plant.job(900).over(Span(end_ms=LAB.at(2 * DAY))).runs[0].window == first_two_days
    assert plant.job(900).over(Span(0, DAY_MS)).runs[0].summary == "no readings"


def test_a_night_is_due_from_its_hour():
    assert windows.last_due(5 * DAY_MS + 7_199_999, time(2)) == 4 * DAY_MS
    assert windows.last_due(5 * DAY_MS + 7_200_000, time(2)) == 5 * DAY_MS


@pytest.mark.parametrize("site", ["..", ".", "a b%", "é" * 128])
def test_any_site_has_a_folder_of_its_own(tmp_path, site):
    folder = folder_of(tmp_path, site)
    folder.mkdir(parents=True)
    assert folder.resolve().parent == tmp_path.resolve() / "reports"


@pytest.fixture
def grafana():
    """The three annotation requests of Grafana's HTTP API."""
    marks, logins = [], set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            wanted = set(parse_qs(urlsplit(self.path).query)["tags"])
            self.answer([mark for mark in marks if wanted <= set(mark["tags"])])

        def do_POST(self):
            marks.append({"id": len(marks)} | self.body())
            self.answer({"message": "Annotation added"})

        def do_PUT(self):
            marks[int(self.path.removeprefix("/api/annotations/"))].update(self.body())
            self.answer({"message": "Annotation updated"})

        def body(self):
            return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

        def answer(self, document):
            logins.add(self.headers["Authorization"])
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", marks, logins
        server.shutdown()


def test_each_run_is_marked_in_grafana_once(plant, grafana, caplog):
    url, marks, logins = grafana
    site = lab("<b>&co")
    plant.record(0, 1, site)
    absent = f"http://127.0.0.1:{free_port()}"
    assert not plant.job(2, grafana_url=absent, grafana_token="hush").scheduled().failures
    assert "cannot mark the run in Grafana" in caplog.text
    assert "hush" not in caplog.text

    for _ in range(2):
        plant.job(2, grafana_url=url, grafana_token="hush").scheduled()
    plant.record(1, 2, site)
    plant.job(2, grafana_url=url, grafana_token="hush").scheduled()
    (mark,) = marks
    assert mark["tags"][:3] == ["firedamp", "nightly", "site:<b>&co"]
    assert mark["text"].startswith("Nightly, &lt;b&gt;&amp;co")
    assert "8 exposures" in mark["text"]
    assert logins == {"Bearer hush"}


def test_the_report_draws_its_charts_and_keeps_names_as_text(plant):
    markup = "<img src=x onerror=alert(1)><b>"
    plant.record(0, 7, lab(markup, zone=markup))
    plant.name(markup, ids(plant.job(2).scheduled())[0], "</script><i>acetone")
    plant.job(7, window_days=7, catch_up_days=1).scheduled()  # Long enough to chart the drift.
    problems, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_program("chromium")).new_page(
            timezone_id="Asia/Tokyo"
        )
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((folder_of(plant.folder, markup) / "latest.html").as_uri(), timeout=120_000)
        page.wait_for_function("document.querySelectorAll('.chart .cartesianlayer').length == 5")
        assert page.inner_text("h1") == markup
        assert "</script><i>acetone" in page.locator(".legendtext").all_text_contents()
        assert f"{markup}-1" in page.locator(".ytick").all_text_contents()
        assert page.locator("img").count() == 0
        assert re.fullmatch(r"\d+ .*sensors with \d+ gas channels", page.inner_text("h2"))
        assert page.locator(".xtitle").first.text_content() == "Asia/Tokyo"
        assert " 09:00 " in page.locator("header time").first.inner_text()
    assert (problems, len(requests)) == ([], 1)
