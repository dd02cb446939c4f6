"""The few MQTT 3.1.1 packets that the agent sends and receives."""

import struct

from firedamp_edge.core.config import Broker
from firedamp_edge.core.transport import KEEPALIVE_S

CONNACK = 0x20
PUBLISH = 0x30
"""At QoS 0 and not retained, as a receipt is."""
PUBACK = 0x40
SUBACK = 0x90
PING = b"\xc0\x00"

_MAX_INCOMING_BYTES = 12_288
"""Room for the largest receipt that the sink sends, of 200 ids."""


def _text(text: str) -> bytes:
    data = text.encode()
    return struct.pack("!H", len(data)) + data


def _packet(kind: int, body: bytes) -> bytes:
    header = bytearray([kind])
    length = len(body)
    while length > 0x7F:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    header.append(length)
    return bytes(header) + body


def connect(broker: Broker) -> bytes:
    """A clean session, with `offline` as its retained will."""
    flags = 0x2E
    fields = [broker.client_id, broker.status_topic, "offline"]
    for bit, value in (0x80, broker.username), (0x40, broker.password):
        if value:
            flags |= bit
            fields.append(value)
    header = _text("MQTT") + struct.pack("!BBH", 4, flags, KEEPALIVE_S)
    return _packet(0x10, header + b"".join([_text(field) for field in fields]))


def subscribe(packet_id: int, topic: str) -> bytes:
    return _packet(0x82, struct.pack("!H", packet_id) + _text(topic) + b"\x00")


def publish(packet_id: int, topic: str, payload: bytes, retain: bool = False) -> bytes:
    """At QoS 1."""
    return _packet(0x33 if retain else 0x32, _text(topic) + struct.pack("!H", packet_id) + payload)


def payload_of(publish_body: bytes) -> bytes:
    return publish_body[2 + int.from_bytes(publish_body[:2], "big") :]


class Reader:
    """Cuts a stream into packets, and skips any that is too large for a board's memory."""

    def __init__(self) -> None:
        self._buffer = b""
        self._to_skip = 0

    def feed(self, data: bytes) -> list[tuple[int, bytes]]:
        """Each packet that is now complete, as its first byte and its body."""
        self._buffer += data[self._to_skip :]
        self._to_skip = max(0, self._to_skip - len(data))
        packets = []
        while bounds := self._next_body():
            start, end = bounds
            if end - start > _MAX_INCOMING_BYTES:
                self._to_skip = max(0, end - len(self._buffer))
            elif end <= len(self._buffer):
                packets.append((self._buffer[0], self._buffer[start:end]))
            else:
                break
            self._buffer = self._buffer[end:]
        return packets

    def _next_body(self) -> tuple[int, int] | None:
        length = 0
        for index, byte in enumerate(self._buffer[1:5]):
            length |= (byte & 0x7F) << 7 * index
            if byte < 0x80:
                return index + 2, index + 2 + length
        if len(self._buffer) >= 5:
            raise OSError("the answer is not MQTT")
        return None
