"""Trouble in the pipeline becomes a fault, even if it began while the worker was away."""

from firedamp.domain.messages import Message
from firedamp.payloads.decoder import Decoder
from firedamp.payloads.memory import NoMemory
from firedamp.runtime.health import Monitor
from firedamp.state.database import Database
from firedamp.state.surroundings import load_surroundings, save_surroundings
from firedamp.stream.router import BROKER_DROPS, Router
from firedamp.stream.watch import QUIET_INGEST_S, ServiceWatch, UnreadWatch
from support.decoding import BOILER, decoder, message


def test_messages_dropped_while_it_was_away_are_a_gap(tmp_path):
    def problems_on_hearing(total):
        database, monitor = Database(tmp_path / "stream.db"), Monitor("stream")
        notes = load_surroundings(database)
        Router(Decoder([], [], NoMemory()), monitor, notes).route([Message(BROKER_DROPS, total, 0)])
        save_surroundings(database, notes)
        return monitor.report().problems

    assert not problems_on_hearing(b"5")
    assert not problems_on_hearing(b"5")
    assert "dropped 200 messages" in problems_on_hearing(b"205")["gap"]
    assert not problems_on_hearing(b"0")


def test_an_ingest_that_did_not_come_back_with_it_is_a_fault(tmp_path):
    database = Database(tmp_path / "stream.db")
    ServiceWatch([], notes := load_surroundings(database)).hear(Monitor("ingest").report())
    save_surroundings(database, notes)

    watch = ServiceWatch([], load_surroundings(database))
    assert not list(watch.faults({}, 0, elapsed_s=600, listened_s=QUIET_INGEST_S))
    (fault,) = watch.faults({}, 0, elapsed_s=20, listened_s=20)
    assert (str(fault.device), fault.cause) == ("_services/ingest", "stopped")


def test_rejected_readings_are_a_fault_until_the_device_sends_well_again():
    watch, one = UnreadWatch(Monitor("stream")), decoder()

    def summaries(time_s, *payloads):
        watch.hear(one.decode([message(payload) for payload in payloads]), {}, time_s * 1000)
        return {fault.device: fault.summary for fault in watch.faults({}, time_s * 1000)}

    good, bad = {"values": {"ch4": 2}}, {"values": {"ch4": "OVER"}}
    assert "'OVER' is not a number" in summaries(0, bad, good)[BOILER]
    assert summaries(60) == {}
    assert summaries(61, good) == {BOILER: None}
    assert summaries(120, bad)[BOILER]
    assert summaries(180, good) == {}  # It has come back once, so it must stay away for longer.
    assert summaries(900, good) == {BOILER: None}


def test_damaged_state_is_a_fault_at_once(tmp_path):
    watch = ServiceWatch([], load_surroundings(Database(tmp_path / "stream.db")))
    monitor = Monitor("stream")
    monitor.mishap("state", "stream.db is damaged")
    monitor.problem("broker", "not connected yet")
    watch.hear(monitor.report())
    assert [fault.cause for fault in watch.faults({}, 0, elapsed_s=0, listened_s=0)] == ["state"]
