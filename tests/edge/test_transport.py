"""The Pi's connection, against real brokers."""

import random
import signal
import time

import pytest

from edge.sink import Sink
from firedamp.bus.amqtt_broker import AmqttBroker
from firedamp_edge.core.spool_format import to_json
from firedamp_edge.pi.settings import Settings
from firedamp_edge.pi.transport import Connection
from support.processes import free_port
from support.waiting import wait_until

STOPS = 20


@pytest.fixture(params=["mosquitto", "embedded"])
def port(request):
    if request.param == "mosquitto":
        yield request.getfixturevalue("mosquitto").port
    else:
        with AmqttBroker(port := free_port()) as broker:
            broker.open()
            yield port


def send_and_stop(broker, sink, chance):
    """The pauses leave the broker's acknowledgements arriving as the transport closes."""
    rows, statuses = len(sink.rows), len(sink.statuses)
    with Connection(broker, ["boiler"], wake=lambda: None) as connection:
        transport = connection.transports["boiler"]
        wait_until(lambda: transport.connection, "the connection")
        for time_ms in range(rows, rows + 5):
            time.sleep(chance.uniform(0, 0.001))
            transport.publish(to_json({"id": "a", "channels": ["x"], "rows": [[time_ms, 1]]}))
    wait_until(lambda: len(sink.rows) == rows + 5, "the last reading")
    wait_until(lambda: len(sink.statuses) >= statuses + 2, "the will")


def test_a_stop_sends_the_last_reading_and_one_offline(port, write_config, monkeypatch):
    monkeypatch.setattr("firedamp_edge.pi.transport._CLOSE_S", 120)
    broker = Settings(write_config(f"mqtt://127.0.0.1:{port}")).broker
    chance = random.Random(1)
    with Sink(port) as sink:
        for _ in range(STOPS):
            send_and_stop(broker, sink, chance)
        assert sink.statuses == ["online", "offline"] * STOPS


def test_backlog_waits_only_for_backlog_on_the_same_connection(mosquitto, write_config):
    broker = Settings(write_config(mosquitto.url)).broker
    with Connection(broker, ["boiler"], wake=lambda: None) as connection:
        transport = connection.transports["boiler"]
        wait_until(lambda: transport.connection, "the connection")
        transport.publish(b"old", is_backlog=True)
        wait_until(lambda: not transport.is_sending_backlog(), "the acknowledgement")

        mosquitto.signal(signal.SIGSTOP)
        transport.publish(b"live")
        assert not transport.is_sending_backlog()
        transport.publish(b"old", is_backlog=True)
        assert transport.is_sending_backlog()

        mosquitto.kill()
        mosquitto.start()
        wait_until(lambda: transport.connection > 1, "the next connection")
        assert not transport.is_sending_backlog()
