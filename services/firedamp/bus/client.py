"""paho's client, made to work in batches.

Left alone, paho makes four system calls for each message and builds an MQTT 5 property table that
Firedamp never reads, which together cost more than all the rest of ingest. So PUBLISH and PUBACK
are handled here, and paho keeps the connection, the login, subscriptions and keep-alive. This is
the only module that touches its private methods, and the reason why its minor version is pinned.
"""

import io
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from paho.mqtt.client import PUBLISH, Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import VariableByteIntegers
from paho.mqtt.reasoncodes import ReasonCode

from firedamp.domain.messages import Message

_READ_BYTES = 1 << 17
_WRITE_BYTES = 1 << 16
_SUCCESS = MQTTErrorCode.MQTT_ERR_SUCCESS

Confirmation = Callable[[str | None], None]
"""Called with None once the broker has a message, or with its reason for refusing it."""


class Outgoing(NamedTuple):
    topic: str
    payload: bytes
    retain: bool
    confirm: Confirmation | None


class BatchingClient(Client):
    """One connection. It collects messages in `received`, and sends nothing until `flush`."""

    def __init__(self, client_id: str, protocol: MQTTProtocolVersion, *, persistent: bool) -> None:
        super().__init__(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if protocol == MQTTv5 else not persistent,
            protocol=protocol,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        self.received: list[tuple[Message, int]] = []
        """Each message with its packet id, or 0 if it needs no acknowledgement."""
        self.unsent = bytearray()
        self.window = 1
        """How many QoS 1 messages the broker takes before it has confirmed any."""
        self._waiting: deque[Outgoing] = deque()
        self._in_flight: dict[int, Outgoing] = {}
        self._incoming = io.BytesIO()
        self._arrival_ms = 0

    def read(self, arrival_ms: int) -> int:
        """Handle one socket's worth of packets and return its size. OSError if the link broke."""
        try:
            data = super()._sock_recv(_READ_BYTES)
        except BlockingIOError:
            return 0
        if not data:
            raise ConnectionResetError("the broker closed the connection")
        self._incoming = io.BytesIO(data)
        self._arrival_ms = arrival_ms
        while self._incoming.tell() < len(data):
            if (code := self._packet_read()) > _SUCCESS:
                raise ConnectionAbortedError(f"the broker's reply was refused: {code.name}")
        return len(data)

    def send(self, message: Outgoing, qos: int) -> None:
        if qos:
            self._waiting.append(message)
            self._fill_window()
        else:
            self._write_publish(message, packet_id=0)

    @property
    def is_settled(self) -> bool:
        """Whether the broker has confirmed all that was sent at QoS 1."""
        return not self._in_flight

    def acknowledge(self, packet_ids: list[int]) -> None:
        self.unsent += b"".join([b"\x40\x02" + number.to_bytes(2) for number in packet_ids])

    def flush(self) -> None:
        """Send as much as the socket takes. OSError if the link broke."""
        self.loop_write()
        with suppress(BlockingIOError):
            while self.unsent:
                del self.unsent[: super()._sock_send(bytes(self.unsent[:_WRITE_BYTES]))]

    def _fill_window(self) -> None:
        while self._waiting and len(self._in_flight) < self.window:
            if (packet_id := self._mid_generate()) not in self._in_flight:
                message = self._in_flight[packet_id] = self._waiting.popleft()
                self._write_publish(message, packet_id)

    def _write_publish(self, message: Outgoing, packet_id: int) -> None:
        topic = message.topic.encode()
        header = len(topic).to_bytes(2) + topic
        if packet_id:
            header += packet_id.to_bytes(2)
        if self._protocol == MQTTv5:
            header += b"\0"  # No properties.
        size = VariableByteIntegers.encode(len(header) + len(message.payload))  # type: ignore[no-untyped-call]
        self.unsent.append(PUBLISH | bool(packet_id) << 1 | message.retain)
        self.unsent += size + header + message.payload

    def _handle_pubackcomp(self, cmd: str) -> MQTTErrorCode:
        packet = self._in_packet["packet"]
        message = self._in_flight.pop(int.from_bytes(packet[:2]), None)
        if message and message.confirm:
            reason = ReasonCode(PacketTypes.PUBACK, identifier=packet[2] if packet[2:] else 0)
            message.confirm(str(reason).lower() if reason.is_failure else None)
        self._fill_window()
        return _SUCCESS

    def _sock_recv(self, bufsize: int) -> bytes:
        if data := self._incoming.read(bufsize):
            return data
        raise BlockingIOError

    def _sock_send(self, buf: bytes | bytearray) -> int:
        self.unsent += buf
        return len(buf)

    def _handle_publish(self) -> MQTTErrorCode:
        flags, packet = self._in_packet["command"], bytes(self._in_packet["packet"])
        position = 2 + int.from_bytes(packet[:2])
        topic = packet[2:position].decode(errors="replace")
        packet_id = 0
        if flags & 0b110:  # Subscriptions ask for QoS 1, so this is never QoS 2.
            packet_id = int.from_bytes(packet[position : position + 2])
            position += 2
        if self._protocol == MQTTv5:
            position += _properties_size(packet, position) if packet[position] else 1
        message = Message(topic, packet[position:], self._arrival_ms, bool(flags & 1))
        self.received.append((message, packet_id))
        return _SUCCESS


def _properties_size(packet: bytes, position: int) -> int:
    return sum(VariableByteIntegers.decode(packet[position : position + 4]))  # type: ignore[no-untyped-call]
