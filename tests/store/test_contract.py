"""One suite that both stores pass."""

from contextlib import closing
from itertools import count
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.domain.time import Span
from firedamp.store.influx import InfluxStore
from firedamp.store.renaming import move_history
from firedamp.store.sqlite import SqliteStore
from firedamp_schemas.names import DeviceKey, check_channel, check_name
from support.servers import InfluxDB

BOILER = DeviceKey("plant", "boiler")
T0 = 1_798_890_000_000
NAN = float("nan")
_numbers = count()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with InfluxDB(tmp_path_factory.mktemp("influxdb")) as server:
        yield server


@pytest.fixture(params=["sqlite", "influxdb"])
def store(request, tmp_path):
    if request.param == "sqlite":
        store = SqliteStore(tmp_path / "store.db")
    else:
        # A database that does not exist yet, which the first write has to create.
        store = InfluxStore(f"{request.getfixturevalue('server').server}/db{next(_numbers)}")
    with closing(store):
        yield store


def rows(batches):
    return [
        (time, {c: v for c, v in zip(batch.channels, values, strict=True) if v == v})
        for batch in batches
        for time, values in zip(batch.times.tolist(), batch.values.tolist(), strict=True)
    ]


def test_readings_come_back_in_time_order_without_absent_channels(store):
    values = [[2.0, NAN], [1e-7, 21.5], [NAN, -3.0]]
    store.write_readings(Readings.of_device(BOILER, ["ch4", "t"], [T0 + 2, T0, T0 + 1], values))
    assert rows(store.read_readings(BOILER)) == [
        (T0, {"ch4": 1e-7, "t": 21.5}),
        (T0 + 1, {"t": -3.0}),
        (T0 + 2, {"ch4": 2.0}),
    ]


def test_a_repeat_is_harmless_and_the_same_instant_merges(store):
    first = Readings.of_device(BOILER, ["a", "b"], [T0], [[1, 2]])
    store.write_readings(first, first)
    store.write_readings(Readings.of_device(BOILER, ["b", "c"], [T0], [[0.1 + 0.2, 4]]))
    assert rows(store.read_readings(BOILER)) == [(T0, {"a": 1, "b": 0.1 + 0.2, "c": 4})]


def test_a_span_has_its_start_but_not_its_end(store):
    store.write_readings(Readings.of_device(BOILER, ["a"], T0 + np.arange(5), np.arange(5)))
    span = Span(T0 + 1, T0 + 3)
    assert [time for time, _ in rows(store.read_readings(BOILER, span))] == [T0 + 1, T0 + 2]
    assert store.count_values("plant", span) == {"a": 2}
    assert store.count_values("elsewhere") == {}


def test_devices_and_sites_are_kept_apart(store):
    keys = (DeviceKey("b", "one"), DeviceKey("a", "one"), DeviceKey("a", "two"))
    values = np.array([[1.0, NAN], [NAN, 2.0], [3.0, NAN]])
    store.write_readings(Readings(keys, ("x", "y"), np.int32([0, 1, 2]), np.full(3, T0), values))
    assert store.devices() == sorted(keys)
    (batch,) = store.read_readings(keys[1])
    assert (batch.channels, batch.values.tolist()) == (("y",), [[2.0]])


def test_a_long_history_is_read_in_chunks(store):
    times = T0 + np.arange(45_000)
    store.write_readings(Readings.of_device(BOILER, ["a"], times, times % 7))
    chunks = list(store.read_readings(BOILER))
    assert len(chunks) > 1
    assert np.array_equal(np.concatenate([chunk.times for chunk in chunks]), times)


def test_a_summary_has_a_row_for_each_step_with_readings(store):
    times = [T0 + 100, T0 + 900, T0 + 5_500]
    store.write_readings(Readings.of_device(BOILER, ["max_a"], times, [1, 3, 8]))
    steps = BOILER, Span(T0, T0 + 9_000), 1_000
    summaries = store.summarise(*steps), *store.extremes(*steps)
    for summary, first in zip(summaries, [2, 1, 3], strict=True):
        assert rows([summary]) == [(T0, {"max_a": first}), (T0 + 5_000, {"max_a": 8})]
    empty = BOILER, Span(0, 10), 1_000
    assert list(map(len, [store.summarise(*empty), *store.extremes(*empty)])) == [0, 0, 0]


@pytest.mark.parametrize("step_ms", [7, 1_000, 86_400_000])
def test_summaries_equal_brute_force_where_channels_come_and_go(store, step_ms):
    random = np.random.default_rng(step_ms)
    times = T0 + np.cumsum(random.integers(1, 5, 7_000))
    values = random.normal(size=(len(times), 3))
    values[:4_500, 0] = values[random.random(len(times)) < 0.5, 1] = NAN
    store.write_readings(readings := Readings.of_device(BOILER, ["a", "b", "c"], times, values))
    by_step = {}
    for time, row in rows([readings]):
        for channel, value in row.items():
            by_step.setdefault(time - time % step_ms, {}).setdefault(channel, []).append(value)

    steps = BOILER, Span(T0, T0 + 60_000), step_ms
    summaries = store.summarise(*steps), *store.extremes(*steps)
    for summary, statistic in zip(summaries, [fmean, min, max], strict=True):
        assert rows([summary]) == [
            (time, pytest.approx({channel: statistic(seen) for channel, seen in row.items()}))
            for time, row in by_step.items()
        ]
    assert store.steps_with_readings(*steps).tolist() == list(by_step)
    assert store.steps_with_readings(BOILER, Span(0, T0), step_ms * 1000).tolist() == []


def test_a_step_counts_even_where_the_first_channel_has_stopped(store):
    values = [[1, 1], [NAN, 1], [1, 1], [NAN, 1]]
    times = [T0, T0 + 2_500, T0 + 5_000, T0 + 8_999]
    store.write_readings(Readings.of_device(BOILER, ["a b", "z"], times, values))
    steps = store.steps_with_readings(BOILER, Span(T0, T0 + 9_000), 1_000)
    assert (steps - T0).tolist() == [0, 2_000, 5_000, 8_000]


def test_points_keep_their_types_and_are_found_by_tag(store):
    store.write_points(
        [
            Point("m", {"site": "a", "kind": "x"}, T0 + 1, {"n": 2, "s": "t", "b": True, "z": NAN}),
            Point("m", {"site": "ab", "kind": ""}, T0, {"n": 2.5}),
            Point("other", {"site": "a"}, T0, {"n": NAN}),
        ]
    )
    second = Point("m", {"site": "a", "kind": "x"}, T0 + 1, {"n": 2.0, "s": "t", "b": True})
    assert store.read_points("m") == [Point("m", {"site": "ab"}, T0, {"n": 2.5}), second]
    assert store.read_points("m", tags={"site": "a"}) == [second]
    assert store.read_points("other") == []


def test_retention_deletes_what_keeps_growing_and_spares_the_record_of_events(store):
    routine = ["baseline", "device_state", "alarm_state", "health"]
    kept = ["alarm_event", "command", "signature", "nightly_run"]
    store.write_readings(Readings.of_device(BOILER, ["a"], [T0, T0 + 1], [1, 2]))
    store.write_points(
        [Point(name, {"site": "a"}, T0 + n, {"n": 1}) for name in routine + kept for n in (0, 1)]
    )
    store.delete_before(T0 + 1)
    assert rows(store.read_readings(BOILER)) == [(T0 + 1, {"a": 2})]
    assert [len(store.read_points(name)) for name in routine + kept] == [1] * 4 + [2] * 4


def accepted_by(check):
    def accepted(name):
        try:
            return bool(check(name))
        except ValueError:
            return False

    return st.text("ab ,=\"'%;:.$*-/#{}[]µ😀", min_size=1, max_size=6).filter(accepted)


def test_any_legal_name_and_any_number_come_back_unchanged(store):
    times = count(T0)

    @settings(max_examples=120)
    @given(
        accepted_by(check_name),
        accepted_by(check_name),
        accepted_by(check_channel),
        st.floats(allow_nan=False, allow_infinity=False),
        st.text("a \"'\\,=#", max_size=8),
    )
    def check(site, device, channel, value, text):
        key, time = DeviceKey(site, device), next(times)
        span = Span(time, time + 1)
        store.write_readings(Readings.of_device(key, [channel, "z"], [time], [[value, 1]]))
        store.write_points([point := Point("note", {"site": site}, time, {"text": text})])
        assert rows(store.read_readings(key, span)) == [(time, {channel: value, "z": 1})]
        assert store.read_points("note", span, {"site": site}) == [point]
        assert store.count_values(site, span) == {channel: 1, "z": 1}
        assert key in store.devices()

    check()


def test_a_history_moves_to_a_new_name_with_what_arrives_meanwhile(store):
    kettle, other = DeviceKey("plant", "kettle's"), DeviceKey("yard", "boiler")

    def write(key, *offsets):
        times = [T0 + offset for offset in offsets]
        store.write_readings(Readings.of_device(key, ["gas"], times, [float(n) for n in offsets]))

    def offsets(key):
        return [time - T0 for time, _ in rows(store.read_readings(key))]

    write(BOILER, 1, 2)
    write(kettle, 5)
    write(other, 1)
    event = {"json": '{"device":"boiler"}'}
    store.write_points([Point("alarm_event", key._asdict(), T0, event) for key in (BOILER, other)])
    steps = move_history(store, BOILER, kettle, Span(end_ms=T0 + 9))
    next(steps)
    write(BOILER, 0)
    list(steps)

    assert (offsets(BOILER), offsets(kettle), offsets(other)) == ([], [0, 1, 2, 5], [1])
    assert store.devices() == [kettle, other]
    events = {one.tags["device"]: one.fields for one in store.read_points("alarm_event")}
    assert events == {"kettle's": {"json": """{"device":"kettle's"}"""}, "boiler": event}
    assert len(store.read_points("alarm_event")) == 2
