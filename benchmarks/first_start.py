"""Seconds to the first alarm when nothing has been compiled: `python -m benchmarks.first_start`."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from firedamp.bus.address import Broker
from firedamp.bus.session import Session
from firedamp.domain.time import now_ms
from firedamp_schemas import topics
from firedamp_schemas.alarms import Kind
from firedamp_schemas.names import DeviceKey
from support.processes import FIREDAMP, Process, free_port

_SENSOR = DeviceKey("site", "sensor")


def _uncompiled(folder: str, *arguments: str | int) -> Process:
    command = [*FIREDAMP, *arguments, "--console-port", 0]
    environment = {"NUMBA_CACHE_DIR": str(Path(folder, "compiled"))}
    return Process(command, Path(folder, "log"), environment, folder)


def time_demo() -> None:
    began = time.monotonic()
    with TemporaryDirectory() as folder, _uncompiled(folder, "demo") as demo:
        # The yard's history raises alarms too, but this is the leak that the demo announces.
        demo.wait_for_output("leak raised  demo/boiler")
        print(f"demo: the boiler room's alarm after {time.monotonic() - began:.1f} s")
        demo.stop()


def time_set_point() -> None:
    began, port = time.monotonic(), free_port()
    with TemporaryDirectory() as folder, _uncompiled(folder, "up", "--port", port) as up:
        up.wait_for_output("ready")
        alarm = topics.alarm(_SENSOR, Kind.LIMIT)
        with Session(Broker(f"mqtt://127.0.0.1:{port}"), [alarm]).connect() as bus:
            ready = time.monotonic()
            reading = {"time": now_ms(), "values": {"co_ppm": 500}}
            bus.publish(topics.readings(_SENSOR), orjson.dumps(reading))
            up.wait_for(lambda: bus.receive(0.05), "the alarm")
            print(f"up: takes readings after {ready - began:.1f} s")
            print(f"up: a set point's alarm {time.monotonic() - ready:.1f} s after its reading")
            up.wait_for_output("watching")
            print(f"up: the whole detector after {time.monotonic() - began:.1f} s")
        up.stop()


if __name__ == "__main__":
    time_demo()
    time_set_point()
