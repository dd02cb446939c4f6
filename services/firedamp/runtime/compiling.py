"""Loads the detector. Where it has yet to be compiled, a second process takes a share."""

import atexit
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial

from numba.core import event

from firedamp.alarms.panel import warm_up
from firedamp.detection import learning_kernels

_COMMAND = f"from {learning_kernels.__name__} import compile_them; compile_them()"
_PATIENCE_S = 10
"""The helper has the smaller share, so it has nearly always finished by then."""
_loading = threading.Lock()


class _Helper(event.Listener):  # type: ignore[misc]
    """If it fails, stalls or cannot write to the cache, this process compiles all of the code."""

    def __init__(self) -> None:
        self._is_needed = _usable_cores() > 1

    def on_start(self, _: event.Event) -> None:
        if not self._is_needed:
            return
        self._is_needed = False
        with suppress(OSError):
            # With -P, no file in the working folder can pass for a module.
            command = [sys.executable, "-P", "-c", _COMMAND]
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            atexit.register(child.kill)
            learning_kernels.expect_them(partial(_finish, child))

    def on_end(self, _: event.Event) -> None:
        pass


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _finish(child: subprocess.Popen[bytes]) -> None:
    with suppress(subprocess.TimeoutExpired):
        child.wait(_PATIENCE_S)
    child.kill()


def load_detector() -> None:
    with _loading, event.install_listener("numba:compile", _Helper()):
        warm_up()
