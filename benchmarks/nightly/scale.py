"""A day of 200 sensors at 1 Hz from a real InfluxDB, and a tenth of it. Loading takes minutes."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from firedamp.simulator.events import DAY, HOUR, Leak
from firedamp.simulator.sensors import ARRAY, METHANE
from firedamp.simulator.site import Site, Zone
from firedamp.store.base import Store
from firedamp_schemas.times import to_iso
from support.servers import InfluxDB, Mosquitto

GASES = "ethanol", "acetone", "hydrogen"


def site_of(name: str, sensors: int) -> Site:
    """In each zone of 20, two devices are 8-element arrays. Gas comes every two hours."""
    zones, leaks = [], []
    for zone in range(sensors // 20):
        zones += [Zone(f"yard{zone}", 18, METHANE), Zone(f"store{zone}", 2, ARRAY)]
        leaks.append(Leak(f"yard{zone}-1", HOUR, 600, every_s=2 * HOUR))
        leaks += [
            Leak(f"store{zone}-1", (1 + 2 * turn) * HOUR, 600, every_s=6 * HOUR, gas=gas)
            for turn, gas in enumerate(GASES)
        ]
    return Site(0, zones, leaks, name=name, interval_s=1)


def run_nightly(site: Site, seconds: float, options: list[str]) -> tuple[float, float, float]:
    """Wall seconds, and the process's CPU-seconds and peak megabytes."""
    window = "--from", to_iso(site.at(0)), "--to", to_iso(site.at(seconds))
    command = [sys.executable, "-m", "firedamp", "nightly", "--sites", site.name, *window, *options]
    started = time.monotonic()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    # The usage that wait4 returns counts this process's memory too, so watch the child's own.
    peak_kb = 0
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text()):
            peak_kb = int(found[1])
        time.sleep(0.02)
    _, status, usage = ended
    if status:
        sys.exit("nightly failed")
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, peak_kb / 1024


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fetch_everything(store: Store, site: Site) -> float:
    """What a job that reads every row would take, before it analyses any."""
    started = time.monotonic()
    for device in site.devices:
        for _ in store.read_readings(device):
            pass
    return time.monotonic() - started


def main() -> None:
    tenth, whole = site_of("tenth", 20), site_of("whole", 200)
    with (
        tempfile.TemporaryDirectory() as folder,
        InfluxDB(Path(folder, "influxdb")) as influxdb,
        Mosquitto(Path(folder, "mosquitto")) as broker,
    ):
        store = influxdb.store()
        for site in tenth, whole:
            print(f"loading a day of {len(site.devices)} sensors", flush=True)
            for batch in site.batches(DAY):
                store.write_readings(batch)
        options = ["--store", influxdb.url, "--broker", broker.url, "--data-dir", folder]
        for site, seconds in (tenth, DAY), (whole, DAY / 10), (whole, DAY):
            before = cpu_seconds(influxdb.child.pid)
            wall, cpu, peak = run_nightly(site, seconds, options)
            print(
                f"{len(site.devices)} sensors for {seconds / HOUR:g} h, "
                f"{len(site.devices) * seconds:,.0f} readings: {wall:.1f} s, {cpu:.1f} CPU-s and "
                f"{peak:.0f} MB in nightly, {cpu_seconds(influxdb.child.pid) - before:.1f} CPU-s "
                "in InfluxDB",
                flush=True,
            )
        print(f"only fetching every row of the 20 sensors: {fetch_everything(store, tenth):.1f} s")
