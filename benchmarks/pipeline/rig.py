"""Starts the servers and services for one measurement, and reads their meters."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil

from benchmarks.pipeline.load import COUNTED_CHANNEL
from support.processes import FIREDAMP, Process, free_port
from support.servers import InfluxDB, Mosquitto


class Service(Process):
    def __init__(self, command: list[str | int | Path], folder: Path, env: dict[str, str]) -> None:
        self.health_port = free_port()
        env = env | {"FIREDAMP_HEALTH_PORT": str(self.health_port)}
        super().__init__(command, folder / f"{self.health_port}.log", env, folder)

    @property
    def cpu_s(self) -> float:
        times = psutil.Process(self.child.pid).cpu_times()
        return float(times.user + times.system)

    @property
    def memory_mb(self) -> float:
        return float(psutil.Process(self.child.pid).memory_info().rss / 1e6)

    def counter(self, name: str, service: int = 0) -> float:
        url = f"http://127.0.0.1:{self.health_port}/health"
        return float(
            httpx.get(url, trust_env=False, verify=False).json()[service]["counters"].get(name, 0)
        )

    def wait_until_idle(self) -> None:
        """Costs the service nothing, unlike asking it or the database over and over."""
        while True:
            before = self.cpu_s
            time.sleep(1)
            if self.cpu_s - before < 0.15:
                return


class Rig:
    def __init__(self, stack: ExitStack, folder: Path) -> None:
        self._stack, self._folder = stack, folder
        self.broker = stack.enter_context(Mosquitto(folder / "mosquitto"))
        self.database = stack.enter_context(InfluxDB(folder / "influxdb"))

    def start(self, name: str, mqtt_version: str = "auto") -> Service:
        """Start `ingest`, `stream` or `baseline`, and wait until it is at work."""
        env = {"FIREDAMP_BROKER": self.broker.url, "FIREDAMP_STORE": self.database.url}
        if name == "baseline":
            script = Path(__file__).with_name("baseline.py")
            command = [sys.executable, script, self.broker.port, self.database.server]
        else:
            command = [*FIREDAMP, name]
        service = Service(command, self._folder, env | {"FIREDAMP_MQTT_VERSION": mqtt_version})
        self._stack.enter_context(service)
        service.wait_for_output("watching" if name == "stream" else "listening")
        return service

    def stored(self) -> int:
        return int(self.database.count(COUNTED_CHANNEL))


@contextmanager
def rig() -> Iterator[Rig]:
    with TemporaryDirectory(prefix="firedamp-bench-") as folder, ExitStack() as stack:
        yield Rig(stack, Path(folder))
