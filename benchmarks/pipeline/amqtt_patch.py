"""What the one override of a private method in amqtt saves, when a fleet connects."""

import time
from contextlib import ExitStack
from unittest.mock import patch

from amqtt.broker import Broker

from benchmarks.pipeline.links import AgentLink
from firedamp.bus.amqtt_broker import CAPACITY, AmqttBroker
from firedamp_schemas.names import DeviceKey
from support.processes import free_port


def connecting_cpu_s() -> float:
    """One after another, so that each meets the subscriptions and statuses of those before."""
    with AmqttBroker(port := free_port()) as broker, ExitStack() as sockets:
        broker.open()
        started = time.process_time()
        for number in range(CAPACITY):
            link = AgentLink(port, DeviceKey("plant", f"sensor-{number}"))
            sockets.enter_context(link.socket)
            link.await_subscription()
        return time.process_time() - started


def main() -> None:
    mended = connecting_cpu_s()
    with patch("firedamp.bus.amqtt_broker._MendedBroker", Broker):
        plain = connecting_cpu_s()
    print(f"CPU-s for {CAPACITY} agents to connect: {mended:.2f} with it, {plain:.2f} without")


if __name__ == "__main__":
    main()
