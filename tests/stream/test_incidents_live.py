"""Incidents through the real services and commands, beside a replay of the same readings."""

import csv
import io
import json
from itertools import pairwise

from firedamp.bus.requests import read_retained
from firedamp.files.exporting import write_recording
from firedamp.simulator.events import HOUR, Leak
from firedamp.simulator.sensors import METHANE
from firedamp.simulator.site import Site, Zone
from firedamp_schemas.names import DeviceKey
from support.listener import Listener
from support.plant import order
from support.waiting import wait_until

INCIDENTS = "firedamp/+/_incidents/+"
FROM_PEOPLE = "acknowledged_at", "acknowledged_by", "verdict", "notes"


def table(text, without=()):
    rows = csv.DictReader(io.StringIO(text))
    return [{name: cell for name, cell in row.items() if name not in without} for row in rows]


def test_a_crash_in_mid_incident_leaves_the_records_of_a_replay(
    firedamp, start_firedamp, mosquitto, influxdb, tmp_path
):
    site = Site(3, [Zone("yard", 3, METHANE)], [Leak("yard-2", 3 * HOUR, HOUR, every_s=4 * HOUR)])
    edges = [site.at(hours * HOUR) for hours in (0, 3.5, 10)]
    parts = [site.readings(*span) for span in pairwise(edges)]
    for name, batches in {"all": parts, "before": parts[:1], "after": parts[1:]}.items():
        write_recording(tmp_path / f"{name}.csv", batches)
    (tmp_path / "firedamp.toml").write_text(f"broker = '{mosquitto.url}'\nstore = '{influxdb.url}'")
    firedamp("replay", "all.csv", "--incidents", "replayed.csv")
    replayed = table((tmp_path / "replayed.csv").read_text(), FROM_PEOPLE)
    assert [row["strongest"] for row in replayed] == ["yard-2"] * 2

    start_firedamp("ingest").wait_for_output("listening")
    stream = start_firedamp("stream").wait_for_output("listening")
    with Listener(mosquitto.port, INCIDENTS) as bus:
        firedamp("publish", "before.csv")
        first = wait_until(bus.payloads, "the incident")[0]
        assert order(mosquitto, "acknowledge", DeviceKey(first["site"], first["first"])).ok
        wait_until(lambda: influxdb.execute('SELECT "json" FROM "incident"'), "its record")
        firedamp("incidents", "review", first["id"][:6], "--verdict", "leak", "--note", "smell")
        stream.kill()
        firedamp("publish", "after.csv")
        stream.start()
        wait_until(lambda: any(one["end"] and not one["verdict"] for one in bus.payloads()))

    wait_until(lambda: table(firedamp("incidents", "list", "--csv"), FROM_PEOPLE) == replayed)
    shown = json.loads(firedamp("incidents", "show", first["id"], "--json"))
    assert (shown["acknowledged_by"], shown["verdict"]) == ("shift", "leak")
    assert shown in map(json.loads, read_retained(mosquitto.address, [INCIDENTS]).values())
    assert "Recorded 0 incidents. The other 2" in firedamp("import", "all.csv", "--no-seed")
    firedamp("report", "--from", replayed[0]["start"], "report.html")
    assert table((tmp_path / "report-incidents.csv").read_text(), FROM_PEOPLE) == replayed
