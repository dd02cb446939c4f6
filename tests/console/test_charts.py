import re
from datetime import UTC
from zoneinfo import ZoneInfo

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from firedamp.console import axes, charts, period
from firedamp.console.formatting import Clock
from firedamp.console.past_alarms import piece_together
from firedamp.domain.readings import Readings
from firedamp.domain.time import Span
from firedamp.store.outline import Outline
from firedamp_schemas.times import DAY_MS, HOUR_MS, MINUTE_MS
from support.plant import BOILER
from support.samples import alarm, state


def draw(values, minutes=None, alarms=(), zone=UTC, **channel):
    times = np.array(minutes or range(len(values))) * MINUTE_MS
    table = Readings.of_device(BOILER, ["low:ch4", "high:ch4"], times, np.c_[values, values])
    device = state(channels={"ch4": {"role": "gas", **channel}})
    sensor = charts.SensorHistory(BOILER, device, Outline(Span(0, HOUR_MS), 12_000, table), alarms)
    return charts.draw("ch4", [sensor], Clock(HOUR_MS, zone))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=20))
def test_any_finite_readings_are_drawn_inside_the_plot(values):
    chart = draw(values)
    positions = [float(text) for text in re.split("[MLZ ]", chart.lines[0].signal) if text]
    assert len(positions) == 4 * len(values)
    assert all(0 <= position <= 100 for position in positions)
    assert 2 <= len(chart.value_ticks) <= 7
    assert len({tick.label for tick in chart.value_ticks}) == len(chart.value_ticks)


def test_a_silence_breaks_the_line():
    assert draw([1] * 6, minutes=[0, 1, 2, 30, 31, 32]).lines[0].signal.count("M") == 2


def test_a_channel_without_readings_has_no_chart():
    assert draw([np.nan]) is None


def test_a_far_limit_does_not_flatten_the_signal():
    chart = draw([2, 40], limits={"low": 35, "high": 8800})
    assert [level.label for level in chart.levels.values()] == ["low limit 35"]
    assert [tick.label for tick in chart.value_ticks] == ["0", "10", "20", "30", "40", "50"]


def test_an_alarm_is_shaded_for_as_long_as_it_stood_whenever_it_was_acknowledged():
    first = {"id": "first", "raised_at": 15 * MINUTE_MS}
    stored = [
        alarm(time=15 * MINUTE_MS, **first),
        alarm(event="cleared", time=30 * MINUTE_MS, **first),
        alarm(event="acknowledged", time=40 * MINUTE_MS, active=False, author="ann", **first),
    ]
    shaded = draw([1], alarms=piece_together(stored, [alarm(time=45 * MINUTE_MS)])).alarms
    assert [(one.start, one.width) for one in shaded] == [(25, 25), (75, 25)]


@given(st.integers(0, 2 * 10**12), st.floats(4, np.log10(30 * 365 * DAY_MS)))
def test_any_period_has_a_few_ticks(start_ms, digits):
    span = Span(start_ms, start_ms + int(10**digits))
    ticks = axes.time_ticks(span, Clock(0, ZoneInfo("Europe/Rome")))
    assert len(ticks) <= 6
    assert all(0 <= tick.position <= 100 for tick in ticks)


def test_time_ticks_are_local():
    labels = [tick.label for tick in draw([1], zone=ZoneInfo("Asia/Kolkata")).time_ticks]
    assert labels == ["05:30", "05:45", "06:00", "06:15"]


def test_the_window_fits_the_device_and_its_alarm():
    now = 100 * DAY_MS
    assert period.fitting(state(last_reading=now, interval_s=1), [], now).window == "5m"
    assert period.fitting(state(last_reading=now, interval_s=1800), [], now).window == "24h"
    assert period.fitting(state(last_reading=now), [alarm(time=now - HOUR_MS)], now).window == "6h"
    assert period.fitting(state(last_reading=DAY_MS), [], now).end_ms == DAY_MS + MINUTE_MS
