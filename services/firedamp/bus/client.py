"""One connection to a broker, which reads and writes in batches."""

import selectors
import socket
import ssl
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import cycle
from typing import NamedTuple

from paho.mqtt.packettypes import PacketTypes

from firedamp.bus import packets
from firedamp.bus.address import Broker

CONNECT_S = 5
_GOODBYE_S = 2
_READ_BYTES = 1 << 18
_WRITE_BYTES = 1 << 16
_LARGEST_SEND_WINDOW = 1_000
_SUBSCRIPTION_ID = 65_535
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)

Confirmation = Callable[[str | None], None]
"""Called with None once the broker has a message, or with its reason for refusing it."""


class Outgoing(NamedTuple):
    topic: str
    payload: bytes
    retain: bool
    confirm: Confirmation | None


class Connection:
    """It sends nothing until `flush`. Any method raises OSError once the link has broken."""

    def __init__(self, broker: Broker, tls: ssl.SSLContext | None, login: packets.Login) -> None:
        self.welcome: packets.Welcome | None = None
        """The broker's answer to the login."""
        self.refused_filters: list[str] | None = None
        """None until the broker has answered the subscription."""
        link = socket.create_connection((broker.host, broker.port), CONNECT_S)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = tls.wrap_socket(link, server_hostname=broker.host) if tls else link
        self._socket.setblocking(False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._socket, selectors.EVENT_READ)
        self._version_5, self._keepalive_s = login.version_5, login.keepalive_s
        self._reader = packets.PacketReader(login.version_5)
        self._unsent = bytearray(packets.connect(login))
        self._filters: list[str] = []
        self._packet_ids = cycle(range(1, _SUBSCRIPTION_ID))
        self._waiting: deque[Outgoing] = deque()
        self._in_flight: dict[int, Outgoing] = {}
        self._pinged_at = time.monotonic()
        self._awaits_answer = False

    @property
    def is_settled(self) -> bool:
        """Whether the broker has confirmed all that was sent at QoS 1."""
        return not self._in_flight

    def subscribe(self, filters: Mapping[str, int]) -> None:
        self._filters = list(filters)
        if filters:
            self._unsent += packets.subscribe(filters, _SUBSCRIPTION_ID, self._version_5)
        else:
            self.refused_filters = []

    def send(self, message: Outgoing, qos: int) -> None:
        if qos:
            self._waiting.append(message)
            self._fill_window()
        else:
            self._write(message, packet_id=0)

    def acknowledge(self, packet_ids: Iterable[bytes]) -> None:
        self._unsent += packets.acknowledgements(packet_ids)

    def wait(self, timeout_s: float, *, to_read: bool) -> None:
        """Wait until there is something to read, or room for what is still to be sent."""
        events = selectors.EVENT_READ * to_read | selectors.EVENT_WRITE * bool(self._unsent)
        if not events:
            time.sleep(timeout_s)
        elif timeout_s:
            self._selector.modify(self._socket, events)
            self._selector.select(timeout_s)

    def read(self, arrival_ms: int, waiting_since_ms: int) -> packets.Incoming | None:
        """Take one socket's worth of packets, or None if nothing has come."""
        try:
            data = self._socket.recv(_READ_BYTES)
        except _WOULD_BLOCK:
            return None
        if not data:
            raise ConnectionResetError("the broker closed the connection")
        self._awaits_answer = False
        try:
            incoming = self._reader.feed(data, arrival_ms, waiting_since_ms)
            for packet_type, body in incoming.others:
                self._handle(packet_type, body)
        except (ValueError, IndexError) as error:
            raise ConnectionAbortedError("its answer is not MQTT") from error
        return incoming

    def keep_alive(self, *, is_reading: bool) -> None:
        """Call after reading. A client that reads nothing cannot expect to hear an answer."""
        if (now := time.monotonic()) - self._pinged_at < self._keepalive_s / 2:
            return
        if self._awaits_answer and is_reading:
            if now - self._pinged_at > self._keepalive_s:
                raise TimeoutError("it stopped answering")
            return
        self._unsent += packets.PINGREQ
        self._pinged_at, self._awaits_answer = now, True

    def flush(self) -> None:
        """Send as much as the socket takes."""
        with suppress(*_WOULD_BLOCK):
            while self._unsent:
                del self._unsent[: self._socket.send(self._unsent[:_WRITE_BYTES])]

    def say_goodbye(self) -> None:
        """Closing a socket with unread data resets it, which can discard what was last sent."""
        self._socket.settimeout(_GOODBYE_S)
        self._socket.sendall(self._unsent + packets.DISCONNECT)
        deadline = time.monotonic() + _GOODBYE_S
        while self._socket.recv(_READ_BYTES) and time.monotonic() < deadline:
            pass

    def close(self) -> None:
        self._selector.close()
        self._socket.close()

    def _handle(self, packet_type: int, body: bytes) -> None:
        """A DISCONNECT needs no handling, since the broker then closes the connection."""
        if packet_type == PacketTypes.PUBACK:
            self._confirm(int.from_bytes(body[:2]), body[2] if body[2:] else 0)
        elif packet_type == PacketTypes.CONNACK:
            self.welcome = packets.read_welcome(body)
            self._keepalive_s = self.welcome.keepalive_s or self._keepalive_s
        elif packet_type == PacketTypes.SUBACK:
            answers = zip(self._filters, body[-len(self._filters) :], strict=True)
            self.refused_filters = [one for one, code in answers if code >= packets.FIRST_FAILURE]

    def _confirm(self, packet_id: int, reason: int) -> None:
        message = self._in_flight.pop(packet_id, None)
        if message and message.confirm:
            failed = reason >= packets.FIRST_FAILURE
            message.confirm(packets.reason_in_words(PacketTypes.PUBACK, reason) if failed else None)
        self._fill_window()

    def _fill_window(self) -> None:
        window = min(self.welcome.window, _LARGEST_SEND_WINDOW) if self.welcome else 0
        while self._waiting and len(self._in_flight) < window:
            if (packet_id := next(self._packet_ids)) not in self._in_flight:
                message = self._in_flight[packet_id] = self._waiting.popleft()
                self._write(message, packet_id)

    def _write(self, message: Outgoing, packet_id: int) -> None:
        topic, payload, retain, _ = message
        self._unsent += packets.publish(topic, payload, retain, packet_id, self._version_5)
