"""What a device says of itself, and the inventory against what devices really send."""

import pytest

from firedamp.domain.inventory import ChannelProfile, DeviceProfile
from firedamp_schemas.names import DeviceKey
from support.detection import MINUTE, SENSOR, Bench, changes


def listing(device="sensor", **channels):
    profiles = {name: ChannelProfile(low=1, high=high) for name, high in channels.items()}
    return DeviceProfile(site="plant", device=device, channels=profiles)


def report(bench, minutes, **values):
    for _ in range(minutes):
        bench.feed(**{name: [value] for name, value in values.items()})
        bench.wait(MINUTE)


def test_a_verdict_alarms_at_its_first_reading_and_is_never_learned():
    bench = Bench(interval=MINUTE)
    (warning,) = bench.feed(gas_alarm=[0.5])
    (alarm,) = bench.feed(gas_alarm=[1.0])
    assert (warning.kind, warning.severity, alarm.severity) == ("limit", "high", "critical")
    assert alarm.summary.startswith("The device itself reports gas (gas_alarm)")
    bench.feed(gas_alarm=[1.0] * 3000)
    assert bench.latest("limit").active
    assert {event.kind for event in bench.events} == {"limit"}


def test_a_verdict_that_is_sent_only_when_it_changes_is_not_missing():
    bench = Bench(interval=MINUTE)
    bench.feed(gas_alarm=[0.0] * 5, temperature=20.0)
    assert bench.feed(temperature=[20.0, 20.1] * 100) == []


def test_a_figure_under_a_verdicts_name_is_a_fault_and_no_gas():
    assert {event.kind for event in Bench().feed(co2_alarm=[1500.0] * 5)} == {"fault"}


def test_a_devices_own_fault_is_a_fault_until_it_takes_it_back():
    bench = Bench(interval=MINUTE)
    (fault,) = bench.feed(operation_fault=[0.0, 1.0])
    assert (fault.kind, fault.causes[0].code) == ("fault", "reported")
    assert changes(bench.feed(operation_fault=[1.0, 0.0, 0.0, 0.0]), "fault") == ["cleared"]


def test_a_device_that_is_listed_in_other_letters_gets_its_limits_and_is_not_missed():
    bench = Bench(listing("SENSOR", h2s_ppm=5))
    for _ in range(2):
        report(bench, 30, H2S=7.0)
        assert bench.panel.devices == [SENSOR]
        bench.restart()
    assert bench.latest("limit").severity == "critical"
    assert changes(bench.events, "fault") == []


def test_a_listed_device_is_no_longer_missed_once_its_namesake_reports():
    bench = Bench(DeviceProfile(site="plant", device="SENSOR", interval_s=MINUTE))
    bench.wait(1)
    bench.wait(10 * MINUTE)
    assert bench.latest("fault", DeviceKey("plant", "SENSOR")).active
    report(bench, 30, co_ppm=0.0)
    assert changes(bench.events, "fault") == ["raised", "cleared"]


def test_limits_that_reach_no_channel_are_a_fault_until_they_do():
    bench = Bench(listing(h2s_ppm=5, co_ppm=50))
    report(bench, 1, co_ppm=0.0)
    assert bench.events == []
    report(bench, 3, co_ppm=0.0, head_2=0.0)
    assert "limits for h2s_ppm are not in force" in bench.latest("fault").summary
    bench.restart()
    report(bench, 3, co_ppm=0.0)
    report(bench, 1, co_ppm=0.0, H2S=0.0)
    assert changes(bench.events, "fault") == ["raised", "cleared"]


@pytest.mark.parametrize("returns", [False, True])
def test_a_gateways_last_will_speaks_for_the_devices_behind_it(returns):
    heads = [DeviceProfile(site="plant", device=name, gateway="line") for name in "ab"]
    bench, line = Bench(*heads, interval=5), DeviceKey("plant", "line")
    for _ in range(10):
        for head in heads:
            bench.keep(bench.panel.observe(bench.readings(bench.now, head.key, ch4_ppm=[2.0])))
        bench.wait(5)
    bench.panel.set_presence(line, False, bench.now_ms)
    if returns:
        bench.panel.set_presence(line, True, bench.now_ms)
    assert [(one.key, one.kind) for one in bench.wait(31)] == [(line, "fault")] * (not returns)
