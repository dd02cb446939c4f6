"""Two ingest and two stream processes share a fleet, and a site moves from one to the other."""

from firedamp.alarms.replay import replay
from firedamp.bus.sender import Sender
from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import Inventory
from firedamp.simulator.events import HOUR, Leak
from firedamp.simulator.site import Site
from support.listener import Listener
from support.plant import ALARMS, events, order
from support.waiting import wait_until

LEAKS = [Leak("yard-1", 3 * HOUR, 2 * HOUR, ppm=400, every_s=6 * HOUR)]
SITES = [
    Site(seed, 3, LEAKS, name=name, start_ms=1_700_000_000_000) for seed, name in enumerate("abc")
]
# The partitions change at hour 4, in the middle of a leak.
SHIFTS = [((0, 4), ("a,b", "c")), ((4, 18), ("a", "b,c"))]


def by_site(leaks):
    return {site.name: [leak for leak in leaks if leak["site"] == site.name] for site in SITES}


def test_partitions_give_the_same_readings_and_alarms_as_one_detector(
    start_firedamp, mosquitto, influxdb
):
    whole = [site.readings(site.start_ms, site.at(18 * HOUR)) for site in SITES]
    expected = [
        event.model_dump(mode="json")
        for readings in whole
        for event in replay([readings], DetectionConfig(), Inventory())
        if event.kind == "leak"
    ]
    assert all(by_site(expected).values())

    servers = ("--broker", mosquitto.url, "--store", influxdb.url)
    with Listener(mosquitto.port, ALARMS) as bus:
        for (first_hour, last_hour), partitions in SHIFTS:
            services = [
                start_firedamp(name, *servers, "--sites", sites)
                for name in ("ingest", "stream")
                for sites in partitions
            ]
            for service in services:
                service.wait_for_output("watching" if "stream" in service.command else "listening")
            with Sender(mosquitto.address) as sender:
                for site in SITES:
                    sender.send(
                        site.readings(site.at(first_hour * HOUR), site.at(last_hour * HOUR))
                    )
                sender.finish()
            for site in SITES:
                # It is answered only after all that was sent before it.
                order(mosquitto, "reset", site.devices[0], kind="fault")
            assert [service.stop() for service in services] == [0] * 4
        wait_until(lambda: len(events(bus, "leak")) >= len(expected), "the alarms")
        assert by_site(events(bus, "leak")) == by_site(expected)
    assert influxdb.count("ch4_ppm") == sum(map(len, whole))
