"""Queues notices in memory, keeps a copy on disk, and delivers them from a thread per target."""

import threading
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from functools import partial
from uuid import uuid4

from firedamp.domain.phrases import duration
from firedamp.domain.time import now_ms
from firedamp.notices.courier import Batch, Courier
from firedamp.notices.escalation import Call, Escalation
from firedamp.notices.heartbeat import keep_beating
from firedamp.notices.news import News, Occasion, Story
from firedamp.notices.saving import SavedCopy
from firedamp.notices.stories import Stories
from firedamp.notices.targets import Destination, destinations_of
from firedamp.notices.wording import Letter, Notice, write_notice, write_source_notice
from firedamp.runtime.health import Monitor
from firedamp.runtime.service import Every, background
from firedamp.settings.notifications import NotificationSettings
from firedamp.state.database import Database
from firedamp_schemas.alarms import GAS_KINDS, AlarmEvent
from firedamp_schemas.incidents import IncidentRecord

MAX_WAITING = 10_000
"""The most notices that wait for one target. Beyond it the oldest are dropped, gas last."""
FAILURES_BEFORE_PROBLEM = 3
_POLL_S = 0.1
_NOTICE, _STORY, _CALL = "notice", "incident", "call"


class Notifier:
    """Memory is the working copy, so a full disk stops neither alarms nor notices.

    Events may be submitted again after a crash, and no notice is lost or doubled. Only a crash
    between a target's answer and the next commit repeats a notice.
    """

    def __init__(
        self, settings: NotificationSettings, database: Database, monitor: Monitor
    ) -> None:
        self._monitor = monitor
        self._vouched = threading.Event()
        self._lock = threading.Lock()
        self._waiting: dict[str, Batch] = {}
        self._failing: set[str] = set()
        self._saved = SavedCopy(database, self._lock)
        self._stories = Stories(self._saved.load(_STORY, Story).items())
        self._escalation = Escalation(self._saved.load(_CALL, Call))
        for key, notice in self._saved.load(_NOTICE, Notice).items():
            self._waiting.setdefault(notice.target, {})[key] = notice
        self.reroute(settings, destinations_of(settings))

    def reroute(self, settings: NotificationSettings, destinations: list[Destination]) -> None:
        """Use these targets from now on. `catch_up` tells the new ones of standing alarms."""
        with self._lock:
            self._settings, self._destinations = settings, destinations
            former = self._waiting
            self._waiting = {one.name: former.pop(one.name, {}) for one in destinations}
            self._hand_over({key: one for left in former.values() for key, one in left.items()})
            self._escalation.offer_again()
        for name in former:
            self._report(name, failing=False)

    def vouch(self) -> None:
        """Note that readings are being judged, which earns a heartbeat unless notices fail."""
        if not self._failing:
            self._vouched.set()

    def submit(self, events: Iterable[AlarmEvent]) -> None:
        """Decide what to send. This touches neither the disk nor the network."""
        now = now_ms()
        by_story: dict[str, list[News]] = {}
        with self._lock:
            for event in events:
                key, news = self._stories.note(event, now)
                self._saved.put(_STORY, key, self._stories.by_key[key])
                if call := self._escalation.note(event, key, now):
                    self._saved.put(_CALL, call, self._escalation.calls.get(call))
                if news:
                    _add_news(by_story.setdefault(key, []), news)
            for key, items in by_story.items():
                for news in items if self._destinations else ():
                    spared = self._withdraw(key) if self._is_moot(news.event) else set()
                    targets = [one for one in self._destinations if one.name not in spared]
                    self._address(self._write(news, key, now), targets)

    def _is_moot(self, event: AlarmEvent) -> bool:
        """Whether somebody ended a fault while its notice waited, as by removing its device."""
        if event.active or not event.author or event.kind in GAS_KINDS:
            return False
        return event.time - (event.raised_at or 0) < self._settings.gather_s * 1000

    def _withdraw(self, story: str) -> set[str]:
        """Drop a story's waiting notices, and return the targets that they were for."""
        waiting = [each for queue in self._waiting.values() for each in queue.items()]
        dropped = {key: notice.target for key, notice in waiting if notice.story == story}
        for key, target in dropped.items():
            del self._waiting[target][key]
            self._saved.put(_NOTICE, key, None)
        return set(dropped.values())

    def name_sources(self, incidents: Iterable[IncidentRecord]) -> None:
        """Tell those who heard of a leak where it probably comes from."""
        now = now_ms()
        with self._lock:
            for incident in incidents:
                if key := self._stories.name_source(incident, now):
                    story = self._stories.by_key[key]
                    self._saved.put(_STORY, key, story)
                    notice = write_source_notice(incident, story.told, key, now)
                    self._address(notice, self._destinations)

    def catch_up(self, alarms: Collection[AlarmEvent]) -> None:
        """Tell each target, such as a new one, of the standing alarms that it has not heard of."""
        now, standing = now_ms(), [alarm for alarm in alarms if alarm.annunciated]
        self.submit(standing)  # New settings may have raised one while the journal was replayed.
        with self._lock:
            for call in self._escalation.keep_only(alarms):
                self._saved.put(_CALL, call, None)
            for alarm in sorted(standing, key=lambda alarm: -alarm.severity.rank):
                key, _ = self._stories.note(alarm, now)
                occasion = Occasion.REMINDER if alarm.acknowledged else Occasion.NEW
                if self._stories.by_key[key].heard_by is not None:
                    notice = self._write(News(occasion, alarm, alarm.severity), key, now)
                    self._address(notice, self._unaware_of(notice))

    def escalate(self, now: int) -> None:
        """Tell each tier whose time has come."""
        with self._lock:
            tiers_s = {one.after_s for one in self._destinations if one.after_s}
            for call, waited_s in self._escalation.due(tiers_s, now) if tiers_s else ():
                if story := self._stories.by_key.get(call.story):
                    story.heard_by = story.heard_by or []
                    news = News(Occasion.NEW, call.event, call.event.severity)
                    notice = self._write(news, call.story, now)
                    notice.title = f"Unanswered for {duration(waited_s)}: {notice.title}"
                    tiers = [one for one in self._unaware_of(notice) if one.after_s]
                    self._address(notice, tiers, waited_s)

    def save(self) -> None:
        """Write the unsaved changes, as part of the caller's transaction if one is open."""
        self._saved.save()

    def run(self, stop: threading.Event) -> None:
        """Deliver notices until `stop` is set."""
        try:
            while not stop.is_set():
                self._run_until_rerouted(stop)
        finally:
            self._saved.commit()

    def _run_until_rerouted(self, stop: threading.Event) -> None:
        hourly, destinations = Every(3600), self._destinations
        with ExitStack() as stack:
            beat = partial(keep_beating, self._settings, self._vouched, self._monitor)
            stack.enter_context(background(beat, stop, patience_s=0))
            for destination in destinations:
                deliver = partial(self._deliver, destination)
                stack.enter_context(background(deliver, stop, patience_s=5))
            while not stop.wait(1) and destinations is self._destinations:
                if hourly():
                    with self._lock:
                        for key in self._stories.forget_ended(now_ms()):
                            self._saved.put(_STORY, key, None)
                self._saved.commit()
                self._monitor.gauge("notices_waiting", sum(map(len, self._waiting.values())))

    def _write(self, news: News, key: str, now: int) -> Notice:
        return write_notice(news, key, now, self._stories.by_key[key].source)

    def _hand_over(self, orphans: Batch) -> None:
        """Give the notices of a target that was renamed or removed to those that lack them."""
        distinct = {(one.title, one.body): one for one in orphans.values()}.values()
        for notice, destinations in [(one, self._unaware_of(one)) for one in distinct]:
            self._address(notice, destinations)
        for key, notice in orphans.items():
            self._saved.put(_NOTICE, key, None)
            story = self._stories.by_key.get(notice.story or "")
            if notice.story and story and story.heard_by and notice.target in story.heard_by:
                story.heard_by.remove(notice.target)
                self._saved.put(_STORY, notice.story, story)

    def _unaware_of(self, notice: Notice) -> list[Destination]:
        story = self._stories.by_key.get(notice.story or "")
        heard_by = (story and story.heard_by) or []
        return [one for one in self._destinations if one.name not in heard_by]

    def _address(
        self, notice: Notice, destinations: Iterable[Destination], waited_s: float = 0
    ) -> None:
        """Queue a notice for the targets that want it.

        A later tier hears nothing of a story until its wait is over, and everything from then on.
        """
        story = self._stories.by_key.get(notice.story or "")
        heard_by = (story and story.heard_by) or []
        due = [one for one in destinations if one.after_s <= waited_s or one.name in heard_by]
        for name in [one.name for one in due if one.wants(notice)]:
            self._enqueue(notice.model_copy(update={"target": name}))
            if notice.story and story and story.heard_by is not None and name not in story.heard_by:
                story.heard_by.append(name)
                self._saved.put(_STORY, notice.story, story)

    def _enqueue(self, notice: Notice) -> None:
        queue, key = self._waiting[notice.target], uuid4().hex
        queue[key] = notice
        self._saved.put(_NOTICE, key, notice)
        if len(queue) > MAX_WAITING:
            dropped = next((key for key in queue if not queue[key].urgent), next(iter(queue)))
            del queue[dropped]
            self._saved.put(_NOTICE, dropped, None)
            self._monitor.count("notices_dropped")
            sentence = f"the queue of {notice.target!r} is full, so its oldest notices are dropped"
            self._monitor.mishap("notice_queue", sentence)

    def _deliver(self, destination: Destination, stop: threading.Event) -> None:
        name = destination.name
        send, on_sent = partial(self._send, destination, stop), partial(self._sent, name)
        courier = Courier(send, on_sent, self._settings.console_url)
        while not stop.wait(_POLL_S):
            if courier.is_due(ready := self._ready(name)):
                self._saved.commit()  # A restart must know of a notice that may have gone out.
                courier.deliver(ready)
                self._report(name, failing=courier.failed_rounds >= FAILURES_BEFORE_PROBLEM)

    def _ready(self, target: str) -> Batch:
        """The notices to send now.

        Gas never waits, but others wait a little, to share a message.
        """
        with self._lock:
            waiting = dict(self._waiting.get(target, {}))
        oldest = next((notice for notice in waiting.values() if not notice.urgent), None)
        if oldest and 0 <= now_ms() - oldest.created_ms < self._settings.gather_s * 1000:
            return {key: notice for key, notice in waiting.items() if notice.urgent}
        return waiting

    def _send(self, destination: Destination, stop: threading.Event, letter: Letter) -> bool:
        if stop.is_set():
            return False
        if not (sent := destination.send(letter)):
            self._monitor.count("notice_failures")
        return sent

    def _sent(self, target: str, keys: Iterable[str]) -> None:
        with self._lock:
            for key in keys:
                self._waiting.get(target, {}).pop(key, None)
                self._saved.put(_NOTICE, key, None)
        self._monitor.count("notices_sent")
        self._saved.commit()

    def _report(self, target: str, *, failing: bool) -> None:
        with self._lock:
            is_failing = failing and target in self._waiting
            (self._failing.add if is_failing else self._failing.discard)(target)
            names = ", ".join(map(repr, sorted(self._failing)))
            sentence = f"notices to {names} are not getting through, and are being retried"
            self._monitor.problem("notifications", sentence if names else None)


def _add_news(items: list[News], news: News) -> None:
    """Add a piece of news. A story that starts and grows within one batch makes one notice."""
    last = items[-1] if items else None
    if (
        last
        and last.occasion in {Occasion.NEW, Occasion.SPREAD, Occasion.WORSE, Occasion.MORE}
        and news.occasion in {Occasion.WORSE, Occasion.MORE, Occasion.REMINDER}
        and news.event.zone == last.event.zone
        and news.severity.rank >= last.severity.rank
    ):
        items[-1] = news._replace(occasion=last.occasion)
    else:
        items.append(news)
