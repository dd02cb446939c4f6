"""The two brokers that `up` can run."""

import asyncio
import socket
from contextlib import ExitStack

import psutil
import pytest

from firedamp.bus import amqtt_broker
from firedamp.bus.address import Broker
from firedamp.bus.amqtt_broker import AmqttBroker
from firedamp.bus.mosquitto import ChildMosquitto, MosquittoStartError
from firedamp.bus.requests import publish_retained, read_retained
from firedamp.bus.session import Session
from firedamp.domain.errors import FiredampError
from support.listener import Listener
from support.processes import free_port, is_listening
from support.servers import find_program
from support.waiting import wait_until


def test_amqtt_refuses_mqtt_5_rather_than_hang():
    with AmqttBroker(0) as broker, pytest.raises(FiredampError, match="unsupported protocol"):
        Session(Broker(broker.private_url, version="5")).connect()


def test_amqtt_sends_a_client_only_its_own_retained_topics():
    """This fails if amqtt stops calling the private method that is overridden."""
    with AmqttBroker(0) as broker:
        address = Broker(broker.private_url)
        for topic in ("mine", "theirs"):
            publish_retained(address, topic, "kept")
        with Session(address, ["theirs"]).connect():
            assert read_retained(address, ["mine"]) == {"mine": b"kept"}


def test_amqtt_answers_once_opened_and_is_found_to_speak_the_older_protocol():
    with AmqttBroker(port := free_port()) as broker:
        assert not is_listening(port)
        broker.open()
        with Session(Broker(broker.url), ["t"]).connect() as session:
            session.publish("t", "hello")
            assert wait_until(lambda: session.receive(0.05))[0].payload == b"hello"
        with pytest.raises(FiredampError, match=f"port {port}: Address already in use"):
            AmqttBroker(port)


def test_amqtt_says_when_it_is_past_its_capacity(monkeypatch):
    monkeypatch.setattr(amqtt_broker, "CAPACITY", 3)
    with AmqttBroker(port := free_port()) as broker:
        broker.open()
        with ExitStack() as links:
            for _ in range(4):
                links.enter_context(socket.create_connection(("127.0.0.1", port)))
            wait_until(lambda: "has 4 connections" in (broker.problem() or ""))
        wait_until(lambda: broker.problem() is None)


def test_a_failure_within_amqtt_is_logged(monkeypatch, caplog):
    async def fail(*_):
        await asyncio.sleep(0)
        raise RuntimeError("out of order")

    monkeypatch.setattr("amqtt.broker.Broker.external_connected", fail)
    with AmqttBroker(0) as broker:
        with pytest.raises(FiredampError):
            Session(Broker(broker.private_url, version="3.1.1")).connect()
        wait_until(lambda: "out of order" in caplog.text)


def test_mosquitto_keeps_what_came_before_the_services_and_across_a_restart(tmp_path):
    program, port = find_program("mosquitto"), free_port()
    with ChildMosquitto(program, port, tmp_path, {"sink": ["t"]}), Listener(port) as device:
        device.publish("t", "early")
    assert not is_listening(port)
    with (
        ChildMosquitto(program, port, tmp_path, {"sink": ["t"]}) as broker,
        Session(Broker(broker.url), ["t"], client_id="sink") as sink,
    ):
        assert wait_until(lambda: sink.receive(0.05))[0].payload == b"early"


def test_mosquitto_is_started_again_if_it_ends(tmp_path):
    with ChildMosquitto(find_program("mosquitto"), port := free_port(), tmp_path, {}) as broker:
        config = str(tmp_path / "mosquitto.conf")
        (child,) = [one for one in psutil.Process().children() if config in one.cmdline()]
        child.kill()
        wait_until(lambda: not is_listening(port))
        wait_until(lambda: broker.problem() is None and is_listening(port))


def test_a_mosquitto_that_does_not_start_is_reported(tmp_path):
    with pytest.raises(MosquittoStartError, match="did not start"):
        ChildMosquitto("/bin/false", 0, tmp_path, {}).__enter__()
