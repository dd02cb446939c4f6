"""The Sparkplug host inside a decoder, with time passed in."""

import random
import tomllib
from contextlib import closing, contextmanager

import pytest
from pydantic import ValidationError

from firedamp.operations.discovery.advice import Survey
from firedamp.payloads.sparkplug.protocol import DataType, Payload
from firedamp.state.database import Database
from firedamp.state.decoder_memory import StoredDecoderMemory
from firedamp_schemas.names import DeviceKey
from support.decoding import NOW, decoder, message, reasons_of, rows_of

HEAD = DeviceKey("default", "head")
REBIRTH = "spBv1.0/plant/NCMD/gw"


def metric(name=None, value=None, datatype=DataType.FLOAT, unit=None, quality=None, **fields):
    properties = {"engUnit": {"string_value": unit}} if unit else {}
    properties |= {} if quality is None else {"Quality": {"int_value": quality}}
    if properties:
        fields["properties"] = {"keys": list(properties), "values": list(properties.values())}
    return {"name": name, "float_value": value, "datatype": name and datatype} | fields


class Plant:
    """A node that numbers its messages, and a service that listens to it."""

    def __init__(self, births=(), sites=(), memory=None, **settings):
        self.decoder = decoder({"format": "sparkplug"} | settings, sites=sites, memory=memory)
        self.host = self.decoder.sparkplug
        self.host.restore(births)
        self.now, self.seq, self.skew_ms, self.requests = NOW, -1, 0, []

    def send(self, kind, *metrics, device="head", node="gw", group="plant", retained=False):
        self.seq = 0 if kind == "NBIRTH" else (self.seq + 1) % 256
        seq = None if kind == "NDEATH" else self.seq
        payload = Payload(timestamp=self.now + self.skew_ms, seq=seq, metrics=metrics)
        topic = f"spBv1.0/{group}/{kind}/{node}" + (f"/{device}" if kind[0] == "D" else "")
        return self.decoder.decode(
            [message(payload.SerializeToString(), topic, self.now, retained)]
        )

    def born(self, *metrics, **names):
        self.send("NBIRTH", session(7), metric("Node Control/Rebirth", 0), **names)
        usual = metric("CH4", 2.1, alias=1, unit="%LEL"), metric("temperature", 20, alias=2)
        return self.send("DBIRTH", *(metrics or usual), **names)

    def wait(self, seconds):
        """The readings that appear meanwhile."""
        rows = []
        for _ in range(seconds):
            self.now += 1000
            self.requests += [topic for topic, _ in self.host.attend(self.now)]
            self.latest = self.decoder.decode([])
            rows += readings(self.latest)
        return rows


def session(number):
    return metric("bdSeq", datatype=DataType.INT64, long_value=number)


def readings(decoded):
    return [((time - NOW) / 1000, values) for _, time, values in rows_of(decoded.batches)]


def test_a_birth_gives_names_and_units_and_a_change_gives_a_whole_reading():
    plant = Plant()
    assert rows_of(plant.born().batches) == [
        ("default/head", NOW, {"CH4_lel": 2.1, "temperature": 20})
    ]
    plant.wait(1)
    changed = plant.send("DDATA", metric(alias=1, value=30))
    assert readings(changed) == [(1, {"CH4_lel": 30, "temperature": 20})]
    assert not plant.requests


@pytest.mark.parametrize("skew_s", [0, -90])
def test_a_steady_value_is_repeated_by_the_nodes_own_clock(skew_s):
    plant = Plant()
    plant.skew_ms = 1000 * skew_s
    plant.born(metric("co_ppm", 3, timestamp=NOW - 86_400_000))
    assert plant.wait(17) == [(skew_s + at, {"co_ppm": 3}) for at in (5, 10, 15)]


@pytest.mark.parametrize(
    ("kind", "number", "asks"), [("DDEATH", 7, 0), ("NDEATH", 7, 0), ("NDEATH", 6, 1)]
)
def test_a_death_is_silence_and_a_doubtful_one_is_checked(kind, number, asks):
    plant = Plant()
    plant.born()
    assert plant.send(kind, session(number)).presence == [(HEAD, False)]
    assert plant.wait(9) == []
    assert plant.requests == [REBIRTH] * asks
    plant.born()
    assert plant.wait(9)


def test_history_keeps_its_own_times_and_leaves_the_present_alone():
    plant = Plant()
    plant.born()
    plant.wait(1)
    past = [metric(alias=1, value=n, timestamp=NOW - 1000 * n, is_historical=True) for n in (9, 8)]
    assert readings(plant.send("DDATA", *past)) == [(-9, {"CH4_lel": 9}), (-8, {"CH4_lel": 8})]
    assert plant.wait(7) == [(5, {"CH4_lel": 2.1, "temperature": 20})]


def test_buffered_changes_each_make_a_reading_and_one_scan_makes_one():
    plant = Plant()
    plant.born()
    plant.wait(1)
    changes = [(1, 5, 100), (2, 21, 103), (1, 6, 600)]
    sent = plant.send(
        "DDATA", *(metric(alias=a, value=v, timestamp=NOW + t) for a, v, t in changes)
    )
    assert readings(sent) == [
        (0.103, {"CH4_lel": 5, "temperature": 21}),
        (0.6, {"CH4_lel": 6, "temperature": 21}),
    ]


def test_data_before_the_birth_waits_for_it_and_nothing_is_lost():
    plant = Plant()
    early = plant.send("DDATA", metric(alias=1, value=30))
    assert not early.batches + early.rejected
    plant.wait(1)
    assert plant.requests == [REBIRTH]
    assert readings(plant.born()) == [
        (0, {"CH4_lel": 30}),
        (1, {"CH4_lel": 2.1, "temperature": 20}),
    ]


def test_data_that_waits_for_a_birth_outlives_a_stop_and_is_read_once(tmp_path):
    @contextmanager
    def running():
        with closing(Database(tmp_path / "ingest.db")) as database:
            memory = StoredDecoderMemory(database)
            with memory.transaction():
                yield Plant(memory=memory)

    with running() as plant:
        plant.send("DDATA", metric(alias=1, value=30))
    with running() as plant:
        plant.now += 60_000
        assert (plant.wait(2), plant.requests) == ([], [REBIRTH])
        assert readings(plant.born())[0] == (0, {"CH4_lel": 30})
    with running() as plant:
        assert len(readings(plant.born())) == 1


def test_a_node_that_ignores_requests_is_read_by_name_and_asked_ever_less():
    plant = Plant()
    plant.send("DDATA", metric("co_ppm", 30), metric(alias=9, value=1))
    assert plant.wait(5) == [(0, {"co_ppm": 30})]
    assert "alias" in plant.latest.unread[HEAD]
    assert readings(plant.send("DDATA", metric("co_ppm", 31))) == [(5, {"co_ppm": 31})]
    plant.wait(600)
    assert len(plant.requests) == 6


def test_a_gap_or_an_unknown_alias_asks_for_a_rebirth_but_the_wrap_does_not():
    plant = Plant()
    plant.born()
    for _ in range(300):
        plant.send("DDATA", metric(alias=1, value=2))
        plant.wait(1)
    assert not plant.requests
    plant.seq += 1
    assert plant.send("DDATA", metric(alias=1, value=3)).batches
    plant.wait(1)
    plant.born()
    assert "alias" in reasons_of(plant.send("DDATA", metric(alias=5, value=3)))[0]
    plant.wait(10)
    assert plant.requests == [REBIRTH] * 2


def test_a_new_birth_replaces_the_aliases():
    plant = Plant()
    plant.born()
    plant.born(metric("co_ppm", 1, alias=2))
    plant.wait(1)
    assert readings(plant.send("DDATA", metric(alias=2, value=9))) == [(1, {"co_ppm": 9})]


def test_after_a_restart_aliases_are_known_but_no_old_value_is_repeated():
    before = Plant()
    before.born()
    plant = Plant([(*sender, birth) for sender, birth in before.host.new_births.items()])
    plant.host.reconnected()
    assert plant.wait(9) == []
    assert plant.requests == [REBIRTH]
    assert readings(plant.send("DDATA", metric(alias=1, value=30))) == [(9, {"CH4_lel": 30})]


def test_a_node_whose_death_was_lost_does_not_read_as_clean_air_for_ever():
    plant = Plant()
    plant.born()
    assert 900 < plant.wait(1200)[-1][0] < 1000
    assert plant.requests


def test_a_retained_birth_gives_its_aliases_but_not_its_values():
    plant = Plant()
    assert not plant.born(retained=True).batches
    assert readings(plant.send("DDATA", metric(alias=1, value=4))) == [(0, {"CH4_lel": 4})]


@pytest.mark.parametrize(
    ("change", "value", "fault"),
    [
        ({"value": 0, "quality": 0}, None, "CH4 has the quality bad"),
        ({"is_null": True}, None, "CH4 has no value"),
        ({"value": 100, "quality": 84}, 100, "CH4 has the quality 84"),
        ({"string_value": ">100"}, None, "field 'CH4'"),
    ],
)
def test_a_doubtful_value_is_a_fault_until_a_good_one_comes(change, value, fault):
    plant = Plant()
    plant.born()
    plant.wait(1)
    doubtful = plant.send("DDATA", metric(alias=1, **change))
    assert readings(doubtful)[0][1].get("CH4_lel") == value
    assert doubtful.faults[HEAD].startswith(fault)
    assert plant.send("DDATA", metric(alias=1, value=1, quality=192)).faults == {HEAD: None}


@pytest.mark.parametrize(
    ("datatype", "sent", "value"),
    [
        (DataType.INT16, {"int_value": 0xFFFE}, -2),
        (DataType.INT16, {"int_value": 0xFFFF_FFFE}, -2),
        (DataType.UINT16, {"int_value": 0xFFFE}, 65_534),
        (DataType.UINT32, {"long_value": 7}, 7),
        (DataType.INT64, {"long_value": 2**64 - 2}, -2),
        (DataType.DOUBLE, {"double_value": 0.1}, 0.1),
        (DataType.BOOLEAN, {"boolean_value": True}, 1),
    ],
)
def test_data_takes_its_type_from_the_birth(datatype, sent, value):
    plant = Plant()
    plant.born(metric("x", datatype=datatype, alias=1, is_null=True))
    assert readings(plant.send("DDATA", metric(alias=1, **sent))) == [(0, {"x": value})]


def test_templates_and_folders_can_be_devices():
    def head(name, value, **fields):
        return {"name": name, "template_value": {"metrics": [metric("gas", value)]}} | fields

    plant = Plant(device_from="folder", fields={"gas": {"channel": "co_ppm", "scale": 2}})
    definition = {"name": "Head", "template_value": {"is_definition": True}}
    born = plant.born(definition, head("North/1", 1, alias=1), head("North/2", 2, alias=2))
    assert sorted(rows_of(born.batches)) == [
        ("default/North-1", NOW, {"co_ppm": 2}),
        ("default/North-2", NOW, {"co_ppm": 4}),
    ]
    plant.wait(1)
    changed = plant.send("DDATA", head(None, 50, alias=2))
    assert rows_of(changed.batches) == [("default/North-2", NOW + 1000, {"co_ppm": 100})]


def test_two_live_heads_of_one_name_are_not_merged_but_a_standby_takes_over():
    plant = Plant()
    plant.born()
    clash = plant.born(node="other")
    assert not clash.batches
    assert "node-and-device" in clash.unread[HEAD]
    plant.send("NDEATH", session(7))
    plant.wait(1)
    assert plant.born(node="other").batches

    apart = Plant(device_from="node-and-device")
    names = [rows_of(apart.born(node=node).batches)[0][0] for node in ("gw", "other")]
    assert names == ["default/gw-head", "default/other-head"]


def test_a_worker_reads_and_asks_only_the_nodes_of_its_sites():
    plant = Plant(topic="spBv1.0/{site}/#", sites=["plant"])
    assert "spBv1.0/+/#" in plant.decoder.filters
    plant.send("DDATA", metric(alias=1, value=1), group="mine")
    assert rows_of(plant.born().batches)[0][0] == "plant/head"
    assert len(plant.wait(9)) == 1
    assert not plant.requests


def test_gas_is_kept_when_a_device_has_too_many_metrics():
    plant = Plant()
    born = plant.born(*(metric(f"temperature {n}", n) for n in range(100)), metric("co_ppm", 3))
    assert readings(born)[0][1]["co_ppm"] == 3
    assert "only_listed" in born.faults[HEAD]


@pytest.mark.parametrize("topic", ["spBv1.0/+/DDATA/#", "spBv1.0/{device}/#", "plant/#"])
def test_a_topic_that_would_hide_births_or_deaths_is_refused(topic):
    with pytest.raises(ValidationError, match="all of a node's messages"):
        Plant(topic=topic)


def test_discover_keeps_two_nodes_heads_apart_and_says_when_it_needs_a_birth():
    def advice(kind, sent):
        survey, payload = Survey(), Payload(timestamp=NOW, metrics=[sent]).SerializeToString()
        for node in "gw", "other":
            survey.add(message(payload, f"spBv1.0/plant/{kind}/{node}/head"))
        return survey.settings()

    (source,) = tomllib.loads(advice("DBIRTH", metric("ch4_ppm", 2)))["sources"]
    assert source == {"format": "sparkplug", "device_from": "node-and-device"}
    assert "restart a node" in advice("DDATA", metric(alias=1, value=2))


def test_damaged_payloads_raise_nothing_and_cost_no_other_message(caplog):
    chance, plant = random.Random(1), Plant()
    template = {"name": "t", "template_value": {"metrics": [metric("x", 1)]}}
    metrics = [metric("CH4", 2, alias=1, unit="ppm", quality=192, timestamp=NOW), template]
    whole = Payload(timestamp=NOW, seq=1, metrics=metrics).SerializeToString()
    for _ in range(1500):
        damaged = bytearray(whole)
        for _ in range(chance.randint(1, 3)):
            damaged[chance.randrange(len(whole))] = chance.randrange(256)
        kind = chance.choice(
            ["NBIRTH/x", "NDATA/x", "NDEATH/x", "DBIRTH/x/y", "DDATA/x/y", "DDATA"]
        )
        sent = [message(bytes(damaged), f"spBv1.0/g/{kind}"), message({"values": {"co_ppm": 1}})]
        assert "plant/boiler" in [row[0] for row in rows_of(plant.decoder.decode(sent).batches)]
    plant.wait(10)
    assert "the decoder failed" not in caplog.text


def test_a_clock_of_all_ones_is_a_fault_and_its_values_are_still_repeated():
    plant = Plant()
    plant.skew_ms = 2**64 - 1 - NOW
    assert "ahead" in plant.born().clocks[HEAD]
    assert len(plant.wait(13)) == 2
