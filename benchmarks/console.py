"""How long the console's pages take with a large fleet in a bad state.

The real detector judges a simulated site, and its alarms and states are retained at a real broker.
The peer of each page is a static file from the same server, which is the least a page can cost.
"""

import argparse
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil

from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.config import DetectionConfig
from firedamp.domain.points import Point
from firedamp.domain.time import Span, now_ms
from firedamp.runtime.health import Monitor
from firedamp.runtime.service import background
from firedamp.settings import Settings
from firedamp.simulator.device import Zone
from firedamp.simulator.events import DAY, HOUR, MINUTE, Event, Fault, Leak
from firedamp.simulator.sensors import ARRAY, METHANE
from firedamp.simulator.site import Site
from firedamp.store import alarm_points, open_store
from firedamp.store.base import Store
from firedamp.store.baselines import baseline_points
from firedamp.store.outline import fill_hours
from firedamp_schemas import topics
from firedamp_schemas.times import DAY_MS
from support.listener import Listener
from support.processes import FIREDAMP, Process, free_port
from support.servers import InfluxDB, Mosquitto
from support.waiting import wait_until

ZONE_SIZE = 20
REPEATS = 5
DAYS_OF_BASELINES = 7
"""A longer chart reads none: it is drawn from the hours."""
ENOUGH_S = 1.0
LONGER_THAN_CACHE_S = 1.6
DEVICE = "site=works&device=hall1-1"
PAGES = (
    "/static/base.css",
    "/",
    "/fleet",
    "/fleet?search=hall1",
    f"/device?{DEVICE}",
    f"/chart?{DEVICE}",
    "/maintenance",
    "/nightly",
    "/journal",
    "/api/alarms",
    "/api/devices",
)
FROM_STORE = (
    f"/fragments/charts?{DEVICE}&window=15m",
    f"/fragments/charts?{DEVICE}&window=1h",
    f"/fragments/charts?{DEVICE}&window=24h",
    f"/fragments/charts?{DEVICE}&window=7d",
    f"/fragments/charts?{DEVICE}&window=1y",
    f"/fragments/charts?{DEVICE}&window=1h&with=hall1-2&with=hall1-3&with=hall1-4",
    "/fragments/journal",
    "/fragments/journal?search=hall1+raised",
    f"/fragments/journal?{DEVICE}",
)


def troubled_site(devices: int) -> Site:
    """Half of the devices have eight gas channels. Gas is in one zone in four, and one device in
    ten is silent."""
    zones = [
        Zone(f"hall{n + 1}", min(ZONE_SIZE, devices - first), METHANE if n % 2 else ARRAY, 0.3)
        for n, first in enumerate(range(0, devices, ZONE_SIZE))
    ]
    events: list[Event] = [Leak(f"{zone.name}-1", 54 * MINUTE, ppm=600) for zone in zones[::4]]
    events += [
        Fault(f"{zone.name}-{number}", 50 * MINUTE, kind="silent")
        for zone in zones
        for number in range(10, zone.sensors + 1, 10)
    ]
    return Site(1, zones, events, name="works", start_ms=now_ms() - 3_600_000, interval_s=10)


def judge(site: Site, store: Store) -> AlarmPanel:
    """Store an hour as the stream service would, and a day at 1 Hz of the charted device."""
    panel = AlarmPanel(DetectionConfig(), site.inventory)
    hour = site.readings(site.start_ms, site.at(HOUR))
    store.write_readings(hour)
    for minute in range(60):
        start_ms, end_ms = site.at(minute * MINUTE), site.at((minute + 1) * MINUTE)
        events = panel.observe(hour[(start_ms <= hour.times) & (hour.times < end_ms)])
        events += panel.tick(end_ms, MINUTE)
        states = map(panel.state, panel.devices)
        baselines = [point for state in states for point in baseline_points(state)]
        store.write_points([*map(alarm_points.alarm_event, events), *baselines])
    before = Site(1, [Zone("hall1", 1, ARRAY)], name="works", start_ms=site.at(-DAY), interval_s=1)
    store.write_readings(before.readings(before.start_ms, site.start_ms))
    store_a_year(store, before)
    return panel


def store_a_year(store: Store, site: Site) -> None:
    """A reading a minute, summarised as `import` and `nightly` leave them."""
    day = site.readings(site.start_ms, site.at(DAY))[::60]
    key = day.devices[0]
    for back in range(1, 365):
        earlier = replace(day, times=day.times - back * DAY_MS)
        store.write_readings(earlier)
        if back <= DAYS_OF_BASELINES:
            store.write_points(
                [
                    Point(
                        "baseline", {**key._asdict(), "channel": name}, time_ms, {"baseline": value}
                    )
                    for name, value in zip(day.channels, day.values[0].tolist(), strict=True)
                    for time_ms in earlier.times.tolist()
                ]
            )
    began = time.perf_counter()
    fill_hours(store, key, Span(site.start_ms - 365 * DAY_MS, site.start_ms))
    print(f"\nSummarising the year took {time.perf_counter() - began:.1f} s, once.")


@contextmanager
def console_for(panel: AlarmPanel, settings: Settings, broker: Mosquitto) -> Iterator[Process]:
    """A console process that shows the detector's fleet."""
    with ExitStack() as stack:
        publisher = stack.enter_context(Listener(broker.port))
        for alarm in panel.alarms():
            publisher.publish(topics.alarm(alarm.key, alarm.kind), alarm.model_dump_json(), True)
        for key in panel.devices:
            publisher.publish(topics.state(key), panel.state(key).model_dump_json(), True)
        stack.enter_context(background(partial(_beat, publisher), threading.Event()))
        command = [*FIREDAMP, "console", "--port", settings.console.port, "--broker", broker.url]
        command += ["--data-dir", settings.data_dir]
        command += ["--store", settings.store] if settings.store else []
        console = stack.enter_context(Process(command, settings.data_dir / "console.log"))
        yield console.wait_for_output("console at")


def _beat(publisher: Listener, stop: threading.Event) -> None:
    while not stop.wait(1):
        health = Monitor("stream").report()
        publisher.publish(topics.health("stream"), health.model_dump_json(), True)


def time_page(client: httpx.Client, console: Process, path: str, *, cached: bool) -> None:
    process = psutil.Process(console.child.pid)
    waits: list[float] = []
    cpu_s = 0.0
    while len(waits) < REPEATS and (not cached or sum(waits) < ENOUGH_S):
        if cached and waits:  # Let the console's copy of the store's answer expire.
            time.sleep(max(LONGER_THAN_CACHE_S, 10 * waits[-1]))
        cpu_before, began = sum(process.cpu_times()[:2]), time.perf_counter()
        client.get(path).raise_for_status()
        waits.append(time.perf_counter() - began)
        cpu_s += sum(process.cpu_times()[:2]) - cpu_before
    figures = statistics.median(waits), max(waits), cpu_s / len(waits)
    print(f"{path[:79]:80}", *(f"{1000 * figure:8.0f}" for figure in figures), flush=True)


def measure(devices: int, folder: Path, store_url: str | None) -> None:
    settings = Settings(data_dir=folder, store=store_url, console={"port": free_port()})
    with closing(open_store(settings)) as store:
        panel = judge(troubled_site(devices), store)
    address = f"http://127.0.0.1:{settings.console.port}"
    with (
        Mosquitto(folder / "broker") as broker,
        console_for(panel, settings, broker) as console,
        httpx.Client(base_url=address, timeout=60, trust_env=False) as client,
    ):
        wait_until(lambda: sum(client.get("/api/status").json()["devices"].values()) == devices)
        alarms = len(client.get("/api/alarms").json()["alarms"])
        title = f"{'InfluxDB' if store_url else 'SQLite'}, {devices} devices, {alarms} alarms (ms)"
        print(f"\n{title:80}", *(f"{name:>8}" for name in ("median", "slowest", "CPU")))
        for path in PAGES + FROM_STORE:
            time_page(client, console, path, cached=path in FROM_STORE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=1000)
    devices = parser.parse_args().devices
    with TemporaryDirectory() as name:
        measure(devices, Path(name) / "embedded", None)
        with InfluxDB(Path(name) / "influxdb") as influxdb:
            measure(devices, Path(name), influxdb.url)


if __name__ == "__main__":
    main()
