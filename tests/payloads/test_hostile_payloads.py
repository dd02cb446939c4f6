"""Seeded fuzzing of every decoder, and the limits on size, nesting and names."""

import json
import random
import tomllib
import tracemalloc

import numpy as np
import pytest

from firedamp.operations.discovery.advice import Survey
from firedamp.payloads import registry
from firedamp.payloads.decoder import Decoder
from firedamp.payloads.sources import Source
from firedamp_schemas.names import DeviceKey, check_channel, check_name
from support.decoding import BOILER, NOW, TOPIC, Memory, decoder, message, reasons_of, rows_of
from support.vendor_samples import SAMPLES

NATIVE = {
    "reading": {
        "id": "a",
        "time": NOW,
        "values": {"ch4": 2.5, "rh": 40},
        "ranges": {"ch4": [0, 9]},
    },
    "rows": {
        "id": "b",
        "channels": ["ch4"],
        "rows": [[5, 1], [None, 2], [NOW, 3]],
        "faults": {"a": "b"},
    },
}
SEEDS = {name: (topic, payload) for name, (_, topic, payload, _) in SAMPLES.items()}
SEEDS |= {name: (TOPIC, payload) for name, payload in NATIVE.items()}
SEEDS |= {"status": ("firedamp/plant/boiler/status", "online")}
ODD_VALUES = [
    *(None, True, 0, -1, 2**63, 10**30, 1e308, -1e308, 5e-324, float("nan"), float("inf"), NOW),
    *(
        "",
        " ",
        "nan",
        "inf",
        "-inf",
        "1e999",
        "\0",
        "\ud800",
        "\uffff",
        "a/b#",
        "_",
        "time",
        "x" * 300,
    ),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00", "T", "1:"),
    *([], [[]], [None], [1, 2], {}, {"": {}}, {"v": 1}),
]
ODD_BYTES = [b'"', b"\\", b"{", b"[", b"]", b",", b"nan", b"-", b"e999", b"\0", b"\xff", b"\n"]


def every_source():
    sources = [sample[0] for sample in SAMPLES.values()]
    return decoder(*(source | {"timezone": "Asia/Tokyo"} for source in sources[::2]), *sources)


def mutate_value(value, rng):
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        copy = value.copy()
        place = rng.choice(list(value)) if isinstance(value, dict) else rng.randrange(len(value))
        action = rng.random()
        if action < 0.75:
            copy[place] = mutate_value(value[place], rng)
        elif (removed := copy.pop(place)) and action < 0.9 and isinstance(copy, dict):
            copy[str(rng.choice(ODD_VALUES))] = removed
        return copy
    return rng.choice(ODD_VALUES)


def mutants(name, count, seed=0):
    rng = random.Random(f"{name} {seed}")
    for number in range(count):
        topic, payload = SEEDS[name]
        for _ in range(rng.randrange(3)):
            payload = mutate_value(payload, rng)
        data = bytearray(
            (
                payload
                if payload is SEEDS[name][1] and isinstance(payload, str)
                else json.dumps(payload)
            ).encode()
        )
        while rng.random() < 0.3:
            place = rng.randrange(len(data) + 1)
            data[place : place + rng.randrange(4)] = rng.choice(ODD_BYTES)
        if rng.random() < 0.1:
            levels = topic.split("/")
            levels[rng.randrange(len(levels))] = rng.choice(
                ["", " ", "_", "é", "\\", "{", "x" * 200, "\n"]
            )
            topic = "/".join(levels)
        yield message(bytes(data), topic, NOW + number, retained=rng.random() < 0.1)


def check_sound(decoded):
    for reason in reasons_of(decoded):
        assert "decoder failed" not in reason
        assert "\n" not in reason
        assert len(reason.encode()) < 1000
    for batch in decoded.batches:
        assert not np.isinf(batch.values).any()
        assert not np.isnan(batch.values).all(axis=1).any()
        assert ((batch.times > 0) & (batch.times < NOW + 10**9)).all()
        assert all(map(check_channel, batch.channels))
        assert all(check_name(name) for key in batch.devices for name in key)


@pytest.mark.parametrize("name", SEEDS)
def test_fuzzing_gives_only_sound_readings_and_reasons(name):
    decoded = every_source().decode(list(mutants(name, 3000)))
    check_sound(decoded)
    assert decoded.rejected
    assert decoded.batches or decoded.presence


def test_discovery_prints_valid_settings_whatever_it_hears():
    survey = Survey()
    for name in SEEDS:
        for one in mutants(name, 300):
            survey.add(one._replace(topic=f"{one.arrival_ms % 7}/{one.topic}"))
            survey.add(one)
    assert [Source(**source) for source in tomllib.loads(survey.settings())["sources"]]


MONSTERS = {
    "oversized": b"1" * 1_000_001,
    "nested lists": b"[" * 400_000 + b"]" * 400_000,
    "nested objects": b'{"a":' * 900 + b"1" + b"}" * 900,
    "open quotes": b'"' + b'\\"' * 499_000,
    "nans": b"nan " * 50_000,
    "many fields": json.dumps({"values": {f"c{n}": 1 for n in range(50_000)}}).encode(),
    "many rows": json.dumps({"channels": ["a"], "rows": [[n, 1] for n in range(10_001)]}).encode(),
    "many records": json.dumps([{"bn": "a", "t": -n, "v": 1} for n in range(10_001)]).encode(),
    "long path": json.dumps({"k" * 900_000: list(range(999))}).encode(),
}


@pytest.mark.parametrize("monster", MONSTERS)
def test_monsters_give_no_reading_and_take_little_memory(monster):
    messages = [message(MONSTERS[monster], topic) for topic, _ in SEEDS.values()]
    one = every_source()
    tracemalloc.start()
    decoded = one.decode(messages)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    check_sound(decoded)
    assert decoded.batches == []
    assert len(decoded.rejected) + decoded.skipped == len(messages)
    assert peak < 60_000_000


@pytest.mark.parametrize(
    ("payload", "topic", "limit"),
    [
        ("oversized", TOPIC, "limit is 1,000,000"),
        ("many fields", TOPIC, "limit is 64"),
        ("many rows", TOPIC, "limit is 10,000"),
        ("nested lists", TOPIC, "depth"),
        ("nested objects", "works/a/data", "limit of 8 levels"),
        ("many fields", "works/a/data", "limit of 1,000 fields"),
        ("nans", "works/" + "a" * 1000 + "/data", "limit of 1,000 characters"),
        ("many records", "senml/a", "limit is 10,000"),
    ],
)
def test_a_refusal_states_the_limit(payload, topic, limit):
    assert limit in reasons_of(every_source().decode([message(MONSTERS[payload], topic)]))[0]


@pytest.mark.parametrize("topic", ["firedamp/a/{}/readings", "works/{}/data"])
def test_endless_new_devices_meet_a_limit_and_known_ones_carry_on(monkeypatch, topic):
    monkeypatch.setattr(registry, "MAX_DEVICES", 100)
    payload = {"values": {"ch4": 1}}
    decoded = every_source().decode([message(payload, topic.format(n)) for n in [*range(150), 7]])
    assert len(rows_of(decoded.batches)) == 101
    assert reasons_of(decoded) == ["the device is new, and the limit of 100 is reached"] * 50


def test_rejected_messages_use_up_no_names(monkeypatch):
    monkeypatch.setattr(registry, "MAX_DEVICES", 1)
    junk = [message({"values": {"a": "x"}}, f"firedamp/a/{n}/readings") for n in range(5)]
    assert len(decoder().decode([*junk, message({"values": {"ch4": 1}})]).batches) == 1


def test_a_device_past_its_limit_of_channels_keeps_those_that_it_had():
    one = decoder()
    one.decode([message({"values": {"ch4": 1, f"c{n}": 1}}) for n in range(127)])
    decoded = one.decode([message({"time": NOW, "values": {"new": 1, "ch4": 20_000}})])
    assert rows_of(decoded.batches) == [("plant/boiler", NOW, {"ch4": 20_000})]
    assert "'new' is left out" in decoded.unread[BOILER]
    assert "limit of 128" in reasons_of(decoded)[0]
    assert not one.decode([message({"values": {"new": 1}})]).batches


def test_the_limit_of_channels_can_be_raised():
    one = Decoder([], [], Memory(), max_channels=200)
    assert not one.decode([message({"values": {f"c{n}": 1}}) for n in range(200)]).rejected


def test_a_flood_of_names_shuts_out_neither_another_site_nor_a_new_sensor():
    def wide(name, topic):
        return message({"values": {f"{name}_{n}": 1 for n in range(64)}}, topic)

    one = decoder()
    flood = one.decode([wide(f"c{n}", f"firedamp/a/{n}/readings") for n in range(160)])
    assert "limit of 10,000 names" in reasons_of(flood)[-1]
    newcomers = [
        message({"values": {"h2s_ppm": 1}}, "firedamp/a/new/readings"),
        wide("array", "firedamp/b/nose/readings"),
    ]
    decoded = one.decode(newcomers)
    assert [len(values) for _, _, values in rows_of(decoded.batches)] == [1, 64]
    assert not decoded.rejected


@pytest.mark.parametrize(
    ("topic", "blamed"),
    [
        (TOPIC, [BOILER]),
        ("works/boiler/data", [DeviceKey("plant", "boiler")]),
        ("firedamp/plant/_boiler/readings", [None]),
        ("firedamp/plant/boiler/status", []),
    ],
)
def test_a_rejection_names_the_device_that_lost_readings(topic, blamed):
    one = decoder({"format": "json", "topic": "works/{device}/data", "site": "plant"})
    decoded = one.decode([message("rubbish", topic)])
    assert (len(decoded.rejected), list(decoded.unread)) == (1, blamed)


def test_one_devices_trouble_does_not_cost_the_others_in_its_message():
    one = decoder({"format": "json", "topic": "hub", "site": "plant", "device_field": "name"})
    scattered = [{"name": "boiler", "time": NOW - n * 10**9, "ch4": 2} for n in range(100)]
    decoded = one.decode([message([*scattered, {"name": "gate", "ch4": 20_000}], "hub")])
    assert rows_of(decoded.batches) == [("plant/gate", NOW, {"ch4": 20_000})]
    assert list(decoded.unread) == [BOILER]
