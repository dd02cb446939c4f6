"""Firedamp's own payloads."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from firedamp.payloads.decoder import Decoder
from firedamp_schemas.readings import Reading, ReadingRows
from support.decoding import BOILER, NOW, Memory, decoder, message, reasons_of, rows_of


def test_one_reading_and_rows_come_out_in_arrival_order():
    decoded = decoder().decode(
        [
            message({"time": NOW, "values": {"ch4_ppm": 2.1, "humidity": 44}}),
            message({"time": NOW - 5, "values": {"co": 3}}, "firedamp/yard/gate/readings"),
            message(
                {
                    "channels": ["humidity", "ch4_ppm"],
                    "rows": [[NOW - 9, 45, 2], [NOW - 8, None, 3]],
                }
            ),
        ]
    )
    assert rows_of(decoded.batches) == [
        ("plant/boiler", NOW, {"ch4_ppm": 2.1, "humidity": 44}),
        ("yard/gate", NOW - 5, {"co": 3}),
        ("plant/boiler", NOW - 9, {"ch4_ppm": 2, "humidity": 45}),
        ("plant/boiler", NOW - 8, {"ch4_ppm": 3}),
    ]


@pytest.mark.parametrize(
    "failed", ["null", "NaN", "nan", "-nan", "Infinity", "-inf", '"nan"', "None"]
)
def test_a_failed_read_drops_its_channel_and_not_the_reading(failed):
    payload = f'{{"time": {NOW}, "values": {{"nan": 1, "ch4": {failed}}}}}'
    decoded = decoder().decode([message(payload)] * 2)
    assert rows_of(decoded.batches) == [("plant/boiler", NOW, {"nan": 1})] * 2


def test_a_reading_with_no_value_is_receipted_and_not_kept():
    decoded = decoder().decode(
        [
            message({"id": "a", "values": {"ch4": None}}),
            message({"id": "b", "channels": [], "rows": []}),
        ]
    )
    assert (decoded.batches, decoded.rejected) == ([], [])
    assert decoded.receipts == [(BOILER, "a", False), (BOILER, "b", False)]


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b" ", "not JSON"),
        (b"\xff\xfe", "not JSON"),
        ("[1]", "must be a JSON object"),
        ({"ch4": 2}, "needs `values`"),
        ({"values": [2]}, "`values` must be an object"),
        ({"values": {"ch4": "high"}}, "channel 'ch4': 'high' is not a number"),
        ({"values": {"ch4": [1]}}, "is not a number"),
        ({"values": {"time": 1}}, "may not be called 'time'"),
        ({"values": {"a\nb": 1}}, "may not contain"),
        ({"time": "noon", "values": {"ch4": 1}}, "the time 'noon'"),
        ({"id": [], "values": {"ch4": 1}}, "`id` must be text"),
        ({"channels": ["a", "a"], "rows": [[NOW, 1, 2]]}, "listed twice"),
        ({"channels": ["a"], "rows": [[NOW, 1], [NOW]]}, "each row must hold"),
        ({"values": {"a": 1}, "channels": ["a"], "rows": []}, "not both"),
        ({"values": {"a": 1}, "ranges": {"a": [5, 0]}}, "from low to high"),
    ],
)
def test_a_bad_message_is_rejected_with_its_reason_and_affects_no_other(payload, reason):
    good = message({"time": NOW, "values": {"ch4": 2}})
    decoded = decoder().decode([good, message(payload), good])
    assert len(decoded.rejected) == 1
    assert reason in reasons_of(decoded)[0]
    assert rows_of(decoded.batches) == [("plant/boiler", NOW, {"ch4": 2})] * 2


@pytest.mark.parametrize(
    "payload",
    [
        '{"id": "7:1", "values": {"ch4": "high"}}',
        '{"channels":["a"],"id":"7:1","rows":[[17988',
        '{"id": "7:1", "values": {"a": 1}, "note": "' + "x" * 1_000_000 + '"}',
    ],
    ids=["bad value", "cut short", "too long"],
)
def test_a_rejected_message_is_still_receipted(payload):
    decoded = decoder().decode([message(payload)])
    assert len(decoded.rejected) == 1
    assert decoded.receipts == [(BOILER, "7:1", False)]


def test_a_receipt_says_whether_the_message_was_backlog():
    decoded = decoder().decode(
        [
            message({"id": name, "time": NOW - age, "values": {"ch4": 1}})
            for name, age in [("live", 59_000), ("old", 61_000), (7, 0)]
        ]
    )
    assert [receipt[1:] for receipt in decoded.receipts] == [
        ("live", False),
        ("old", True),
        ("7", False),
    ]


def test_ranges_and_faults_are_given_only_when_they_change():
    one = decoder()

    def send(**report):
        decoded = one.decode([message({"values": {"ch4": 1}, **report})])
        return decoded.ranges.get(BOILER), decoded.faults.get(BOILER, "no news")

    assert send(ranges={"ch4": [0, 100]}, faults={}) == ({"ch4": (0, 100)}, None)
    assert send(ranges={"ch4": [0, 100]}, faults={}) == (None, "no news")
    assert send(ranges={"co": [0, 5]}) == ({"ch4": (0, 100), "co": (0, 5)}, "no news")
    assert send(faults={"a": "no answer", "b": "spool\nfull"}) == (None, "no answer; spool full")
    assert send() == (None, "no news")
    assert send(faults={}) == (None, None)


def test_a_device_whose_sensors_have_all_failed_can_still_say_so():
    decoded = decoder().decode(
        [message({"channels": [], "rows": [], "faults": {"a": "no answer"}})]
    )
    assert decoded.faults == {BOILER: "no answer"}


def test_an_empty_payload_only_clears_a_retained_topic():
    decoded = decoder().decode([message(b"", "firedamp/_services/doctor/readings")])
    assert (decoded.rejected, decoded.skipped) == ([], 1)


@pytest.mark.parametrize(("stores", "count"), [(False, 1), (True, 0)])
def test_a_provisional_reading_is_judged_and_receipted_but_not_stored(stores, count):
    sent = message({"id": "a", "provisional": True, "channels": ["ch4"], "rows": [[None, 2]]})
    decoded = Decoder([], [], Memory(), stores=stores).decode([sent])
    assert (len(rows_of(decoded.batches)), decoded.receipts) == (count, [(BOILER, "a", False)])


def test_presence():
    topic = "firedamp/plant/boiler/status"
    decoded = decoder().decode([message(text, topic) for text in ("online", "", "Offline", "?")])
    assert decoded.presence == [(BOILER, True), (BOILER, False)]
    assert "online or offline" in reasons_of(decoded)[0]


def test_only_the_given_sites_are_read():
    one = decoder({"format": "tasmota", "site": "home"}, sites=["yard"])
    assert one.filters == ["firedamp/yard/+/readings", "firedamp/yard/+/status"]
    decoded = one.decode([message({"values": {"ch4": 1}})])
    assert (decoded.batches, decoded.rejected, decoded.skipped) == ([], [], 1)


def test_devices_with_channels_of_their_own_do_not_make_one_wide_batch():
    messages = [
        message({"time": NOW, "values": {f"ppm{number}": number}}, f"firedamp/a/{number}/readings")
        for number in range(200)
    ]
    batches = decoder().decode(messages).batches
    assert max(len(batch.channels) for batch in batches) <= 64
    assert rows_of(batches) == [(f"a/{n}", NOW, {f"ppm{n}": n}) for n in range(200)]


names = st.sampled_from(["ch4", "co", "température", "a b", "time", "", "_x", "a\\"])
numbers = (
    st.none() | st.integers(-(10**12), 10**12) | st.floats(allow_nan=False, allow_infinity=False)
)
times = st.integers(NOW - 10**9, NOW)
extras = {
    "id": st.none() | st.text(max_size=3) | st.just("x" * 129) | st.integers(0, 9),
    "ranges": st.dictionaries(
        names, st.lists(st.integers(0, 3), min_size=1, max_size=2), max_size=1
    ),
}
documents = st.fixed_dictionaries(
    {
        "time": times,
        "values": st.dictionaries(names, numbers | st.sampled_from(["1.5", "x", [], True])),
    },
    optional=extras,
) | st.fixed_dictionaries(
    {
        "channels": st.lists(names, min_size=1, max_size=2),
        "rows": st.lists(
            st.tuples(times, numbers) | st.tuples(times, numbers, numbers), max_size=3
        ),
    },
    optional=extras,
)
SCHEMA = TypeAdapter(Reading | ReadingRows)


def rows_by_schema(payload):
    model = SCHEMA.validate_json(payload)
    if isinstance(model, Reading):
        channels, rows = model.values, [[model.time, *model.values.values()]]
    else:
        channels, rows = model.channels, model.rows
    readings = [
        (
            time,
            {
                name: value
                for name, value in zip(channels, values, strict=True)
                if value is not None
            },
        )
        for time, *values in rows
    ]
    return [("plant/boiler", time, values) for time, values in readings if values]


@given(st.lists(documents, min_size=1, max_size=4))
def test_the_decoder_agrees_with_the_published_schema(sent):
    one = decoder()
    for payload in map(json.dumps, sent):
        for _ in range(2):  # The second time takes the short cut.
            decoded = one.decode([message(payload)])
            try:
                expected = rows_by_schema(payload)
            except ValidationError:
                assert decoded.rejected
                assert not decoded.batches
            else:
                assert (rows_of(decoded.batches), decoded.rejected) == (expected, [])


@pytest.mark.parametrize("seed", range(20))
def test_the_short_cut_for_usual_messages_changes_nothing(seed, monkeypatch):
    pick, messages, time = random.Random(seed), [], NOW
    for number in range(100):
        steps = [pick.choice([1000] * 30 + [0, -5000, 0.5]) for _ in range(pick.choice([1, 1, 4]))]
        rows = [
            [time := time + step, pick.random(), pick.choice([1, 2.5] * 9 + [None, "3", "x"])]
            for step in steps
        ]
        document = {"channels": ["a", "b"], "rows": rows}
        if len(rows) == 1 and pick.random() < 0.5:
            document = {"time": rows[0][0], "values": {"a": rows[0][1], "b": rows[0][2]}}
        oddity = pick.choice([{"rows": [1]}, {"values": None}, {"channels": "ab"}] + [{}] * 50)
        sent = message({"id": str(number)} | document | oddity, arrival=round(time) + 20)
        messages += [sent] * pick.choice([1] * 9 + [2])

    def outcome():
        decoded = decoder().decode(messages)
        return [one.to_bytes() for one in decoded.batches], decoded.receipts, decoded.rejected

    with_short_cut = outcome()
    monkeypatch.setattr("firedamp.payloads.collector.Collector.add_usual", lambda *_: None)
    assert outcome() == with_short_cut
