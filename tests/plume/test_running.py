"""Batches, restarts, clocks and broken instruments."""

from dataclasses import replace

import numpy as np
import pytest

from firedamp.domain.inventory import Inventory
from firedamp.plume.reassessment import Reassessment
from firedamp.simulator.events import HOUR
from firedamp_schemas.commands import Command
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import DAY_MS, MINUTE_MS
from support.outdoors import Run, changed, incidents_of, leak, yard

PUMP = leak("pump", 1, 3, 3.0)


def faults(site, readings):
    events = Run(site.inventory).observe(readings).events
    return [each for each in events if each.kind == "fault" and each.device in {"mast", "_network"}]


def test_batches_and_restarts_change_nothing():
    site, readings = yard(leak("pump", 0.5, 2, 3.0), leak("valve", 2.5, 2, 3.0))
    random, run = np.random.default_rng(0), Run(site.inventory)
    for rows in np.split(np.arange(len(readings)), np.sort(random.choice(len(readings), 150))):
        run.observe(readings[rows])
        if random.random() < 0.1:
            run.restart()
    assert run.finish() == incidents_of(site, readings)


def test_new_positions_end_the_release_that_was_being_followed():
    site, readings = yard(PUMP)
    run = Run(site.inventory).observe(readings[readings.times < site.at(4.4 * HOUR)])
    assert run.incidents[0].end is None
    run.restart(replace(site, equipment={}).inventory)
    run.observe(readings[readings.times >= site.at(4.4 * HOUR)])
    assert run.incidents[0].end == pytest.approx(site.at(4 * HOUR), abs=10 * MINUTE_MS)


@pytest.mark.parametrize(("late_ms", "ahead_ms"), [(8 * MINUTE_MS, 0), (0, 400 * DAY_MS)])
def test_a_slow_link_or_one_wrong_clock_does_not_lose_the_estimate(late_ms, ahead_ms):
    site, readings = yard(PUMP)
    is_mast, is_wrong = (readings.device_index == index for index in (len(site.sensors), 7))
    started = readings.times > site.start_ms
    arrival = np.argsort(readings.times + late_ms * (is_mast & started), kind="stable")
    sent = replace(readings, times=readings.times + ahead_ms * is_wrong)[arrival]
    (incident,) = incidents_of(site, sent)
    assert incident.source == "pump"
    assert incident.rate_kg_h == pytest.approx(incidents_of(site, readings)[0].rate_kg_h, rel=0.05)


def test_names_match_the_inventory_in_any_letter_case():
    site, readings = yard(PUMP)
    shouted = tuple(DeviceKey(key.site.upper(), key.device.upper()) for key in readings.devices)
    (incident,) = incidents_of(site, replace(readings, devices=shouted))
    assert (incident.site, incident.source) == ("SIMULATED", "pump")


def test_a_sensor_out_of_service_is_left_out():
    site, readings = yard(PUMP)
    run = Run(site.inventory).observe(readings[readings.times < site.at(HOUR / 2)])
    for key in site.devices[:-1]:
        command = Command(
            id="a",
            action="out_of_service",
            author="tester",
            reason="on the bench",
            expires=site.at(HOUR),
        )
        assert run.panel.apply(key, command, site.at(HOUR / 2))[0].ok
    run.observe(readings[readings.times < site.at(2 * HOUR)][len(site.devices) * 30 :])
    assert not run.panel.incidents.estimates.sites[site.name].under_way()


def test_a_failure_of_the_estimate_costs_no_alarm(monkeypatch):
    site, readings = yard(PUMP)
    unplaced = [
        each.model_copy(update={"latitude": None}) for each in site.inventory.devices.values()
    ]
    expected = Run(Inventory(unplaced)).observe(readings)
    monkeypatch.setattr(Reassessment, "run", lambda _: 1 / 0)
    run = Run(site.inventory).observe(readings)
    assert [each for each in run.events if each.kind == "leak"] == expected.events
    assert run.finish() == expected.finish()


@pytest.mark.parametrize(
    ("channel", "broken", "words"),
    [
        ("wind_direction", 123.0, "direction is stuck"),
        ("wind_direction", np.nan, "direction is missing"),
        ("wind_direction", -9999.0, "direction is missing"),
        ("wind_speed", 0.0, "speed is stuck"),
    ],
)
def test_a_broken_wind_instrument_is_a_fault_until_it_works(channel, broken, words):
    site, readings = yard()
    spoilt = changed(readings, channel, lambda each, h: np.where(abs(h - 3) < 2, broken, each))
    raised, cleared = faults(site, spoilt)
    assert words in raised.summary
    assert not cleared.active
    assert cleared.time == pytest.approx(site.at(5 * HOUR), abs=3 * MINUTE_MS)


def test_a_weather_station_that_is_removed_does_not_come_back_as_a_fault():
    site, readings = yard()
    listed = [each for each in site.inventory.devices.values() if each.device != "mast"]
    is_early = readings.times < site.at(HOUR)
    run = Run(Inventory(listed, equipment=site.inventory.equipment)).observe(readings[is_early])
    command = Command(id="a", action="forget", author="tester", expires=site.at(HOUR))
    assert run.panel.apply(site.devices[-1], command, site.at(HOUR))[0].ok
    run.observe(readings[~is_early & (readings.device_index < len(site.sensors))])
    assert site.devices[-1] not in run.panel.devices
    assert "sends the wind" in [each for each in run.events if each.kind == "fault"][-1].summary


def test_a_vane_may_rest_in_a_calm():
    site, readings = yard()
    calm = changed(readings, "wind_speed", lambda each, _: 0 * each)
    assert not faults(site, changed(calm, "wind_direction", lambda each, _: 40.0))


def test_listed_equipment_with_no_wind_at_all_is_a_fault():
    site, readings = yard(PUMP)
    site_without_mast = readings[readings.device_index < len(site.sensors)]
    assert any("sends the wind" in each.summary for each in faults(site, site_without_mast))
    assert all(each.origin == "unknown" for each in incidents_of(site, site_without_mast))


def test_a_site_has_its_plan_before_it_reports():
    site, readings = yard(PUMP)
    run = Run(site.inventory)
    (before,) = run.panel.incidents.estimates.plans()
    (after,) = run.observe(readings[:500]).panel.incidents.estimates.plans()
    assert (before.time, before.wind_speed) == (None, None)
    assert before.sensors == after.sensors
    assert [each.source for each in before.sources] == ["pump", "tank", "valve"]
