"""Connections such as edge agents have, one for each device."""

import socket
from contextlib import suppress

from paho.mqtt.packettypes import PacketTypes

from firedamp.bus import packets
from firedamp_schemas import topics
from firedamp_schemas.names import DeviceKey

ID_PREFIX = b"7f3a-"
_KEEPALIVE_S = 600


class AgentLink:
    """It has a last will and a retained status, and listens for its device's receipts."""

    def __init__(self, port: int, key: DeviceKey) -> None:
        login = packets.Login(
            str(key), False, _KEEPALIVE_S, 0, will=(topics.status(key), b"offline")
        )
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.sendall(
            packets.connect(login)
            + packets.subscribe({topics.receipt(key): 0}, 1, version_5=False)
            + packets.publish(topics.status(key), b"online", True, 0, version_5=False)
        )
        self._reader = packets.PacketReader(version_5=False)

    def await_subscription(self) -> None:
        while data := self.socket.recv(1 << 16):
            if any(kind == PacketTypes.SUBACK for kind, _ in self._reader.feed(data, 0).others):
                return
        raise ConnectionResetError("the broker closed the connection")

    def take_receipts(self) -> int:
        """Read what has come, and return how many messages it confirms."""
        with suppress(BlockingIOError):
            incoming = self._reader.feed(self.socket.recv(1 << 16, socket.MSG_DONTWAIT), 0)
            return sum(message.payload.count(ID_PREFIX) for message in incoming.messages)
        return 0
