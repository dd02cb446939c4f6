"""Devices and servers misbehave, and each reading is judged and stored, or a fault says why not."""

import random
import time

from firedamp.domain.points import Point
from firedamp.domain.time import now_ms
from support.listener import Listener
from support.plant import ALARMS, events, fault_causes
from support.processes import run_firedamp
from support.waiting import wait_until

WEEK = 604_800_000
GAS = 20_000


class System:
    def __init__(self, start_firedamp, mosquitto, influxdb, bus):
        self.servers = ("--broker", mosquitto.url, "--store", influxdb.url)
        self.ingest = start_firedamp("ingest", *self.servers)
        self.stream = start_firedamp("stream", *self.servers)
        self.ingest.wait_for_output("listening")
        self.stream.wait_for_output("listening").wait_for_output("watching")
        self.influxdb, self.bus = influxdb, bus
        self._noise = random.Random(0)

    def send(self, device, time_ms, ppm, **others):
        values = {"ch4_ppm": ppm + self._noise.gauss(0, 0.05), **others}
        self.bus.publish(f"firedamp/plant/{device}/readings", {"time": time_ms, "values": values})

    def stores(self, device, count):
        def stored():
            series = self.influxdb.execute(f"SELECT ch4_ppm FROM reading WHERE device = '{device}'")
            return series[0]["values"] if series else []

        wait_until(lambda: len(stored()) == count, f"{count} readings of {device}")
        return stored()

    def alarms_on(self, device):
        return wait_until(lambda: events(self.bus, "limit", device, "raised"), f"{device}'s alarm")

    def shows(self, device, cause):
        wait_until(lambda: cause in fault_causes(self.bus, device), f"{device}: {cause}")


def a_clock_stands_or_counts_minutes(system):
    start = now_ms() // 60_000 * 60_000 - 240_000
    for second in range(200):
        ppm = 2 if second < 150 else GAS
        system.send("stuck", start, ppm)
        system.send("coarse", start + second // 60 * 60_000, ppm)
    for device in ("stuck", "coarse"):
        system.alarms_on(device)
        system.shows(device, "clock")
        system.stores(device, 200)


def a_clock_is_five_minutes_fast(system):
    for number in range(130):
        system.send("fast", now_ms() + 300_000 + (30_000 if number % 4 == 3 else -30_000), 2)
        time.sleep(0.005)
    system.send("fast", now_ms() + 270_000, GAS)
    system.stores("fast", 131)
    system.shows("fast", "clock")
    assert len(events(system.bus, "fault", "fast", "raised")) == 1


def a_device_passes_its_limit_of_names(system):
    start = now_ms() - 200_000
    for second in range(160):
        system.send(
            "chatty", start + second * 1000, 2 if second < 150 else GAS, **{f"n{second}": 1}
        )
    system.alarms_on("chatty")
    system.shows("chatty", "unread")
    system.stores("chatty", 160)


def times_are_scattered_over_decades(system):
    rows = [[now_ms() - week * WEEK, 2] for week in range(1300)]
    system.bus.publish("firedamp/plant/wild/readings", {"channels": ["ch4_ppm"], "rows": rows})
    system.shows("wild", "unread")
    assert len(system.influxdb.execute("SHOW SHARD GROUPS")[0]["values"]) <= 2


def influxdb_refuses_a_field(system):
    times = range(now_ms() - 30_000, now_ms(), 1000)[:30]
    system.influxdb.store().write_points([Point("reading", {}, at, {"mode": "a"}) for at in times])
    for time_ms in times:
        system.send("typed", time_ms, 2, mode=1)
    system.stores("typed", 30)


def a_second_stream_starts_elsewhere(system, folder):
    second = run_firedamp("stream", *system.servers, "--data-dir", folder, timeout_s=120)
    assert second.returncode == 1
    assert "another stream is already running on the broker" in second.stderr
    assert system.stream.output.count("listening") == 1


def readings_without_times_wait_for_both_services(system):
    def send(count, ppm):
        for _ in range(count):
            system.send("timeless", None, ppm)
            time.sleep(0.2)

    send(8, 2)
    assert (system.ingest.stop(), system.stream.stop()) == (0, 0)
    send(12, GAS)
    system.ingest.start()
    system.stream.start()
    system.alarms_on("timeless")
    times = [time_ms for time_ms, _ in system.stores("timeless", 20)]
    assert times[-1] - times[8] > 1000


def test_each_reading_is_judged_and_stored_or_a_fault_says_why(
    start_firedamp, mosquitto, influxdb, tmp_path
):
    with Listener(mosquitto.port, ALARMS) as bus:
        system = System(start_firedamp, mosquitto, influxdb, bus)
        influxdb_refuses_a_field(system)
        a_clock_stands_or_counts_minutes(system)
        a_clock_is_five_minutes_fast(system)
        a_device_passes_its_limit_of_names(system)
        times_are_scattered_over_decades(system)
        a_second_stream_starts_elsewhere(system, tmp_path / "elsewhere")
        system.shows("ingest", "refused")
        readings_without_times_wait_for_both_services(system)
