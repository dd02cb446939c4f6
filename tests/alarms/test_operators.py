import pytest

from firedamp_schemas.commands import Command
from firedamp_schemas.names import DeviceKey
from support.detection import DAY, HOUR, MINUTE, SENSOR, Bench, changes, raised


@pytest.fixture
def bench():
    bench = Bench(silent_after_s=1e9)
    bench.hold(HOUR)
    return bench


def expose(bench, level=200, duration=5 * MINUTE, channel="gas"):
    events = bench.hold(duration, level, channel=channel) + bench.hold(HOUR, channel=channel)
    return [(one.event, one.severity) for one in events if one.event != "cleared"]


def test_an_alarm_that_gets_worse_needs_acknowledging_again(bench):
    bench.hold(MINUTE, 120)
    assert bench.command("acknowledge", kind="leak").ok
    assert (bench.latest("leak").acknowledged, bench.latest("leak").author) == (True, "operator")
    bench.hold(MINUTE, 400)
    assert changes(bench.events, "leak") == ["raised", "acknowledged", "escalated"]
    assert len({event.id for event in bench.events}) == 1
    assert not bench.latest("leak").acknowledged


def test_an_alarm_that_ended_unseen_stays_on_the_list(bench):
    expose(bench)
    assert bench.latest("leak").needs_attention
    bench.command("acknowledge")
    assert not bench.latest("leak").needs_attention


@pytest.mark.parametrize("answered", [True, False])
def test_an_unanswered_alarm_escalates_once(bench, answered):
    bench.hold(MINUTE, 120)
    bench.wait(1)
    if answered:
        bench.command("acknowledge")
    bench.restart()
    events = bench.wait(15 * MINUTE) + bench.wait(HOUR)
    assert [(one.event, one.severity) for one in events] == [("escalated", "high")] * (not answered)


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ({"action": "acknowledge", "expires": 0}, "expired"),
        ({"action": "acknowledge", "alarm_id": "older"}, "no longer the latest"),
        ({"action": "acknowledge", "device": DeviceKey("plant", "typo")}, "no device plant/typo"),
        ({"action": "acknowledge", "kind": "drift"}, "no drift alarm"),
        ({"action": "reset"}, "no latched alarm"),
        (
            {"action": "shelve", "kind": "leak", "reason": "x", "duration_s": 1e300},
            "7 days at most",
        ),
        ({"action": "unshelve", "kind": "leak"}, "not shelved"),
        ({"action": "in_service"}, "is in service"),
        ({"action": "mark_harmless", "kind": "limit", "reason": "x"}, "only a leak"),
        ({"action": "revoke_mark", "mark": "mark-9"}, "no mark"),
        ({"action": "calibrate", "channel": "co"}, "no gas channel"),
        ({"action": "name", "signature": "gas-1", "name": "x"}, "no signature"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(bench, fields, refusal):
    bench.hold(MINUTE, 200)
    before = bench.state(), bench.panel.alarms()
    result = bench.command(**fields)
    assert not result.ok
    assert refusal in result.message
    assert (bench.state(), bench.panel.alarms()) == before


def test_shelving_stays_visible_survives_a_restart_and_expires(bench):
    bench.hold(MINUTE, 200)
    bench.command("shelve", kind="leak", reason="painting", duration_s=HOUR)
    shelved = bench.latest("leak")
    assert (shelved.active, shelved.annunciated, shelved.reason) == (True, False, "painting")
    bench.restart()
    assert bench.wait(30 * MINUTE) == []
    (back,) = bench.wait(30 * MINUTE)
    assert (back.event, back.annunciated, back.acknowledged) == ("unshelved", True, False)


def test_out_of_service_records_alarms_but_neither_annunciates_nor_learns(bench):
    bench.command("out_of_service", reason="on the workbench")
    bench.hold(5 * HOUR, 104)
    bench.hold(MINUTE, 200)
    assert (bench.state().phase, bench.latest("leak").annunciated) == ("out_of_service", False)
    assert bench.state().channels["gas"].baseline == pytest.approx(100, abs=1)
    bench.command("in_service")
    assert bench.latest("leak").annunciated


def test_a_harmless_mark_lowers_only_the_same_or_less(bench):
    assert expose(bench) == [("raised", "high")]
    assert bench.command("mark_harmless", reason="floor cleaner").ok
    bench.restart()
    assert expose(bench) == expose(bench, 150, MINUTE) == [("raised", "low")]
    assert expose(bench, level=400) == [("raised", "high")]
    assert expose(bench, duration=10 * MINUTE) == [("raised", "low"), ("escalated", "high")]
    bench.hold(HOUR, channel="mq7")
    assert ("raised", "high") in expose(bench, channel="mq7")

    (mark,) = bench.state().marks
    assert (mark.reason, mark.channels) == ("floor cleaner", ["gas"])
    bench.hold(HOUR)
    assert bench.command("revoke_mark", mark=mark.id).ok
    assert expose(bench) == [("raised", "high")]


def test_a_harmless_mark_neither_hides_an_alarm_nor_touches_a_limit():
    bench = Bench()
    bench.hold(HOUR, 1, 0.1, "co_ppm")
    bench.hold(MINUTE, 50, 0.1, "co_ppm")
    bench.command("mark_harmless", reason="forklift")
    assert (bench.latest("leak").severity, bench.latest("leak").annunciated) == ("low", True)
    assert bench.latest("limit").severity == "high"


def test_a_bump_test_is_recorded_and_its_gas_is_set_aside(bench):
    bench.command("start_test")
    bench.hold(MINUTE, 500)
    assert bench.command("bump_test", passed=True, gas_lot="L-17").ok
    bench.wait(1)
    assert bench.state().phase == "testing"
    bench.hold(5 * MINUTE)
    bench.wait(1)
    state = bench.state()
    assert (state.phase, state.maintenance[0].gas_lot) == ("watching", "L-17")
    assert state.calibration_due is not None
    assert not any(event.annunciated for event in bench.events)
    assert not bench.latest("leak").needs_attention


def test_a_forgotten_test_ends_by_itself(bench):
    bench.command("start_test")
    bench.hold(MINUTE, 500)
    assert bench.wait(30 * MINUTE)[0].annunciated


def test_a_failed_bump_test_stands_until_a_calibration_which_falls_due(bench):
    bench.command("bump_test", passed=False)
    assert bench.latest("fault").active
    bench.command("calibrate", as_found=31, as_left=50)
    assert not bench.latest("fault").active
    assert bench.wait(179 * DAY) == []
    assert [cause.code for cause in bench.wait(2 * DAY)[0].causes] == ["calibration_due"]
    bench.command("calibrate")
    assert not bench.latest("drift").active


def test_a_replaced_sensor_is_learned_afresh(bench):
    bench.hold(HOUR, 300)
    bench.command("rebaseline", reason="new head", air_is_clean=True)
    assert (bench.latest("leak").active, bench.state().phase) == (False, "warming_up")
    assert bench.hold(HOUR, 300) == []
    assert raised(bench.hold(MINUTE, 400), "leak")


def test_a_forgotten_device_leaves_nothing_behind(bench):
    bench.hold(MINUTE, 200)
    assert bench.command("forget", air_is_clean=True).ok
    assert bench.events[-1].event == "cleared"
    assert bench.panel.devices == bench.panel.alarms() == bench.wait(DAY) == []
    assert bench.hold(HOUR, 900) == []


def test_a_command_that_is_delivered_twice_is_applied_once(bench):
    fields = {"id": "once", "author": "operator", "expires": bench.now_ms + 1000 * HOUR}
    command = Command(action="rebaseline", **fields)
    first, _ = bench.panel.apply(SENSOR, command, bench.now_ms)
    bench.hold(10 * MINUTE)
    bench.hold(MINUTE, 200)
    bench.restart()
    assert first.ok
    assert bench.panel.apply(SENSOR, command, bench.now_ms) == (first, [])
    assert bench.latest("leak").active
