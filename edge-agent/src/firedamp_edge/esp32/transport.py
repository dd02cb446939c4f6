"""MQTT on a socket that never blocks.

umqtt.simple waits for each acknowledgement, which would stop the sampling whenever the network
stalls, and its packet id does not wrap after 65,535.
"""

import errno
import random
import select
import socket

from firedamp_edge.core.clock import TimeSource
from firedamp_edge.core.config import Broker
from firedamp_edge.core.log import Condition, describe
from firedamp_edge.core.options import ConfigError
from firedamp_edge.core.transport import (
    BAD_LOGIN,
    FIRST_RETRY_MS,
    KEEPALIVE_S,
    LONGEST_RETRY_MS,
    NO_RECEIPTS,
    Transport,
)
from firedamp_edge.esp32 import packets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_MAX_QUEUED_BYTES = 16_384
_READ_BYTES = 1024
_READS_PER_POLL = 16
_SILENCE_MS = 1000 * KEEPALIVE_S
_LOOK_UP_AGAIN_MS = 300_000
"""A name look-up does block, so it is not repeated at each attempt."""


def _tls_context(broker: Broker) -> "Any":
    import ssl  # This is imported only if it is used, since it takes memory.

    if not broker.ca_file:
        raise ConfigError("broker.ca_file is needed with mqtts://, as a board trusts no authority")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_mode = ssl.CERT_REQUIRED
    try:
        context.load_verify_locations(cafile=broker.ca_file)
        if broker.cert_file:
            context.load_cert_chain(broker.cert_file, broker.key_file)
    except (OSError, ValueError) as error:
        raise ConfigError(f"the certificates cannot be loaded: {describe(error)}") from None
    return context


class SocketTransport(Transport):
    def __init__(self, broker: Broker, time: TimeSource, is_online: "Callable[[], bool]") -> None:
        self.condition = Condition(broker.url)
        self._broker = broker
        self._time = time
        self._is_online = is_online
        self._tls = _tls_context(broker) if broker.tls else None
        self._address: Any = None
        self._look_up_at_ms = 0
        self._retry_at_ms = 0
        self._retry_ms = FIRST_RETRY_MS
        self._connections = 0
        self._packet_id = 0
        self._forget_connection()

    def _forget_connection(self) -> None:
        self.connection = 0
        self._socket: Any = None
        self._stream: Any = None
        """The socket, or TLS on top of it, once it has connected."""
        self._reader = packets.Reader()
        self._outgoing: list[bytes] = []
        self._backlog_id = 0
        """The packet id of the latest message of backlog, until it is acknowledged."""
        self._heard_ms = self._pinged_ms = self._time.uptime_ms()

    def poll(self) -> list[bytes]:
        now_ms = self._time.uptime_ms()
        receipts: list[bytes] = []
        try:
            if self._socket:
                self._exchange(now_ms, receipts)
            elif now_ms >= self._retry_at_ms and self._is_online():
                self._open(now_ms)
        except (OSError, ValueError) as error:  # mbedtls raises the latter for a bad certificate.
            self._fail(error)
        return receipts

    def publish(self, payload: bytes, is_backlog: bool = False) -> None:
        if self.connection and sum(map(len, self._outgoing)) < _MAX_QUEUED_BYTES:
            self._queue_message(self._broker.readings_topic, payload, retain=False)
            if is_backlog:
                self._backlog_id = self._packet_id
            try:
                self._write()
            except OSError as error:
                self._fail(error)

    def is_sending_backlog(self) -> bool:
        return bool(self._backlog_id)

    def _next_packet_id(self) -> int:
        self._packet_id = self._packet_id % 65_535 + 1
        return self._packet_id

    def _queue_message(self, topic: str, payload: bytes, retain: bool) -> None:
        self._outgoing.append(packets.publish(self._next_packet_id(), topic, payload, retain))

    def _open(self, now_ms: int) -> None:
        if now_ms >= self._look_up_at_ms:
            self._look_up_at_ms = now_ms + (_LOOK_UP_AGAIN_MS if self._address else 0)
            self._look_up()
        self._forget_connection()
        self._socket = socket.socket()
        self._socket.setblocking(False)
        try:
            self._socket.connect(self._address)
        except OSError as error:
            if error.errno != errno.EINPROGRESS:
                raise
        self._outgoing.append(packets.connect(self._broker))

    def _look_up(self) -> None:
        host, port = self._broker.host, self._broker.port
        try:
            self._address = socket.getaddrinfo(host, port, socket.AF_INET)[0][-1]
        except OSError:
            if not self._address:
                raise OSError(f"the name {host} cannot be found") from None

    def _has_connected(self) -> bool:
        poller = select.poll()
        poller.register(self._socket, select.POLLOUT)
        for _, events in poller.poll(0):
            if events & (select.POLLERR | select.POLLHUP):
                raise OSError("the connection was refused")
            return True
        return False

    def _exchange(self, now_ms: int, receipts: list[bytes]) -> None:
        if not self._stream and self._has_connected():
            self._stream = self._socket
            if self._tls:
                self._stream = self._tls.wrap_socket(
                    self._socket, server_hostname=self._broker.host, do_handshake_on_connect=False
                )
        if self._stream:
            self._read(now_ms, receipts)
            if self.connection and now_ms - self._pinged_ms >= _SILENCE_MS // 2:
                self._pinged_ms = now_ms
                self._outgoing.append(packets.PING)
            self._write()
        if now_ms - self._heard_ms > _SILENCE_MS:
            raise OSError("the broker does not answer")

    def _write(self) -> None:
        # TLS needs an unfinished write to be repeated with the same bytes, so packets stay apart.
        while self._outgoing:
            written = self._stream.write(self._outgoing[0])
            if not written:
                return
            self._outgoing[0] = self._outgoing[0][written:]
            if not self._outgoing[0]:
                self._outgoing.pop(0)

    def _read(self, now_ms: int, receipts: list[bytes]) -> None:
        for _ in range(_READS_PER_POLL):
            data = self._stream.read(_READ_BYTES)
            if data is None:
                return
            if not data:
                raise OSError("the connection was lost")
            self._heard_ms = now_ms
            for kind, body in self._reader.feed(data):
                if kind == packets.PUBLISH:
                    receipts.append(packets.payload_of(body))
                elif kind == packets.PUBACK and int.from_bytes(body, "big") == self._backlog_id:
                    self._backlog_id = 0
                elif kind == packets.CONNACK:
                    self._on_connack(body)
                elif kind == packets.SUBACK:
                    self._on_suback(body)

    def _on_connack(self, body: bytes) -> None:
        code = int.from_bytes(body[1:], "big")
        if code:
            raise OSError(BAD_LOGIN if code in (4, 5) else f"the broker refuses with code {code}")
        self._outgoing.append(packets.subscribe(self._next_packet_id(), self._broker.receipt_topic))

    def _on_suback(self, body: bytes) -> None:
        if body[2:] == b"\x80":
            raise OSError(NO_RECEIPTS)
        self._queue_message(self._broker.status_topic, b"online", retain=True)
        self._connections += 1
        self.connection = self._connections
        self._retry_ms = FIRST_RETRY_MS
        self.condition.set(None)

    def _fail(self, error: Exception) -> None:
        self.condition.set(describe(error))
        for stream in self._stream, self._socket:
            if stream:
                try:
                    stream.close()
                except OSError:
                    continue
        self._forget_connection()
        # At random, so that a site's devices do not all return at once.
        wait_ms = random.randint(self._retry_ms // 2, self._retry_ms)
        self._retry_at_ms = self._time.uptime_ms() + wait_ms
        self._retry_ms = min(2 * self._retry_ms, LONGEST_RETRY_MS)
