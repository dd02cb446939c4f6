"""An MQTT session that reconnects by itself and acknowledges only when told to."""

import ssl
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Self
from uuid import uuid4

from paho.mqtt.packettypes import PacketTypes

from firedamp.bus import packets
from firedamp.bus.address import Broker
from firedamp.bus.arrival import ArrivalClock, QueueWatch
from firedamp.bus.client import Confirmation, Connection, Outgoing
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
_USUAL_WINDOW = 20  # What an MQTT 3.1.1 broker sends before it waits for acknowledgements.
_WIDE_WINDOW = 200
_BUSY_PER_S, _BUSY_LINGERS = 1_000, 3.5
_LONGEST_PAUSE_S = 0.12  # Arrival times are no finer than this.
_EVICTIONS, _EVICTIONS_WITHIN_S = 3, 30


class Session:
    """Driven from one thread: `poll`, handle the batch, then `acknowledge`.

    With a `client_id` the broker keeps the session, and its messages, while the client is away.
    `qos0_filters` suit retained topics, which at QoS 1 would overflow a stock broker's queue.
    A wrong password or certificate raises until a first connection has succeeded. After that,
    every failure is retried and shown in `problem`. `kept_up_ms` is when an earlier process last
    took this session's messages as they came.
    """

    def __init__(
        self,
        broker: Broker,
        filters: Sequence[str] = (),
        *,
        qos0_filters: Sequence[str] = (),
        client_id: str | None = None,
        will: tuple[str, bytes] | None = None,
        kept_up_ms: int = 0,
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
        self.queue = QueueWatch(kept_up_ms)
        self._login = packets.Login(
            client_id or f"firedamp-{uuid4().hex[:14]}",
            broker.version != "3.1.1",
            KEEPALIVE_S,
            SESSION_EXPIRY_S if client_id else 0,
            broker.username,
            broker.password,
            will,
        )
        self._tls = broker.tls_context()
        self._client: Connection | None = None
        self._logged_in = self._window_is_wide = False
        # When the handshake times out, or when to try connecting again.
        self._deadline = 0.0
        self._held: list[Message] = []
        self._packet_ids: list[bytes] = []
        self._held_bytes = self._offered = self._offered_bytes = self._latest_count = 0
        self._in_bursts = False
        self._batched_at = self._batch_took_s = 0.0
        self._clock = ArrivalClock()
        self._evicted_at: deque[float] = deque(maxlen=_EVICTIONS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def backlog(self) -> int:
        """How many messages wait behind the latest batch."""
        return len(self._held) - self._offered

    @property
    def is_contested(self) -> bool:
        """Whether a broker that is well keeps ending the connection, as it does for a namesake."""
        times = self._evicted_at
        return len(times) == _EVICTIONS and time.monotonic() - times[0] < _EVICTIONS_WITHIN_S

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

    def poll(
        self, timeout_s: float, linger_s: float = 0.0, enough: int = BATCH_MESSAGES
    ) -> list[Message]:
        """Return the oldest messages not yet acknowledged, waiting up to `timeout_s` for one.

        A batch of fewer than `enough` is left to grow until `linger_s` after the one before it, so
        the time that the caller took counts too. A busy link waits longer, since the fixed cost of
        each batch and each waking would take much of its CPU.
        """
        usual_pause_s = max(0.01, linger_s / 3)
        if self._latest_count >= _BUSY_PER_S * linger_s > 0 and not self._in_bursts:
            filling_s = self._batch_took_s * enough / self._latest_count
            linger_s *= _BUSY_LINGERS
            usual_pause_s = min(linger_s / 2, filling_s / 2, _LONGEST_PAUSE_S)
        self._in_bursts = False
        self.pump(0 if self._held else timeout_s)
        deadline = self._batched_at + linger_s
        while self._may_grow(enough) and (left_s := deadline - time.monotonic()) > 0:
            pause_s = usual_pause_s if self._window_is_wide else 0.001
            # Waking costs CPU time, so a short remainder is slept in one go.
            time.sleep(left_s if left_s <= 1.5 * pause_s else pause_s)
            before = len(self._held)
            self.pump(0)
            if len(self._held) == before and before >= _USUAL_WINDOW:
                self._in_bursts = True
                break  # A burst has ended, and its sender may be waiting for receipts.
        if self._held:
            now = time.monotonic()
            self._batched_at, self._batch_took_s = now, now - self._batched_at
        return self.held()

    def held(self) -> list[Message]:
        """The next batch of what has already arrived."""
        batch, size = self._held[:BATCH_MESSAGES], self._held_bytes
        if len(batch) < len(self._held) or size > BATCH_BYTES:
            sizes = list(accumulate([len(message.payload) for message in batch]))
            batch = batch[: bisect_right(sizes, BATCH_BYTES) + 1]
            size = sizes[len(batch) - 1]
        self._offered, self._offered_bytes = len(batch), size
        self._latest_count = len(batch)
        return batch

    def acknowledge(self) -> None:
        """Tell the broker that the latest batch is safe."""
        if self._client:
            self._client.acknowledge(self._packet_ids[: self._offered])
        del self._held[: self._offered], self._packet_ids[: self._offered]
        self._held_bytes -= self._offered_bytes
        self._offered = self._offered_bytes = 0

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
        """Disconnect cleanly, so that the broker keeps our acknowledgements and sends no will."""
        if client := self._client:
            with suppress(OSError):
                client.say_goodbye()
            client.close()
        self._client, self.connected = None, False

    def _exchange(self, client: Connection, timeout_s: float) -> None:
        client.flush()
        client.wait(timeout_s, to_read=self._has_room())
        while self._has_room() and self._read(client) and len(self._held) < BATCH_MESSAGES:
            pass
        if not self._logged_in and time.monotonic() > self._deadline:
            raise TimeoutError("it did not answer")
        client.keep_alive(is_reading=self._has_room())
        client.flush()

    def _may_grow(self, enough: int) -> bool:
        """Whether the batch can still grow. It cannot once the broker awaits acknowledgements."""
        enough = enough if self._window_is_wide else _USUAL_WINDOW
        return 0 < len(self._held) < enough and self._held_bytes < BATCH_BYTES

    def _has_room(self) -> bool:
        full = len(self._held) >= MAX_HELD_MESSAGES or self._held_bytes >= MAX_HELD_BYTES
        return not (full and self._logged_in)

    def _read(self, client: Connection) -> bool:
        now_ms = self._clock.now_ms()
        if not self._logged_in and self._login.session_s:
            self.queue.note_queue(now_ms)
        if (incoming := client.read(now_ms, self.queue.waiting_since_ms(now_ms))) is None:
            return False
        self._held += incoming.messages
        self._packet_ids += incoming.packet_ids
        self._held_bytes += sum([len(message.payload) for message in incoming.messages])
        self._window_is_wide |= len(self._held) > _WIDE_WINDOW
        if len(self._held) >= BATCH_MESSAGES:
            self.queue.note_queue(now_ms)
        if client.welcome and not self._logged_in:
            self._log_in(client, client.welcome)
        if client.refused_filters is not None and not self.connected:
            self._finish_connecting(client.refused_filters)
        return True

    def _open(self) -> None:
        self._logged_in = False
        try:
            self._client = Connection(self.broker, self._tls, self._login)
        except ssl.SSLCertVerificationError as error:
            self._refused(f"its certificate is not trusted: {error.verify_message}")
        except OSError as error:
            self._drop(error)
        else:
            self._deadline = time.monotonic() + HANDSHAKE_S

    def _log_in(self, client: Connection, welcome: packets.Welcome) -> None:
        if welcome.reason in {packets.BAD_LOGIN, packets.NOT_AUTHORIZED}:
            self._refused("it refused the user name or password")
        if welcome.reason:
            raise ConnectionRefusedError(
                packets.reason_in_words(PacketTypes.CONNACK, welcome.reason)
            )
        self._logged_in, self.resumed = True, welcome.resumed
        self._window_is_wide = self._login.version_5
        # Subscribe every time: the filters may have changed, or the broker lost them.
        client.subscribe(self._filters)

    def _finish_connecting(self, refused_filters: list[str]) -> None:
        for topic in refused_filters:
            if not topic.startswith("$SYS/"):  # Statistics are optional.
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
        if client:
            client.close()
        if self._logged_in and isinstance(error, ConnectionResetError | BrokenPipeError):
            self._evicted_at.append(time.monotonic())
        else:
            self._evicted_at.clear()
        # Packet ids die with their connection. The messages stay, since a broker that crashed
        # will not send them again, and a repeat is harmless.
        self._packet_ids = [b""] * len(self._held)
        if self.broker.version == "auto":
            try_older = client is not None and self._login.version_5 and _may_lack_version(client)
            self._login = self._login._replace(version_5=not try_older)
            if try_older:
                self._deadline = 0.0
                return
        self._deadline = time.monotonic() + RETRY_S
        self.problem = f"cannot reach the broker at {self.broker.url}: {error.strerror or error}"


def _may_lack_version(client: Connection) -> bool:
    return client.welcome is None or client.welcome.reason == packets.UNSUPPORTED_VERSION
