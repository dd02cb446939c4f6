import signal
import time
from dataclasses import replace

import pytest
import trustme
from paho.mqtt import publish
from paho.mqtt.client import MQTTv5
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from firedamp.bus.address import Broker
from firedamp.bus.requests import publish_retained, read_retained
from firedamp.bus.session import Session
from firedamp.domain.errors import FiredampError
from support.listener import Listener
from support.processes import free_port, is_listening
from support.servers import Mosquitto
from support.waiting import wait_until

both_versions = pytest.mark.parametrize("version", ["5", "3.1.1"])


def receive(session, count):
    payloads = []

    def enough():
        payloads.extend(message.payload for message in session.receive(0.05))
        return len(payloads) >= count

    wait_until(enough, f"{count} messages")
    return payloads


@both_versions
def test_only_what_was_acknowledged_is_not_delivered_again(mosquitto, version):
    def session():
        return Session(Broker(mosquitto.url, version=version), ["t"], client_id="sink").connect()

    with Listener(mosquitto.port) as device:
        with session() as first:
            device.publish("t", "safe")
            assert receive(first, 1) == [b"safe"]
            device.publish("t", "seen")
            wait_until(lambda: first.poll(0.05))
        device.publish("t", "while away")
        with session() as second:
            assert second.resumed
            assert receive(second, 2) == [b"seen", b"while away"]


@both_versions
def test_payloads_of_every_size_arrive_whole_and_in_order(mosquitto, version):
    sent = [bytes([size % 251]) * size for size in (0, 1, 120, 128, 16_384, 300_000, 3_000_000, 2)]
    with Session(Broker(mosquitto.url, version=version), ["t"]).connect() as session:
        for payload in sent:
            session.publish("t", payload)
        assert receive(session, len(sent)) == sent


def test_mqtt_5_properties_are_not_taken_for_payload(mosquitto):
    properties = Properties(PacketTypes.PUBLISH)
    properties.UserProperty = ("note", "x" * 300)
    message = {"topic": "t", "payload": "body", "qos": 1, "properties": properties}
    with Session(mosquitto.address, ["t"]).connect() as session:
        publish.multiple([message], "127.0.0.1", mosquitto.port, protocol=MQTTv5)
        assert receive(session, 1) == [b"body"]


def test_it_starts_before_the_broker_and_subscribes_again_after_a_crash(mosquitto):
    mosquitto.kill()
    with Session(mosquitto.address, ["t"], client_id="sink") as session:
        wait_until(lambda: session.poll(0.01) or session.problem)
        assert "cannot reach the broker" in session.problem
        for connections in (1, 2):
            mosquitto.start()
            wait_until(lambda: session.poll(0.05) or session.connections == connections)  # noqa: B023
            session.publish("t", "hello")
            assert (receive(session, 1), session.resumed) == ([b"hello"], False)
            mosquitto.kill()


@both_versions
def test_a_wrong_password_is_named_but_not_shown(tmp_path, version):
    with Mosquitto(tmp_path, logins={"sink": "right"}) as server:
        with Session(Broker(server.url, "sink", "right", version)) as session:
            assert session.connect().connected
        with pytest.raises(FiredampError, match="refused the user name or password") as failure:
            Session(Broker(server.url, "sink", "hunter2", version)).connect()
        assert "hunter2" not in str(failure.value)


def test_tls_carries_messages_and_checks_the_certificate(tmp_path):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(ca_file := tmp_path / "ca.pem")
    pem = tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    with Mosquitto(tmp_path, f"listener {port} 127.0.0.1\ncertfile {pem}\nkeyfile {pem}"):
        wait_until(lambda: is_listening(port))
        broker = Broker(f"mqtts://127.0.0.1:{port}", ca_file=ca_file)
        sent = [bytes([number]) * 40_000 for number in range(200)]
        with Session(broker, ["t"]).connect() as session:
            for payload in sent:
                session.publish("t", payload)
            assert receive(session, len(sent)) == sent
        with pytest.raises(FiredampError, match="certificate is not trusted"):
            Session(replace(broker, ca_file=None)).connect()


def test_a_publish_that_the_broker_refuses_is_an_error(tmp_path):
    (tmp_path / "acl").write_text("topic readwrite allowed\n")
    with Mosquitto(tmp_path, f"acl_file {tmp_path / 'acl'}") as server:
        publish_retained(server.address, "allowed", "kept")
        assert read_retained(server.address, ["#"]) == {"allowed": b"kept"}
        with pytest.raises(FiredampError, match="not authorized"):
            publish_retained(server.address, "forbidden", "lost")


def test_a_stall_is_not_taken_for_the_end_of_the_retained_topics(mosquitto, monkeypatch):
    def stall_once(_session, _timeout_s):
        monkeypatch.undo()
        time.sleep(1)
        return []

    publish_retained(mosquitto.address, "t", "kept")
    monkeypatch.setattr(Session, "receive", stall_once)
    assert read_retained(mosquitto.address, ["t"]) == {"t": b"kept"}


def test_messages_that_waited_for_a_session_say_since_when(mosquitto):
    with Session(mosquitto.address, ["t"], client_id="sink").connect() as first:
        left_ms = first.queue.kept_up_ms
    with Listener(mosquitto.port) as device:
        device.publish("t", "queued")
        with Session(mosquitto.address, ["t"], client_id="sink", kept_up_ms=left_ms) as second:
            (queued,) = wait_until(lambda: second.receive(0.05))
    assert queued.waiting_since_ms == left_ms > 0


def test_two_sessions_of_one_name_know_that_they_evict_each_other(mosquitto, monkeypatch):
    monkeypatch.setattr("firedamp.bus.session.RETRY_S", 0.01)
    twins = [Session(mosquitto.address, ["t"], client_id="sink") for _ in range(2)]

    def both_know():
        for twin in twins:
            for _ in range(5):
                twin.pump(0.01)
        return all(twin.is_contested for twin in twins)

    wait_until(both_know)
    mosquitto.kill()
    wait_until(lambda: twins[0].pump(0.01) or not twins[0].is_contested)


def test_a_hung_broker_is_noticed(mosquitto, monkeypatch):
    monkeypatch.setattr("firedamp.bus.session.KEEPALIVE_S", 1)
    with Session(Broker(mosquitto.url, version="3.1.1")).connect() as session:
        mosquitto.signal(signal.SIGSTOP)
        wait_until(lambda: session.pump(0.05) or session.problem)
        mosquitto.signal(signal.SIGCONT)
    assert "stopped answering" in session.problem
