"""`firedamp up` with a connection for each edge agent, through a reconnect storm."""

import argparse
import socket
import time
from contextlib import suppress

from paho.mqtt.packettypes import PacketTypes

from benchmarks.pipeline.fleet import alarm_delays, send_history
from benchmarks.pipeline.load import Fleet, key_of
from benchmarks.pipeline.rig import rig, settle
from firedamp.bus import packets
from firedamp.bus.loopback import allow_many_connections
from firedamp.domain.time import now_ms
from firedamp_schemas import topics


class Agents:
    """Each has a last will and a retained status, and listens for its own receipts."""

    def __init__(self, port: int, fleet: Fleet) -> None:
        self._port, self._fleet = port, fleet
        self._links: list[socket.socket] = []

    def reconnect(self) -> None:
        """Drop every connection without a goodbye, and wait until all have subscribed again."""
        self.close()
        self._links = [self._connect(device) for device in range(self._fleet.devices)]
        for link in self._links:
            reader, subscribed = packets.PacketReader(version_5=False), False
            while not subscribed:
                others = reader.feed(link.recv(1 << 16), 0).others
                subscribed = any(packet_type == PacketTypes.SUBACK for packet_type, _ in others)
            link.setblocking(False)

    def close(self) -> None:
        for link in self._links:
            link.close()

    def run(self, seconds: int, leaking: range = range(0)) -> int:
        """Have each report once a second, and return how many readings that was."""
        started = time.monotonic()
        for number in range(total := seconds * len(self._links)):
            if (early_s := started + number / len(self._links) - time.monotonic()) > 0.002:
                time.sleep(early_s)
            link = self._links[device := number % len(self._links)]
            link.sendall(self._fleet.reading(device, now_ms(), gas=device in leaking))
            with suppress(BlockingIOError):
                link.recv(1 << 16)
        return total

    def _connect(self, device: int) -> socket.socket:
        key = key_of(device)
        login = packets.Login(str(key), False, 600, 0, will=(topics.status(key), b"offline"))
        link = socket.create_connection(("127.0.0.1", self._port), timeout=600)
        link.sendall(
            packets.connect(login)
            + packets.subscribe({topics.receipt(key): 0}, 1, version_5=False)
            + packets.publish(topics.status(key), b"online", True, 0, version_5=False)
        )
        return link


def measure(devices: int, seconds: int, *, mosquitto: bool) -> None:
    allow_many_connections()
    with rig() as bench:
        up = bench.start("up", mosquitto=mosquitto)
        with Fleet(bench.embedded_port, devices, ids=True) as fleet:
            sent = send_history(fleet)
            settle(lambda: up.counter("readings", "stream"), sent)
            settle(lambda: up.counter("readings_drained", "ingest"), sent)
            agents = Agents(bench.embedded_port, fleet)
            agents.reconnect()
            before_s = up.cpu_s
            sent += (steady := agents.run(seconds))
            steady_s, before_s = up.cpu_s - before_s, up.cpu_s
            with alarm_delays(f"mqtt://127.0.0.1:{bench.embedded_port}") as delays_ms:
                agents.reconnect()
                storm_s = up.cpu_s - before_s
                sent += agents.run(15, leaking=range(10))
                judged = settle(lambda: up.counter("readings", "stream"), sent)
                stored = settle(lambda: bench.stored(embedded=True), sent)
            agents.close()
    print(f"{devices:,} agents at 1 Hz, on {'Mosquitto' if mosquitto else 'amqtt'} and SQLite")
    print(f"  {1000 * steady_s / steady:.2f} CPU-s for 1,000 messages, the broker's included")
    print(f"  {storm_s:.2f} CPU-s for all to reconnect")
    print(f"  readings: {sent:,} sent, {stored:,} stored, {judged:,} judged")
    print(f"  {len(delays_ms)} of 10 leaks raised, at worst {max(delays_ms, default=0):,} ms late")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=1_000)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--no-mosquitto", action="store_true", help="measure the built-in broker")
    arguments = parser.parse_args()
    measure(arguments.devices, arguments.seconds, mosquitto=not arguments.no_mosquitto)


if __name__ == "__main__":
    main()
