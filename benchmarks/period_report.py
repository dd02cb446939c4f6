"""The report of a month of 200 devices, from SQLite and from InfluxDB. Loading takes minutes."""

import resource
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from firedamp.domain.readings import Readings
from firedamp.store import alarm_points
from firedamp.store.base import Store
from firedamp.store.incidents import incident_point
from firedamp.store.sqlite import SqliteStore
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import DAY_MS, MINUTE_MS, to_iso
from support.incidents import new_book
from support.samples import alarm
from support.servers import InfluxDB

DEVICES, DAYS, ALARMS_A_DEVICE = 200, 30, 30
START_MS = 1_780_272_000_000
END_MS = START_MS + DAYS * DAY_MS
CHANNELS = "ch4_ppm", "temperature", "humidity"


def load(store: Store) -> None:
    """A reading a minute from each device, and an alarm a day that is acknowledged and clears."""
    random, events = np.random.default_rng(0), []
    times = np.arange(START_MS, END_MS, MINUTE_MS)
    for number in range(DEVICES):
        key = DeviceKey("plant", f"sensor-{number}")
        values = random.normal((2, 20, 50), 0.1, (len(times), len(CHANNELS))).round(2)
        store.write_readings(Readings.of_device(key, CHANNELS, times, values))
        for raised_ms in random.choice(times[::60], ALARMS_A_DEVICE, replace=False).tolist():
            kind = "leak" if random.random() < 0.2 else "fault"
            same = {
                "id": f"{number:04x}{raised_ms:012x}",
                "raised_at": raised_ms,
                "zone": f"{number // 20}",
            }
            steps = ("raised", 0, None), ("acknowledged", 3, "shift"), ("cleared", 20, None)
            events += [
                alarm(key.device, kind, step, time=raised_ms + after * MINUTE_MS, author=by, **same)
                for step, after, by in steps
            ]
    book = new_book()
    book.note(sorted(events, key=lambda event: event.time))
    store.write_points(
        [*map(alarm_points.alarm_event, events), *map(incident_point, book.take_changes())]
    )


def measure(name: str, folder: Path, *options: str) -> None:
    period = "--from", to_iso(START_MS), "--to", to_iso(END_MS)
    command = [sys.executable, "-m", "firedamp", "report", *period, "report.html", *options]
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after, wall_s = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic() - started
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"| {name} | {wall_s:.1f} | {cpu_s:.1f} |", flush=True)


def main() -> None:
    print("| Store | Seconds | CPU-seconds of the command |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with closing(SqliteStore(folder / "store" / "firedamp.db")) as store:
            load(store)
        measure("SQLite", folder, "--data-dir", name)
        with InfluxDB(folder / "influxdb") as server, closing(server.store()) as store:
            load(store)
            measure("InfluxDB", folder, "--store", server.url)


if __name__ == "__main__":
    main()
