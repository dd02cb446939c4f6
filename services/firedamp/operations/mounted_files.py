"""Lets each container use the files that Compose mounts into it from the checkout.

A mount keeps the host's permissions. After a clone or a pull under a strict umask only the host's
user can read them, and a download as an archive loses the run bits.
"""

import logging
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from firedamp.operations.stack import Reader

log = logging.getLogger(__name__)

_READERS = {
    "config": Reader.SERVICES,
    "grafana/dashboards": Reader.GRAFANA,
    "grafana/provisioning": Reader.GRAFANA,
}
_PRIVATE_FOLDER = "tls"
"""It holds the broker's key, which only the setup reads."""


def open_to_containers(deploy: Path) -> None:
    """A failure is only logged: a dashboard must not keep the alarms from starting."""
    try:
        for folder, reader in _READERS.items():
            for path in _tree(deploy / folder):
                _share(path, reader)
        # InfluxDB's image passes over a setup script that it cannot run, and says nothing.
        for script in deploy.glob("influxdb/*.sh"):
            if not script.is_symlink() and not script.stat().st_mode & stat.S_IXUSR:
                script.chmod(script.stat().st_mode | stat.S_IXUSR)
    except OSError as error:
        log.warning("cannot open %s to the containers: %s", error.filename, error.strerror)


def _tree(path: Path) -> Iterator[Path]:
    if path.is_symlink() or path.name == _PRIVATE_FOLDER:
        return
    yield path
    if path.is_dir():
        for child in path.iterdir():
            yield from _tree(child)


def _share(path: Path, reader: Reader) -> None:
    """Give access through the container's group, so that the host's other users gain nothing."""
    mode = stat.S_IMODE(path.stat().st_mode)
    needed = stat.S_IROTH | (stat.S_IXOTH if path.is_dir() else 0)
    if mode & needed != needed:
        os.chown(path, -1, reader)
        path.chmod(mode & ~stat.S_IRWXG | needed << 3)
