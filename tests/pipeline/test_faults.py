"""One running system meets one trouble after another.

Each must show as a fault, and during each a leak at another device must still raise its alarm.
"""

import resource
import signal
import sys
import time
from itertools import count

from support import shifted_clock
from support.listener import Listener
from support.plant import ALARMS, Sensor, events, fault_causes
from support.waiting import wait_until

SHIFTED = (sys.executable, shifted_clock.__file__)


class System:
    def __init__(self, start_firedamp, mosquitto, influxdb, bus):
        servers = ("--broker", mosquitto.url, "--store", influxdb.url)
        self.ingest = start_firedamp("ingest", *servers).wait_for_output("listening")
        self.stream = start_firedamp("stream", *servers, program=SHIFTED).wait_for_output(
            "watching"
        )
        self.mosquitto, self.influxdb, self.bus = mosquitto, influxdb, bus
        self.readings_sent = 0
        self._numbers = count()

    def leak_is_noticed(self):
        device = f"witness-{next(self._numbers)}"
        sensor = Sensor(self.bus, device, start_ms=int(time.time() - 1260) * 1000)
        sensor.send(1200)
        sensor.send(60, ppm=40)
        self.readings_sent += 1260
        return wait_until(lambda: events(self.bus, "leak", device, "raised"), "the witness's leak")

    def shows(self, device, cause, present=True):
        wait_until(
            lambda: (cause in fault_causes(self.bus, device)) == present, f"{device}: {cause}"
        )


def hang_the_database(system):
    system.influxdb.signal(signal.SIGSTOP)
    assert system.leak_is_noticed()
    system.shows("ingest", "store")
    system.influxdb.signal(signal.SIGCONT)
    system.shows("ingest", "store", present=False)


def fill_the_disk(system):
    def limit_files(size):
        for service in (system.ingest, system.stream):
            limits = (size, resource.RLIM_INFINITY)
            resource.prlimit(service.child.pid, resource.RLIMIT_FSIZE, limits)

    limit_files(4096)
    assert system.leak_is_noticed()
    system.shows("stream", "disk")
    system.shows("ingest", "disk")
    limit_files(resource.RLIM_INFINITY)
    system.shows("stream", "disk", present=False)
    system.shows("ingest", "disk", present=False)


def step_the_clock_back(system):
    system.stream.signal(signal.SIGUSR1)
    system.shows("stream", "clock")
    assert system.leak_is_noticed()
    assert not any("clock" in fault_causes(system.bus, f"witness-{n}") for n in range(9))


def flood_from_one_device(system):
    def flooded():
        rows = [[int(time.time() * 1000) - n, 5] for n in range(500)]
        system.bus.publish("firedamp/plant/noisy/readings", {"channels": ["co2"], "rows": rows})
        return "flood" in fault_causes(system.bus, "noisy")

    wait_until(flooded, "the flood's fault")
    assert system.leak_is_noticed()
    system.shows("noisy", "flood", present=False)


def crash_the_broker(system):
    wait_until(lambda: system.influxdb.count("ch4_ppm") == system.readings_sent)
    system.mosquitto.kill()
    system.mosquitto.start()
    system.shows("stream", "gap")
    wait_until(lambda: system.ingest.output.count("listening") == 2)
    assert system.leak_is_noticed()


def test_each_trouble_is_a_visible_fault_and_hides_no_leak(start_firedamp, mosquitto, influxdb):
    with Listener(mosquitto.port, ALARMS) as bus:
        system = System(start_firedamp, mosquitto, influxdb, bus)
        for trouble in (
            hang_the_database,
            fill_the_disk,
            flood_from_one_device,
            step_the_clock_back,
            crash_the_broker,
        ):
            trouble(system)
    wait_until(lambda: influxdb.count("ch4_ppm") == system.readings_sent, "every reading")
    assert (system.ingest.stop(), system.stream.stop()) == (0, 0)
