"""Where and how much, from simulated readings to the incident's record."""

import math
from dataclasses import replace

import numpy as np
import pytest

from firedamp.detection.config import DetectionConfig
from firedamp.domain.ground import Ground
from firedamp.plume.dispersion import dilution
from firedamp.simulator.events import HOUR
from firedamp_schemas.times import MINUTE_MS
from support.outdoors import EQUIPMENT, Run, changed, incidents_of, leak, yard

PUMP = leak("pump", 1, 3, 3.0)


def holds(incident, kg_h):
    return incident.rate_low_kg_h < kg_h < incident.rate_high_kg_h


def metres_off(site, incident, point):
    return math.dist(site.ground.metres(incident.latitude, incident.longitude), point[:2])


@pytest.mark.parametrize("distance_m", [20, 200])
def test_a_plume_carries_all_of_its_gas(distance_m):
    angles, heights = np.linspace(-np.pi, np.pi, 361), np.linspace(0, 60, 241)
    turn, height = (each.ravel() for each in np.meshgrid(angles, heights))
    arc = np.column_stack([distance_m * np.sin(turn), distance_m * np.cos(turn), height])
    diluted = dilution(np.array([[0, 0, 2.0]]), arc, np.array([1.0]), np.array([0.25]))
    across = np.trapezoid(diluted.reshape(241, 361), distance_m * angles)
    assert np.trapezoid(across, heights) == pytest.approx(1, abs=0.01)


def test_a_release_is_one_incident_with_its_source_times_and_mass():
    site, readings = yard(PUMP)
    (incident,) = incidents_of(site, readings)
    assert (incident.origin, incident.source, incident.gas) == ("listed", "pump", "ch4")
    assert incident.source_probability > 0.9
    assert incident.start == pytest.approx(site.at(HOUR), abs=10 * MINUTE_MS)
    assert incident.end == pytest.approx(site.at(4 * HOUR), abs=10 * MINUTE_MS)
    assert holds(incident, 3.0)
    assert incident.mass_kg == pytest.approx(3 * incident.rate_kg_h, rel=0.1)


def test_the_first_estimate_comes_within_minutes_of_the_alarm():
    site, readings = yard(PUMP)
    raised_at = incidents_of(site, readings)[0].raised_at
    early = readings[readings.times < raised_at + 10 * MINUTE_MS]
    (incident,) = Run(site.inventory).observe(early).incidents
    assert incident.rate_kg_h
    assert incident.end is None


def test_a_release_goes_on_while_the_wind_points_away_from_every_sensor():
    site, readings = yard(leak("pump", 0.5, 7, 3.0), hours=9, sensors=3, veer=50)
    run = Run(site.inventory).observe(readings)
    in_alarm, longest_ms, cleared_at = set(), 0, None
    for event in (each for each in run.events if each.kind == "leak"):
        if event.active and not in_alarm and cleared_at:
            longest_ms = max(longest_ms, event.time - cleared_at)
        (in_alarm.add if event.active else in_alarm.discard)(event.device)
        cleared_at = event.time
    assert longest_ms > 1000 * DetectionConfig().incident_gap_s
    assert [each.source for each in run.finish()] == ["pump"]


def test_two_sources_at_once_are_two_incidents():
    found = incidents_of(*yard(leak("pump", 1, 4, 3.0), leak("valve", 1, 4, 5.0)))
    by_source = {each.source: each for each in found}
    assert (len(found), set(by_source)) == (2, {"pump", "valve"})
    assert holds(by_source["pump"], 3.0)
    assert holds(by_source["valve"], 5.0)


def test_another_source_straight_after_is_a_new_incident():
    first, second = incidents_of(*yard(leak("pump", 0.5, 2, 3.0), leak("valve", 2.5, 2, 3.0)))
    assert (first.source, second.source) == ("pump", "valve")
    assert first.end == pytest.approx(second.start, abs=20 * MINUTE_MS)


@pytest.mark.parametrize("rates", [(1.5, 9.0), (9.0, 1.5)])
def test_a_clear_change_of_rate_is_a_new_incident(rates):
    site, readings = yard(leak("pump", 0.5, 2.5, rates[0]), leak("pump", 3, 2.5, rates[1]))
    first, second = incidents_of(site, readings)
    assert first.end <= second.start == pytest.approx(site.at(3 * HOUR), abs=20 * MINUTE_MS)
    assert holds(first, rates[0])
    assert holds(second, rates[1])


@pytest.mark.parametrize("rates", [(1.5, 12.0), (12.0, 1.5)])
@pytest.mark.parametrize(("name", "factor"), [("ch4_ppm", 1), ("ch4_ppb", 1000)])
def test_an_alarm_that_spans_two_releases_gives_each_its_own_peak(rates, name, factor):
    site, readings = yard(leak("pump", 0.5, 2.5, rates[0]), leak("pump", 3, 2.5, rates[1]))
    found = incidents_of(site, changed(readings, "ch4_ppm", lambda each, _: factor * each, name))
    gas = factor * readings.values[:, readings.channels.index("ch4_ppm")]
    during = [(each.start <= readings.times) & (readings.times < each.end) for each in found]
    highest = [np.nanmax(gas[rows]) for rows in during]
    assert len(found) == 2
    assert [each.strongest.peak for each in found] == pytest.approx(highest, rel=0.02)


def test_gas_that_blows_in_names_no_equipment():
    (incident,) = incidents_of(*yard(leak((-220.0, -60.0, 2.0), 1, 3, 60.0), veer=20))
    assert (incident.origin, incident.source) == ("outside", None)


def test_a_leak_away_from_the_listed_equipment_names_none_of_it():
    site, readings = yard(leak((-35.0, -15.0, 2.0), 1, 4, 4.0))
    (incident,) = incidents_of(site, readings)
    assert (incident.origin, incident.source) == ("unlisted", None)


def test_with_no_list_the_region_holds_the_leak():
    site, readings = yard(PUMP)
    (incident,) = incidents_of(replace(site, equipment={}), readings)
    assert metres_off(site, incident, EQUIPMENT["pump"]) < 8
    corners = np.array([site.ground.metres(*each) for each in incident.region]) - PUMP.point[:2]
    (east, north), (next_east, next_north) = corners.T, np.roll(corners, -1, axis=0).T
    assert (east * next_north > north * next_east).all()


@pytest.mark.parametrize("degrees", [90, 217])
def test_a_site_that_is_turned_and_moved_gives_the_same_answer(degrees):
    site, readings = yard(PUMP)

    def turned(points):
        spin = np.exp(-1j * np.radians(degrees))
        spun = {name: (complex(*at[:2]) * spin, at[2]) for name, at in points.items()}
        return {name: (at.real, at.imag, height) for name, (at, height) in spun.items()}

    moved = replace(
        site,
        sensors=turned(site.sensors),
        equipment=turned(site.equipment),
        ground=Ground(-44.0, 179.9999),
    )
    (here,) = incidents_of(site, readings)
    (there,) = incidents_of(
        moved, changed(readings, "wind_direction", lambda values, _: (values + degrees) % 360)
    )
    assert there.source == here.source
    assert there.rate_kg_h == pytest.approx(here.rate_kg_h, rel=0.1)
    assert metres_off(moved, there, moved.equipment["pump"]) < 5


@pytest.mark.parametrize(
    ("channel", "name", "factor", "rate_factor"),
    [
        ("wind_speed", "wind_speed_kmh", 3.6, 1),
        ("wind_speed", "windSpeedKnots", 1.94384, 1),
        ("ch4_ppm", "methane_ppb", 1000, 1),
        ("ch4_ppm", "propane_ppm", 1, 44.10 / 16.04),
        ("pressure", "pressure", 0.8, 0.8),
    ],
)
def test_units_gases_and_thin_air_scale_the_rate(channel, name, factor, rate_factor):
    site, readings = yard(PUMP)
    (usual,) = incidents_of(site, readings)
    (other,) = incidents_of(site, changed(readings, channel, lambda each, _: factor * each, name))
    assert other.rate_kg_h == pytest.approx(rate_factor * usual.rate_kg_h, rel=0.02)


def test_a_raw_signal_gives_a_source_but_no_rate():
    site, readings = yard(PUMP)
    (incident,) = incidents_of(site, changed(readings, "ch4_ppm", lambda each, _: each, "mq4_raw"))
    assert (incident.source, incident.rate_kg_h, incident.mass_kg) == ("pump", None, None)


def test_calm_air_gives_an_incident_with_nothing_known():
    site, readings = yard(PUMP)
    (incident,) = incidents_of(site, changed(readings, "wind_speed", lambda each, _: each / 20))
    assert (incident.origin, incident.latitude, incident.rate_kg_h) == ("unknown", None, None)


def test_a_source_that_the_wind_never_carries_to_a_sensor_shows_as_blind():
    site, readings = yard(hours=3, sensors=4, direction=270, veer=3)
    equipment = {"upwind": (20.0, 0.0, 2.0), "downwind": (90.0, 0.0, 2.0)}
    run = Run(replace(site, equipment=equipment).inventory).observe(readings)
    (plan,) = run.panel.incidents.estimates.plans()
    upwind, downwind = (each.coverage["ch4"] for each in plan.sources)
    assert (upwind > 0.8, downwind) == (True, 0)
    assert plan.wind_direction == pytest.approx(270, abs=30)


def test_replay_says_how_well_each_source_was_covered(firedamp, tmp_path):
    sources = "source,latitude,longitude\nupwind,53.2,6.8996\ndownwind,53.2,6.9004\n"
    (tmp_path / "sources.csv").write_text(sources)
    (tmp_path / "devices.csv").write_text("device,latitude,longitude\nfence,53.2,6.9\n")
    (tmp_path / "firedamp.toml").write_text('inventory = "devices.csv"\nsources = "sources.csv"')
    rows = (
        f"{1_772_409_600 + 60 * n},fence,2.0{n % 3},3.{n % 5},{265 + n % 9}\n" for n in range(200)
    )
    (tmp_path / "log.csv").write_text(
        "time,device,ch4_ppm,wind_speed,wind_direction\n" + "".join(rows)
    )
    assert "1 kg/h of ch4 at default: downwind 0%, upwind 94%" in firedamp("replay", "log.csv")
