"""discover, import, export and rejected, as a user runs them, against real servers."""

import json
import tomllib
from contextlib import closing

import httpx
import numpy as np
import pytest

from firedamp.domain.errors import FiredampError
from firedamp.domain.time import now_ms
from firedamp.settings import load_settings
from firedamp.store import open_store
from firedamp_schemas.times import to_iso
from support.decoding import rows_of
from support.listener import Listener
from support.processes import run_firedamp
from support.waiting import wait_until

T0 = 1_715_875_200_000


def stored(**flags):
    with closing(open_store(load_settings(**flags))) as store:
        return rows_of(batch for key in store.devices() for batch in store.read_readings(key))


def test_discover_prints_settings_that_load(mosquitto, tmp_path):
    with Listener(mosquitto.port, "unused") as device:
        device.publish("attic/sensor/ch4_ppm/state", "2.5", retain=True)
        result = run_firedamp("discover", "--broker", mosquitto.url, "--duration", 3, cwd=tmp_path)
    assert tomllib.loads(result.stdout) == {"sources": [{"format": "esphome"}]}
    assert "ch4_ppm = 2.5 (gas)" in result.stdout


def test_discovered_sources_never_break_settings_that_name_a_sources_file(mosquitto, tmp_path):
    (tmp_path / "sources.csv").write_text("source,latitude,longitude\ntank,40.5,-105.1\n")
    (tmp_path / "firedamp.toml").write_text(present := 'sources = "sources.csv"')
    with Listener(mosquitto.port, "unused") as device:
        device.publish("attic/sensor/ch4_ppm/state", "2.5", retain=True)
        result = run_firedamp("discover", "--broker", mosquitto.url, "--duration", 1, cwd=tmp_path)
    assert tomllib.loads(present + result.stdout) == {"sources": "sources.csv"}
    assert '# format = "esphome"' in result.stdout
    assert 'equipment = "FILE"' in result.stderr


def test_import_seeds_baselines_and_export_gives_the_history_back(firedamp, tmp_path):
    values = np.random.default_rng(0).normal(2, 0.02, 600).round(3)
    lines = [f"{to_iso(T0 + n * 60_000)},plant,a,{value}\n" for n, value in enumerate(values)]
    (tmp_path / "history.csv").write_text(text := "time,site,device,ch4_ppm\n" + "".join(lines))

    assert "Seeded the baselines of 1 device" in firedamp("import", "history.csv")
    assert "Seeded the baselines of 0 devices" in firedamp("import", "history.csv")
    with closing(open_store(load_settings())) as store:
        assert store.read_points("alarm_event") == []

    firedamp("export", "all.csv")
    assert (tmp_path / "all.csv").read_text() == text
    firedamp("export", "hour.parquet", "--device", "plant/a", "--to", "2024-05-16T17:00")
    firedamp("import", "hour.parquet", "--no-seed", "--data-dir", "other")
    assert stored(data_dir="other") == stored()[:60]


def test_import_says_what_the_retention_would_delete(firedamp, tmp_path):
    recent = now_ms() - 60_000
    lines = [f"{to_iso(time)},2\n" for time in (T0, T0 + 1000, recent)]
    (tmp_path / "a.csv").write_text("time,ch4_ppm\n" + "".join(lines))
    (tmp_path / "firedamp.toml").write_text("retention_days = 30")
    report = firedamp("import", "a.csv", "--no-seed")
    assert "Stored 1 reading of" in report
    assert "Left out 2 readings" in report
    assert "retention_days = 30" in report
    assert [time for _, time, _ in stored()] == [recent]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("import log.csv", "--timezone"),
        ("import log.csv --timezone Mars", "--timezone takes"),
        ("import log.csv --timezone +01:00 --from 2025-01-01", "no readings between"),
        ("import log.csv --timezone UTC --role v=gas", "--rename"),
        ("import log.csv --rename v", "NAME=VALUE"),
        ("import log.csv --encoding klingon", "no encoding"),
        ("import http://me:secret@127.0.0.1:1/db", "INFLUX_PASSWORD"),
        ("export out.csv", "give --data-dir or --store"),
        ("export out.csv --from yesterday", "--from takes"),
        ("rejected retry", "ingest has never run"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(firedamp, tmp_path, arguments, cause):
    (tmp_path / "log.csv").write_text("time,v\n2024-05-16 16:00,1\n")
    with pytest.raises(FiredampError, match=cause) as raised:
        firedamp(*arguments.split())
    assert "secret" not in str(raised.value)
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_import_from_another_systems_measurement(firedamp, influxdb):
    influxdb.execute('CREATE DATABASE "telegraf"')
    lines = [
        f'air\\ "1",host=gw,floor=1,unit=a/1 v=2i,ok=true,note="x" {T0}000000',
        f'air\\ "1",host=gw,floor=2,unit=b v=3i,temp=-200 {T0}000000',
    ]
    httpx.post(f"{influxdb.server}/write?db=telegraf", content="\n".join(lines)).raise_for_status()
    command = ("import", f"{influxdb.server}/telegraf", "--no-seed")
    with pytest.raises(FiredampError, match="--measurement among"):
        firedamp(*command)
    command += ("--measurement", 'air "1"', "--rename", "v=ch4_ppm", "--missing", "-200")
    with pytest.raises(FiredampError, match="--device-column"):
        firedamp(*command)
    firedamp(*command, "--device-column", "unit", "--site-column", "floor")
    assert stored() == [("1/a-1", T0, {"ch4_ppm": 2, "ok": 1}), ("2/b", T0, {"ch4_ppm": 3})]


def test_rejected_messages_are_listed_and_fed_in_again(
    firedamp, mosquitto, start_firedamp, tmp_path
):
    source = '[[sources]]\nformat = "json"\ntopic = "lab/{device}"\nvalues_field = "%s"\n'
    (tmp_path / "firedamp.toml").write_text(source % "dta")
    start_firedamp("ingest", "--broker", mosquitto.url).wait_for_output("listening")
    with Listener(mosquitto.port, "unused") as device:
        device.publish("lab/a", {"time": T0, "data": {"ch4": 2}})
        device.publish("lab/b", b"\x1b[2J\xff")
    wait_until(lambda: "2 rejected messages" in firedamp("rejected", "list"))
    listing = firedamp("rejected", "list")
    assert "lab/a: there is no object in `dta`" in listing
    assert r"\x1b[2J\xff" in listing

    (tmp_path / "firedamp.toml").write_text(source % "data")
    with pytest.raises(FiredampError, match=r"1 still rejected.* not JSON"):
        firedamp("rejected", "retry")
    assert stored() == [("default/a", T0, {"ch4": 2})]
    assert json.loads(firedamp("rejected", "list", "--json"))["topic"] == "lab/b"
    assert "Deleted 1 " in firedamp("rejected", "discard", "--topic", "lab/+")
    assert firedamp("rejected", "list", "--json") == ""


def test_payloads_that_trouble_other_systems_reach_influxdb(
    mosquitto, influxdb, start_firedamp, tmp_path
):
    """A run of junk, a field that turns from integer to float, `nan`, and a clock in 1970."""
    (tmp_path / "firedamp.toml").write_text('[[sources]]\nformat = "tasmota"\n')
    ingest = start_firedamp("ingest", "--broker", mosquitto.url, "--store", influxdb.url)
    ingest.wait_for_output("listening")
    with Listener(mosquitto.port, "unused") as device:
        for _ in range(
            1200
        ):  # More than any window of unacknowledged messages in a default broker.
            device.publish("tele/a/SENSOR", "{junk")
        for value in ("2", "2.5", "nan", "3"):
            device.publish(
                "tele/a/SENSOR", f'{{"Time":"1970-01-01T00:00:09","ch4":{value},"rh":40}}'
            )

    def readings():
        series = influxdb.execute('SELECT ch4, rh FROM "reading"')
        return series[0]["values"] if series else []

    wait_until(lambda: len(readings()) == 4)
    assert [values for _, *values in readings()] == [[2, 40], [2.5, 40], [None, 40], [3, 40]]
    assert influxdb.execute('SELECT ch4 FROM "reading" WHERE time < now() - 1h') == []
