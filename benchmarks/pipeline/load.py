"""A fleet of 8-channel devices on bare sockets, light enough to leave the CPU to the rest."""

import socket
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from typing import Self

import numpy as np
import orjson

from benchmarks.pipeline.links import ID_PREFIX, AgentLink
from firedamp.bus import packets
from firedamp.domain.time import now_ms
from firedamp_schemas import topics
from firedamp_schemas.names import DeviceKey

CHANNELS = (*(f"gas{number}_ppm" for number in range(6)), "temperature", "humidity")
COUNTED_CHANNEL = CHANNELS[0]
_LEVELS = np.array([20, 30, 40, 50, 60, 70, 21, 45])
_MOST_AT_ONCE = 500
_READ_EVERY_S = 10


def key_of(device: int) -> DeviceKey:
    return DeviceKey(f"site{device // 500}", f"sensor{device}")


class Fleet:
    """Builds QoS 1 PUBLISH packets of noisy clean air, and sends them.

    The devices share one connection, but for those that `connect_agents` gives their own.
    """

    def __init__(self, port: int, devices: int, *, ids: bool = False) -> None:
        self.devices = devices
        self._topics = [topics.readings(key_of(device)) for device in range(devices)]
        self._port = port
        self._ids = ids
        self.in_gas_until: dict[int, int] = {}
        self._links: list[AgentLink] = []
        self._receipts = 0
        self._numbers = count()
        self._random = np.random.default_rng(0)
        noise = self._random.normal(0, 0.1, (4_096, len(CHANNELS)))
        self._samples = (_LEVELS + noise).round(3).tolist()
        self._values = [self._as_json(sample) for sample in self._samples]
        self._picks = self._random.integers(len(self._samples), size=1_000_003).tolist()

    def __enter__(self) -> Self:
        self._socket = socket.create_connection(("127.0.0.1", self._port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.sendall(packets.connect(packets.Login("fleet", False, 0, 0)))
        threading.Thread(target=self._discard_acknowledgements, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._drop_agents()
        self._socket.close()

    def send(self, messages: Iterable[bytes]) -> None:
        self._socket.sendall(b"".join(messages))

    def reading(self, device: int, time_ms: int, *, gas: bool = False) -> bytes:
        number = next(self._numbers)
        pick = self._picks[number % len(self._picks)]
        values = self._values[pick]
        if gas:
            sample = self._samples[pick]
            values = self._as_json([value * 10 for value in sample[:-2]] + sample[-2:])
        message_id = b'"id":"%b%d",' % (ID_PREFIX, number) if self._ids else b""
        return self._publish(
            device, number, b'{%b"time":%d,"values":%b}' % (message_id, time_ms, values)
        )

    def rows(self, device: int, times_ms: range) -> bytes:
        picks = self._random.integers(len(self._samples), size=len(times_ms)).tolist()
        rows = [
            [time_ms, *self._samples[pick]] for time_ms, pick in zip(times_ms, picks, strict=True)
        ]
        return self._publish(
            device, next(self._numbers), orjson.dumps({"channels": CHANNELS, "rows": rows})
        )

    def connect_agents(self, agents: int) -> None:
        """Give the first devices connections of their own. Any that they had is simply dropped."""
        self._drop_agents()
        self._links = [AgentLink(self._port, key_of(device)) for device in range(agents)]
        for link in self._links:
            link.await_subscription()

    def count_receipts(self) -> int:
        """How many of the agents' messages have been confirmed so far."""
        self._receipts += sum(link.take_receipts() for link in self._links)
        return self._receipts

    def run(self, seconds: int, leak_every: int = 0, leaks: int = sys.maxsize) -> int:
        """Have every device report once a second, evenly spread, and return how many readings.

        A reading's time is the moment at which it is sent. With `leak_every`, a new device steps
        into gas for ten seconds after each that many readings, until `leaks` have.
        """
        total, sent, started = seconds * self.devices, 0, time.monotonic()
        while sent < total:
            time.sleep(0.004)
            # After a stall a device must not report twice in one millisecond.
            most = min(total, sent + min(self.devices, _MOST_AT_ONCE))
            due = min(most, int((time.monotonic() - started) * self.devices))
            time_ms, shared = now_ms(), []
            for number in range(sent, due):
                second, device = divmod(number, self.devices)
                if leak_every and number % leak_every == 0 and len(self.in_gas_until) < leaks:
                    self.in_gas_until.setdefault(device, time_ms + 10_000)
                packet = self.reading(
                    device, time_ms, gas=time_ms < self.in_gas_until.get(device, 0)
                )
                if device >= len(self._links):
                    shared.append(packet)
                    continue
                self._links[device].socket.sendall(packet)
                if (second + device) % _READ_EVERY_S == 0:
                    self._receipts += self._links[device].take_receipts()
            self.send(shared)
            sent = due
        return total

    def _drop_agents(self) -> None:
        for link in self._links:
            link.socket.close()

    @staticmethod
    def _as_json(sample: list[float]) -> bytes:
        return orjson.dumps(dict(zip(CHANNELS, sample, strict=True)))

    def _publish(self, device: int, number: int, payload: bytes) -> bytes:
        return packets.publish(self._topics[device], payload, False, number % 65_535 + 1, False)

    def _discard_acknowledgements(self) -> None:
        with suppress(OSError):
            while self._socket.recv(1 << 16):
                pass
