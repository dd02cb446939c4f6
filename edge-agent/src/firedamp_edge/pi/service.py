"""`firedamp-edge run`."""

import os
import signal
import socket
import time
from contextlib import ExitStack, closing, suppress
from queue import Empty, SimpleQueue

from firedamp_edge.core.agent import Agent
from firedamp_edge.core.clock import Clock
from firedamp_edge.core.delivery import Delivery
from firedamp_edge.core.log import log
from firedamp_edge.core.spool import Spool
from firedamp_edge.core.spool_format import parse_name
from firedamp_edge.pi.settings import HEAD_FOLDER_PREFIX, Settings
from firedamp_edge.pi.storage import DiskStorage
from firedamp_edge.pi.transport import Connection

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

    with ExitStack() as stack:
        spool_bytes = settings.spool_bytes // len(settings.samplers)
        spools = {}
        for device in settings.samplers:
            storage = stack.enter_context(closing(DiskStorage(settings.spool_folder_of(device))))
            spools[device] = Spool(storage, spool_bytes, SEGMENT_BYTES)
        _log_start(settings, sum(spool.used_bytes for spool in spools.values()))

        connection = Connection(settings.broker, settings.samplers, wake=lambda: news.put(False))
        stack.enter_context(connection)
        clock = Clock(settings.time)
        devices = [
            (sampler, Delivery(spools[name], connection.transports[name], clock, sampler, _WINDOW))
            for name, sampler in settings.samplers.items()
        ]
        with closing(Agent(settings, clock, settings.set_points, devices)) as agent:
            _loop(agent, news)
    return 0


def _log_start(settings: Settings, waiting_bytes: int) -> None:
    root = settings.spool_folder
    log(
        f"{settings.site}/{settings.device} is sending to {settings.broker.url}, "
        f"with {waiting_bytes // 1000} kB waiting in {root}"
    )
    in_use = set(map(settings.spool_folder_of, settings.samplers))
    for folder in {root, *root.glob(f"{HEAD_FOLDER_PREFIX}*")} - in_use:
        if any(parse_name(path.name) for path in folder.iterdir()):
            log(f"{folder} holds readings of a device that has no sensor now; they are not sent")


def _loop(agent: Agent, news: SimpleQueue[bool]) -> None:
    heartbeat_at = 0.0
    while True:
        sleep_ms = agent.step()
        if time.monotonic() >= heartbeat_at:
            heartbeat_at = time.monotonic() + _HEARTBEAT_S
            _tell_systemd(b"READY=1\nWATCHDOG=1")
        with suppress(Empty):
            # A gateway is woken once for each head, and one step serves them all.
            stops = [news.get(timeout=sleep_ms / 1000), *(news.get() for _ in range(news.qsize()))]
            if any(stops):
                return
