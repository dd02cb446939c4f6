"""`firedamp-edge run`."""

import os
import signal
import socket
import time
from contextlib import closing, suppress
from queue import Empty, SimpleQueue

from firedamp_edge.core.agent import Agent
from firedamp_edge.core.clock import Clock
from firedamp_edge.core.delivery import Delivery
from firedamp_edge.core.log import log
from firedamp_edge.core.spool import Spool
from firedamp_edge.pi.settings import Settings
from firedamp_edge.pi.storage import DiskStorage
from firedamp_edge.pi.transport import PahoTransport

SEGMENT_BYTES = 32_768
_WINDOW = 16
_HEARTBEAT_S = 5


def _tell_systemd(state: bytes) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices, suppress(OSError):
            notices.sendto(state, "\0" + address[1:] if address[0] == "@" else address)


def run(settings: Settings) -> int:
    """Sample and send until SIGTERM or SIGINT."""
    # True stops the loop, and False wakes it. Unlike an Event, this is safe in a signal handler.
    news: SimpleQueue[bool] = SimpleQueue()
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda *_: news.put(True))

    with (
        closing(DiskStorage(settings.spool_folder)) as storage,
        PahoTransport(settings.broker, wake=lambda: news.put(False)) as transport,
    ):
        spool = Spool(storage, settings.spool_bytes, SEGMENT_BYTES)
        clock = Clock(settings.time)
        delivery = Delivery(spool, transport, clock, settings.sampler, _WINDOW)
        log(
            f"{settings.site}/{settings.device} is sending to {settings.broker.url}, "
            f"with {spool.used_bytes // 1000} kB waiting in {settings.spool_folder}"
        )
        agent = Agent(settings, clock, settings.sampler, settings.set_points, delivery)
        with closing(agent):
            _loop(agent, news)
    return 0


def _loop(agent: Agent, news: SimpleQueue[bool]) -> None:
    heartbeat_at = 0.0
    while True:
        sleep_ms = agent.step()
        if time.monotonic() >= heartbeat_at:
            heartbeat_at = time.monotonic() + _HEARTBEAT_S
            _tell_systemd(b"READY=1\nWATCHDOG=1")
        with suppress(Empty):
            if news.get(timeout=sleep_ms / 1000):
                return
