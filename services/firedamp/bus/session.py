"""An MQTT session that reconnects by itself and acknowledges only when told to."""

import select
import socket
import ssl
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self
from uuid import uuid4

from paho.mqtt.client import ConnectFlags, MQTTv5, MQTTv311
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from firedamp.bus.address import Broker
from firedamp.bus.arrival import ArrivalClock
from firedamp.bus.client import BatchingClient, Confirmation, Outgoing
from firedamp.domain.errors import FiredampError
from firedamp.domain.messages import Message

KEEPALIVE_S = 30
HANDSHAKE_S = 10
RETRY_S = 0.5
SESSION_EXPIRY_S = 14 * 86_400
MAX_HELD_MESSAGES = 50_000
MAX_HELD_BYTES = 64_000_000
BATCH_MESSAGES = 2_000
BATCH_BYTES = 2_000_000
_LARGEST_WINDOW = 65_535
_USUAL_WINDOW = 20  # What an MQTT 3.1.1 broker sends before it waits for acknowledgements.
_WIDE_WINDOW = 200
_SEND_WINDOW = 1_000
_LOGIN_REFUSALS = {"Bad user name or password", "Not authorized"}


class Session:
    """Driven from one thread: `poll`, handle the batch, then `acknowledge`.

    With a `client_id` the broker keeps the session, and its messages, while the client is away.
    `qos0_filters` suit retained topics, which at QoS 1 would overflow a stock broker's queue.
    A wrong password or certificate raises until a first connection has succeeded. After that,
    every failure is retried and shown in `problem`.
    """

    def __init__(
        self,
        broker: Broker,
        filters: Sequence[str] = (),
        *,
        qos0_filters: Sequence[str] = (),
        client_id: str | None = None,
        will: tuple[str, bytes] | None = None,
    ) -> None:
        self.broker = broker
        self.connected = False
        """Logged in and subscribed."""
        self.connections = 0
        """How many times it has connected; a change calls for republishing."""
        self.resumed = False
        """The broker still had this session at the latest connection."""
        self.problem: str | None = None
        self._filters = dict.fromkeys(filters, 1) | dict.fromkeys(qos0_filters, 0)
        self._client_id = client_id or f"firedamp-{uuid4().hex[:14]}"
        self._persistent = client_id is not None
        self._will = will
        self._tls = broker.tls_context()
        self._protocol = MQTTv311 if broker.version == "3.1.1" else MQTTv5
        self._client: BatchingClient | None = None
        self._answered = self._logged_in = self._window_is_wide = False
        self._deadline = 0.0  # For the handshake, or for the next attempt.
        self._held: list[tuple[Message, int]] = []
        self._held_bytes = 0
        self._clock = ArrivalClock()
        self._offered = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def backlog(self) -> int:
        """How many messages wait behind the latest batch."""
        return len(self._held) - self._offered

    def connect(self) -> Self:
        """Connect now or raise, for commands that should not wait for a broker."""
        deadline = time.monotonic() + 3 * HANDSHAKE_S
        while not self.connected:
            if time.monotonic() > deadline:
                raise FiredampError(f"the broker at {self.broker.url} ignores subscriptions")
            self.pump(0.05)
            if self.problem and not self.connected:
                raise FiredampError(self.problem)
        return self

    def poll(self, timeout_s: float, linger_s: float = 0.0) -> list[Message]:
        """Return the oldest messages not yet acknowledged, waiting up to `timeout_s` for one.

        `linger_s` more is then spent letting a small batch grow.
        """
        self.pump(0 if self._held else timeout_s)
        deadline = time.monotonic() + linger_s
        while self._may_grow() and (left_s := deadline - time.monotonic()) > 0:
            pause_s = 0.01 if self._window_is_wide else 0.001
            time.sleep(left_s if left_s <= 2 * pause_s else pause_s)  # Each waking has its cost.
            before = len(self._held)
            self.pump(0)
            if len(self._held) == before and before >= _USUAL_WINDOW:
                break  # A burst has ended, and its sender may be waiting for receipts.
        return self.held()

    def held(self) -> list[Message]:
        """The next batch of what has already arrived."""
        batch, size = [], 0
        for message, _ in self._held[:BATCH_MESSAGES]:
            batch.append(message)
            if (size := size + len(message.payload)) > BATCH_BYTES:
                break
        self._offered = len(batch)
        return batch

    def acknowledge(self) -> None:
        """Tell the broker that the latest batch is safe."""
        done = self._held[: self._offered]
        del self._held[: self._offered]
        self._offered = 0
        self._held_bytes -= sum([len(message.payload) for message, _ in done])
        if self._client:
            self._client.acknowledge([packet_id for _, packet_id in done if packet_id])

    def receive(self, timeout_s: float) -> list[Message]:
        """Poll and acknowledge at once, for callers that store nothing."""
        messages = self.poll(timeout_s)
        self.acknowledge()
        return messages

    def publish(
        self,
        topic: str,
        payload: bytes | str,
        *,
        qos: int = 1,
        retain: bool = False,
        confirm: Confirmation | None = None,
    ) -> None:
        """Queue a message for the next `poll` or `flush`. With no connection it is dropped.

        A message does not outlive its connection: send again what was not confirmed.
        """
        # A resumed session's messages come before its SUBACK, and their answers must not be lost.
        if self._logged_in and self._client:
            body = payload.encode() if isinstance(payload, str) else payload
            self._client.send(Outgoing(topic, body, retain, confirm), qos)

    def settle(self, timeout_s: float) -> None:
        """Wait for the broker to confirm what has been published."""
        deadline = time.monotonic() + timeout_s
        while self._client and not self._client.is_settled and time.monotonic() < deadline:
            self.pump(0.05)

    def flush(self) -> None:
        if self._client:
            try:
                self._client.flush()
            except OSError as error:
                self._drop(error)

    def pump(self, timeout_s: float) -> None:
        """Keep the connection going, and hold the messages that arrive, up to a bound."""
        if self._client is None and time.monotonic() >= self._deadline:
            self._open()
        if self._client is None:
            time.sleep(timeout_s)
            return
        try:
            self._exchange(self._client, timeout_s)
        except OSError as error:
            self._drop(error)

    def close(self) -> None:
        """Leave politely, so that the broker keeps the acknowledgements and sends no will."""
        if client := self._client:
            with suppress(OSError):
                _say_goodbye(client)
        self._client, self.connected = None, False

    def _exchange(self, client: BatchingClient, timeout_s: float) -> None:
        if client.loop_misc() or (link := client.socket()) is None:
            raise TimeoutError("it stopped answering")
        if not self._logged_in and time.monotonic() > self._deadline:
            raise TimeoutError("it did not answer")
        client.flush()
        select.select(
            [link] if self._has_room() else [], [link] if client.unsent else [], [], timeout_s
        )
        while self._has_room() and self._read(client) and len(self._held) < BATCH_MESSAGES:
            pass
        client.flush()

    def _may_grow(self) -> bool:
        """Waiting is useless once the broker, in turn, waits for acknowledgements."""
        enough = BATCH_MESSAGES if self._window_is_wide else _USUAL_WINDOW
        return 0 < len(self._held) < enough and self._held_bytes < BATCH_BYTES

    def _has_room(self) -> bool:
        full = len(self._held) >= MAX_HELD_MESSAGES or self._held_bytes >= MAX_HELD_BYTES
        return not (full and self._logged_in)

    def _read(self, client: BatchingClient) -> int:
        try:
            return client.read(self._clock.now_ms())
        finally:
            self._held += client.received
            self._held_bytes += sum([len(message.payload) for message, _ in client.received])
            self._window_is_wide |= len(self._held) > _WIDE_WINDOW
            client.received.clear()

    def _open(self) -> None:
        client = BatchingClient(self._client_id, self._protocol, persistent=self._persistent)
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        if self.broker.username:
            client.username_pw_set(self.broker.username, self.broker.password)
        if self._tls:
            client.tls_set_context(self._tls)
        if self._will:
            client.will_set(*self._will, qos=1, retain=True)
        options: dict[str, Any] = {}
        if self._protocol == MQTTv5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval = SESSION_EXPIRY_S if self._persistent else 0
            properties.ReceiveMaximum = _LARGEST_WINDOW
            options = {"clean_start": not self._persistent, "properties": properties}
        self._answered = self._logged_in = False
        try:
            client.connect(self.broker.host, self.broker.port, KEEPALIVE_S, **options)
        except ssl.SSLCertVerificationError as error:
            self._refused(f"its certificate is not trusted: {error.verify_message}")
        except OSError as error:
            self._drop(error)
        else:
            if isinstance(link := client.socket(), socket.socket):
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._client, self._deadline = client, time.monotonic() + HANDSHAKE_S

    def _on_connect(
        self, _: Any, __: Any, flags: ConnectFlags, reason: ReasonCode, properties: Any
    ) -> None:
        self._answered = str(reason) != "Unsupported protocol version"
        if str(reason) in _LOGIN_REFUSALS:
            self._refused("it refused the user name or password")
        if reason.is_failure or self._client is None:
            raise ConnectionRefusedError(str(reason).lower())
        self._logged_in, self.resumed = True, flags.session_present
        self._window_is_wide = self._protocol == MQTTv5
        self._client.window = min(getattr(properties, "ReceiveMaximum", _SEND_WINDOW), _SEND_WINDOW)
        # Subscribe every time: the filters may have changed, or the broker lost them.
        if self._filters:
            self._client.subscribe(list(self._filters.items()))
        else:
            self._on_subscribe(None, None, 0, [], None)

    def _on_subscribe(
        self, _: Any, __: Any, ___: int, reasons: list[ReasonCode], ____: Any
    ) -> None:
        for topic, reason in zip(self._filters, reasons, strict=True):
            if reason.is_failure and not topic.startswith("$SYS/"):  # Statistics are optional.
                self._refused(f"it refused the subscription to {topic}")
                raise ConnectionRefusedError(f"no access to {topic}")
        self.connected, self.problem = True, None
        self.connections += 1

    def _refused(self, reason: str) -> None:
        if not self.connections:
            raise FiredampError(f"cannot use the broker at {self.broker.url}: {reason}")
        self._drop(ConnectionRefusedError(reason))

    def _drop(self, error: OSError) -> None:
        client, self._client, self.connected = self._client, None, False
        if client and (link := client.socket()):
            link.close()
        # Packet ids die with their connection. The messages stay, since a broker that crashed
        # will not send them again, and a repeat is harmless.
        self._held = [(message, 0) for message, _ in self._held]
        if self.broker.version == "auto":
            try_older = client is not None and not self._answered and self._protocol == MQTTv5
            self._protocol = MQTTv311 if try_older else MQTTv5
            if try_older:
                self._deadline = 0.0
                return
        self._deadline = time.monotonic() + RETRY_S
        self.problem = f"cannot reach the broker at {self.broker.url}: {error.strerror or error}"


def _say_goodbye(client: BatchingClient) -> None:
    """Closing a socket with unread data resets it, which can discard what was last sent."""
    if not isinstance(link := client.socket(), socket.socket):
        return
    with link:
        client.loop_write()
        link.settimeout(2)
        link.sendall(bytes(client.unsent) + b"\xe0\x00")  # DISCONNECT
        client.unsent.clear()
        deadline = time.monotonic() + 2
        while link.recv(1 << 16) and time.monotonic() < deadline:
            pass
