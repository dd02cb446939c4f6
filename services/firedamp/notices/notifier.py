"""Queues notices in memory, keeps a copy on disk, and delivers them from a thread per target."""

import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import partial
from typing import TypeVar
from uuid import uuid4

from pydantic import BaseModel

from firedamp.domain.time import now_ms
from firedamp.notices.incidents import Incident, Incidents, News, Occasion
from firedamp.notices.targets import Destination
from firedamp.notices.wording import Notice, write_letter, write_notice
from firedamp.runtime.health import Monitor
from firedamp.runtime.service import Every, background
from firedamp.settings.notifications import NotificationSettings
from firedamp.state.database import Database, DiskError
from firedamp_schemas.alarms import AlarmEvent

MAX_WAITING = 10_000
"""For each target. Beyond it the oldest notices are dropped, those about gas last."""
MAX_SINGLE_LETTERS = 3
FIRST_RETRY_S = 1.0
LONGEST_RETRY_S = 60.0
FAILURES_BEFORE_PROBLEM = 3
_POLL_S = 0.1
_NOTICE, _INCIDENT = "notice", "incident"

Saved = TypeVar("Saved", bound=BaseModel)
Row = tuple[str, str]
"""A record's type and key."""


class Notifier:
    """Memory is the working copy, so a full disk stops neither alarms nor notices.

    A change counts as unsaved until the notifier has itself seen it committed. So `save` may be
    rolled back, and events may be submitted again after a crash, with nothing lost or doubled.
    Only a crash between a target's answer and the next commit repeats a notice.
    """

    def __init__(
        self, settings: NotificationSettings, database: Database, monitor: Monitor
    ) -> None:
        self._settings, self._database, self._monitor = settings, database, monitor
        self._destinations = [Destination(*target) for target in settings.routes().items()]
        self._lock = threading.Lock()
        self._waiting: dict[str, dict[str, Notice]] = {one.name: {} for one in self._destinations}
        self._unsaved: dict[Row, BaseModel | None] = {}
        self._being_saved: dict[Row, str | None] = {}
        self._failing: set[str] = set()
        database.require("notification")
        self._incidents = Incidents(self._load(_INCIDENT, Incident).items())
        for key, notice in self._load(_NOTICE, Notice).items():
            if notice.target in self._waiting:
                self._waiting[notice.target][key] = notice
            else:
                self._unsaved[_NOTICE, key] = None

    def submit(self, events: Iterable[AlarmEvent]) -> None:
        """Decide what to send. This touches neither the disk nor the network."""
        if not self._destinations:
            return
        now = now_ms()
        stories: dict[str, list[News]] = {}
        with self._lock:
            for event in events:
                key, news = self._incidents.note(event, now)
                self._unsaved[_INCIDENT, key] = self._incidents.by_key[key]
                if news:
                    _add_to_story(stories.setdefault(key, []), news)
            for news in [news for story in stories.values() for news in story]:
                for destination in self._destinations:
                    if destination.wants(news):
                        self._enqueue(write_notice(news, destination.name, now))

    def save(self) -> None:
        """Write the unsaved changes, as part of the caller's transaction if one is open."""
        if not (self._unsaved or self._being_saved):
            return
        with self._database.transaction() as connection:
            with self._lock:
                for row, record in self._unsaved.items():
                    self._being_saved[row] = record.model_dump_json() if record else None
                self._unsaved.clear()
                changes = list(self._being_saved.items())
            connection.executemany(
                "INSERT INTO notification VALUES (?, ?, ?) "
                "ON CONFLICT DO UPDATE SET record = excluded.record",
                [(*row, text) for row, text in changes if text],
            )
            connection.executemany(
                "DELETE FROM notification WHERE type = ? AND key = ?",
                [row for row, text in changes if text is None],
            )

    def run(self, stop: threading.Event) -> None:
        """Deliver notices until `stop` is set."""
        hourly = Every(3600)
        with ExitStack() as stack:
            stack.callback(self._commit)
            for destination in self._destinations:
                deliver = partial(self._deliver, destination)
                stack.enter_context(background(deliver, stop, patience_s=5))
            while not stop.wait(1):
                if hourly():
                    with self._lock:
                        for key in self._incidents.forget_ended(now_ms()):
                            self._unsaved[_INCIDENT, key] = None
                self._commit()
                self._monitor.gauge("notices_waiting", sum(map(len, self._waiting.values())))

    def _load(self, record_type: str, model: type[Saved]) -> dict[str, Saved]:
        parse = model.model_validate_json
        return self._database.read("notification", "key", "record", parse, "type = ?", record_type)

    def _enqueue(self, notice: Notice) -> None:
        queue, key = self._waiting[notice.target], uuid4().hex
        queue[key] = self._unsaved[_NOTICE, key] = notice
        if len(queue) > MAX_WAITING:
            dropped = next((key for key in queue if not queue[key].urgent), next(iter(queue)))
            del queue[dropped]
            self._unsaved[_NOTICE, dropped] = None
            self._monitor.count("notices_dropped")

    def _commit(self) -> None:
        """Save in a transaction of our own. The stream service reports a disk that fails."""
        if not (self._unsaved or self._being_saved):
            return
        with suppress(DiskError):
            with self._database.transaction():
                self.save()
                written = dict(self._being_saved)
            with self._lock:
                for row, text in written.items():
                    if row in self._being_saved and self._being_saved[row] == text:
                        del self._being_saved[row]

    def _deliver(self, destination: Destination, stop: threading.Event) -> None:
        failures, retry_at = 0, 0.0
        while not stop.wait(_POLL_S):
            if time.monotonic() < retry_at or not (batch := self._next_batch(destination.name)):
                continue
            self._commit()  # A restart must know of a notice that may have gone out.
            if destination.send(write_letter(list(batch.values()), self._settings.console_url)):
                self._sent(destination.name, batch)
                failures = 0
            else:
                self._monitor.count("notice_failures")
                retry_at = time.monotonic() + min(
                    FIRST_RETRY_S * 2 ** min(failures, 16), LONGEST_RETRY_S
                )
                failures += 1
            self._report(destination.name, failing=failures >= FAILURES_BEFORE_PROBLEM)

    def _next_batch(self, target: str) -> dict[str, Notice]:
        """The notices for the next message. Gas goes first, and a flood becomes one digest."""
        with self._lock:
            waiting = dict(self._waiting[target])
        batch = {key: notice for key, notice in waiting.items() if notice.urgent}
        if waiting and not batch:
            waited_ms = now_ms() - next(iter(waiting.values())).created_ms
            if not 0 <= waited_ms < self._settings.gather_s * 1000:
                batch = waiting
        return batch if len(batch) > MAX_SINGLE_LETTERS else dict(list(batch.items())[:1])

    def _sent(self, target: str, keys: Iterable[str]) -> None:
        with self._lock:
            for key in keys:
                self._waiting[target].pop(key, None)
                self._unsaved[_NOTICE, key] = None
        self._monitor.count("notices_sent")
        self._commit()

    def _report(self, target: str, *, failing: bool) -> None:
        with self._lock:
            (self._failing.add if failing else self._failing.discard)(target)
            names = ", ".join(map(repr, sorted(self._failing)))
            sentence = f"notices to {names} are not getting through, and are being retried"
            self._monitor.problem("notifications", sentence if names else None)


def _add_to_story(story: list[News], news: News) -> None:
    """An incident that starts and grows within one batch makes one notice, as it last stood."""
    grew = news.occasion in {Occasion.WORSE, Occasion.REMINDER}
    if grew and story and story[-1].occasion in {Occasion.NEW, Occasion.SPREAD, Occasion.WORSE}:
        story[-1] = news._replace(occasion=story[-1].occasion)
    else:
        story.append(news)
