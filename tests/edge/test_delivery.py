import errno
import random
from itertools import pairwise

import pytest

from edge.bench import Bench
from firedamp_edge.core.sampling import NoValueError, Sensor
from firedamp_schemas.readings import ReadingRows


def rows_of(messages):
    return [[row[1] for row in message["rows"]] for message in messages]


def test_readings_go_out_once_in_batches_and_leave_the_spool_on_their_receipts():
    bench = Bench()
    bench.run(20)
    assert rows_of(bench.sink.published) == [list(range(n, n + 5)) for n in (0, 5, 10, 15)]
    assert not bench.disk.files
    assert ReadingRows(**bench.sink.published[0]).ranges == {"seconds": (0, 1e6)}


def test_a_slow_sensor_does_not_wait_for_a_batch():
    bench = Bench(interval_s=60)
    bench.run(0.25)
    assert bench.stored() == [0]


def test_a_set_point_publishes_at_once():
    bench = Bench(batch_s=60, set_points={"seconds": {"above": 3}})
    bench.run(6)
    assert rows_of(bench.sink.published) == [[0, 1, 2, 3], [4], [5]]


def test_a_reading_is_safe_on_disk_before_it_is_published():
    bench = Bench()
    safe = []
    bench.sink.loses = lambda: safe.append(bench.disk.synced == bench.disk.sizes() != {})
    bench.run(20)
    assert safe
    assert all(safe)


def test_after_an_outage_live_readings_go_first_and_then_the_backlog_in_order():
    bench = Bench()
    bench.go_offline()
    bench.run(1000)
    bench.go_online()
    bench.run(30)
    first, *rest = rows_of(bench.sink.published)
    assert min(first) >= 995
    assert [value for rows in rest for value in rows if value < 995] == list(range(995))
    assert not bench.disk.files


def test_a_slow_and_busy_line_carries_the_backlog_one_segment_at_a_time():
    bench = Bench(batch_s=0)
    bench.sink.round_trip_ms = 3000
    bench.go_offline()
    bench.run(1000)
    bench.go_online()
    bench.run(60)
    assert bench.stored() == list(range(1060))
    assert {later - earlier for earlier, later in pairwise(bench.sink.backlog_sent_ms)} == {3000}


def test_a_broker_that_takes_messages_for_a_dead_sink_is_not_delivery_and_is_not_flooded():
    bench = Bench()
    bench.sink.is_running = False
    bench.run(3600)
    live = [message for message in bench.sink.published if "faults" in message]
    assert sum(map(len, rows_of(live))) == 3600
    assert len(bench.sink.published) - len(live) < 12
    bench.sink.is_running = True
    bench.run(60)
    assert bench.stored() == bench.sensor.taken[: len(bench.stored())]
    assert len(bench.stored()) >= 3655


def test_a_full_spool_keeps_the_newest_readings_and_says_what_it_lost():
    """Some offline queues keep their old readings and refuse the new ones."""
    bench = Bench(max_bytes=5 * 4096)
    bench.go_offline()
    for _ in range(50):
        bench.run(100)
        assert sum(bench.disk.sizes().values()) <= 5 * 4096
    bench.go_online()
    bench.run(20)
    lost = int(bench.stored()[0])
    assert 4000 < lost < 4700
    assert bench.stored() == list(range(lost, 5020))
    assert bench.sink.published[-1]["faults"]["spool"].startswith(f"{lost} readings were lost")


def test_a_full_disk_stops_no_live_reading_and_is_a_fault():
    bench = Bench()
    bench.run(7)
    bench.disk.is_full = True
    bench.run(10)
    assert bench.stored() == list(range(17))
    assert "No space left" in bench.sink.published[-1]["faults"]["spool"]
    bench.disk.is_full = False
    bench.run(400)
    assert bench.sink.published[-1]["faults"] == {}


def test_damage_costs_only_the_lines_that_it_touches():
    bench = Bench()
    bench.go_offline()
    bench.run(50)
    ((name, data),) = bench.disk.files.items()
    damaged = data.replace(b",20.0]", b",99.0]")
    bench.disk.files = {name: damaged, "notes.txt": b"mine"}
    bench.restart()
    bench.go_online()
    bench.run(20)
    assert bench.stored() == [n for n in range(70) if n != 20]
    assert bench.sink.published[-1]["faults"]["spool"].startswith("1 readings were lost")
    assert bench.disk.files == {f"{name}.unreadable": damaged, "notes.txt": b"mine"}


def test_a_passing_read_error_loses_nothing():
    def refuse(name):
        raise OSError(errno.EMFILE, "Too many open files")

    bench = Bench()
    bench.go_offline()
    bench.run(50)
    bench.disk.read = refuse
    bench.go_online()
    bench.run(20)
    del bench.disk.read
    bench.run(20)
    assert bench.stored() == list(range(90))


@pytest.mark.parametrize(
    "receipt",
    [b"", b"\xff", b"[]", b"[" * 100_000, b'{"ids": 3}', b'{"ids": [1, null, "a:b:c", "x:0:9"]}'],
    ids=range(6),
)
def test_strange_receipts_delete_nothing(receipt):
    bench = Bench()
    bench.sink.is_running = False
    bench.run(5)
    (segment,) = bench.spool.segments
    bench.sink.receipts = [receipt, f'{{"ids": ["{segment}:0:{10**12}"]}}'.encode()]
    bench.run(0.25)
    assert bench.spool.segments == [segment]


def test_readings_from_before_the_clock_was_set_get_their_times_even_after_a_reboot():
    bench = Bench()
    bench.time.is_set = False
    bench.go_offline()
    bench.run(300)
    bench.time.is_set = True
    bench.run(10)
    bench.time.reboot()
    bench.restart()
    bench.go_online()
    bench.run(30)
    assert bench.stored() == list(range(340))
    assert bench.worst_time_error_ms() == 0


def test_a_device_that_never_learns_the_date_takes_it_from_the_sink():
    bench = Bench()
    bench.time.is_set = False
    bench.go_offline()
    bench.run(300)
    bench.go_online()
    bench.run(0.25)
    assert bench.sink.published[0]["rows"] == [[None, 300]], "live readings do not wait for a clock"
    bench.run(30)
    assert bench.stored() == list(range(331))
    assert bench.worst_time_error_ms() <= 250


def test_readings_stay_in_the_spool_until_they_can_be_dated():
    bench = Bench()
    bench.time.is_set = bench.sink.tells_time = False
    bench.go_offline()
    bench.run(100)
    bench.go_online()
    bench.run(100)
    assert rows_of(bench.sink.published) == [[n] for n in range(100, 200)]
    assert not bench.stored()
    bench.time.is_set = True
    bench.run(20)
    assert bench.stored() == list(range(220))


@pytest.mark.parametrize("seed", range(10))
def test_undated_readings_are_stored_once_whichever_receipts_go_astray(seed):
    chance = random.Random(seed)
    bench = Bench()
    bench.time.is_set = False
    bench.sink.loses = lambda: chance.random() < 0.7
    bench.run(60)
    bench.sink.loses = lambda: False
    bench.run(60)
    assert bench.stored()[:110] == list(range(110))
    assert bench.worst_time_error_ms() <= 250


def test_boots_that_never_learned_the_date_are_placed_just_before_the_next():
    bench = Bench()
    bench.time.is_set = False
    bench.go_offline()
    for _ in range(2):
        bench.run(100)
        bench.time.reboot()
        bench.restart()
    bench.go_online()
    bench.run(30)
    assert bench.stored()[:225] == list(range(225))
    assert bench.worst_time_error_ms() <= 2000


def test_a_clock_that_steps_back_repeats_no_time():
    bench = Bench()
    bench.run(10)
    bench.time.error_ms = -3000
    bench.run(10)
    assert bench.stored() == list(range(20))


class Broken(Sensor):
    def __init__(self, error):
        super().__init__(["other"])
        self.error = error
        self.resets = 0

    def read(self):
        if self.error:
            raise self.error
        return {"other": float("nan")}

    def reset(self):
        self.resets += 1


@pytest.mark.parametrize(
    ("error", "fault", "reopened"),
    [
        (OSError("no chip\nhere"), "other: no chip here", True),
        (NoValueError("starting"), "other: starting", False),
        (None, "other: no new value", False),
    ],
)
def test_a_failing_sensor_costs_only_its_own_channel_and_becomes_a_fault(error, fault, reopened):
    broken = Broken(error)
    bench = Bench(other_sensors=[broken])
    bench.run(40)
    assert list(bench.sink.stored.values()) == [[n, None] for n in range(40)]
    assert bench.sink.published[0]["faults"] == {}
    assert bench.sink.published[-1]["faults"] == {"other": fault}
    assert bool(broken.resets) == reopened


def test_a_device_with_no_value_at_all_still_says_why():
    bench = Bench()
    bench.sensor.read = Broken(NoValueError("the head is inhibited")).read
    bench.run(45)
    reports = [ReadingRows(**message) for message in bench.sink.published]
    assert [report.faults for report in reports] == [
        {"seconds": "seconds: the head is inhibited"}
    ] * 2
    del bench.sensor.read
    bench.run(10)
    assert bench.sink.published[-1]["faults"] == {}


@pytest.mark.parametrize("seed", range(40))
def test_whatever_fails_each_synced_reading_is_stored_once_at_its_own_time(seed):
    chance = random.Random(seed)
    bench = Bench(batch_s=chance.choice([0, 5, 20]))
    bench.sink.loses = lambda: chance.random() < 0.2
    unsafe = set()
    for _ in range(30):
        bench.run(chance.randint(1, 90))
        match chance.randrange(6):
            case 0:
                bench.go_offline()
            case 1:
                bench.go_online()
            case 2:
                bench.sink.is_running = not bench.sink.is_running
            case 3:
                bench.disk.sync()  # The kernel outlives the process, and writes its cache back.
                bench.restart()
            case 4:
                unsafe.update(bench.sensor.taken[-20:])
                bench.disk.cut_power(chance)
                bench.time.reboot()
                bench.restart()
    owed = set(bench.sensor.taken) - unsafe
    bench.sink.loses, bench.sink.is_running = lambda: False, True
    bench.go_online()
    bench.run(120)

    assert owed <= set(bench.stored())
    assert bench.worst_time_error_ms() == 0
    assert len(bench.spool.segments) <= 1
    assert bench.spool.lost == 0
    contents = {}
    for message in bench.sink.published:
        assert contents.setdefault(message["id"], message["rows"]) == message["rows"]
