"""Raises set-point alarms while the detector is being compiled, as it is after an install.

It has a panel of its own, which is then thrown away. The real one judges the same readings
afterwards and gives the same events, so nothing here has to be saved.
"""

import logging
import time
from collections.abc import Callable
from functools import cached_property

from firedamp.alarms import snapshot
from firedamp.alarms.inputs import Ranges
from firedamp.alarms.panel import AlarmPanel
from firedamp.domain.readings import Readings
from firedamp.runtime.judging.engine import JUDGING_S, Engine
from firedamp.state.records import WHOLE_SITE, Records
from firedamp_schemas.alarms import AlarmEvent, Kind

log = logging.getLogger(__name__)

LOADING_S = 1.0
"""Code that is already compiled loads within this time, and then no second panel is built."""


class FirstWatch:
    def __init__(self, engine: Engine, new_panel: Callable[[], AlarmPanel]) -> None:
        self._engine, self._new_panel = engine, new_panel
        self._records = Records(engine.database)
        # Without records there is no telling which alarms people have answered or shelved.
        self._knows_enough = self._records.are_complete or not engine.has_run_before
        self._begins_at = time.monotonic() + LOADING_S
        self._seen = 0

    def look(self) -> list[AlarmEvent]:
        """Hold the inputs that wait for the engine against the set points."""
        now, waiting = time.monotonic(), self._engine.waiting
        if self._engine.has_kernels or now < self._begins_at or not self._knows_enough:
            return []
        events: list[AlarmEvent] = []
        while self._seen < len(waiting) and time.monotonic() < now + JUDGING_S:
            _, item = waiting[self._seen]
            self._seen += 1
            try:
                if isinstance(item, Readings):
                    events += self._panel.glance(item)
                elif isinstance(item, Ranges):
                    self._panel.set_ranges(item.device, item.ranges)
            except Exception:  # A crash would start the compiler all over again.
                log.exception("some input has to wait for the detector")
        return [event for event in events if event.kind is Kind.LIMIT]

    @cached_property
    def _panel(self) -> AlarmPanel:
        panel = self._new_panel()
        for key in self._records.owners():
            if key.device != WHOLE_SITE and (told := self._records.load(key, snapshot.DEVICE)):
                panel.recovery.reinstate(key, told, replayed=False)
        return panel
