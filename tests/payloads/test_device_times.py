"""What becomes of the times that devices send."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.decoding import BOILER, NOW, Memory, decoder, message, times_of

HOUR = 3_600_000


def reading(time, arrival=NOW, retained=False, **extra):
    return message(
        {"time": time, "values": {"ch4": 2}, **extra}, arrival=arrival, retained=retained
    )


def rows(times, arrival=NOW, **extra):
    table = [[time, 2] for time in times]
    return message({"channels": ["ch4"], "rows": table, **extra}, arrival=arrival)


@pytest.mark.parametrize(
    ("time", "expected"),
    [
        (NOW - 123, NOW - 123),
        (NOW // 1000 - 1, NOW - 1000),
        (NOW / 1000 - 0.123, NOW - 123),
        (str(NOW - 5), NOW - 5),
        ("2027-01-02T11:39:59.250Z", NOW - 750),
        ("2027-01-02T17:09:59+05:30", NOW - 1000),
        ("2027-01-02T11:39:59.123456789+00:00", NOW - 877),
        ("2004-03-10T18:00:00Z", 1_078_941_600_000),
        (NOW + 2000, NOW + 2000),
    ],
)
def test_a_sound_time_is_kept(time, expected):
    decoded = decoder().decode([reading(time)] * 2)
    assert times_of(decoded) == [expected] * 2
    assert not any(decoded.clocks.values())


@pytest.mark.parametrize(
    ("time", "problem"),
    [
        (0, "not set"),
        (-1, "not set"),
        (86_400, "not set"),
        ("1970-01-01T00:00:12", "not set"),
        ("2000-01-01T00:00:12Z", "not set"),
        (852_205_200, "not set"),  # Today, in seconds from MicroPython's epoch.
        (NOW + HOUR, "ahead"),
        (1e300, "ahead"),
        ("2027-01-02T11:40:00", "no offset"),
    ],
)
def test_an_unusable_time_becomes_the_arrival_time_and_a_fault(time, problem):
    one = decoder()
    decoded = one.decode([reading(time)])
    assert times_of(decoded) == [NOW]
    assert problem in decoded.clocks[BOILER]
    assert one.decode([reading(time, NOW + 1000)]).clocks == {}
    assert one.decode([reading(NOW + 2000, NOW + 2000)]).clocks == {BOILER: None}


def test_no_time_is_no_fault_and_a_burst_does_not_collide():
    decoded = decoder().decode([reading(NOW), *[message({"values": {"ch4": 2}})] * 3])
    assert times_of(decoded) == [NOW, NOW + 1, NOW + 2, NOW + 3]
    assert decoded.clocks == {BOILER: None}


@pytest.mark.parametrize(
    "times",
    [
        [5000, 6000, 8000],
        [5, 6, 8],
        [0.5, 1.5, 3.5],
        [946_684_805, 946_684_806, 946_684_808],
        [946_684_805_000, 946_684_806_000, 946_684_808_000],
        [NOW + HOUR, NOW + HOUR + 1000, NOW + HOUR + 3000],
        [NOW + 299_000, NOW + 300_000, NOW + 302_000],
        ["1970-01-01T00:00:05Z", "1970-01-01T00:00:06Z", "1970-01-01T00:00:08Z"],
    ],
)
def test_substituted_times_keep_their_spacing(times):
    assert times_of(decoder().decode([rows(times)])) == [NOW - 3000, NOW - 2000, NOW]


def test_one_wild_time_does_not_move_the_others():
    decoded = decoder().decode([rows([NOW - 2000, NOW * 2, NOW - 1000])])
    assert times_of(decoded) == [NOW - 2000, NOW, NOW - 1000]


@pytest.mark.parametrize(
    "times", [[None], [None] * 3, [5000, 6000], [NOW + HOUR], [NOW + HOUR, NOW + HOUR + 7]]
)
@pytest.mark.parametrize("later", [5000, HOUR - 200_000, 2 * HOUR])
def test_a_resent_id_gets_the_same_times_even_after_a_restart(times, later):
    memory = Memory()
    first = decoder(memory=memory).decode([rows(times, id="a")])
    again = decoder(memory=memory).decode([rows(times, NOW + later, id="a")])
    assert times_of(again) == times_of(first)


def test_a_time_from_the_future_stays_replaced_once_it_has_come():
    one = decoder()
    one.decode([reading(NOW + HOUR, id="a"), reading(NOW + 1, id="b")])
    assert times_of(one.decode([reading(NOW + HOUR, NOW + HOUR, id="a")])) == [NOW]


def test_a_retained_reading_counts_only_if_it_says_when_it_was_taken():
    decoded = decoder().decode([reading(None, retained=True), reading(NOW - HOUR, retained=True)])
    assert (times_of(decoded), decoded.skipped, decoded.rejected) == ([NOW - HOUR], 1, [])


def test_a_burst_of_backlog_from_an_unset_clock_loses_no_row():
    burst = [rows(range(start, start + 1000, 100)) for start in range(1000, 400_000, 1000)]
    times = times_of(decoder().decode(burst))
    assert len(set(times)) == len(times) == 3990
    assert max(times) < NOW + 10_000


def test_rows_that_reach_back_miss_the_single_readings_before_them():
    times = times_of(decoder().decode([reading(None)] * 200 + [rows([0.05, 0.1, 0.15])]))
    assert len(set(times)) == 203


unusable = st.none() | st.integers(0, 40) | st.integers(NOW + HOUR, NOW + HOUR + 40)


@given(st.lists(st.tuples(st.lists(unusable, min_size=1, max_size=6), st.integers(-3, 1001))))
def test_substituted_times_never_collide_and_do_not_depend_on_batching(sends):
    messages = [rows(times, NOW + delay, id=str(n)) for n, (times, delay) in enumerate(sends)]
    together, apart = decoder(), decoder()
    times = times_of(together.decode(messages))
    assert len(set(times)) == sum(len(sent) for sent, _ in sends)
    assert [time for one in messages for time in times_of(apart.decode([one]))] == times
    assert times_of(together.decode(messages)) == times
