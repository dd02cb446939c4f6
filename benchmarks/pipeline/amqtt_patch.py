"""What the one override of a private method in amqtt saves, when a fleet connects again."""

import time
from unittest.mock import patch

from amqtt.broker import Broker

from benchmarks.pipeline.agents import Agents
from benchmarks.pipeline.load import Fleet
from firedamp.bus.amqtt_broker import CAPACITY, AmqttBroker
from support.processes import free_port


def reconnecting_cpu_s() -> float:
    with AmqttBroker(port := free_port()) as broker:
        broker.open()
        agents = Agents(port, Fleet(port, CAPACITY))
        agents.reconnect()
        started = time.process_time()
        agents.reconnect()
        spent = time.process_time() - started
        agents.close()
    return spent


def main() -> None:
    mended = reconnecting_cpu_s()
    with patch("firedamp.bus.amqtt_broker._MendedBroker", Broker):
        plain = reconnecting_cpu_s()
    print(f"CPU-s for {CAPACITY} agents to reconnect: {mended:.2f} with it, {plain:.2f} without")


if __name__ == "__main__":
    main()
