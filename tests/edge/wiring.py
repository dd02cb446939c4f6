"""Drivers built from their settings, and the ports and Modbus servers that they talk to."""

import asyncio
import os
import select
import threading
import tty
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from firedamp_edge.core.options import Options
from firedamp_edge.pi.drivers import build_sensor


def driver(**settings):
    options = Options(settings)
    sensor = build_sensor(options, None)
    options.finish()
    return sensor


@contextmanager
def pseudo_terminal():
    master, slave = os.openpty()
    tty.setraw(slave)
    try:
        # Numbers are reused, and a driver that outlives its test would lock the next terminal.
        with TemporaryDirectory() as folder:
            (link := Path(folder, "tty")).symlink_to(os.ttyname(slave))
            yield master, str(link)
    finally:
        os.close(master)
        os.close(slave)


@contextmanager
def cable():
    """The paths of two serial ports that are wired to each other."""
    with pseudo_terminal() as (one, one_path), pseudo_terminal() as (other, other_path):
        unplugged = threading.Event()

        def carry():
            while not unplugged.is_set():
                for end in select.select([one, other], [], [], 0.05)[0]:
                    os.write(other if end == one else one, os.read(end, 4096))

        wire = threading.Thread(target=carry)
        wire.start()
        try:
            yield one_path, other_path
        finally:
            unplugged.set()
            wire.join()


@contextmanager
def modbus_server(kind, units, **where):
    async def start():
        server = kind(units, ignore_missing_devices=True, **where)
        await server.serve_forever(background=True)
        return server

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        server = asyncio.run_coroutine_threadsafe(start(), loop).result()
        try:
            yield
        finally:
            asyncio.run_coroutine_threadsafe(server.shutdown(), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
