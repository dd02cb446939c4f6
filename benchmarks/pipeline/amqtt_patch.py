"""What the one override of a private method in amqtt saves, when a fleet connects again."""

import time
from unittest.mock import patch

from amqtt.broker import Broker

from benchmarks.pipeline.load import Fleet
from firedamp.bus.amqtt_broker import CAPACITY, AmqttBroker
from support.processes import free_port


def reconnecting_cpu_s() -> float:
    with AmqttBroker(port := free_port()) as broker:
        broker.open()
        with Fleet(port, CAPACITY) as fleet:
            fleet.connect_agents(CAPACITY)
            started = time.process_time()
            fleet.connect_agents(CAPACITY)
            return time.process_time() - started


def main() -> None:
    mended = reconnecting_cpu_s()
    with patch("firedamp.bus.amqtt_broker._MendedBroker", Broker):
        plain = reconnecting_cpu_s()
    print(f"CPU-s for {CAPACITY} agents to reconnect: {mended:.2f} with it, {plain:.2f} without")


if __name__ == "__main__":
    main()
