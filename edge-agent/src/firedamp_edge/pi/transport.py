"""MQTT through paho."""

import random
import socket
import ssl
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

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

_MAX_QUEUED = 200
_MAX_RECEIPTS = 1000
_POLL_S = 0.25
_CLOSE_S = 3
_HUNG_UP = "the broker hung up; does this port need mqtts:// or a client certificate?"


def _tls_context(broker: Broker) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=broker.ca_file or None)
        if broker.cert_file:
            context.load_cert_chain(broker.cert_file, broker.key_file, password="")
    except OSError as error:
        files = ", ".join(filter(None, (broker.ca_file, broker.cert_file, broker.key_file)))
        raise ConfigError(f"the certificates cannot be loaded ({files}): {error}") from None
    return context


def _hang_up(link: socket.socket) -> None:
    """Leave without a DISCONNECT, so that the broker sends the will as the only `offline`."""
    link.settimeout(_CLOSE_S)
    link.shutdown(socket.SHUT_WR)
    # Closing with unread data resets the link, which can discard the last readings sent.
    while link.recv(4096):
        pass


class _DeviceTransport(Transport):
    """One device's share of the connection."""

    def __init__(self, shared: "Connection", topic: str) -> None:
        self.condition = shared.condition
        self.receipts: deque[bytes] = deque(maxlen=_MAX_RECEIPTS)
        self._shared = shared
        self._topic = topic

    def poll(self) -> list[bytes]:
        return [self.receipts.popleft() for _ in range(len(self.receipts))]

    def publish(self, payload: bytes, is_backlog: bool = False) -> None:
        self._shared.publish(self._topic, payload, is_backlog)

    def is_sending_backlog(self) -> bool:
        return self._shared.is_sending_backlog()


class Connection:
    """Carries a transport for each of `devices`.

    Each time it connects it takes a new client, as paho would send an old queue before anything
    live. `wake` is called, on another thread, when there is news. Without `announces`, the status
    topic is left alone.
    """

    def __init__(
        self,
        broker: Broker,
        devices: Iterable[str],
        wake: Callable[[], None],
        announces: bool = True,
    ) -> None:
        self.condition = Condition(broker.url)
        self.number = 0
        """0 while offline; otherwise it differs each time."""
        self.transports = {
            device: _DeviceTransport(self, broker.topic(device, "readings")) for device in devices
        }
        self._by_receipt_topic = {
            broker.topic(device, "receipt"): each for device, each in self.transports.items()
        }
        self._refusals = Condition("login")
        self._broker = broker
        self._tls = _tls_context(broker) if broker.tls else None
        self._wake = wake
        self._announces = announces
        self._last_backlog: dict[int, mqtt.MQTTMessageInfo] = {}
        """Each is kept under its connection's number, as no later one will acknowledge it."""
        self._connections = 0
        self._client = self._new_client()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="mqtt", daemon=True)

    def __enter__(self) -> "Connection":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join(_CLOSE_S)

    def publish(self, topic: str, payload: bytes, is_backlog: bool) -> None:
        if connection := self.number:
            sent = self._client.publish(topic, payload, qos=1)
            if is_backlog and sent.rc == mqtt.MQTT_ERR_SUCCESS:
                self._last_backlog = {connection: sent}

    def is_sending_backlog(self) -> bool:
        sent = self._last_backlog.get(self.number)
        return sent is not None and sent.rc == mqtt.MQTT_ERR_SUCCESS and not sent.is_published()

    def _new_client(self) -> mqtt.Client:
        broker = self._broker
        client = mqtt.Client(
            CallbackAPIVersion.VERSION2, broker.client_id, reconnect_on_failure=False
        )
        client.max_queued_messages_set(_MAX_QUEUED + 2 * len(self.transports))
        if broker.username:
            client.username_pw_set(broker.username, broker.password or None)
        if self._tls:
            client.tls_set_context(self._tls)
        if self._announces:
            client.will_set(broker.status_topic, "offline", qos=1, retain=True)
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_message = self._on_message
        client.on_publish = lambda *_: self._wake()
        # With this set, `publish` only queues, and one thread alone touches the socket.
        client.on_socket_register_write = lambda *_: None
        return client

    def _keep_connected(self) -> None:
        retry_ms = FIRST_RETRY_MS
        while True:
            before = self._connections
            self._hold_connection()
            retry_ms = min(2 * retry_ms, LONGEST_RETRY_MS)
            if self._connections != before:
                retry_ms = FIRST_RETRY_MS
            # At random, so that a site's devices do not all return at once.
            if self._closing.wait(random.uniform(0.5, 1) * retry_ms / 1000):
                return

    def _hold_connection(self) -> None:
        client = self._client = self._new_client()
        try:
            client.connect(self._broker.host, self._broker.port, KEEPALIVE_S)
            self._converse(client)
        except (OSError, ValueError) as error:
            self.condition.set(describe(error))
        self.number = 0
        for transport in self.transports.values():
            transport.connection = 0
        self._wake()
        if isinstance(link := client.socket(), socket.socket):
            with link, suppress(OSError):
                if self._closing.is_set():
                    client.loop_write()
                    _hang_up(link)

    def _converse(self, client: mqtt.Client) -> None:
        # Not on paho's own thread: `loop_stop` raises if that thread ends at the same moment.
        while not self._closing.is_set():
            if client.loop(_POLL_S) != mqtt.MQTT_ERR_SUCCESS:
                raise ConnectionError("the connection was lost" if self.number else _HUNG_UP)

    def _on_connect(self, client: mqtt.Client, _: Any, __: Any, code: ReasonCode, ___: Any) -> None:
        if code.getName() in {"Not authorized", "Bad user name or password"}:
            raise ConnectionError(BAD_LOGIN)
        if code.is_failure:
            raise ConnectionError(f"the broker refuses the connection: {code}")
        client.subscribe([(topic, 0) for topic in self._by_receipt_topic])

    def _on_subscribe(
        self, client: mqtt.Client, _: Any, __: int, codes: list[ReasonCode], ___: Any
    ) -> None:
        devices = zip(self.transports, codes, strict=True)
        allowed = [device for device, code in devices if not code.is_failure]
        if not allowed:
            raise ConnectionError(NO_RECEIPTS)
        if self._announces:
            client.publish(self._broker.status_topic, "online", qos=1, retain=True)
        self._connections += 1
        self.condition.set(None)
        self._serve(allowed)
        self.number = self._connections
        self._wake()

    def _serve(self, allowed: list[str]) -> None:
        """A head that the login does not cover stops no other, and is reported through one."""
        refused = ", ".join(device for device in self.transports if device not in allowed)
        self._refusals.set(f"the gateway's login does not cover {refused}" if refused else None)
        for device, transport in self.transports.items():
            transport.fault = self._refusals.problem if device == allowed[0] else None
            transport.connection = self._connections if device in allowed else 0

    def _on_message(self, _: mqtt.Client, __: Any, message: mqtt.MQTTMessage) -> None:
        transport = self._by_receipt_topic.get(message.topic)
        if transport and not message.retain:  # A retained receipt would carry an old time.
            transport.receipts.append(bytes(message.payload))
            self._wake()
