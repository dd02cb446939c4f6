"""A service's folder, lock and background threads, and the runner that hosts services."""

import gc
import hashlib
import shutil
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Self

from filelock import BaseFileLock, FileLock, Timeout

from firedamp.domain.errors import FiredampError
from firedamp.domain.time import now_ms
from firedamp.runtime.health import Monitor
from firedamp.settings import Settings
from firedamp.state.database import DamagedFileError, Database
from firedamp.state.reserve import draw_on_reserve

LOW_DISK_BYTES = 1_000_000_000
LOW_DISK_DAYS = 3
CLOCK_STEP_S = 60
_DISK_TREND_S = 3600
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_LONGEST_FOLDER_NAME = 100

Task = Callable[[threading.Event], None]
"""Runs until the event is set."""

running_monitors: list[Monitor] = []


class ServiceContext:
    """Holds the lock on `<data-dir>/<instance>` while it is open."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.monitor = Monitor(name, settings.sites)
        self.directory = settings.data_dir / _folder_name(self.monitor.instance)
        self._lock = lock_on(self.directory)
        self._disk_mark: tuple[float, int] | None = None
        # Several rates are kept, so that one large download is not taken for a filling disk.
        self._bytes_per_s = deque([0.0] * 3, maxlen=3)
        self._booted_at = time.time() - time.monotonic()

    def __enter__(self) -> Self:
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise FiredampError(
                f"another {self.monitor.service} is already running on {self.directory}"
            ) from None
        except OSError as error:
            raise FiredampError(f"cannot use {self.directory}: {error.strerror}") from error
        running_monitors.append(self.monitor)
        return self

    def __exit__(self, *_: object) -> None:
        running_monitors.remove(self.monitor)
        self._lock.release()

    @contextmanager
    def database(self, file_name: str) -> Iterator[Database]:
        """Open the service's database. A damaged one is set aside, so that the service can run."""
        path = self.directory / file_name
        draw_on_reserve(self.directory)
        report = partial(self.monitor.mishap, "state")
        try:
            database = Database(path, verify=True, report=report)
        except DamagedFileError as error:
            aside = self.directory / f"damaged-{now_ms()}"
            aside.mkdir()
            for part in list(self.directory.glob(f"{file_name}*")):
                part.rename(aside / part.name)
            report(f"{error}; it was moved to {aside} and begun afresh")
            database = Database(path, report=report)
        with closing(database):
            yield database

    def siblings(self, file_name: str) -> list[Path]:
        """That file in the folders of this service's instances for other sites."""
        found = self.directory.parent.glob(f"{self.monitor.service}*/{file_name}")
        return sorted(path for path in found if path.parent != self.directory)

    def check_clock(self) -> None:
        booted_at = time.time() - time.monotonic()
        if abs(step_s := booted_at - self._booted_at) > CLOCK_STEP_S:
            self.monitor.mishap("clock", f"the system clock stepped by {step_s:+,.0f} s")
        self._booted_at = booted_at

    def check_disk(self) -> None:
        """Report a disk that is nearly full, or will be within days at its steady rate."""
        now, usage = time.monotonic(), shutil.disk_usage(self.directory)
        marked_at, free_then = self._disk_mark = self._disk_mark or (now, usage.free)
        if now - marked_at >= _DISK_TREND_S:
            self._bytes_per_s.append((free_then - usage.free) / (now - marked_at))
            self._disk_mark = now, usage.free
        margin = max(
            min(LOW_DISK_BYTES, usage.total // 10), min(self._bytes_per_s) * LOW_DISK_DAYS * 86_400
        )
        warning = f"the disk of {self.directory} is filling up: {usage.free / 1e9:.1f} GB are left"
        self.monitor.gauge("disk_free_bytes", usage.free)
        self.monitor.problem("disk_space", warning if usage.free < margin else None)


def lock_on(folder: Path) -> BaseFileLock:
    """The folder's lock. Acquiring it raises `Timeout` at once if its service is running."""
    return FileLock(folder / "lock", blocking=False)


def _folder_name(instance: str) -> str:
    if len(instance.encode()) <= _LONGEST_FOLDER_NAME:
        return instance
    return f"{instance.partition('-')[0]}-{hashlib.sha256(instance.encode()).hexdigest()[:12]}"


class Every:
    """True once per period of monotonic time, starting with the first call."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._due = 0.0

    def __call__(self) -> bool:
        if (now := time.monotonic()) < self._due:
            return False
        self._due = now + self._period_s
        return True


@contextmanager
def background(task: Task, stop_all: threading.Event, patience_s: float = 30) -> Iterator[None]:
    """Run a task on a thread until the block ends.

    If the task fails it sets `stop_all`, and its error is raised when the block ends.
    """
    stop = threading.Event()
    failures: list[BaseException] = []

    def run() -> None:
        try:
            task(stop)
        except BaseException as error:  # noqa: BLE001 - raised again below
            failures.append(error)
            stop_all.set()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(patience_s)
    if failures:
        raise failures[0]


def stop_on_signals() -> threading.Event:
    """An event that SIGINT and SIGTERM set. A second signal ends the process at once."""
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        # The interrupted code may hold the event's lock, so another thread sets it.
        threading.Thread(target=stop.set).start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stop


def run_services(
    settings: Settings,
    services: Sequence[Callable[[Settings, threading.Event], None]],
    stop: threading.Event | None = None,
) -> None:
    """Run services until a signal comes or one fails, then stop them from last to first."""
    stop = stop or stop_on_signals()
    # A batch makes thousands of objects that die together. Python would look for cycles among them
    # after every 700, and pass the survivors on to collections that visit every device.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with ExitStack() as stack:
        if settings.health_port:
            from firedamp.runtime.endpoints import serve_health

            stack.enter_context(
                serve_health(settings.health_host, settings.health_port, running_monitors)
            )
        for service in services:
            stack.enter_context(background(partial(service, settings), stop))
        # Python handles signals only when this thread wakes, and once polars is loaded, Ctrl-C
        # no longer wakes it.
        while not stop.wait(0.1):
            pass
