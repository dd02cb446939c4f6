from firedamp.bus.arrival import ArrivalClock, QueueWatch


def test_it_follows_a_step_forward_and_rides_out_a_step_back(monkeypatch):
    def set_clocks(monotonic_s, wall_s):
        monkeypatch.setattr("time.monotonic", lambda: monotonic_s)
        monkeypatch.setattr("time.time", lambda: wall_s)

    set_clocks(0, 1_000)
    clock = ArrivalClock()
    set_clocks(1, 5_000)
    assert clock.now_ms() == 5_000_000
    set_clocks(11, 4_010)
    assert clock.now_ms() == 5_009_500
    set_clocks(30_011, 34_010)
    assert clock.now_ms() == 34_010_000


def test_what_arrives_just_after_a_stall_may_have_waited_since_its_start():
    watch = QueueWatch()
    reads_ms = [10_000, 10_100, 40_000, 41_000, 42_500, 42_600]
    assert [watch.waiting_since_ms(at) for at in reads_ms] == [0, 0, 10_100, 10_100, 0, 0]
