"""The TOML file."""

import os
import tomllib
from collections import defaultdict
from pathlib import Path

from firedamp_edge.core.agent import SetPoints
from firedamp_edge.core.config import Config, read_name
from firedamp_edge.core.options import ConfigError, Options
from firedamp_edge.core.sampling import Sampler, Sensor
from firedamp_edge.pi.clock import SystemTime
from firedamp_edge.pi.drivers import build_sensor
from firedamp_edge.pi.threaded import SensorThread, ThreadedSensor

HEAD_FOLDER_PREFIX = "device-"
_PASSWORD_VARIABLE = "FIREDAMP_EDGE_PASSWORD"
_LONGEST_WAIT_S = 5.0


class Settings(Config):
    """Everything in the file, checked. No hardware, spool or network is touched."""

    def __init__(self, path: Path) -> None:
        try:
            options = Options(tomllib.loads(path.read_text("utf-8-sig")))
        except ValueError as error:
            raise ConfigError(f"it is not TOML in UTF-8: {error}") from None
        super().__init__(options)
        self._folder = path.parent
        self._finish_broker()
        self.time = SystemTime(options.flag("trust_clock", False))

        spool = options.table("spool")
        self.spool_folder = self._path(spool.text("directory", _default_spool_folder()))
        self.spool_bytes = round(1e6 * spool.number("max_megabytes", 256, 0.1, 2000))

        self._wires: dict[str, SensorThread] = defaultdict(SensorThread)
        self.samplers = self._samplers(options)
        """By device: the agent's own, and those for which it is the gateway."""
        channels = {name for sampler in self.samplers.values() for name in sampler.channels}
        self.set_points = SetPoints(options.table("set_points"), sorted(channels))
        options.finish()

    def label(self, device: str) -> str:
        """What goes before a channel's name, in the log, to say whose it is."""
        return "" if device == self.device else f"{device}/"

    def spool_folder_of(self, device: str) -> Path:
        return self.spool_folder / ("" if device == self.device else HEAD_FOLDER_PREFIX + device)

    def _samplers(self, options: Options) -> dict[str, Sampler]:
        sensors: dict[str, list[tuple[Sensor, Options]]] = defaultdict(list)
        for table in options.tables("sensor"):
            for each in _heads(table) if "heads" in table else [table]:
                sensors[read_name(each, "device", self.device)].append((self._sensor(each), each))
        if not sensors:
            raise ConfigError("there is no [[sensor]]")
        return {
            device: Sampler(own, self.interval_ms, self.label(device))
            for device, own in sensors.items()
        }

    def _path(self, name: str) -> Path:
        return self._folder / Path(name).expanduser()

    def _finish_broker(self) -> None:
        broker = self.broker
        broker.ca_file, broker.cert_file, broker.key_file = (
            name and str(self._path(name))
            for name in (broker.ca_file, broker.cert_file, broker.key_file)
        )
        if name := self.broker_options.text("password_file", ""):
            broker.password = self._path(name).read_text("utf-8-sig", "replace").rstrip("\r\n")
        broker.password = os.environ.get(_PASSWORD_VARIABLE) or broker.password
        if broker.password and not broker.username:
            raise self.broker_options.error("username", "is needed with a password")

    def _sensor(self, options: Options) -> Sensor:
        patience_s = min(max(self.interval_ms / 2000, 0.05), _LONGEST_WAIT_S)
        timeout_s = options.number("timeout_s", 10, 0.1, 3600)
        sensor = build_sensor(options, self.time)
        thread = self._wires[sensor.wire] if sensor.wire else SensorThread()
        return ThreadedSensor(sensor, thread, patience_s, timeout_s)


def _heads(table: Options) -> list[Options]:
    """A sensor for each row of `heads`, with the table's settings where the row gives none."""
    heads = table.tables("heads", inherit=True)
    if not heads:
        raise table.error("heads", "lists no head")
    seen = []
    for head, row in zip(heads, table.raw("heads"), strict=True):
        # A row that was copied and left unchanged would report another place's gas as its own.
        place = {key: value for key, value in row.items() if key not in ("device", "channel")}
        if place in seen:
            raise head.error("device", "reads the same unit and register as an earlier row")
        seen.append(place)
        read_name(head, "device")
    return heads


def _default_spool_folder() -> str:
    """systemd's StateDirectory, or the user's own."""
    own = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    return os.environ.get("STATE_DIRECTORY") or f"{own}/firedamp-edge"
