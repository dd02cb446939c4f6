"""Clocks that stand, count coarsely, run fast or leap, and messages that had to wait."""

import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.decoding import BOILER, NOW, Memory, decoder, message, reasons_of, rows_of, times_of

MINUTE, WEEK = 60_000, 604_800_000


def reading(time, value, arrival=NOW, **extra):
    return message({"time": time, "values": {"ch4": value}, **extra}, arrival=arrival)


def rows(table, **extra):
    return message({"channels": ["ch4"], "rows": table, **extra})


def one_by_one(messages, one=None):
    """The time that each message got, and each problem that its clock was said to have."""
    one = one or decoder()
    results = [one.decode([each]) for each in messages]
    times = [time for decoded in results for time in times_of(decoded)]
    return times, [decoded.clocks[BOILER] for decoded in results if decoded.clocks]


def steps(times):
    return [later - earlier for earlier, later in pairwise(times)]


@pytest.mark.parametrize("interval", [0, 1000, MINUTE])
@pytest.mark.parametrize("tick", [10**12, MINUTE], ids=["stands", "whole minutes"])
def test_readings_that_share_a_time_are_all_kept_in_order(interval, tick):
    arrivals = [NOW + n * interval for n in range(200)]
    values = [2, 2.1, 2.2, 2.3] + [20_000] * 196
    times, problems = one_by_one(
        reading(NOW + (arrival - NOW) // tick * tick, value, arrival)
        for arrival, value in zip(arrivals, values, strict=True)
    )
    assert len(times) == 200
    assert min(steps(times)) > 0
    assert abs(times[-1] - arrivals[-1]) < 1000
    assert len(problems) == 1
    assert (problems[0] is None) == (interval == tick)


def test_a_clock_that_counts_seconds_may_give_two_readings_one_time_without_a_fault():
    arrivals = range(NOW, NOW + 100_000, 700)
    times, problems = one_by_one(reading(at // 1000, at % 97, at) for at in arrivals)
    assert min(steps(times)) > 0
    assert problems == [None]


def test_a_clock_that_runs_again_is_believed_again():
    stuck = [reading(NOW, n, NOW + n * 1000) for n in range(30)]
    sound = [reading(NOW + n * 1000 - 7, n, NOW + n * 1000) for n in range(30, 40)]
    times, problems = one_by_one(stuck + sound)
    assert (times[-1], problems[-1]) == (NOW + 38_993, None)


@pytest.mark.parametrize(
    ("behind", "pace"), [(0, 0), (150 * WEEK, 0), (150 * WEEK, 1)], ids=["stuck", "both", "behind"]
)
def test_a_new_decoder_never_calls_a_bad_clock_sound_so_a_restart_ends_no_fault(behind, pace):
    _, problems = one_by_one(
        reading(NOW - behind + pace * n * 5000, n, NOW + n * 5000) for n in range(30)
    )
    assert len(problems) == 1
    assert ("behind" if pace else "same time") in problems[0]


@pytest.mark.parametrize("interval", [1000, 10 * MINUTE])
def test_a_clock_that_runs_years_behind_is_a_fault_until_it_is_set(interval):
    arrivals = [NOW + n * interval for n in range(100)]
    claimed = [at - 150 * WEEK * (n < 90) for n, at in enumerate(arrivals)]
    times, (found, mended) = one_by_one(map(reading, claimed, range(100), arrivals))
    assert (times, "behind" in found, mended) == (claimed, True, None)


@pytest.mark.parametrize(("speed", "live_too"), [(2, False), (1000, False), (1, True)])
def test_an_old_backlog_is_no_clock_fault(speed, live_too):
    sent = []
    for n in range(200):
        sent.append(reading(NOW - 9 * WEEK + speed * n * 1000, n, NOW + n * 1000))
        sent += [reading(NOW + n * 1000, n, NOW + n * 1000)] * live_too
    assert not any(one_by_one(sent)[1])


def test_a_repeat_and_another_channel_stay_part_of_the_same_reading():
    other = message({"time": NOW, "values": {"co": 9}})
    sent = [reading(NOW, 2), other, reading(NOW, 2), reading(NOW, 3), reading(NOW, 3)]
    assert one_by_one(sent) == ([NOW, NOW, NOW, NOW + 1, NOW + 1], [])


def test_one_reading_repeated_for_hours_is_a_fault():
    _, problems = one_by_one(reading(NOW, 2, NOW + n * MINUTE) for n in range(200))
    assert "repeated one reading" in problems[-1]


def test_rows_that_share_a_time_are_spread_up_to_the_next():
    table = [[NOW - MINUTE, n] for n in range(60)] + [[NOW, 1], [NOW, 2]]
    times = times_of(decoder().decode([rows(table)]))
    assert times == [*range(NOW - MINUTE, NOW + 1, 1000), NOW + 1]


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=4), max_size=30), st.integers(0, 900))
def test_no_reading_of_a_coarse_clock_is_lost_and_none_is_doubled_by_a_resend(ticks, interval):
    time, value, messages = NOW - 200 * MINUTE, 0, []
    for number, advances in enumerate(ticks):
        table = [[time := time + MINUTE * step, value := value + 1] for step in advances]
        messages.append(rows(table, id=number)._replace(arrival_ms=NOW + number * interval))
    one = decoder()
    stored = {
        at: row["ch4"] for each in messages for _, at, row in rows_of(one.decode([each]).batches)
    }
    assert sorted(stored.values()) == list(range(1, value + 1))
    assert set(times_of(one.decode(messages))) == stored.keys()


def test_a_clock_near_the_limit_gives_one_fault_and_times_that_run_forwards():
    jitter = random.Random(1)
    arrivals = range(NOW, NOW + 1_300_000, 10_000)
    times, problems = one_by_one(
        reading(at + 5 * MINUTE + jitter.randint(-400, 300), 2, at) for at in arrivals
    )
    assert len(list(filter(None, problems))) == 1
    assert min(steps(times)) > 4000
    assert times[-1] == arrivals[-1]


def test_a_clock_that_keeps_losing_its_time_does_not_chatter():
    arrivals = range(NOW, NOW + 100 * MINUTE, MINUTE)
    _, problems = one_by_one(reading(at * (n % 15 > 0), 2, at) for n, at in enumerate(arrivals))
    assert len(problems) == 3


def test_a_message_scattered_over_years_is_refused_but_a_year_of_history_is_not():
    scattered = decoder().decode([rows([[NOW - n * WEEK, 2] for n in range(1300)])])
    assert "scattered over 1,300 weeks" in reasons_of(scattered)[0]
    assert (scattered.batches, list(scattered.unread)) == ([], [BOILER])
    year = decoder().decode([rows([[NOW - n * 60 * MINUTE, 2] for n in range(8760)])])
    assert len(times_of(year)) == 8760


def test_times_scattered_over_many_messages_give_way_to_arrival_times():
    noise = random.Random(1)
    times, problems = one_by_one(
        reading(NOW - noise.randrange(1300 * WEEK), 2, NOW + n * 1000) for n in range(300)
    )
    assert len({time // WEEK for time in times}) < 20
    assert "back and forth" in problems[-1]


@pytest.mark.parametrize("time", [None, NOW], ids=["no time", "a clock that stands"])
@pytest.mark.parametrize("period", [1, 10], ids=["one id", "a counter that restarts"])
def test_an_id_that_is_used_again_does_not_make_a_new_reading_a_resend(time, period):
    values = [2 + n / 100 for n in range(20)] + [20_000] * 10
    times, _ = one_by_one(
        reading(time, value, NOW + n * 1000, id=n % period) for n, value in enumerate(values)
    )
    assert len(set(times)) == 30


def timeless(arrival, since=0):
    return reading(None, 2, arrival)._replace(waiting_since_ms=since)


@pytest.mark.parametrize("batch_size", [1, 7, 30])
def test_a_queue_from_before_a_restart_is_spaced_by_the_usual_interval(batch_size):
    memory = Memory()
    one_by_one([timeless(NOW + n * 2000) for n in range(-9, 1)], decoder(memory=memory))
    queue = [timeless(NOW + 61_000, since=NOW + 500) for _ in range(30)]
    restarted = decoder(memory=memory)
    batches = [queue[start : start + batch_size] for start in range(0, 30, batch_size)]
    times = [time for batch in batches for time in times_of(restarted.decode(batch))]
    assert times == list(range(NOW + 2000, NOW + 61_000, 2000))


def test_a_queue_is_not_dated_before_the_outage_nor_after_its_arrival():
    one = decoder()
    one_by_one([timeless(NOW - WEEK + n * MINUTE) for n in range(5)], one)
    times = times_of(one.decode([timeless(NOW, since=NOW - 10 * MINUTE) for _ in range(30)]))
    assert NOW - 11 * MINUTE < times[0] < times[-1] <= NOW
    assert min(steps(times)) > 20_000


def test_the_queue_of_a_new_device_is_spaced_by_seconds():
    times = times_of(decoder().decode([timeless(NOW, since=NOW - MINUTE) for _ in range(30)]))
    assert times == list(range(NOW - 29_000, NOW + 1, 1000))


@pytest.mark.parametrize(
    ("earlier_s", "step"),
    [([-34, -33, -32, -31, -30], 1000), ([-90, -89, -70, -67, -60], 1)],
    ids=["a steady device whose link stalled", "a device that reports changes"],
)
def test_a_rush_is_spread_only_over_what_a_steady_device_missed(earlier_s, step):
    one = decoder()
    one_by_one([timeless(NOW + second * 1000) for second in earlier_s], one)
    assert set(steps(times_of(one.decode([timeless(NOW) for _ in range(10)])))) == {step}


def test_what_a_device_held_while_the_broker_was_down_too_is_spread_after_the_restart():
    memory = Memory()
    one_by_one([timeless(NOW - second * 1000) for second in (42, 41, 40)], decoder(memory=memory))
    times = times_of(decoder(memory=memory).decode([timeless(NOW) for _ in range(40)]))
    assert times == list(range(NOW - 39_000, NOW + 1, 1000))
