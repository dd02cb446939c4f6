import numpy as np
import pytest

from firedamp.domain.inventory import ChannelProfile, DeviceProfile
from firedamp_schemas.names import DeviceKey
from support.detection import DAY, HOUR, MINUTE, SENSOR, Bench, changes, noisy, raised, seconds


def causes(bench, device=SENSOR):
    latest = bench.latest("fault", device)
    return {cause.code for cause in latest.causes} if latest and latest.active else set()


def live(bench, duration, devices=(SENSOR,), level=100.0):
    """Feed readings one at a time, with a tick after each round."""
    for value in noisy(duration, level, interval=bench.interval):
        for device in devices:
            bench.keep(bench.panel.observe(bench.readings(bench.now, device, gas=[value])))
        bench.wait(bench.interval)


@pytest.mark.parametrize(("interval", "patience"), [(1, 120), (60, 180), (1800, 5400)])
def test_silence_is_a_fault_after_three_intervals(interval, patience):
    bench = Bench(interval=interval)
    live(bench, 20 * interval)
    assert bench.wait(patience - interval - 1) == bench.events == []
    bench.wait(2)
    assert (causes(bench), bench.state().phase) == ({"silent"}, "silent")
    live(bench, interval)
    assert changes(bench.events, "fault") == ["raised", "cleared"]


def test_time_spent_disconnected_is_not_silence():
    bench = Bench()
    live(bench, 10)
    assert bench.wait(HOUR, listening=False) == []


def test_a_device_that_sends_in_batches_is_given_time():
    bench = Bench()
    for _ in range(20):
        bench.hold(300)
        bench.keep(bench.panel.tick(bench.now_ms, 300.0))
    assert len(raised(bench.events, "fault")) <= 2


def test_a_last_will_shortens_the_wait():
    bench = Bench()
    live(bench, 10)
    assert bench.panel.set_presence(SENSOR, False, bench.now_ms) == []
    assert "went offline" in bench.wait(31)[0].summary


def test_a_recording_measures_silence_by_its_own_clock():
    bench = Bench(recorded=True)
    bench.hold(100)
    bench.now += HOUR
    bench.hold(1)
    assert [(one.event, seconds(one)) for one in bench.events] == [
        ("raised", 219),
        ("cleared", 3700),
    ]


def test_a_listed_device_that_never_reports_is_a_fault():
    bench = Bench(DeviceProfile(site="plant", device="sensor", interval_s=10))
    assert (bench.wait(100), bench.state().phase) == ([], "waiting")
    assert "never reported" in bench.wait(30)[0].summary


@pytest.mark.parametrize("gateway", ["mast", None])
def test_a_dead_gateway_is_one_fault(gateway):
    profiles = [DeviceProfile(site="plant", device=f"s{n}", gateway=gateway) for n in range(50)]
    bench, keys = Bench(*profiles, interval=30), [profile.key for profile in profiles]
    live(bench, 5 * MINUTE, keys)
    live(bench, HOUR, [])
    (fault,) = bench.events
    assert (fault.device, fault.evidence) == (gateway or "_network", {"devices": 50})
    bench.restart()
    live(bench, 10 * MINUTE, keys[1:])
    assert [(one.device, one.event) for one in bench.events[1:]] == [
        (fault.device, "cleared"),
        ("s0", "raised"),
    ]


def test_a_leak_stands_while_its_sensor_is_silent():
    bench = Bench()
    bench.hold(HOUR)
    bench.hold(MINUTE, 200)
    bench.wait(DAY)
    assert bench.latest("leak").active
    assert bench.latest("fault").severity == "high"


@pytest.mark.parametrize("frozen_at", [200.0, 100.0, 0.0])
def test_a_leak_stands_while_its_sensor_is_frozen(frozen_at):
    bench = Bench(interval=10)
    bench.hold(HOUR)
    bench.hold(20 * MINUTE, 200)
    bench.hold(3 * HOUR, frozen_at, 0)
    assert (bench.latest("leak").active, causes(bench)) == (True, {"frozen"})
    bench.hold(HOUR)
    assert (bench.latest("leak").active, causes(bench)) == (False, set())


def test_a_gas_value_that_freezes_while_others_move_is_a_fault():
    bench = Bench(interval=60)
    gas = np.r_[noisy(100, 2e5, 900), np.full(200, 2e5), noisy(100, 2e5, 900)]
    events = bench.feed(gas_resistance=gas, temperature=noisy(400, 21, 0.1))
    assert [(one.kind, seconds(one) // 60) for one in events] == [("fault", 160), ("fault", 300)]


@pytest.mark.parametrize(("channel", "floor"), [("gas_lel", 0), ("eco2", 400), ("gas", 5)])
def test_resting_on_the_value_for_clean_air_is_not_frozen(channel, floor):
    bench = Bench(interval=60)
    bench.feed(**{channel: np.r_[noisy(300, floor, 1).clip(floor), np.full(3000, floor)]})
    assert bench.events == []


@pytest.mark.parametrize("history", [0, HOUR])
@pytest.mark.parametrize("configured", [True, False])
def test_saturation_is_gas(configured, history):
    bench = Bench(channels={"gas": ChannelProfile(range=(0, 104))} if configured else None)
    bench.panel.set_ranges(SENSOR, {"gas": (0, 1000 if configured else 104)})
    bench.feed(gas=noisy(history).clip(max=103))
    bench.hold(2 * HOUR, 104, 0)
    assert (bench.latest("leak").active, causes(bench)) == (True, {"saturated"})
    bench.feed(gas=noisy(HOUR).clip(max=103))
    assert (bench.latest("leak").active, causes(bench)) == (False, set())


@pytest.mark.parametrize(
    ("channel", "clean", "nonsense"),
    [
        ("ch4_ppm", 2, -9999),
        ("ch4_ppm", 2, 4e9),
        ("rs_ohm", 1e4, 0),
        ("co2", 450, 0),
        ("gas", 1, 1e300),
    ],
)
def test_impossible_values_are_a_fault_and_nothing_else(channel, clean, nonsense):
    bench = Bench()
    bench.hold(HOUR, clean, clean / 100, channel)
    assert bench.feed(**{channel: [nonsense]}) == []
    bench.hold(MINUTE, nonsense, 0, channel)
    assert causes(bench) == {"impossible"}
    bench.hold(HOUR, clean, clean / 100, channel)
    assert [(one.kind, one.event) for one in bench.events] == [
        ("fault", "raised"),
        ("fault", "cleared"),
    ]


def test_a_gas_channel_that_stops_while_the_device_goes_on_is_a_fault():
    bench = Bench(interval=10)
    bench.feed(gas=noisy(100), temperature=20)
    bench.feed(temperature=noisy(100, 20, 0.1))
    assert causes(bench) == set()
    bench.feed(temperature=noisy(100, 20, 0.1))
    assert causes(bench) == {"missing"}
    bench.feed(gas=[100.0])
    assert causes(bench) == set()


def test_a_clock_that_is_set_back_blinds_nothing():
    bench = Bench()
    bench.hold(2 * HOUR)
    bench.now -= HOUR
    live(bench, 3 * MINUTE)
    assert "gone back by 60 min" in bench.latest("fault").summary
    onset = bench.now
    live(bench, MINUTE, level=200)
    assert (
        bench.latest("leak").late,
        round(seconds(raised(bench.events, "leak")[0]) - onset, -1),
    ) == (False, 0)
    live(bench, 20 * MINUTE)
    assert (bench.latest("leak").active, causes(bench)) == (False, set())


def test_outside_faults_join_the_one_alarm():
    bench = Bench()
    panel = bench.panel
    assert (panel.set_fault(SENSOR, "clock", None, 0), panel.devices) == ([], [])
    for cause, summary in [
        ("clock", "a"),
        ("clock", "b"),
        ("flood", "c"),
        ("clock", None),
        ("flood", None),
    ]:
        bench.keep(panel.set_fault(SENSOR, cause, summary, bench.now_ms))
    assert changes(bench.events, "fault") == ["raised", "escalated", "updated", "cleared"]


def test_endless_devices_and_channels_meet_a_limit():
    bench = Bench(max_devices=5, max_channels=3)
    for number in range(100):
        bench.feed(DeviceKey("plant", f"d{number}"), gas=[1.0])
        bench.feed(DeviceKey("plant", "d0"), **{f"gas_{number}": [1.0]})
    assert len(bench.panel.devices) == 5
    assert len(bench.state(DeviceKey("plant", "d0")).channels) == 3
    assert [one.causes[0].code for one in bench.events] == ["channels", "devices"]
