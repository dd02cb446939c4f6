"""The same readings give the same events, wherever batches are cut and snapshots are taken."""

import numpy as np
import pytest

from firedamp.alarms.panel import AlarmPanel
from firedamp.alarms.replay import replay
from firedamp.detection.config import DetectionConfig
from firedamp.domain.errors import FiredampError
from firedamp.domain.inventory import ChannelProfile, Inventory
from firedamp.simulator.events import DAY, Ageing, Fault, Leak, PowerCut
from firedamp.simulator.sensors import ARRAY, CARBON_MONOXIDE, METHANE
from firedamp.simulator.site import Site, Zone
from support.detection import HOUR, MINUTE, Bench, changes


@pytest.fixture(scope="module")
def site():
    zones = [Zone("yard", 3, METHANE), Zone("store", 2, ARRAY), Zone("garage", 1, CARBON_MONOXIDE)]
    script = [
        Leak("yard-2", DAY, HOUR, every_s=1.3 * DAY),
        Leak("store-1", 2 * DAY, HOUR, gas="acetone", ppm=30),
        Leak("garage-1", DAY, 9 * HOUR, gas="co", ppm=50),
        Ageing("yard-3", 0, 5 * DAY, fraction=0.03),
        PowerCut("yard-1", 3 * DAY, 5 * HOUR),
        Fault("store-2", 4 * DAY, 3 * HOUR, kind="frozen"),
    ]
    return Site(7, zones, script)


@pytest.fixture(scope="module")
def readings(site):
    return site.readings(site.at(0), site.at(6 * DAY))


@pytest.fixture(scope="module")
def events(site, readings):
    return list(replay([readings], DetectionConfig(), site.inventory))


def cut(readings, seed, pieces):
    edges = np.sort(np.random.default_rng(seed).integers(0, len(readings), pieces))
    return [readings[rows] for rows in np.split(np.arange(len(readings)), edges)]


def test_the_script_gives_gas_alarms_and_faults(events):
    assert {event.kind for event in events} == {"leak", "limit", "fault"}


@pytest.mark.parametrize("seed", range(3))
def test_cuts_change_nothing(site, readings, events, seed):
    assert list(replay(cut(readings, seed, 300), DetectionConfig(), site.inventory)) == events


def test_snapshots_change_nothing(site, readings, events):
    found, records = [], []
    for batch in cut(readings, 0, 40):
        panel = AlarmPanel(DetectionConfig(), site.inventory, recorded=True)
        for key, record in reversed(records):
            panel.restore(key, record)
        found += panel.observe(batch)
        records = list(panel.snapshot())
    assert found == events


def test_live_running_gives_the_leak_events_of_a_replay(site, readings, events):
    panel = AlarmPanel(DetectionConfig(), site.inventory)
    found = [event for batch in readings.chunks(999) for event in panel.observe(batch)]
    assert [one for one in found if one.kind == "leak"] == [
        one for one in events if one.kind == "leak"
    ]
    assert [one for batch in readings.chunks(999) for one in panel.observe(batch)] == []


def test_a_zone_has_one_incident_for_each_release(events):
    yard = [event for event in events if event.kind == "leak" and event.zone == "yard"]
    last = {event.incident.id: event.incident for event in yard}
    assert [(one.strongest, one.size) for one in last.values()] == [("yard-2", 3)] * 4
    for incident in last.values():
        opening = next(event for event in yard if event.incident.id == incident.id)
        assert (opening.id, opening.device) == (incident.id, incident.first)


def test_a_restart_during_an_exposure_keeps_the_baseline_and_the_alarm():
    bench = Bench()
    bench.hold(HOUR)
    bench.hold(MINUTE, 200)
    before = bench.state()
    bench.restart()
    assert bench.state() == before
    bench.hold(HOUR, 200)
    bench.hold(HOUR)
    assert changes(bench.events, "leak") == ["raised", "cleared"]


@pytest.mark.parametrize("damage", [lambda r: r[:-1], lambda r: b"", lambda r: b"\77" + r[1:]])
def test_a_damaged_record_is_refused_and_harms_nothing(damage):
    bench = Bench()
    bench.hold(HOUR)
    before = bench.state()
    for key, record in list(bench.panel.snapshot()):
        with pytest.raises(FiredampError, match="saved state of plant"):
            bench.panel.restore(key, damage(record))
    assert bench.state() == before


def test_new_settings_win_over_saved_ones():
    bench = Bench()
    bench.hold(HOUR)
    bench.hold(MINUTE, 200)
    bench.inventory = Inventory(channels={"gas": ChannelProfile(low=150, twa=500)})
    bench.restart()
    assert [event.kind for event in bench.hold(1, 200)] == ["limit"]
    bench.inventory = Inventory(channels={"gas": ChannelProfile(role="unwatched")})
    bench.restart()
    assert [event.event for event in bench.wait(1)] == ["cleared", "cleared"]
