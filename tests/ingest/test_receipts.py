from firedamp.ingest.receipts import GATHER_S, IDS_PER_RECEIPT, Receipts, receipt_payload
from firedamp_schemas.names import DeviceKey

A, B = DeviceKey("plant", "a"), DeviceKey("plant", "b")


def test_live_ids_are_gathered_from_the_first_of_them():
    receipts = Receipts()
    receipts.add([(A, "1", False)], 0)
    receipts.add([(A, "2", False), (B, "9", False)], 1)
    assert not list(receipts.take_due(GATHER_S - 0.1))
    assert list(receipts.take_due(GATHER_S)) == [(A, ["1", "2"])]
    assert list(receipts.take_due(GATHER_S + 1)) == [(B, ["9"])]


def test_backlog_is_receipted_at_once_in_small_messages():
    receipts = Receipts()
    receipts.add([(A, str(number), True) for number in range(IDS_PER_RECEIPT + 1)], 0)
    assert [len(ids) for _, ids in receipts.take_due(0)] == [IDS_PER_RECEIPT, 1]


def test_the_time_is_told_only_when_asked_for():
    assert receipt_payload(["1"], 5) == b'{"ids":["1"]}'
    assert receipt_payload(["1", "2?time"], 5) == b'{"ids":["1","2?time"],"time":5}'
