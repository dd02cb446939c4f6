"""Mosquitto as a child process: the broker of `up` and `demo` where it is installed."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from firedamp.bus.address import Broker
from firedamp.bus.loopback import HOST, bind, url_of
from firedamp.bus.session import Session
from firedamp.domain.errors import FiredampError

_PATIENCE_S = 30
_SETTINGS = """\
# Started by root, it would otherwise become a user who cannot write to this folder.
user root
allow_anonymous true
persistence true
autosave_interval 30
persistent_client_expiration 14d
max_queued_messages 1000000
max_queued_bytes 500000000
queue_qos0_messages true
max_inflight_messages 2000
set_tcp_nodelay true
log_type error
log_type warning
"""
# The shell becomes Mosquitto, and leaves a watcher that ends it when our pipe closes. A Firedamp
# that is killed therefore leaves no broker on its port.
_TIED_TO_STDIN = 'exec 3<&0; (read _ <&3; kill $$) & exec "$@"'


class MosquittoStartError(FiredampError):
    """Mosquitto is installed, but does not run."""


def find_mosquitto() -> str | None:
    if os.name != "posix":
        return None
    places = [os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin"]
    return shutil.which("mosquitto", path=os.pathsep.join(places))


class ChildMosquitto:
    """It keeps its queues in `folder`, so that a message which it has taken outlives a restart.

    `sessions` gives each service's client id and filters. They are set up before the port first
    opens, so that nothing which a device sends finds no subscriber.
    """

    def __init__(
        self, program: str, port: int, folder: Path, sessions: Mapping[str, Sequence[str]]
    ) -> None:
        self._program, self._folder, self._sessions = program, folder.absolute(), sessions
        with bind(port) as holder:
            self._port = holder.getsockname()[1]
            self.url = self.private_url = url_of(holder)

    def __enter__(self) -> Self:
        if not (self._folder / "mosquitto.db").exists():
            self._set_up_sessions()
        self._start(self._port)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def open(self) -> None:
        """It has been open from the start."""

    def problem(self) -> str | None:
        """Start it again if it has ended. The services report that they lost their broker."""
        if self._child.poll() is not None:
            self._stop()
            try:
                self._start(self._port)
            except MosquittoStartError as error:
                return str(error)
        return None

    def _set_up_sessions(self) -> None:
        with bind(0) as holder:
            port, url = holder.getsockname()[1], url_of(holder)
        self._start(port)
        try:
            for client_id, filters in self._sessions.items():
                Session(Broker(url), filters, client_id=client_id).connect().close()
        finally:
            self._stop()

    def _start(self, port: int) -> None:
        config, log = self._folder / "mosquitto.conf", self._folder / "log"
        try:
            config.write_text(f"listener {port} {HOST}\n{_SETTINGS}")
            with log.open("wb") as output:
                self._child = subprocess.Popen(
                    ["/bin/sh", "-c", _TIED_TO_STDIN, "sh", self._program, "-c", config],
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    cwd=self._folder,
                    start_new_session=True,  # Ctrl-C must stop the services first.
                )
        except OSError as error:
            raise MosquittoStartError(f"cannot start Mosquitto: {error}") from error
        deadline = time.monotonic() + _PATIENCE_S
        while not _answers(port):
            if self._child.poll() is not None or time.monotonic() > deadline:
                self._stop()
                raise MosquittoStartError(f"Mosquitto did not start; see {log}")
            time.sleep(0.01)

    def _stop(self) -> None:
        if self._child.stdin:
            self._child.stdin.close()
        try:
            self._child.wait(_PATIENCE_S)
        except subprocess.TimeoutExpired:
            self._child.kill()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
