"""The broker that runs inside `demo` and `up`."""

import asyncio
import logging
import socket
import threading
from collections.abc import Coroutine
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

from firedamp.bus.mended_amqtt import MendedBroker
from firedamp.domain.errors import FiredampError

# amqtt's access rules cannot be relied on, so it is never offered to the network.
HOST = "127.0.0.1"


class EmbeddedBroker:
    """amqtt on a thread.

    It keeps nothing across restarts, so what a device sent before the services had subscribed
    would be lost. The services therefore use `private_url`, and `url` answers only after `open`.
    """

    def __init__(self, port: int) -> None:
        """Port 0 takes any free port."""
        self._socket = socket.socket(proto=socket.IPPROTO_TCP)  # Or asyncio leaves Nagle on.
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            self._socket.bind((HOST, port))
        except OSError as error:
            self._socket.close()
            raise FiredampError(
                f"cannot start the embedded broker on port {port}: {error.strerror}; "
                "choose another with --port, or use a running broker with --broker"
            ) from error
        self.url = _url_of(self._socket)
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda *_: None)
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        for name in ("amqtt", "transitions"):  # They log a traceback for every client that leaves.
            logging.getLogger(name).setLevel(logging.CRITICAL)
        thread = threading.Thread(target=self._loop.run_forever, name="broker", daemon=True)
        thread.start()
        self._cleanup.enter_context(self._socket)
        self._cleanup.callback(thread.join)
        self._cleanup.callback(self._loop.call_soon_threadsafe, self._loop.stop)
        self._run(self._start())
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            self._run(self._stop())

    def open(self) -> None:
        self._run(self._open())

    def _run(self, coroutine: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self) -> None:
        anonymous = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
        self._broker = MendedBroker(
            {"listeners": {"default": {"type": "tcp", "bind": f"{HOST}:0"}}, "plugins": anonymous}
        )
        await self._broker.start()
        self.private_url = _url_of(self._broker._servers["default"].instance.sockets[0])

    async def _open(self) -> None:
        accept = partial(self._broker.stream_connected, listener_name="default")
        await asyncio.start_server(accept, sock=self._socket)

    async def _stop(self) -> None:
        # Its shutdown waits for deliveries to clients that have left, so it gets only a moment.
        await asyncio.wait([asyncio.ensure_future(self._broker.shutdown())], timeout=1)
        if leftovers := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in leftovers:
                task.cancel()
            await asyncio.wait(leftovers, timeout=1)


def _url_of(listener: socket.socket) -> str:
    return f"mqtt://{HOST}:{listener.getsockname()[1]}"
