import numpy as np
import pytest

from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.detector import Part
from firedamp.domain.inventory import DeviceProfile
from firedamp.domain.readings import Readings
from firedamp_schemas.names import DeviceKey
from support.detection import DAY, HOUR, START_MS, Bench, raised

INTERVAL, CLEAN_ROWS = 60, 2 * DAY // 60


def signals(width, rising):
    """Most of a threshold more on some columns, for the last half hour."""
    values = np.random.default_rng(0).normal(100, 1, (CLEAN_ROWS + 30, width))
    values[CLEAN_ROWS:, :rising] += 6
    return values


@pytest.mark.parametrize(
    ("rising", "without", "alarms"), [(8, None, 1), (1, None, 0), (8, Part.MEWMA, 0)]
)
def test_an_array_shows_a_rise_that_none_of_its_channels_shows_alone(rising, without, alarms):
    bench = Bench(interval=INTERVAL)
    bench.panel = AlarmPanel(bench.config, bench.inventory, without=without)
    events = bench.feed(**{f"gas_{n}": each for n, each in enumerate(signals(8, rising).T)})
    assert [event.evidence["shared"] for event in raised(events, "leak")] == [True] * alarms
    assert not [event for event in events if event.event == "cleared"]


@pytest.mark.parametrize("ahead_s", [0, 240])
@pytest.mark.parametrize(("zones", "is_found"), [("aaaaaaaa", True), ("abcdefgh", False)])
def test_the_devices_of_a_zone_are_charted_together_whatever_their_clocks(zones, is_found, ahead_s):
    keys = tuple(DeviceKey("plant", f"s{number}") for number in range(8))
    listed = zip(keys, zones, strict=True)
    bench = Bench(*(DeviceProfile(site="plant", device=k.device, zone=z) for k, z in listed))
    values = signals(8, 8)
    times = START_MS + 1000 * INTERVAL * np.arange(len(values)).repeat(8)
    index = np.tile(np.arange(8, dtype=np.int32), len(values))
    times[index == 3] += 1000 * ahead_s
    events = bench.panel.observe(Readings(keys, ("gas",), index, times, values.reshape(-1, 1)))
    assert (len(raised(events, "leak")) >= 4) == is_found
    assert all(event.time >= times[8 * CLEAN_ROWS] for event in events)


def zone_of(count):
    keys = tuple(DeviceKey("plant", f"s{number}") for number in range(count))
    bench = Bench(*(DeviceProfile(site="plant", device=key.device, zone="a") for key in keys))

    def feed(values):
        times = START_MS + 1000 * INTERVAL * np.arange(len(values)).repeat(count)
        index = np.tile(np.arange(count, dtype=np.int32), len(values))
        return bench.panel.observe(Readings(keys, ("gas",), index, times, values.reshape(-1, 1)))

    return feed


@pytest.mark.parametrize(("touched", "alarms"), [([2], 0), ([2, 5], 1)])
def test_a_neighbour_bears_out_a_single_reading(touched, alarms):
    values = signals(8, 0)
    values[CLEAN_ROWS, touched] += 30
    assert len(raised(zone_of(8)(values), "leak")) == alarms


def test_a_glitch_on_all_channels_of_one_device_is_no_shared_rise():
    values = signals(8, 0)
    values[CLEAN_ROWS] += 30
    assert not Bench(interval=INTERVAL).feed(**{f"gas_{n}": x for n, x in enumerate(values.T)})


def test_a_slow_rise_that_a_whole_zone_shares_is_the_air():
    values = np.random.default_rng(0).normal(100, 1, (CLEAN_ROWS + 600, 8))
    values[CLEAN_ROWS:] += np.linspace(0, 14, 600)[:, None]
    assert not raised(zone_of(8)(values), "leak")


def test_a_shared_alarm_clears_once_the_rise_is_too_small_for_the_group():
    values = np.random.default_rng(0).normal(100, 1, (CLEAN_ROWS + 2 * HOUR // INTERVAL, 8))
    values[CLEAN_ROWS:] += 2
    values[CLEAN_ROWS : CLEAN_ROWS + 30] += 5
    events = zone_of(8)(values)
    assert len(raised(events, "leak")) == sum(event.event == "cleared" for event in events) > 0
