"""Starts the servers and services for one measurement, and reads their meters."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil

from benchmarks.pipeline.load import COUNTED_CHANNEL
from firedamp.store.sqlite import SqliteStore
from support.processes import FIREDAMP, Process, free_port
from support.servers import InfluxDB, Mosquitto


def cpu_s(program: Process) -> float:
    """With that of a broker that it runs."""
    process = psutil.Process(program.child.pid)
    return float(sum(sum(one.cpu_times()[:2]) for one in (process, *process.children())))


def memory_mb(program: Process) -> float:
    return float(psutil.Process(program.child.pid).memory_info().rss / 1e6)


class Service(Process):
    def __init__(self, command: list[str | int | Path], folder: Path, env: dict[str, str]) -> None:
        self.health_port = free_port()
        env = env | {"FIREDAMP_HEALTH_PORT": str(self.health_port)}
        super().__init__(command, folder / f"{self.health_port}.log", env, folder)

    @property
    def cpu_s(self) -> float:
        return cpu_s(self)

    def counter(self, name: str, service: str) -> float:
        url = f"http://127.0.0.1:{self.health_port}/health"
        reports = httpx.get(url, trust_env=False, verify=False, timeout=60).json()  # No TLS.
        return sum(one["counters"].get(name, 0) for one in reports if one["service"] == service)


class Rig:
    def __init__(self, stack: ExitStack, folder: Path) -> None:
        self._stack, self.folder = stack, folder
        self.broker = stack.enter_context(Mosquitto(folder / "mosquitto"))
        self.database = stack.enter_context(InfluxDB(folder / "influxdb"))
        self.embedded_port = free_port()

    def start(self, name: str, mqtt_version: str = "auto", *, mosquitto: bool = True) -> Service:
        """Start `ingest`, `stream`, `up` or `baseline`, and wait until it is at work."""
        servers = ["--broker", self.broker.url, "--store", self.database.url]
        embedded = "--mosquitto" if mosquitto else "--no-mosquitto"
        baseline = Path(__file__).with_name("baseline.py")
        command, signs = {
            "baseline": (
                [sys.executable, baseline, self.broker.port, self.database.server],
                ["listening"],
            ),
            "ingest": ([*FIREDAMP, name, *servers], ["listening"]),
            "stream": ([*FIREDAMP, name, *servers], ["listening", "watching"]),
            "up": (
                [*FIREDAMP, name, "--port", self.embedded_port, "--console-port", 0, embedded],
                ["ready", "watching"],
            ),
        }[name]
        service = Service(command, self.folder, {"FIREDAMP_MQTT_VERSION": mqtt_version})
        self._stack.enter_context(service)
        for sign in signs:
            service.wait_for_output(sign)
        return service

    def stored(self, *, embedded: bool = False) -> int:
        if not embedded:
            return int(self.database.count(COUNTED_CHANNEL))
        store = SqliteStore(self.folder / "firedamp-data" / "store" / "firedamp.db")
        sites = {device.site for device in store.devices()}
        return sum(store.count_values(site)[COUNTED_CHANNEL] for site in sites)


def settle(count: Callable[[], float], target: int) -> int:
    """Wait until a count reaches its target or stands still for 30 s, and return it."""
    last, moved_at = count(), time.monotonic()
    while last < target and time.monotonic() - moved_at < 30:
        time.sleep(0.5)
        if (now := count()) != last:
            last, moved_at = now, time.monotonic()
    return int(last)


@contextmanager
def rig() -> Iterator[Rig]:
    with TemporaryDirectory(prefix="firedamp-bench-") as folder, ExitStack() as stack:
        yield Rig(stack, Path(folder))
