"""The period report, from a day whose figures can be worked out by hand."""

import csv
import io
import re
from base64 import b64decode
from contextlib import closing
from datetime import UTC
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from firedamp.alarms.inputs import CommandAnswer, CommandRequest
from firedamp.domain.errors import FiredampError
from firedamp.domain.readings import Readings
from firedamp.domain.time import Span
from firedamp.reports.period.page import build
from firedamp.reports.period.releases import response
from firedamp.settings import Settings
from firedamp.store import alarm_points, open_store
from firedamp.store.incidents import incident_point
from firedamp_schemas.commands import Command, CommandResult
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.state import Maintenance
from support.incidents import at, exposure, incident
from support.samples import MARKUP, alarm

HOUR, DAY = 60, 1440
PERIOD = Span(at(0), at(DAY))
HEARD = {
    "steady": np.arange(-DAY, 2 * DAY),
    "hourly": np.arange(0, DAY, HOUR),
    "cut-off": np.r_[0 : 6 * HOUR, 12 * HOUR : DAY],
    "serviced": np.r_[2 * HOUR : DAY],
    "frozen": np.arange(DAY),
    "retired": np.arange(-DAY, -HOUR),
}


def deed(device, minute, action, ok=True, **fields):
    command = Command(id=str(minute), author="fitter", expires=0, action=action, **fields)
    request = CommandRequest(device=DeviceKey("plant", device), command=command, wall_ms=at(minute))
    done_ms = fields.pop("performed_at", at(minute))
    record = Maintenance(time=done_ms, action=action, author="fitter", **fields)
    is_upkeep = ok and action in {"calibrate", "bump_test"}
    result = CommandResult(id=command.id, ok=ok, message="")
    return alarm_points.command(
        CommandAnswer(request, result, False, record if is_upkeep else None)
    )


def write_day(store):
    for device, minutes in HEARD.items():
        times = [at(minute) for minute in minutes.tolist()]
        key = DeviceKey("plant", device)
        store.write_readings(Readings.of_device(key, ["ch4_ppm"], times, np.ones(len(times))))
    events = [
        *exposure("frozen", -HOUR, 3 * HOUR, kind="fault"),
        *exposure("cut-off", 6 * HOUR + 2, 12 * HOUR, kind="fault"),
        *exposure("hourly", HOUR, kind="fault", severity="low"),
        *exposure("serviced", 10 * HOUR, 11 * HOUR, out_of_service=True),
        *(event for start in (5, 25, 45) for event in exposure("steady", start, start + 15)),
        alarm("steady", event="acknowledged", id="steady-5", time=at(9), author="shift"),
    ]
    known = {"source": "tank", "gas": "ch4"}
    incidents = [
        incident(-HOUR, HOUR, mass_kg=10, verdict="venting", **known),
        incident(300, 360, mass_kg=2, verdict="leak", cause=MARKUP, repaired_at=at(420), **known),
        incident(500, 560, mass_kg=99, verdict="false", acknowledged_at=at(503), **known),
        incident(DAY - HOUR, None),
        incident(-3 * HOUR, -2 * HOUR, mass_kg=99, **known),
        incident(600, 700, mass_kg=99, site="elsewhere", **known),
    ]
    deeds = [
        deed("serviced", -DAY, "out_of_service", reason="repair"),
        deed("serviced", 4 * HOUR, "in_service"),
        deed("serviced", 10 * HOUR, "start_test"),
        deed("serviced", 10 * HOUR + 12, "bump_test", passed=False),
        deed("serviced", 11 * HOUR, "calibrate", as_found=-4, as_left=50, gas_lot=f"={MARKUP}"),
        deed("steady", HOUR, "calibrate", ok=False),
        deed("steady", -HOUR, "calibrate"),
        deed("steady", DAY + HOUR, "calibrate"),
        deed("steady", DAY + 2 * HOUR, "bump_test", passed=True, performed_at=at(HOUR)),
        deed("serviced", 10 * HOUR + 5, "calibrate", performed_at=at(-HOUR)),
    ]
    store.write_points(
        [*map(alarm_points.alarm_event, events), *map(incident_point, incidents), *deeds]
    )


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    folder = tmp_path_factory.mktemp("period")
    (folder / "devices.csv").write_text("site,device\nplant,never-heard\n")
    settings = Settings(data_dir=folder, inventory=folder / "devices.csv", sites=["plant"])
    with closing(open_store(settings)) as store:
        write_day(store)
        yield lambda span=PERIOD, zone=UTC: build(store, settings, span, zone, at(2 * DAY))


@pytest.fixture(scope="module")
def report(make):
    return make()


def rows(report, table, columns):
    reader = csv.DictReader(io.StringIO(report.tables[table]))
    return [" ".join(row[name] or "-" for name in columns.split()) for row in reader]


def test_lost_time_counts_once_and_under_its_first_reason(report):
    columns = "device available_percent out_of_service_s no_readings_s in_fault_s"
    assert rows(report, "availability", columns) == [
        "never-heard 0.0 0 86400 0",
        "cut-off 75.0 0 21600 0",
        "serviced 82.5 15120 0 0",
        "frozen 87.5 0 0 10800",
        "hourly 100.0 0 0 0",
        "steady 100.0 0 0 0",
    ]


def test_only_the_part_of_a_real_release_that_lies_in_the_period_is_summed(report):
    assert rows(report, "incidents", "verdict") == ["venting", "leak", "false", "-"]
    assert rows(report, "sources", "source incidents duration_s mass_kg") == [
        "tank 2 7200 7.0",
        "unknown 1 3600 -",
    ]


def test_times_to_acknowledge_and_to_repair(report):
    assert rows(report, "response", "step done not_done median_s") == [
        "acknowledge 1 3 180",
        "repair 1 1 7200",
    ]


def test_the_alarm_load_leaves_test_gas_out(report):
    assert rows(report, "alarms", "kind alarms most_in_an_hour median_to_acknowledge_s") == [
        "leak 3 3 240",
        "limit 0 0 -",
        "drift 0 0 -",
        "fault 2 1 -",
        "all 5 3 240",
    ]
    assert rows(report, "alarms-by-hour", "alarms") == ["3", "1", "1"]
    assert rows(report, "offenders", "device share_percent in_alarm_s")[0] == "steady 60.0 2700"


def test_upkeep_is_what_was_carried_out_in_the_period(report):
    assert rows(report, "upkeep", "work outcome as_found gas_lot") == [
        "bump test passed - -",
        "bump test failed - -",
        f"calibration - -4.0 '={MARKUP}",
    ]


def test_the_page_holds_every_table_and_nothing_that_runs_or_loads(report):
    held = re.findall(r'firedamp-([\w-]+)\.csv" href="data:[^,]*,([^"]*)"', report.page)
    assert {name: b64decode(text).decode() for name, text in held} == report.tables
    assert not re.search(r"<img|<script|https?://", report.page)
    assert report.page.count("&lt;img src=x") == 2


def test_the_report_ends_now_and_gives_local_times(make):
    page = make(Span(at(DAY), at(9 * DAY)), ZoneInfo("Asia/Kolkata")).page
    assert "2027-01-16 13:30 to 2027-01-17 13:30" in page
    with pytest.raises(FiredampError, match="has not begun"):
        make(Span(at(3 * DAY), at(4 * DAY)))


def test_imported_incidents_do_not_count_as_unanswered():
    table = response([incident(0, 60), incident(90, 120, imported=True)])
    assert [row[:3] for row in table.rows] == [("acknowledge", 0, 1), ("repair", 0, 1)]
