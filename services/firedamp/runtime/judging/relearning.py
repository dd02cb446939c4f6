"""Rebuilds lost learned state from the stored readings, while the worker goes on judging."""

import logging
import threading
from collections.abc import Callable
from queue import Empty

from firedamp.alarms.inputs import Relearned
from firedamp.alarms.panel import AlarmPanel
from firedamp.alarms.recovery import Lesson
from firedamp.domain.errors import FiredampError
from firedamp.domain.time import Span, now_ms
from firedamp.runtime.judging.engine import Engine
from firedamp.store.base import Store
from firedamp_schemas.times import DAY_MS

log = logging.getLogger(__name__)

HISTORY_MS = 3 * DAY_MS
"""How much of the time before now, or before a standing leak, is learned."""
RETRY_S = 10
_POLL_S = 0.5


def keep_relearning(
    new_panel: Callable[[], AlarmPanel], store: Store, engine: Engine, stop: threading.Event
) -> None:
    pupil = None
    while not stop.is_set():
        try:
            lesson = engine.lessons.get(timeout=_POLL_S)
        except Empty:
            pupil = None
            continue
        pupil = pupil or new_panel()
        try:
            engine.offer(relearn(pupil, store, lesson, engine.panel))
        except FiredampError as error:  # The drain reports a store that is down.
            log.debug("could not relearn %s: %s", lesson.device, error)
            engine.lessons.put(lesson)
            pupil = None
            stop.wait(RETRY_S)
        except Exception:
            # A crash would only meet the same history again, and no device would be watched.
            log.exception("%s could not be learned from its stored readings", lesson.device)
            engine.offer(Relearned(lesson=lesson, record=None))
            pupil = None


def relearn(pupil: AlarmPanel, store: Store, lesson: Lesson, live: AlarmPanel) -> Relearned:
    """Learn one device on a panel whose events nobody hears."""
    start_ms = max((lesson.leak_began_ms or now_ms()) - HISTORY_MS, lesson.renewed_ms)
    for batch in store.read_readings(lesson.device, Span(start_ms)):
        # On one clock, or the live panel would take the device for long silent.
        pupil.tick(now_ms(), live.recovery.listened_s - pupil.recovery.listened_s)
        pupil.observe(batch)
    return Relearned(lesson=lesson, record=pupil.recovery.hand_over(lesson.device))
