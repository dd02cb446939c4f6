"""amqtt on a thread: the broker of `up` and `demo` where Mosquitto is not installed."""

import asyncio
import logging
import socket
import threading
from collections.abc import Coroutine
from contextlib import ExitStack, suppress
from typing import Any, Self

from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker

from firedamp.bus.loopback import bind, url_of

log = logging.getLogger(__name__)

CAPACITY = 300
"""Connections. amqtt tests each message against every subscription, so its cost is their square."""
_LONGEST_LAG_S = 2.0
_VERSION_3_1_1 = b"TT\x04"
_UNSUPPORTED_VERSION = b"\x20\x02\x00\x01"
_CONFIG = {
    "listeners": {"default": {"type": "external"}},
    "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
}


class AmqttBroker:
    """It keeps nothing across restarts, so a message that came before the services would be lost.

    The services therefore use `private_url`, and `url` answers only after `open`.
    """

    def __init__(self, port: int) -> None:
        """Port 0 takes any free port."""
        self._cleanup = ExitStack()
        self._public = self._cleanup.enter_context(bind(port))
        self._private = self._cleanup.enter_context(bind(0))
        self.url, self.private_url = url_of(self._public), url_of(self._private)
        self._connections = 0
        self._loop = asyncio.new_event_loop()

    def __enter__(self) -> Self:
        logging.getLogger("transitions").setLevel(logging.ERROR)
        logging.getLogger("amqtt").setLevel(logging.ERROR)  # It warns of every client that leaves.
        self._loop.set_exception_handler(_log_failure)
        thread = threading.Thread(target=self._loop.run_forever, name="broker", daemon=True)
        thread.start()
        self._cleanup.callback(thread.join)
        self._cleanup.callback(self._loop.call_soon_threadsafe, self._loop.stop)
        self._run(self._start())
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            self._run(self._stop())

    def open(self) -> None:
        self._run(self._listen(self._public))

    def problem(self) -> str | None:
        """Why readings may be late or lost here, if they may. It can take a few seconds."""
        if self._connections > CAPACITY:
            cause = f"has {self._connections:,} connections, and is good for {CAPACITY:,}"
        else:
            turn = asyncio.run_coroutine_threadsafe(asyncio.sleep(0), self._loop)
            try:
                turn.result(_LONGEST_LAG_S)
            except TimeoutError:
                cause = "cannot keep up"
            else:
                return None
        return f"the built-in broker {cause}, so readings may be late or lost; install Mosquitto"

    def _run(self, coroutine: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self) -> None:
        self._broker = _MendedBroker(_CONFIG)
        await self._broker.start()
        await self._listen(self._private)

    async def _listen(self, listener: socket.socket) -> None:
        await asyncio.start_server(self._serve, sock=listener, backlog=socket.SOMAXCONN)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """amqtt would misread an MQTT 5 CONNECT and wait for ever, so that is refused here."""
        self._connections += 1
        try:
            with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
                head = await reader.readuntil(b"MQ") + await reader.readexactly(len(_VERSION_3_1_1))
                if head.endswith(_VERSION_3_1_1):
                    adapters = _Rewound(head, reader), StreamWriterAdapter(writer)
                    await self._broker.external_connected(*adapters, "default")
                else:
                    writer.write(_UNSUPPORTED_VERSION)
        finally:
            self._connections -= 1
            writer.close()

    async def _stop(self) -> None:
        # Its shutdown waits for deliveries to clients that have left, so it gets only a moment.
        await asyncio.wait([asyncio.ensure_future(self._broker.shutdown())], timeout=1)
        if leftovers := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in leftovers:
                task.cancel()
            await asyncio.wait(leftovers, timeout=1)


def _log_failure(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    error = context.get("exception")
    level = logging.DEBUG if isinstance(error, ConnectionError) else logging.ERROR
    log.log(level, "the built-in broker: %s", context["message"], exc_info=error)


class _MendedBroker(Broker):  # type: ignore[misc]
    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Any
    ) -> None:
        """amqtt sends a client that connects the retained messages of everyone's subscriptions.

        That is wrong, and it makes a fleet's connecting take time by the cube of its size. There
        is no public hook, so this private method is why amqtt's minor version is pinned.
        """
        if any(holder is session for holder, _ in self.subscriptions.get(subscription[0], [])):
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
