"""The alarm panel, made to survive a crash.

Saving every device's state with each batch would cost far more than judging it. So the inputs are
journalled instead, and the state is saved whenever the journal has outgrown it. The panel is
deterministic: the last snapshot and the journal together rebuild it exactly.

What people did or were told does not depend on that. It is saved as records with each commit.
"""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue

from firedamp.alarms.inputs import Input, Orphan, PanelOutput, Relearned, decode, encode, feed
from firedamp.alarms.panel import AlarmPanel
from firedamp.alarms.recovery import Lesson
from firedamp.alarms.snapshot import DEVICE, SITE
from firedamp.domain.errors import FiredampError
from firedamp.domain.phrases import counted
from firedamp.runtime.compiling import load_detector
from firedamp.runtime.health import Monitor
from firedamp.runtime.judging.restart import restart
from firedamp.runtime.service import ServiceContext
from firedamp.state.database import Database, DiskError
from firedamp.state.files import STREAM_FILE
from firedamp.state.journal import Journal
from firedamp.state.moving import take_over
from firedamp.state.records import WHOLE_SITE, Records
from firedamp.store.recall import Recalled
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.names import DeviceKey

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
        self.has_kernels = False
        self.ready = False
        """Until `recover` has run, inputs are journalled but wait to be judged."""
        self.lessons: SimpleQueue[Lesson] = SimpleQueue()
        """One for each device that has to be learned again from its stored readings."""
        self.recalled_incidents: list[IncidentRecord] = []
        """Those that the store says were under way, if `recover` had to ask it."""
        self._journal = journal
        self._monitor = monitor
        self._judged = journal.judged()
        self._submitted = journal.last()
        self.waiting = deque(journal.entries(decode, after=self._judged, through=self._submitted))
        self._records = Records(self.database)
        self._changed: set[DeviceKey] = set()
        """The devices and sites whose records the next commit must save."""
        self._unlearned = set(self._records.unlearned())
        self._saved_unlearned: set[DeviceKey] | None = None
        self._offered: SimpleQueue[Input] = SimpleQueue()
        self._unsaved: list[tuple[int, bytes]] = []
        self._journal_bytes = 0
        self._snapshot_at = time.monotonic()
        self._journal_has_gap = False
        self._saving: Iterator[int] | None = None

    @property
    def snapshot_is_due(self) -> bool:
        """Whether `snapshot_step` has work to do."""
        return self._saving is not None or (self._is_settled and self._journal_is_long())

    @property
    def _is_settled(self) -> bool:
        return self.ready and not self.waiting

    @property
    def backlog(self) -> int:
        return len(self.waiting)

    def recover(self, recall: Callable[[], Recalled | None] = lambda: None) -> None:
        """Load the kernels and the state. Slow on a first run, so it may have its own thread."""
        load_detector()
        self.has_kernels = True
        replay = partial(self._feed, output=PanelOutput([], []))

        def ask_store() -> Recalled | None:
            if recalled := recall():
                self.recalled_incidents = recalled.incidents
            return recalled

        self._relearn(restart(self.panel, self._journal, replay, ask_store) | self._unlearned)
        self._journal_bytes += self._journal.size_bytes()
        self._note_changes(self.panel.recovery.keys)
        self.ready = True

    def replace_panel(self, panel: AlarmPanel) -> None:
        """Carry on with an empty panel that has other settings, once a snapshot has been committed.

        This is what a restart does, so a crash at any later time rebuilds the same state.
        """
        assert self._journal.covered() == self._submitted
        lost = restart(panel, self._journal, replay=lambda _: None, recall=lambda: None)
        self.panel = panel
        self._relearn(lost - self._unlearned)
        self._note_changes(panel.recovery.keys)

    def offer(self, item: Input) -> None:
        """Submit an input from another thread."""
        self._offered.put(item)

    def submit(self, inputs: Iterable[Input]) -> None:
        for item in inputs:
            self._submitted += 1
            self.waiting.append((self._submitted, item))
            if not self._journal_has_gap:
                self._unsaved.append((self._submitted, data := encode(item)))
                self._journal_bytes += len(data)

    def judge(self) -> PanelOutput:
        output = PanelOutput([], [])
        deadline = time.monotonic() + JUDGING_S
        while not self._offered.empty():
            self.submit([self._offered.get()])
        while self.ready and self.waiting and time.monotonic() < deadline:
            self._judged, item = self.waiting.popleft()
            self._feed(item, output)
            if isinstance(item, Orphan):
                self._relearn({item.event.key} - self._unlearned)
            elif isinstance(item, Relearned):
                self._unlearned.discard(item.lesson.device)
        self._note_changes(event.key for event in output.events)
        self._note_changes(answer.request.device for answer in output.answers)
        self._note_changes(filter(None, (answer.renamed_to for answer in output.answers)))
        return output

    @contextmanager
    def transaction(self, *, snapshot: bool = False, has_news: bool = True) -> Iterator[None]:
        """Commit the panel's progress together with whatever the block writes.

        Inputs that were judged and gave no news are not worth a flush of the disk to themselves.
        """
        settled = self._is_settled
        at_once = settled and (snapshot or self._journal_has_gap)
        if at_once:
            self._begin_snapshot()
            self._note_changes(self.panel.recovery.keys)
        ready = self.ready  # Another thread sets it.
        unsaved, self._unsaved = self._unsaved, []
        try:
            with self.database.transaction(flush=has_news or at_once or not settled):
                if at_once or not self._journal_has_gap:
                    self._journal.append(unsaved, self._judged)
                if ready:
                    self._save_records()
                while at_once and self._saving:
                    self.snapshot_step()
                yield
        except DiskError:
            # Alarms must go on without a disk, and memory cannot hold inputs until it is back.
            self._journal_has_gap, self._saving = True, None
            raise
        if at_once:
            self._journal_has_gap = False
        if ready:
            self._changed.clear()
            self._saved_unlearned = set(self._unlearned)

    def prepare_snapshot(self) -> None:
        """Call often. Memory for the next snapshot is set aside in steps, as the fleet grows."""
        if self.ready and not self._saving:
            self.panel.prepare_snapshot()

    def snapshot_step(self) -> None:
        """Inside a `transaction`, do a short piece of a snapshot. No alarm waits for all of it."""
        if not self._saving and self.snapshot_is_due:
            self._begin_snapshot()
        if self._saving and not next(self._saving, 0):
            self._saving = None

    def _note_changes(self, keys: Iterable[DeviceKey]) -> None:
        for key in keys:
            self._changed |= {key, DeviceKey(key.site, WHOLE_SITE)}

    def _save_records(self) -> None:
        recovery = self.panel.recovery
        for key in self._changed:
            if key.device == WHOLE_SITE:
                self._records.save(key, recovery.site_records(key.site), SITE.version)
            else:
                self._records.save(key, recovery.device_records(key), DEVICE.version)
        if self._saved_unlearned is None:
            self._records.mark_complete()
        if self._saved_unlearned != self._unlearned:
            self._records.save_unlearned(self._unlearned)

    def _relearn(self, devices: set[DeviceKey]) -> None:
        self._unlearned |= devices
        lessons = [self.panel.recovery.lesson_for(key) for key in sorted(devices)]
        for lesson in sorted(lessons, key=lambda one: one.leak_began_ms is None):
            self.lessons.put(lesson)
        if devices:
            self._monitor.mishap(
                "relearning",
                f"what was learned of {counted(len(devices), 'device')} was lost, "
                "and is being rebuilt from the stored readings",
            )

    def _begin_snapshot(self) -> None:
        self._journal_bytes, self._snapshot_at = 0, time.monotonic()
        self._saving = self._journal.replace(self.panel.snapshot(), self._judged)

    def _journal_is_long(self) -> bool:
        return (
            self._journal_bytes > max(self.panel.size_bytes, SMALLEST_JOURNAL_BYTES)
            or time.monotonic() - self._snapshot_at > SNAPSHOT_S
        )

    def _feed(self, item: Input, output: PanelOutput) -> None:
        try:
            feed(self.panel, item, output)
        except Exception as error:
            # A crash would only meet the same input again, and no device would be watched.
            log.exception("the detector failed")
            self._monitor.mishap("detector", f"some input was not judged: {error!r}")


def open_journal(context: ServiceContext, database: Database) -> Journal:
    """A worker's folder is named after its sites, so a site that has moved is in another one."""
    journal = Journal(database)
    for other_file in context.siblings(STREAM_FILE):
        try:
            for site, is_whole in take_over(database, other_file, context.monitor.sites).items():
                log.info("took over the state of %s from %s", site, other_file.parent)
                context.monitor.mishap(
                    "gap", f"{site} has moved here, and what it sent meanwhile was not judged"
                )
                if not is_whole:
                    journal.sites_cut_short.add(site)
        except FiredampError as error:
            context.monitor.mishap("state", f"took no state over: {error}")
    return journal
