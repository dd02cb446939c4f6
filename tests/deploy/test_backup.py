"""Backups of a data folder that is in use. test_stack.py has the same for the Compose stack."""

import os
import stat
import threading
import zipfile
from contextlib import closing

import pytest

from firedamp.domain.errors import FiredampError
from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.operations.backup import folders
from firedamp.operations.backup.archive import back_up, restore
from firedamp.runtime.drain import Drain
from firedamp.runtime.health import Monitor
from firedamp.settings import Settings
from firedamp.state.database import Database
from firedamp.store import open_store
from support.decoding import BOILER, NOW
from support.listener import Listener
from support.plant import ALARMS, Sensor, events, order
from support.processes import free_port, run_firedamp
from support.waiting import wait_until

NOTE = Point("command", {"site": "plant", "device": 'a "b", c=d'}, NOW, {"text": "é\\", "n": 2.0})


def numbered(number):
    return Readings.of_device(BOILER, ["ch4_ppm"], [NOW + number], [number])


def stored_values(settings):
    with closing(open_store(settings)) as store:
        return [value for batch in store.read_readings(BOILER) for value in batch.values[:, 0]]


@pytest.fixture
def backup(tmp_path):
    settings = Settings(data_dir=tmp_path / "old")
    with closing(open_store(settings)) as store:
        store.write_readings(numbered(1))
    back_up(settings, tmp_path / "backup.zip", {})
    return tmp_path / "backup.zip"


def test_running_services_are_restored_to_the_same_readings_alarms_and_records(
    mosquitto, start_firedamp, tmp_path
):
    def load():
        while not done.wait(0.02):
            busy.send(20)

    def latest(device):
        return (events(bus, "leak", device) or [None])[-1]

    def start(folder):
        return start_firedamp("up", "--broker", mosquitto.url, "--data-dir", folder, *console)

    console, done = ("--console-port", free_port()), threading.Event()
    old, new = Settings(data_dir=tmp_path / "old"), Settings(data_dir=tmp_path / "new")
    running = start(old.data_dir).wait_for_output("ready for readings")
    with Listener(mosquitto.port, ALARMS) as bus:
        boiler, busy = Sensor(bus, "boiler"), Sensor(bus, "busy")
        boiler.send(1800)
        boiler.send(60, ppm=300)
        wait_until(lambda: latest("boiler"), "the leak")
        assert order(mosquitto, "acknowledge").ok
        assert order(mosquitto, "bump_test", passed=False, gas_lot="L-7").ok
        wait_until(lambda: len(stored_values(old)) == 1860, "the readings")
        (loader := threading.Thread(target=load)).start()
        result = run_firedamp("backup", tmp_path, "--data-dir", old.data_dir)
        done.set()
        loader.join()
        assert (result.returncode, result.stderr) == (0, "")
        before = latest("boiler")
    assert running.stop() == 0
    mosquitto.kill()

    (backup,) = tmp_path.glob("firedamp-*.zip")
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert run_firedamp("restore", backup, "--data-dir", new.data_dir).returncode == 0
    mosquitto.start()
    start(new.data_dir)
    with Listener(mosquitto.port, ALARMS, "firedamp/plant/boiler/state") as bus:
        assert wait_until(lambda: latest("boiler"), "the alarm") == before
        (state, *_) = wait_until(lambda: bus.payloads("+/+/+/state"), "the device's state")
    assert before["acknowledged"]
    assert [record["gas_lot"] for record in state["maintenance"]] == ["L-7"]
    assert stored_values(new) == stored_values(old)


def test_a_reading_on_its_way_from_the_outbox_to_the_store_is_not_missed(tmp_path, monkeypatch):
    old, new = Settings(data_dir=tmp_path / "old"), Settings(data_dir=tmp_path / "new")
    copy_database = folders._copy_database

    def drain_of(settings):
        database = Database(settings.data_dir / "stream/stream.db")
        return Drain(database, open_store(settings), Monitor("stream", []))

    def copy_and_drain(*paths):
        copy_database(*paths)
        drain.step()

    drain = drain_of(old)
    drain.outbox.add_readings(numbered(1))
    drain.step()
    drain.outbox.add_readings(numbered(2))
    monkeypatch.setattr(folders, "_copy_database", copy_and_drain)
    back_up(old, tmp_path / "backup.zip", {})
    restore(new, tmp_path / "backup.zip", {}, None)
    drain_of(new).step()
    assert stored_values(new) == [1, 2]


def test_influxdb_goes_into_a_new_database_or_sqlite_but_not_over_readings(influxdb, tmp_path):
    old = Settings(data_dir=tmp_path / "old", store=influxdb.url)
    Database(old.data_dir / "ingest/ingest.db").close()
    with closing(open_store(old)) as store:
        store.write_readings(numbered(1), numbered(2))
        store.write_points([NOTE])
    back_up(old, backup := tmp_path / "backup.zip", {})

    for name, url in {"a": f"{influxdb.server}/fresh", "b": None}.items():
        restore(new := Settings(data_dir=tmp_path / name, store=url), backup, {}, None)
        assert stored_values(new) == [1, 2]
        with closing(open_store(new)) as store:
            assert store.read_points("command") == [NOTE]
    with pytest.raises(FiredampError, match="already has readings"):
        restore(Settings(data_dir=tmp_path / "c", store=influxdb.url), backup, {}, None)
    assert not (tmp_path / "c").exists()


def test_nothing_is_overwritten(backup, tmp_path):
    old = Settings(data_dir=tmp_path / "old")
    with pytest.raises(FiredampError, match="never replaces"):
        back_up(old, backup, {})
    with pytest.raises(FiredampError, match="is not empty"):
        restore(old, backup, {}, None)
    with pytest.raises(FiredampError, match="outside it"):
        back_up(old, old.data_dir, {})
    with pytest.raises(FiredampError, match="nothing to back up"):
        back_up(Settings(data_dir=tmp_path / "mistyped"), tmp_path, {})


def test_a_missing_folder_is_not_taken_for_a_files_name(backup, tmp_path):
    with pytest.raises(FiredampError, match="there is no folder"):
        back_up(Settings(data_dir=tmp_path / "old"), tmp_path / "unmounted", {})
    assert not (tmp_path / "unmounted").exists()


def test_a_damaged_file_is_named_and_the_rest_is_still_saved(backup, tmp_path):
    old, new = Settings(data_dir=tmp_path / "old"), Settings(data_dir=tmp_path / "new")
    with closing(Database(path := old.data_dir / "stream/stream.db")) as database:
        database.query("CREATE TABLE lost (value)")
    with path.open("r+b") as file:
        file.seek(-4096, os.SEEK_END)
        file.write(b"\xff" * 4096)
    with pytest.raises(FiredampError, match=r"was written, but holds damaged files.*stream\.db$"):
        back_up(old, tmp_path / "later.zip", {})
    restore(new, tmp_path / "later.zip", {}, None)
    assert stored_values(new) == [1]


@pytest.mark.parametrize("damage", ["cut", "flipped", "foreign", "later"])
def test_a_bad_backup_restores_nothing(backup, tmp_path, damage):
    data = backup.read_bytes()
    if damage == "cut":
        backup.write_bytes(data[:-30])
    elif damage == "flipped":
        middle = len(data) // 2
        backup.write_bytes(data[:middle] + bytes([data[middle] ^ 0xFF]) + data[middle + 1 :])
    else:
        with zipfile.ZipFile(backup, "w") as archive:
            manifest = '{"format": 99, "time_ms": 0, "folders": [], "store": "sqlite"}'
            archive.writestr("manifest.json" if damage == "later" else "notes.txt", manifest)
    with pytest.raises(FiredampError, match=r"damaged|not a backup|newer Firedamp"):
        restore(Settings(data_dir=tmp_path / "new"), backup, {}, None)
    assert not (tmp_path / "new").exists()


def test_a_restore_that_was_cut_short_can_be_run_again(backup, tmp_path, monkeypatch):
    def die():
        raise KeyboardInterrupt

    new = Settings(data_dir=tmp_path / "new")
    with monkeypatch.context() as patch:
        patch.setattr(folders.os, "sync", die)
        with pytest.raises(KeyboardInterrupt):
            restore(new, backup, {}, None)
    assert not (new.data_dir / "store").exists()
    restore(new, backup, {}, None)
    assert stored_values(new) == [1]
