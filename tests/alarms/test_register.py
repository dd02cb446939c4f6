"""Each channel's sensor and due date, swaps, backdated records, and renaming."""

from datetime import UTC, datetime

import pytest

from firedamp.domain.inventory import DeviceProfile, Inventory
from firedamp_schemas.names import DeviceKey
from support.detection import DAY, HOUR, MINUTE, SENSOR, Bench, changes, noisy, raised

HEIR = DeviceKey("plant", "heir")


def listed(**days_left):
    now_s = Bench().now_ms / 1000
    sensors = {
        name: {
            "serial": f"{name}-1",
            "calibration_due": datetime.fromtimestamp(now_s + days * DAY, UTC).date(),
        }
        for name, days in days_left.items()
    }
    return DeviceProfile(**SENSOR._asdict(), sensors=sensors)


@pytest.fixture
def bench():
    bench = Bench(listed(co_ppm=10, h2s_ppm=50), silent_after_s=10**9, interval=10)
    bench.feed(co_ppm=noisy(HOUR, 2, 0.05, 10), h2s_ppm=noisy(HOUR, 1, 0.05, 10))
    bench.restart()
    bench.wait(1)
    return bench


def days_left(bench):
    sensors = bench.state().sensors.items()
    return {name: round((one.due - bench.now_ms) / 1000 / DAY) for name, one in sensors}


def failures(bench, device=SENSOR):
    fault = bench.latest("fault", device)
    return {(one.code, one.channel) for one in fault.causes} if fault and fault.active else set()


def test_the_inventory_dates_each_channel_until_it_is_calibrated(bench):
    assert days_left(bench) == {"co_ppm": 10, "h2s_ppm": 50}
    assert changes(bench.wait(11 * DAY), "drift") == ["raised"]
    assert bench.command("calibrate", channel="co_ppm").ok
    assert days_left(bench) == {"co_ppm": bench.config.calibration_interval_days, "h2s_ppm": 39}
    assert not bench.latest("drift").active
    assert bench.state().maintenance[-1].serial == "co_ppm-1"


def test_a_date_that_is_put_off_in_the_inventory_ends_its_alarm(bench):
    bench.wait(11 * DAY)
    bench.inventory = Inventory([listed(co_ppm=30, h2s_ppm=50)])
    bench.restart()
    assert changes(bench.wait(1), "drift") == ["cleared"]
    assert changes(bench.wait(20 * DAY), "drift") == ["raised"]


def test_a_new_sensor_starts_with_a_clean_sheet_and_is_due_at_once(bench):
    for name in ("co_ppm", "h2s_ppm"):
        bench.command("bump_test", channel=name, passed=False)
    assert "name the channel" in bench.command("swap_sensor", serial="N-2").message
    bench.wait(1)
    assert bench.command("swap_sensor", channel="co_ppm", serial="N-2").ok
    co, h2s = bench.state().sensors.values()
    assert (co.serial, co.bump_test, co.due) == ("N-2", None, bench.now_ms)
    assert (h2s.serial, h2s.bump_test.passed) == ("h2s_ppm-1", False)
    assert failures(bench) == {("bump_test", "h2s_ppm")}
    assert bench.state().channels["co_ppm"].baseline is None
    assert changes(bench.wait(1), "drift") == ["raised"]


def test_a_backdated_record_sets_dates_but_undoes_nothing_that_came_after_it(bench):
    def days_ago(days):
        return bench.now_ms - 1000 * days * DAY

    interval, before = bench.config.calibration_interval_days, bench.state().channels
    bench.command("bump_test", channel="co_ppm", passed=False)
    assert bench.command("calibrate", performed_at=days_ago(20)).ok
    assert days_left(bench) == {"co_ppm": interval - 20, "h2s_ppm": interval - 20}
    assert bench.state().channels == before

    assert bench.command("calibrate", performed_at=days_ago(60)).ok
    assert bench.command("bump_test", passed=False, performed_at=days_ago(30)).ok
    assert bench.command("bump_test", channel="co_ppm", passed=True, performed_at=days_ago(1)).ok
    assert days_left(bench)["h2s_ppm"] == interval - 20
    assert failures(bench) == {("bump_test", "co_ppm")}
    calibration = bench.state().sensors["co_ppm"].calibration
    assert (calibration.time, calibration.entered) == (days_ago(20), bench.now_ms)
    assert "future" in bench.command("calibrate", performed_at=days_ago(-1)).message


@pytest.fixture
def unlisted():
    bench = Bench()
    bench.command("calibrate")
    bench.hold(MINUTE)
    bench.command("calibrate")
    bench.hold(HOUR)
    return bench


@pytest.mark.parametrize("has_reported", [False, True])
def test_a_renamed_device_keeps_its_baseline_and_records(unlisted, has_reported):
    bench = unlisted
    bench.command("bump_test", passed=False)
    before = bench.state()
    if has_reported:
        bench.wait(HOUR)
        bench.feed(HEIR, gas=noisy(10))
    assert bench.command("rename", name="heir").ok
    bench.wait(1)
    bench.restart()
    after = bench.state(HEIR)
    assert bench.panel.devices == [HEIR]
    assert (after.maintenance, after.calibration_due) == (
        before.maintenance,
        before.calibration_due,
    )
    assert after.channels["gas"].baseline == before.channels["gas"].baseline
    assert raised(bench.feed(HEIR, gas=noisy(MINUTE, 150)), "leak")
    assert failures(bench, HEIR) == {("bump_test", "gas")}


@pytest.mark.parametrize("has_reported", [False, True])
def test_a_rename_takes_no_reporting_device_out_of_service(unlisted, has_reported):
    bench = unlisted
    bench.command("out_of_service", reason="being replaced")
    if has_reported:
        bench.wait(HOUR)
        bench.feed(HEIR, gas=noisy(10))
    assert bench.command("rename", name="heir").ok
    bench.wait(1)
    (leak,) = raised(bench.feed(HEIR, gas=noisy(MINUTE, 150)), "leak")
    assert leak.annunciated is has_reported


@pytest.mark.parametrize("was_silent", [False, True])
def test_a_renamed_device_that_never_reports_is_missed(unlisted, was_silent):
    unlisted.wait(HOUR * was_silent)
    assert unlisted.command("rename", name="heir").ok
    unlisted.wait(1)
    unlisted.wait(HOUR)
    assert failures(unlisted, HEIR) == {("silent", None)}


def test_a_rename_neither_ends_a_gas_alarm_nor_merges_two_devices(unlisted):
    unlisted.feed(HEIR, gas=noisy(10))
    unlisted.hold(MINUTE)
    assert "another device" in unlisted.command("rename", name="heir").message
    unlisted.hold(MINUTE, 150)
    assert "gas alarm" in unlisted.command("rename", name="third").message
    assert unlisted.latest("leak").active


def test_a_leak_goes_along_with_the_readings_and_ends_by_the_old_baseline(unlisted):
    bench = unlisted
    (leak,) = raised(bench.hold(MINUTE, 150), "leak")
    assert not raised(bench.feed(HEIR, gas=noisy(5 * MINUTE, 150)), "leak")
    before = len(bench.events)
    assert bench.command("rename", name="heir").ok
    moved, ended = (one for one in bench.events[before:] if one.kind == "leak")
    assert (moved.key, moved.active, moved.severity) == (HEIR, True, leak.severity)
    assert (ended.id, ended.active) == (leak.id, False)
    assert moved.incident.id == leak.incident.id
    assert moved.time > ended.time

    bench.wait(1)
    bench.restart()
    bench.feed(HEIR, gas=noisy(30 * MINUTE, 150))
    assert bench.state(HEIR).alarms == ["leak"]
    bench.feed(HEIR, gas=noisy(30 * MINUTE))
    assert bench.state(HEIR).alarms == []
    assert bench.panel.incidents.open_ids() == set()


def test_a_latch_goes_along_with_a_rename():
    bench = Bench()
    bench.feed(SENSOR, co_ppm=[*noisy(MINUTE, 300), *noisy(MINUTE, 50)])
    bench.feed(HEIR, co_ppm=noisy(10, 50))
    assert bench.command("rename", name="heir").ok
    bench.feed(HEIR, co_ppm=noisy(HOUR, 1))
    (limit,) = (one for one in bench.panel.alarms() if one.kind == "limit")
    assert (limit.key, limit.active, limit.latched) == (HEIR, False, True)
