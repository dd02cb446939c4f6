"""The TOML file."""

import os
import tomllib
from pathlib import Path

from firedamp_edge.core.agent import SetPoints
from firedamp_edge.core.config import Config
from firedamp_edge.core.options import ConfigError, Options
from firedamp_edge.core.sampling import Sampler, Sensor
from firedamp_edge.pi.clock import SystemTime
from firedamp_edge.pi.drivers import build_sensor
from firedamp_edge.pi.threaded import ThreadedSensor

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

        sensors = [(self._sensor(each), each) for each in options.tables("sensor")]
        self.sampler = Sampler(sensors, self.interval_ms)
        self.set_points = SetPoints(options.table("set_points"), self.sampler.channels)
        options.finish()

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
        return ThreadedSensor(build_sensor(options, self.time), patience_s, timeout_s)


def _default_spool_folder() -> str:
    """systemd's StateDirectory, or the user's own."""
    own = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    return os.environ.get("STATE_DIRECTORY") or f"{own}/firedamp-edge"
