"""Restarts after which the snapshot and the journal no longer give what people were told."""

import pytest

from firedamp.runtime.judging.relearning import relearn
from support.detection import HOUR, MINUTE
from support.rig import Rig


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    rig.hold(HOUR)
    rig.order("calibrate", gas_lot="first")
    rig.hold(HOUR)
    rig.give(snapshot=True)
    return rig


@pytest.fixture
def leaking(rig):
    rig.hold(MINUTE, 130)
    rig.order("bump_test", passed=False)
    rig.order("acknowledge", kind="leak")
    rig.order("shelve", kind="fault", reason="on order", duration_s=86_400)
    return rig


def outlasts_its_gas_only(rig):
    assert ("leak", "cleared") not in rig.hold(HOUR, 130)
    assert ("leak", "cleared") in rig.hold(2 * HOUR)
    assert rig.state().alarms == ["fault"]


def test_a_crash_alone_announces_nothing(leaking):
    before = leaking.told()
    assert leaking.start() == []
    assert (leaking.told(), leaking.problems()) == (before, {})


def test_a_set_point_lowered_during_a_crash_is_announced_once(rig):
    rig.hold(MINUTE)
    assert rig.start(high=50) == [("limit", "raised")]
    before = rig.told()
    assert rig.start(high=50) == []
    assert rig.told() == before


def test_a_set_point_raised_during_a_crash_clears_its_alarm(rig):
    rig.start(low=50)
    assert rig.hold(MINUTE) == [("limit", "raised")]
    assert rig.start(low=500) == [("limit", "cleared")]


@pytest.mark.parametrize("sensitivity", [0.1, 0.7, 1.5])
def test_a_leak_that_the_replay_judges_otherwise_is_the_same_alarm(leaking, sensitivity):
    before = leaking.told()
    assert set(leaking.start(sensitivity=sensitivity)) <= {("leak", "updated")}
    assert leaking.told() == before
    outlasts_its_gas_only(leaking)


@pytest.mark.parametrize("snapshot", [True, False])
def test_lost_learning_is_set_aside_and_rebuilt_from_the_readings(leaking, snapshot):
    leaking.give(snapshot=snapshot)
    before = leaking.told()
    leaking.database.query("UPDATE snapshot SET record = x'00' WHERE key = 'plant/sensor'")
    assert leaking.start() == []
    assert leaking.told() == before
    assert "cannot be read" in leaking.problems()["state"]
    leaking.hold(HOUR, 130)
    leaking.give(snapshot=True)

    leaking.start()  # It is still owed its history.
    engine = leaking.engine
    engine.offer(relearn(leaking.new_panel(), leaking.store, engine.lessons.get(), engine.panel))
    leaking.tick()
    leaking.start()
    assert leaking.engine.lessons.empty()
    assert leaking.state().channels["gas"].baseline == pytest.approx(100, abs=2)
    assert leaking.told() == before
    assert leaking.database.query("SELECT key, data FROM set_aside") == [("plant/sensor", b"\0")]
    outlasts_its_gas_only(leaking)


def test_a_journal_that_cannot_be_read_costs_no_record(leaking):
    before = leaking.told()
    leaking.database.query("""UPDATE journal SET input = CAST('{"kind":"new"}' AS BLOB)""")
    assert leaking.start() == []
    assert leaking.told() == before
    assert "journal" in leaking.problems()["state"]
    outlasts_its_gas_only(leaking)


@pytest.mark.parametrize("junk", ["{", '{"time":"never"}'])
def test_records_are_never_trimmed_and_a_bad_one_costs_no_other(rig, junk):
    for number in range(30):
        rig.order("bump_test", passed=True, gas_lot=f"lot-{number}")
    rig.database.query("UPDATE record SET body = ? WHERE body LIKE '%lot-3\"%'", junk)
    rig.start()
    lots = "SELECT json_extract(body, '$.gas_lot') FROM record WHERE field = 'maintenance'"
    assert [lot for (lot,) in rig.database.query(f"{lots} ORDER BY item")] == [
        "first",
        *(f"lot-{number}" for number in range(30) if number != 3),
    ]
    assert rig.database.query("SELECT data FROM set_aside") == [(junk,)]


@pytest.mark.parametrize("stopped", [True, False])
def test_a_site_takes_its_records_to_another_worker_and_back(leaking, stopped):
    for sites in (["plant"], []):
        leaking.order("bump_test", passed=False, gas_lot=f"for {sites}")
        leaking.give(snapshot=stopped)
        before = leaking.told()
        assert leaking.start(sites) == []
        assert leaking.told() == before
    outlasts_its_gas_only(leaking)
