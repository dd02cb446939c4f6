"""amqtt's broker, without two faults that ordinary clients run into."""

import asyncio
from typing import Any

from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker

_VERSION_3_1_1 = b"TT\x04"
_UNSUPPORTED_VERSION = b"\x20\x02\x00\x01"


class MendedBroker(Broker):  # type: ignore[misc]
    async def stream_connected(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
    ) -> None:
        """amqtt misreads an MQTT 5 CONNECT, and waits for ever for the rest of it."""
        head = await reader.readuntil(b"MQ") + await reader.readexactly(len(_VERSION_3_1_1))
        adapter = StreamWriterAdapter(writer)
        if head.endswith(_VERSION_3_1_1):
            await self.external_connected(_Rewound(head, reader), adapter, listener_name)
        else:
            adapter.write(_UNSUPPORTED_VERSION)
            await adapter.close()

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Any
    ) -> None:
        """amqtt sends a client that connects the retained messages of everyone's subscriptions."""
        if any(holder is session for holder, _ in self._subscriptions.get(subscription[0], [])):
            await super()._publish_retained_messages_for_subscription(subscription, session)


class _Rewound(StreamReaderAdapter):  # type: ignore[misc]
    """A stream with its first bytes put back."""

    def __init__(self, head: bytes, reader: asyncio.StreamReader) -> None:
        super().__init__(reader)
        self._head = head

    async def read(self, n: int) -> bytes:
        known, self._head = self._head[:n], self._head[n:]
        rest: bytes = await super().read(n - len(known))
        return known + rest
