"""No action, setting or import silences worse gas."""

import pytest

from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import ChannelProfile, DeviceProfile, Inventory
from firedamp_schemas.names import DeviceKey
from support.detection import DAY, HOUR, MINUTE, SENSOR, Bench, changes, noisy, raised

CLEAN = {"co_ppm": 2.0, "ch4_ppm": 2.0}


class Rig(Bench):
    """A sensor of two gases, with a tick after each reading or minute, as in live running."""

    def __init__(self, interval=10.0, **settings):
        super().__init__(interval=interval, **settings)
        self.air(3 * HOUR, live=False)

    def air(self, duration, live=True, **levels):
        events, step = [], max(self.interval, 10) if live else duration
        for _ in range(round(duration / step)):
            signals = {
                name: noisy(step, level, 0.05, self.interval, next(self._numbers))
                for name, level in (CLEAN | levels).items()
            }
            events += self.feed(**signals) + self.wait(0)
        return events

    def shelve(self, kind):
        assert self.command("shelve", kind=kind, reason="known", duration_s=DAY).ok

    def failures(self):
        fault = self.latest("fault")
        return (
            {(one.code, one.channel) for one in fault.causes} if fault and fault.active else set()
        )


@pytest.fixture
def rig():
    return Rig()


def calls(events, kind):
    """The severities at which an alarm called for an operator."""
    return [
        one.severity
        for one in events
        if one.kind == kind and one.annunciated and one.event not in {"updated", "cleared"}
    ]


@pytest.mark.parametrize(
    ("kind", "seen", "worse"),
    [
        ("limit", {"co_ppm": 40}, {"co_ppm": 90}),
        ("limit", {"co_ppm": 90}, {"co_ppm": 900}),
        ("limit", {"co_ppm": 90}, {"co_ppm": 90, "ch4_ppm": 5000}),
        ("leak", {"ch4_ppm": 40}, {"ch4_ppm": 3000}),
        ("leak", {"ch4_ppm": 3000}, {"ch4_ppm": 3000, "co_ppm": 25}),
    ],
)
@pytest.mark.parametrize("clears_between", [False, True])
@pytest.mark.parametrize("answer", ["shelve", "acknowledge"])
def test_an_answer_covers_only_what_was_seen(rig, answer, kind, seen, worse, clears_between):
    rig.air(MINUTE, **seen)
    assert rig.command(answer, kind=kind, reason="known", duration_s=DAY).ok
    assert not calls(rig.air(MINUTE, **seen), kind)
    if clears_between:
        rig.air(HOUR, live=False)
    rig.restart()
    assert calls(rig.air(MINUTE, **worse), kind)
    assert not rig.latest(kind).acknowledged


def test_a_shelving_stays_listed_and_covers_the_same_leak_again(rig):
    rig.air(MINUTE, ch4_ppm=40)
    rig.shelve("leak")
    rig.air(HOUR, live=False)
    assert (rig.latest("leak").active, rig.latest("leak").needs_attention) == (False, True)
    events = rig.air(MINUTE, ch4_ppm=40)
    assert raised(events, "leak")
    assert not calls(events, "leak")


def test_a_shelving_does_not_cover_the_high_set_point_twice():
    bench = Bench()
    bench.feed(co_ppm=[90.0])
    bench.command("shelve", kind="limit", reason="known", duration_s=DAY)
    assert not calls(bench.feed(co_ppm=[90.0, *[1.0] * 100]), "limit")
    assert calls(bench.feed(co_ppm=[90.0]), "limit") == ["critical"]


def test_a_shelving_made_in_advance_is_listed_and_covers_nothing_severe(rig):
    rig.shelve("limit")
    assert rig.latest("limit").needs_attention
    assert calls(rig.air(MINUTE, co_ppm=40), "limit") == ["high"]
    assert rig.state().shelved == {}


def test_a_shelved_fault_does_not_cover_another(rig):
    rig.panel.set_fault(SENSOR, "flood", "it floods", rig.now_ms)
    rig.shelve("fault")
    assert calls(rig.wait(HOUR), "fault") == ["medium"]


def test_oxygen_that_goes_on_falling_gets_past_its_shelving():
    bench = Bench()
    bench.hold(HOUR, 20.9, 0.01, "o2")
    bench.hold(MINUTE, 19.2, 0.01, "o2")
    bench.command("shelve", kind="limit", reason="purge", duration_s=HOUR)
    assert calls(bench.hold(2 * MINUTE, 14, 0.01, "o2"), "limit")


@pytest.mark.parametrize("before", [None, "start_test", "out_of_service"])
@pytest.mark.parametrize("action", ["calibrate", "rebaseline"])
def test_gas_is_not_taken_for_clean_air_unless_the_operator_confirms(rig, action, before):
    rig.air(MINUTE, ch4_ppm=40)
    if before:
        rig.command(before, reason="work")
    refusal = rig.command(action)
    assert (refusal.ok, "air is clean" in refusal.message) == (False, True)
    assert rig.command(action, channel="co_ppm").ok
    assert rig.latest("leak").active
    assert rig.command(action, air_is_clean=True).ok
    assert (rig.latest("leak").active, rig.state().maintenance[-1].air_is_clean) == (False, True)


def test_a_device_that_is_forgotten_in_gas_alarms_again_if_it_reports(rig):
    rig.air(MINUTE, ch4_ppm=40)
    assert rig.command("forget").ok
    rig.restart()
    assert rig.panel.devices == rig.panel.alarms() == rig.wait(HOUR) == []
    assert calls(rig.air(20 * MINUTE, ch4_ppm=40), "leak")
    assert rig.panel.devices == [SENSOR]


def test_results_are_for_each_channel(rig):
    rig.command("bump_test", passed=False, channel="co_ppm")
    rig.command("bump_test", passed=True, channel="ch4_ppm")
    rig.command("calibrate", channel="ch4_ppm")
    assert rig.failures() == {("bump_test", "co_ppm")}
    rig.command("bump_test", passed=False)
    rig.command("bump_test", passed=True, channel="co_ppm")
    assert rig.failures() == {("bump_test", "ch4_ppm")}
    rig.command("bump_test", passed=True)
    assert rig.failures() == set()


def test_calibrating_one_channel_does_not_put_off_the_others(rig):
    rig.command("calibrate")
    due = rig.state().calibration_due
    rig.now += 100 * DAY
    rig.command("calibrate", channel="co_ppm")
    assert rig.state().calibration_due == due
    rig.command("calibrate", channel="ch4_ppm")
    assert rig.state().calibration_due == due + 1000 * 100 * DAY


@pytest.mark.parametrize(
    ("figures", "passes"),
    [
        ({"as_left": 0}, False),
        ({"as_left": 2.0}, False),  # What it reads in clean air.
        ({"as_left": 50}, True),
        ({"as_left": 45, "test_gas": 50}, True),
        ({"as_left": 44, "test_gas": 50}, False),
        ({"as_left": 56, "test_gas": 50}, False),
        ({"as_left": 44, "test_gas": 50, "tolerance_percent": 15}, True),
        ({"as_left": 0, "test_gas": 50, "tolerance_percent": 99}, False),
    ],
)
def test_a_calibration_can_fail(rig, figures, passes):
    rig.command("bump_test", passed=False, channel="co_ppm")
    assert rig.command("calibrate", channel="co_ppm", **figures).ok
    assert {code for code, _ in rig.failures()} == (
        set() if passes else {"bump_test", "calibration"}
    )
    assert (rig.state().calibration_due is not None) == passes


def test_one_test_gas_cannot_vouch_for_two_gases_nor_no_response_for_a_pass(rig):
    assert "name the channel" in rig.command("calibrate", as_left=50, test_gas=50).message
    assert "failed" in rig.command("bump_test", passed=True, channel="co_ppm", as_found=0).message
    assert rig.failures() == {("bump_test", "co_ppm")}


@pytest.mark.parametrize("interval", [1, 30, 60])
@pytest.mark.parametrize(
    "steps",
    [
        ["gas", "bump_test", "gas", "tail"],
        ["gas", "calibrate", "gas", "gas", "tail"],
        ["gas", "gas", "gas", "clean", "in_service"],
        ["gas", "gas", "in_service", "tail"],
        ["gas", "gas", "clean", "calibrate"],
    ],
    ids="-".join,
)
def test_a_test_is_quiet_until_its_gas_has_cleared_and_no_longer(interval, steps):
    rig = Rig(interval)
    rig.command("start_test")
    for step in steps:
        if step == "tail":
            for level in 60, 30, 10, 4:
                rig.air(max(interval, 10), co_ppm=level)
        elif step in {"gas", "clean"}:
            rig.air(MINUTE, co_ppm=100 if step == "gas" else 2)
        else:
            assert rig.command(step, passed=True).ok
        rig.restart()
    rig.air(4 * MINUTE)
    assert not [event for event in rig.events if event.annunciated]
    assert not [event for event in rig.panel.alarms() if event.needs_attention]
    assert "critical" in calls(rig.air(MINUTE, co_ppm=100), "limit")


@pytest.mark.parametrize("interval", [30, 60])
def test_a_result_may_be_recorded_before_a_slow_sensor_has_shown_the_gas(interval):
    rig = Rig(interval)
    rig.command("start_test")
    rig.command("bump_test", passed=True)
    rig.wait(1)
    events = rig.air(3 * MINUTE, co_ppm=100) + rig.air(2 * MINUTE)
    assert not [event for event in events if event.annunciated]
    assert rig.state().phase == "watching"


def test_test_gas_is_not_learned_by_a_calibration(rig):
    rig.command("start_test")
    rig.air(MINUTE, ch4_ppm=50)
    rig.command("calibrate")
    rig.air(10 * MINUTE, ch4_ppm=50)
    rig.air(3 * HOUR, live=False)
    rig.air(3 * HOUR, live=False)
    assert rig.state().channels["ch4_ppm"].baseline == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(
    ("ending", "patience"), [("in_service", MINUTE), ("bump_test", 10 * MINUTE)]
)
def test_gas_that_outlasts_its_test_is_announced_and_latches(rig, ending, patience):
    rig.command("start_test", duration_s=10 * MINUTE)
    rig.command("shelve", kind="limit", reason="test", duration_s=DAY)
    rig.air(MINUTE, co_ppm=100)
    rig.shelve("limit")
    rig.command(ending, passed=True)
    assert "critical" in calls(rig.air(patience, co_ppm=100), "limit")
    assert rig.latest("limit").latched


def silent_site(size=12):
    bench, keys = Bench(), [DeviceKey("plant", f"s{number}") for number in range(size)]
    for key in keys:
        bench.panel.observe(bench.readings(0, key, gas=noisy(MINUTE)))
    bench.wait(HOUR)
    return bench, keys


def test_a_sites_fault_ends_with_its_last_device():
    (bench, keys), network = silent_site(), DeviceKey("plant", "_network")
    for key in keys:
        assert bench.latest("fault", network).active
        bench.command("forget", key)
    assert not bench.latest("fault", network).needs_attention


def test_a_dead_gateways_fault_outlives_lost_state_and_ends_with_a_reading():
    heads = [DeviceProfile(site="plant", device=name, gateway="gw") for name in "ab"]
    before, bench, gateway = Bench(*heads), Bench(*heads), DeviceKey("plant", "gw")
    before.wait(1)
    before.wait(DAY)
    told, bench.now = before.latest("fault", gateway), before.now
    bench.panel.recovery.recall(gateway, [told], replayed=False)
    assert all(event.active for event in bench.wait(1) + bench.wait(10))
    (ended,) = bench.feed(heads[0].key, gas=[1.0])
    assert (ended.id, ended.active) == (told.id, False)


def test_a_gateways_fault_ends_when_the_inventory_drops_it():
    bench = Bench(*(DeviceProfile(site="plant", device=name, gateway="gw") for name in "ab"))
    bench.wait(1)
    bench.wait(DAY)
    gateway = DeviceKey("plant", "gw")
    assert bench.latest("fault", gateway).active
    bench.inventory = Inventory()
    bench.restart()
    bench.wait(1)
    assert not bench.latest("fault", gateway).active
    bench.wait(DAY)
    assert [event for event in bench.panel.alarms() if event.active], "they are still missed"


@pytest.mark.parametrize("setting", ["max_channels", "max_total_channels", "max_devices"])
@pytest.mark.parametrize(("new_limit", "stands"), [(1, True), (2, True), (50, False)])
def test_a_fault_for_lack_of_room_lasts_only_while_there_is_none(setting, new_limit, stands):
    bench = Bench(**{setting: 1})

    def report():
        for name in "abc":
            bench.feed(DeviceKey("plant", name), co_ppm=[1.0], ch4_ppm=[1.0], h2s_ppm=[0.1])
        bench.wait(1)

    report()
    assert raised(bench.events, "fault")
    bench.config = DetectionConfig(**{setting: new_limit})
    bench.restart()
    report()
    assert any(event.active for event in bench.panel.alarms()) == stands


def test_history_raises_nothing_but_gas_that_is_still_there_does():
    bench = Bench(interval=10)
    history = [*noisy(3 * HOUR, 2, 0.05, 10), *[200] * 30, *noisy(HOUR, 2, 0.05, 10), *[200] * 30]
    assert bench.panel.study([bench.readings(0, co_ppm=history)]) == 1
    bench.now = 10 * len(history)
    bench.restart()
    assert bench.wait(0) + bench.panel.tick(bench.now_ms, DAY) == bench.panel.alarms() == []
    events = bench.hold(MINUTE, 200, 0.05, "co_ppm")
    assert changes(events, "leak")[0] == changes(events, "limit")[0] == "raised"


def test_test_gas_stays_out_of_the_averages():
    rig = Rig(30)
    rig.command("start_test")
    rig.air(8 * MINUTE, co_ppm=500)
    rig.command("bump_test", passed=True)
    rig.air(20 * MINUTE)
    assert not [event for event in rig.events if event.annunciated]


def test_a_limit_that_grows_gets_past_its_shelving_before_any_baseline():
    bench = Bench()
    bench.feed(co_ppm=[90.0] * 3)
    bench.command("shelve", kind="limit", reason="known", duration_s=DAY)
    assert calls(bench.feed(co_ppm=[900.0] * 5), "limit") == ["critical"]


@pytest.mark.parametrize(
    ("channel", "scale", "limits", "critical_at"),
    [
        ("o2_percent", 1, {}, 18),
        ("o2_ppm", 10_000, {}, 18),
        ("o2_percent", 1, {"high": 17}, 17),
        ("o2_percent", 1, {"low": 19}, 17.5),
    ],
)
def test_a_deep_lack_of_oxygen_is_critical(channel, scale, limits, critical_at):
    channels = {channel: ChannelProfile(**limits)}
    bench = Bench(DeviceProfile(site="plant", device="sensor", channels=channels), interval=10)
    bench.feed(**{channel: [scale * (critical_at + 0.1)] * 12})
    assert bench.command("acknowledge").ok
    assert bench.latest("limit").severity == "high"
    bench.feed(**{channel: [scale * critical_at] * 12})
    alarm = bench.latest("limit")
    assert (alarm.severity, alarm.latched, alarm.acknowledged) == ("critical", True, False)
    assert "more cause" not in alarm.summary
