"""The broker that runs inside `demo` and `up`."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from amqtt.broker import Broker as AmqttBroker
from amqtt.errors import BrokerError

from firedamp.errors import FiredampError

# amqtt's access rules cannot be relied on, so it is never offered to the network.
HOST = "127.0.0.1"


@contextmanager
def embedded_broker(port: int) -> Iterator[str]:
    """Run a broker on a thread and yield its URL. Port 0 takes any free port."""
    for name in ("amqtt", "transitions"):  # They log a traceback for every client that leaves.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)
    thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
    thread.start()
    try:
        broker = asyncio.run_coroutine_threadsafe(_start(port), loop).result()
        try:
            bound = broker._servers["default"].instance.sockets[0].getsockname()[1]
            yield f"mqtt://{HOST}:{bound}"
        finally:
            asyncio.run_coroutine_threadsafe(_stop(broker), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _start(port: int) -> AmqttBroker:
    broker = AmqttBroker(
        {
            "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
            "plugins": {
                "amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}
            },
        }
    )
    try:
        await broker.start()
    except BrokerError as error:
        cause = str(error).rpartition(": ")[2]
        raise FiredampError(
            f"cannot start the embedded broker on port {port}: {cause}; "
            "choose another with --port, or use a running broker with --broker"
        ) from error
    return broker


async def _stop(broker: AmqttBroker) -> None:
    # Its shutdown waits for deliveries to clients that have left, so it gets only a moment.
    await asyncio.wait([asyncio.ensure_future(broker.shutdown())], timeout=1)
    if leftovers := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in leftovers:
            task.cancel()
        await asyncio.wait(leftovers, timeout=1)
