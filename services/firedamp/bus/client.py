"""paho's client, made to work in batches.

Left alone, paho makes four system calls for each message and builds an MQTT 5 property table that
Firedamp never reads, which together cost more than all the rest of ingest. This is the only module
that touches paho's private methods, and the reason why its minor version is pinned.
"""

import io
from contextlib import suppress

from paho.mqtt.client import PUBLISH, Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.properties import VariableByteIntegers

from firedamp.messages import Message

_READ_BYTES = 1 << 17
_WRITE_BYTES = 1 << 16
_SUCCESS = MQTTErrorCode.MQTT_ERR_SUCCESS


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
        self._incoming = io.BytesIO()
        self._arrival_ms = 0

    def limit_in_flight(self, messages: int) -> None:
        """Adopt the broker's window, which is known only once connected."""
        self._max_inflight_messages = messages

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

    def publish_at_most_once(self, topic: str, payload: bytes, *, retain: bool) -> None:
        """QoS 0 needs none of the bookkeeping that `publish` does for every message."""
        name = topic.encode()
        no_properties = b"\0" if self._protocol == MQTTv5 else b""
        body = b"".join((len(name).to_bytes(2), name, no_properties, payload))
        self.unsent.append(PUBLISH | retain)
        self.unsent += VariableByteIntegers.encode(len(body)) + body  # type: ignore[no-untyped-call]

    def acknowledge(self, packet_ids: list[int]) -> None:
        self.unsent += b"".join([b"\x40\x02" + number.to_bytes(2) for number in packet_ids])

    def flush(self) -> None:
        """Send as much as the socket takes. OSError if the link broke."""
        self.loop_write()
        with suppress(BlockingIOError):
            while self.unsent:
                del self.unsent[: super()._sock_send(bytes(self.unsent[:_WRITE_BYTES]))]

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
