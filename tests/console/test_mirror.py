import pytest

from firedamp.console import mirror as mirror_module
from firedamp.console.mirror import Mirror
from firedamp.domain.messages import Message
from firedamp.domain.time import now_ms
from firedamp.runtime.health import Monitor
from firedamp_schemas import topics
from support.samples import alarm, state


def beat(*sites, age_ms=0, retained=False):
    health = Monitor("stream", sites).report()
    payload = health.model_dump_json().encode()
    return Message(topics.health(health.instance), payload, health.time + age_ms, retained)


def of_state(device):
    return Message(topics.state(device.key), device.model_dump_json().encode(), now_ms())


def of_alarm(event):
    return Message(topics.alarm(event.key, event.kind), event.model_dump_json().encode(), now_ms())


def emptied(message):
    return message._replace(payload=b"")


@pytest.fixture
def mirror():
    connected = Mirror()
    connected.set_connected(True)
    return connected


@pytest.mark.parametrize(
    ("messages", "doubt"),
    [
        ([beat()], None),
        ([], "stream service is not running"),
        ([beat(), emptied(beat())], "stream service is not running"),
        ([beat(age_ms=60_000, retained=True)], "stream service is not running"),
        ([beat(age_ms=60_000)], None),  # Its clock differs from ours, but it is alive.
        ([beat("plant"), of_state(state())], None),
        ([beat("yard"), of_state(state())], "No stream service is running for plant"),
        ([beat(), of_state(state(alarms=["leak"]))], "has not delivered 1"),
        ([beat(), of_alarm(alarm()), of_state(state(alarms=["leak"]))], None),
        ([beat(), of_alarm(alarm())._replace(payload=b"\xff{")], "alarms/leak cannot be read"),
        ([beat(), of_alarm(alarm())._replace(payload=b"{}"), of_alarm(alarm())], None),
    ],
)
def test_doubts(mirror, messages, doubt):
    mirror.take(messages)
    assert [doubt in sentence for sentence in mirror.snapshot().doubts] == [True] * bool(doubt)


def test_no_all_clear_until_the_alarms_that_stream_counts_have_arrived(mirror):
    def doubts_after(alarm_topics, *messages):
        monitor = Monitor("stream")
        monitor.alarm_topics = alarm_topics
        payload = monitor.report().model_dump_json().encode()
        mirror.take([Message(topics.health("stream"), payload, now_ms()), *messages])
        return " ".join(mirror.snapshot().doubts)

    assert "is starting" in doubts_after(None)
    assert "still arriving" in doubts_after({"plant": 2}, of_alarm(alarm("a")))
    assert not doubts_after({"plant": 2}, of_alarm(alarm("b")))
    assert not doubts_after({"plant": 2}, emptied(of_alarm(alarm("b")))), "it was forgotten"
    mirror.set_connected(False)
    mirror.set_connected(True)
    assert "still arriving" in doubts_after({"plant": 1})


def test_alarms_are_kept_but_doubted_without_the_broker(mirror):
    mirror.take([beat(), of_alarm(alarm())])
    mirror.set_connected(False)
    assert mirror.snapshot().doubts == ["The console cannot reach the broker."]
    assert len(mirror.snapshot().alarms) == 1


def test_an_emptied_topic_is_dropped(mirror):
    messages = [of_alarm(alarm()), of_state(state())]
    mirror.take([*messages, *map(emptied, messages)])
    assert (mirror.snapshot().alarms, mirror.snapshot().devices) == ([], {})


def test_what_vanished_during_an_outage_goes_only_once_stream_is_back(mirror, monkeypatch):
    monkeypatch.setattr(mirror_module, "REPUBLISHED_WITHIN_S", -1)
    kept, gone = of_alarm(alarm("kept")), of_alarm(alarm("gone"))
    mirror.take([kept, gone])
    mirror.set_connected(False)
    mirror.set_connected(True)
    mirror.sweep()
    assert len(mirror.snapshot().alarms) == 2
    mirror.take([beat(), kept])
    mirror.sweep()
    assert [event.device for event in mirror.snapshot().alarms] == ["kept"]
