"""The outbox, the rejected messages and the memory of substituted times."""

import sqlite3

import numpy as np
import pytest

from firedamp.domain.errors import FiredampError
from firedamp.domain.messages import Message
from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.state.database import Database
from firedamp.state.decoder_memory import StoredDecoderMemory
from firedamp.state.outbox import Outbox
from firedamp.state.rejects import Rejects
from firedamp_schemas.names import DeviceKey

BOILER = DeviceKey("plant", "boiler")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "service.db"


def batch(times):
    return Readings.of_device(BOILER, ["ch4"], times, times)


def test_the_outbox_gives_back_everything_in_order_after_a_restart(path):
    times = np.arange(300_000)
    Outbox(Database(path)).add_readings(batch(times))
    outbox, drained, loads = Outbox(Database(path)), [], 0
    assert outbox.size_bytes >= 20 * len(times)
    while load := outbox.oldest():
        drained += [part.times for part in load.batches]
        outbox.remove(load.end)
        loads += 1
    assert loads > 1
    assert np.array_equal(np.concatenate(drained), times)
    assert outbox.size_bytes == 0


def test_what_is_added_while_a_load_is_out_stays(path):
    outbox = Outbox(Database(path))
    outbox.add_readings(batch([1]))
    load = outbox.oldest()
    outbox.add_points([Point("m", {"a": "b"}, 7, {"n": 1.5, "gone": float("nan")})])
    outbox.remove(load.end)
    assert outbox.oldest().points == [Point("m", {"a": "b"}, 7, {"n": 1.5})]


def test_a_failed_transaction_leaves_nothing(path):
    outbox = Outbox(database := Database(path))
    with pytest.raises(ZeroDivisionError), database.transaction():
        outbox.add_readings(batch([1])) or 1 / 0
    assert outbox.size_bytes == 0


def test_rejects_keep_their_reasons_and_the_newest_within_the_limit(path):
    rejects = Rejects(Database(path), limit_bytes=10_000)
    messages = [Message("topic", bytes([number]) * 1000, number) for number in range(20)]
    discarded = rejects.add([(message, "not JSON") for message in messages])
    kept = list(rejects)
    assert 0 < discarded < 20
    assert [(r.message, r.reason) for r in kept] == [(m, "not JSON") for m in messages[discarded:]]
    rejects.remove(reject.key for reject in kept)
    assert not list(rejects)


def test_a_substituted_time_is_recalled_before_and_after_a_restart(path):
    memory = StoredDecoderMemory(Database(path))
    memory.remember(BOILER, "7f-1", 1234)
    with memory.transaction():
        assert memory.recall(BOILER, "7f-1") == 1234
    restarted = StoredDecoderMemory(Database(path))
    assert restarted.recall(BOILER, "7f-1") == 1234
    assert restarted.recall(DeviceKey("plant", "other"), "7f-1") is None


def test_a_file_from_a_later_release_is_left_alone(path):
    sqlite3.connect(path).execute("PRAGMA user_version = 99")
    with pytest.raises(FiredampError, match="format 99"):
        Database(path)
