"""The detector, made to survive a crash.

Saving every device's state with each batch would cost far more than judging it. So the inputs are
journalled instead, and the state is saved whenever the journal has outgrown it. The detector is
deterministic: the last snapshot and the journal together rebuild it exactly.
"""

import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from firedamp.alarms.panel import AlarmPanel, warm_up
from firedamp.domain.errors import FiredampError
from firedamp.runtime.health import Monitor
from firedamp.runtime.service import ServiceContext
from firedamp.state.database import Database, DiskError
from firedamp.state.files import STREAM_FILE
from firedamp.state.journal import Journal
from firedamp.stream.inputs import Input, PanelOutput, decode, encode, feed

log = logging.getLogger(__name__)

SNAPSHOT_S = 600
SMALLEST_JOURNAL_BYTES = 16_000_000
JUDGING_S = 0.1
"""The longest that a backlog may keep the service from its connection."""


class Engine:
    def __init__(self, panel: AlarmPanel, journal: Journal, monitor: Monitor) -> None:
        self.panel = panel
        self.database = journal.database
        self.has_run_before = journal.judged() > 0
        self.ready = False
        """Until `recover` has run, inputs are journalled but wait to be judged."""
        self._journal = journal
        self._monitor = monitor
        self._judged = journal.judged()
        self._waiting = deque(decode(data) for data in journal.entries(after=self._judged))
        self._submitted = self._judged + len(self._waiting)
        self._unsaved: list[tuple[int, bytes]] = []
        self._journal_bytes = 0
        self._snapshot_at = time.monotonic()
        self._journal_has_gap = False
        self._saving: Iterator[int] | None = None

    @property
    def is_saving(self) -> bool:
        """Whether a snapshot needs further commits."""
        return self._saving is not None

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    def recover(self) -> None:
        """Load the kernels and the state. Slow on a first run, so it may have its own thread."""
        warm_up()
        for key, record in self._journal.records():
            try:
                self.panel.restore(key, record)
            except FiredampError as error:
                self._monitor.incident("state", f"{key} starts afresh: {error}")
        for data in self._journal.entries(after=self._journal.covered(), through=self._judged):
            self._feed(decode(data), PanelOutput([], []))  # Its events were saved along with it.
            self._journal_bytes += len(data)
        self.ready = True

    def submit(self, inputs: Iterable[Input]) -> None:
        for item in inputs:
            self._submitted += 1
            self._waiting.append(item)
            if not self._journal_has_gap:
                self._unsaved.append((self._submitted, data := encode(item)))
                self._journal_bytes += len(data)

    def judge(self) -> PanelOutput:
        outcome = PanelOutput([], [])
        deadline = time.monotonic() + JUDGING_S
        while self.ready and self._waiting and time.monotonic() < deadline:
            self._feed(self._waiting.popleft(), outcome)
            self._judged += 1
        return outcome

    @contextmanager
    def transaction(self, *, snapshot: bool = False, has_news: bool = True) -> Iterator[None]:
        """Commit the detector's progress together with whatever the block writes.

        A routine snapshot is spread over many commits, so that no alarm waits for all of it.
        Inputs that were judged and gave no news are not worth a flush of the disk to themselves.
        """
        settled = self.ready and not self._waiting
        at_once = settled and (snapshot or self._journal_has_gap)
        if at_once or (settled and not self.is_saving and self._journal_is_long()):
            self._begin_snapshot()
        unsaved, self._unsaved = self._unsaved, []
        try:
            with self.database.transaction(flush=has_news or at_once or not settled):
                if at_once or not self._journal_has_gap:
                    self._journal.append(unsaved, self._judged)
                self._save_step()
                while at_once and self.is_saving:
                    self._save_step()
                yield
        except DiskError:
            # Alarms must go on without a disk, and memory cannot hold inputs until it is back.
            self._journal_has_gap, self._saving = True, None
            raise
        if at_once:
            self._journal_has_gap = False

    def _begin_snapshot(self) -> None:
        self._journal_bytes, self._snapshot_at = 0, time.monotonic()
        self._saving = self._journal.replace(list(self.panel.snapshot()), self._judged)

    def _save_step(self) -> None:
        if self._saving and not next(self._saving, 0):
            self._saving = None

    def _journal_is_long(self) -> bool:
        return (
            self._journal_bytes > max(self.panel.size_bytes, SMALLEST_JOURNAL_BYTES)
            or time.monotonic() - self._snapshot_at > SNAPSHOT_S
        )

    def _feed(self, item: Input, outcome: PanelOutput) -> None:
        try:
            feed(self.panel, item, outcome)
        except Exception as error:
            # A crash would only meet the same input again, and no device would be watched.
            log.exception("the detector failed")
            self._monitor.incident("detector", f"some input was not judged: {error!r}")


def open_journal(context: ServiceContext, database: Database) -> Journal:
    """A worker's folder is named after its sites, so a site that has moved is in another one."""
    journal = Journal(database)
    for other_file in context.siblings(STREAM_FILE):
        try:
            for site in journal.adopt(other_file, context.monitor.sites):
                log.info("took over the state of %s from %s", site, other_file.parent)
        except DiskError as error:
            log.warning("took no state over: %s", error)
    return journal
