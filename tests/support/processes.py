"""Child processes that can be stopped, killed and started again."""

import os
import random
import signal
import socket
import subprocess
import sys
from contextlib import suppress

from support.waiting import wait_until

FIREDAMP = (sys.executable, "-m", "firedamp")
_handed_out = set()
# Each test process has its own ports, since one that is handed out may not be bound for a while.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_PORTS = range(10_000 + _WORKER, 32_000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))


def free_port():
    """A port below the range for outgoing connections, so none takes it during a restart."""
    while True:
        port = random.SystemRandom().choice(_PORTS)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in _handed_out:
                _handed_out.add(port)
                return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def run_firedamp(*arguments, env=None, cwd=None, timeout_s=300):
    """Run a command to its end, and return it with its output as text."""
    return subprocess.run(
        [*FIREDAMP, *map(str, arguments)],
        env=os.environ | (env or {}),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=timeout_s,
        check=False,
    )


class Process:
    def __init__(self, command, log_path, env=None, cwd=None):
        self.command = [str(part) for part in command]
        self.log_path = log_path
        self.env = os.environ | (env or {})
        self.cwd = cwd
        self.child = None
        self._log_start = 0

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log_path.open("ab") as log:
            self._log_start = log.tell()
            self.child = subprocess.Popen(
                self.command, env=self.env, cwd=self.cwd, stdout=log, stderr=log
            )
        return self

    @property
    def running(self):
        return self.child is not None and self.child.poll() is None

    @property
    def output(self):
        """What it has printed since it last started."""
        return self.log_path.read_bytes()[self._log_start :].decode(errors="replace")

    def wait_for(self, condition, what):
        def met():
            alive = self.running
            result = condition()
            assert result or alive, f"{self.command} ended before {what}:\n{self.output}"
            return result

        return wait_until(met, what)

    def wait_for_output(self, text):
        self.wait_for(lambda: text in self.output, f"the output {text!r}")
        return self

    def signal(self, number):
        self.child.send_signal(number)

    def stop(self):
        """Send SIGTERM and return the exit code."""
        self.signal(signal.SIGTERM)
        return self.child.wait(120)

    def kill(self):
        if self.running:
            self.child.kill()
            self.child.wait()
