"""Which alarms make one incident, and what its record says."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firedamp.alarms.incidents import reviews
from firedamp.domain.errors import FiredampError
from firedamp.files.incident_table import incidents_as_csv
from firedamp_schemas.commands import Command
from firedamp_schemas.times import MINUTE_MS
from support import detection
from support.detection import SENSOR, START_MS, Bench
from support.incidents import exposure, incident, new_book

HOUR, DAY = 60, 1440


def in_order(*exposures):
    return sorted((event for events in exposures for event in events), key=lambda one: one.time)


def records_of(*exposures):
    book = new_book()
    book.note(in_order(*exposures))
    return sorted(book.take_changes(), key=lambda record: record.start)


def minutes(record):
    end = None if record.end is None else (record.end - START_MS) / MINUTE_MS
    return (record.start - START_MS) / MINUTE_MS, end


def test_a_plume_that_moves_and_pauses_is_one_incident():
    (record,) = records_of(
        exposure("a", 0, 20), exposure("b", 15, 40, peak=90), exposure("a", 65, 100, peak=20)
    )
    assert minutes(record) == (0, 90)  # The last alarm took 10 minutes to clear.
    assert (record.first, record.size, record.alarms) == ("a", 2, 3)
    assert [(one.device, one.peak, one.alarms) for one in record.sensors] == [
        ("b", 90, 1),
        ("a", 20, 2),
    ]


def test_a_long_pause_or_another_zone_is_another_incident():
    found = records_of(exposure("a", 0, 20), exposure("b", 5, 20, zone="yard"), exposure("a", 51))
    assert list(map(minutes, found)) == [(0, 10), (5, 10), (51, None)]


def test_a_sensor_that_puffs_keeps_no_incident_going_for_more_than_a_day():
    found = records_of(*(exposure("a", at, at + 11) for at in range(0, 5 * DAY, 20)))
    assert len(found) == 5
    assert all(end - start <= DAY + 1 for start, end in map(minutes, found))


def test_much_more_gas_in_a_new_place_is_its_own_incident():
    puffs = [exposure("a", at, at + 11) for at in range(0, 12 * HOUR, 20)]
    routine, release = records_of(*puffs, exposure("b", 11 * HOUR + 5, peak=3000))
    assert (routine.size, routine.alarms, routine.strongest.peak) == (1, len(puffs), 10)
    assert (release.first, release.alarms, release.end) == ("b", 1, None)


def test_gas_that_never_goes_is_one_incident_for_days():
    eddies = [exposure("b", at, at + 30) for at in range(10, 3 * DAY, 3 * HOUR)]
    (record,) = records_of(exposure("a", 0, 3 * DAY), *eddies)
    assert record.alarms == 1 + len(eddies)


def test_an_alarm_that_a_dead_sensor_holds_swallows_no_later_leak():
    found = records_of(exposure("a", 0), exposure("b", 5, 30), exposure("b", 9 * DAY, 9 * DAY + 30))
    assert list(map(minutes, found)) == [(0, None), (9 * DAY, 9 * DAY + 20)]


def test_a_backlog_moves_the_start_and_keeps_the_id():
    book, live = new_book(), exposure("a", 20, 60)
    book.note(live + exposure("b", 10, 25, late=True) + exposure("b", -DAY, 20 - DAY, late=True))
    record, earlier = book.take_changes()
    assert (record.id, record.raised_at, record.first) == (live[0].id, live[0].time, "b")
    assert (minutes(record), minutes(earlier)) == ((10, 50), (-DAY, 10 - DAY))


def test_a_falling_resistance_compares_with_a_rising_concentration():
    (record,) = records_of(exposure("a", 0, peak=6), exposure("b", 1, peak=1e4, baseline=5e4))
    assert record.strongest.device == "b"


def test_an_alarm_that_stood_through_an_upgrade_keeps_its_incident():
    (record,) = records_of(*(exposure(name, 0, 30, incident="old")[1:] for name in "ab"))
    assert (record.id, record.size, minutes(record)) == ("old", 2, (0, 20))


_SPELLS = st.lists(st.tuples(st.integers(1, 900), st.integers(10, 900), st.integers(3, 900)))


@given(st.dictionaries(st.sampled_from("abc"), _SPELLS))
def test_each_alarm_has_one_incident_and_a_restart_changes_none(spells):
    def script():
        exposures = []
        for device, own in spells.items():
            end = 0
            for pause, length, peak in own:
                exposures.append(exposure(device, end + pause, end := end + pause + length, peak))
        return in_order(*exposures)

    book, events = new_book(), script()
    book.note(events)
    expected = {record.id: record for record in book.take_changes()}
    assert sum(record.alarms for record in expected.values()) == len(events) / 2
    assert {event.incident.id for event in events} == expected.keys()
    assert all(record.start <= record.end for record in expected.values())

    found, saved, repeated = {}, [], script()
    for event in repeated:
        book = new_book()
        for key, record in saved:
            book.restore(key, record)
        book.note([event])
        found |= {record.id: record for record in book.take_changes()}
        saved = list(book.snapshot())
    assert (found, repeated) == (expected, events)


def test_the_panel_dates_a_release_and_follows_its_peak():
    bench = Bench()
    bench.hold(detection.HOUR)
    began_ms = bench.now_ms
    for level in (200, 300, 500):
        bench.hold(10 * detection.MINUTE, level)
        bench.wait(0)  # Nobody answers, which is no part of the record.
        (record,) = bench.panel.incidents.take_changes()
        assert (record.end, record.strongest.peak) == (None, pytest.approx(level, rel=0.05))
        bench.restart()
    ended_ms = bench.now_ms
    bench.hold(detection.HOUR)
    (record,) = bench.panel.incidents.take_changes()
    assert (record.start, record.end) == pytest.approx((began_ms, ended_ms), abs=2 * MINUTE_MS)
    assert (record.strongest.device, record.strongest.channel) == (SENSOR.device, "gas")
    assert {event.incident.id for event in bench.events if event.kind == "leak"} == {record.id}


def test_test_gas_is_no_incident_unless_it_outlasts_the_test():
    bench = Bench()
    bench.hold(detection.HOUR)
    assert bench.command("out_of_service", reason="checks").ok
    bench.hold(5 * detection.MINUTE, 300)
    assert bench.latest("leak").active
    assert bench.panel.incidents.take_changes() == []
    assert bench.command("in_service").ok
    (record,) = bench.panel.incidents.take_changes()
    assert bench.latest("leak").incident.id == record.id


def review(record, at_minute=60, **fields):
    wall_ms = START_MS + at_minute * MINUTE_MS
    fields = {"id": str(at_minute), "author": "shift", "expires": wall_ms, **fields}
    return reviews.reviewed(record, Command(action="review", incident="i", **fields), wall_ms)


def test_a_later_verdict_replaces_an_earlier_one_and_both_stay_on_record():
    record = review(incident(), verdict="false", cause="steam", note="first look")
    record = review(record, 90, verdict="leak", repair="new gasket")
    record = review(record, 500 * DAY, repair="new gasket, part 7", note="audited")
    record = reviews.revised(record, incident(mass_kg=3.5))
    assert (record.verdict, record.cause, record.mass_kg) == ("leak", "steam", 3.5)
    assert (record.repair, record.repaired_at) == ("new gasket, part 7", START_MS + 90 * MINUTE_MS)
    assert [one.verdict for one in record.reviews] == ["false", "leak", None]
    assert [one.note for one in record.notes] == ["first look", "audited"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"repaired_at": START_MS + DAY * MINUTE_MS}, "in the future"),
        ({"repaired_at": START_MS - HOUR * MINUTE_MS}, "cannot come before"),
        ({"note": "late", "expires": START_MS}, "expired"),
        ({}, "needs a verdict"),
    ],
)
def test_a_review_that_makes_no_sense_is_refused(fields, cause):
    with pytest.raises((FiredampError, ValueError), match=cause):
        review(incident(), **fields)


def test_the_csv_has_its_fixed_columns_and_keeps_text_as_text():
    record = review(incident(longitude=-105.14, end=None), cause='=1+1,"\n2')
    header, row = csv.reader(io.StringIO(incidents_as_csv([record])))
    assert ",".join(header).startswith(
        "id,site,zone,start,end,source,latitude,longitude,"
        "rate_kg_h,rate_low_kg_h,rate_high_kg_h,mass_kg,"
    )
    assert row[3:12] == ["2027-01-15T08:00:00.000Z", "", "", "", "-105.14", "", "", "", ""]
    assert row[header.index("cause")] == "'=1+1,\"\n2"
