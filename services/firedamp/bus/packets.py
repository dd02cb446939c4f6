"""The packets of MQTT 3.1.1 and 5 that a client needs, with no I/O.

General clients make several system calls and objects for each message, which cost more than all
the rest of ingest, and the `mqtt5` codec speaks only version 5. Messages are framed here. paho's
public classes still handle the rare parts: properties, and the names of reason codes.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from firedamp.domain.messages import Message

PINGREQ = b"\xc0\x00"
DISCONNECT = b"\xe0\x00"
FIRST_FAILURE = 0x80
"""Reason codes from this one on are failures."""
UNSUPPORTED_VERSION, BAD_LOGIN, NOT_AUTHORIZED = 0x84, 0x86, 0x87

_PUBLISH = PacketTypes.PUBLISH
_LARGEST_WINDOW = 65_535
_AS_VERSION_5 = {1: UNSUPPORTED_VERSION, 2: 0x85, 3: 0x88, 4: BAD_LOGIN, 5: NOT_AUTHORIZED}


class Login(NamedTuple):
    client_id: str
    version_5: bool
    keepalive_s: int
    session_s: int
    """How long the broker keeps the session of a client that is away; 0 for not at all."""
    username: str | None = None
    password: str | None = None
    will: tuple[str, bytes] | None = None
    """A topic and a payload, which is retained."""


class Welcome(NamedTuple):
    reason: int
    """As MQTT 5 numbers it."""
    resumed: bool
    window: int = _LARGEST_WINDOW
    """How many QoS 1 messages the broker takes before it has confirmed any."""
    keepalive_s: int | None = None


class Incoming(NamedTuple):
    messages: list[Message]
    packet_ids: list[bytes]
    """One for each message, and empty where it needs no acknowledgement."""
    others: list[tuple[int, bytes]]
    """The type and body of each other packet."""


def connect(login: Login) -> bytes:
    flags = 0 if login.session_s else 0x02
    properties, rest = b"", _text(login.client_id)
    if login.version_5:
        wishes = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        wishes.SessionExpiryInterval, wishes.ReceiveMaximum = login.session_s, _LARGEST_WINDOW
        properties = wishes.pack()  # type: ignore[no-untyped-call]
    if login.will:
        flags |= 0x2C  # A will, at QoS 1, retained.
        topic, payload = login.will
        rest += _no_properties(login.version_5) + _text(topic) + _sized(payload)
    if login.username:
        flags |= 0x80
        rest += _text(login.username)
        if login.password is not None:
            flags |= 0x40
            rest += _text(login.password)
    head = _text("MQTT") + bytes([5 if login.version_5 else 4, flags])
    return _packet(0x10, head + login.keepalive_s.to_bytes(2) + properties + rest)


def subscribe(filters: Mapping[str, int], packet_id: int, version_5: bool) -> bytes:
    wanted = b"".join(_text(topic) + bytes([qos]) for topic, qos in filters.items())
    return _packet(0x82, packet_id.to_bytes(2) + _no_properties(version_5) + wanted)


def publish(topic: str, payload: bytes, retain: bool, packet_id: int, version_5: bool) -> bytes:
    """At QoS 1 with a packet id, and at QoS 0 with 0."""
    head = _text(topic) + (packet_id.to_bytes(2) if packet_id else b"")
    return _packet(0x30 | bool(packet_id) << 1 | retain, head + _no_properties(version_5) + payload)


def acknowledgements(packet_ids: Iterable[bytes]) -> bytes:
    return b"\x40\x02".join([b"", *filter(None, packet_ids)])


def read_welcome(body: bytes) -> Welcome:
    """A broker that does not know MQTT 5 refuses it in the form of 3.1.1."""
    reason, resumed = _AS_VERSION_5.get(body[1], body[1]), bool(body[0] & 1)
    if reason or len(body) == 2:
        return Welcome(reason, resumed)
    offers, _ = Properties(PacketTypes.CONNACK).unpack(body[2:])  # type: ignore[no-untyped-call]
    window = getattr(offers, "ReceiveMaximum", _LARGEST_WINDOW)
    return Welcome(reason, resumed, window, getattr(offers, "ServerKeepAlive", None))


def reason_in_words(packet_type: int, reason: int) -> str:
    try:
        return str(ReasonCode(packet_type, identifier=reason)).lower()
    except (KeyError, ValueError):
        return f"reason {reason}"


class PacketReader:
    """Takes a stream of bytes, cut anywhere, and gives the packets that are complete."""

    def __init__(self, version_5: bool) -> None:
        self._version_5 = version_5
        self._unread: list[bytes] = []
        self._missing = 0

    def feed(self, data: bytes, arrival_ms: int, waiting_since_ms: int = 0) -> Incoming:
        """Raise ValueError or IndexError for bytes that are not MQTT."""
        messages, packet_ids, others = incoming = Incoming([], [], [])
        self._unread.append(data)
        self._missing -= len(data)
        if self._missing > 0:  # The pieces of a large packet are joined only once.
            return incoming
        data, position, version_5 = b"".join(self._unread), 0, self._version_5
        size, self._missing = len(data), 0
        while position + 1 < size:
            flags, length = data[position], data[position + 1]
            if length < 0x80:
                start = position + 2
            elif position + 2 < size and data[position + 2] < 0x80:  # As for most readings.
                start, length = position + 3, length & 0x7F | data[position + 2] << 7
            elif bounds := _sized_part(data, position + 1):
                start, length = bounds[0], bounds[1] - bounds[0]
            else:
                break
            if start + length > size:
                self._missing = start + length - size
                break
            position = start + length
            if flags >> 4 != _PUBLISH:
                others.append((flags >> 4, data[start:position]))
                continue
            topic_end = start + 2 + (data[start] << 8 | data[start + 1])
            topic = data[start + 2 : topic_end].decode("utf-8", "replace")
            # Subscriptions ask for QoS 1, so this is never QoS 2.
            start = topic_end + 2 if flags & 0b110 else topic_end
            packet_ids.append(data[topic_end:start])
            if version_5:
                start = _after_properties(data, start) if data[start] else start + 1
            fields = topic, data[start:position], arrival_ms, flags & 1 == 1, waiting_since_ms
            messages.append(tuple.__new__(Message, fields))  # Twice as fast as calling the class.
        self._unread = [data[position:]] if position < size else []
        return incoming


def _sized_part(data: bytes, position: int) -> tuple[int, int] | None:
    """The start and end of what the length at `position` measures; None if that is cut short."""
    size = shift = 0
    for byte in data[position : position + 4]:
        size |= (byte & 0x7F) << shift
        shift += 7
        position += 1
        if byte < 0x80:
            return position, position + size
    if shift == 28:
        raise ValueError("a length has more than four bytes")
    return None


def _after_properties(data: bytes, position: int) -> int:
    if (bounds := _sized_part(data, position)) is None:
        raise ValueError("a packet ends within its properties")
    return bounds[1]


def _packet(first_byte: int, body: bytes) -> bytes:
    head, size = [first_byte], len(body)
    while size >= 0x80:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*head, size]) + body


def _no_properties(version_5: bool) -> bytes:
    return b"\0" if version_5 else b""


def _text(text: str) -> bytes:
    return _sized(text.encode())


def _sized(data: bytes) -> bytes:
    return len(data).to_bytes(2) + data
