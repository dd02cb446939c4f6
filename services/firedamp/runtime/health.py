"""A service's counters and problems."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from firedamp.domain.errors import FiredampError
from firedamp.domain.points import Point
from firedamp.domain.time import now_ms
from firedamp.store.base import Store
from firedamp_schemas.health import Health

log = logging.getLogger(__name__)

MISHAP_SHOWN_S = 600
RECORD_EVERY_S = 10


class Monitor:
    """Holds a service's counters and problems. It is safe to use from any thread."""

    def __init__(self, service: str, sites: Sequence[str] = ()) -> None:
        self.service = service
        self.sites = sorted(sites)
        self.instance = "-".join([service, *self.sites])
        self.alarm_topics: dict[str, int] | None = {}
        self._lock = threading.Lock()
        self._counters: Counter[str] = Counter()
        self._gauges: dict[str, float] = {}
        self._problems: dict[str, str] = {}
        self._expiries: dict[str, float] = {}

    def count(self, name: str, amount: int = 1) -> None:
        with self._lock:
            self._counters[name] += amount

    def gauge(self, name: str, value: float) -> None:
        with self._lock:
            self._gauges[name] = value

    def problem(self, cause: str, sentence: str | None) -> None:
        """Set a problem, or end it with None. Only its start and its end are logged."""
        with self._lock:
            if sentence is None:
                if self._problems.pop(cause, None):
                    log.info("%s: the %s problem is over", self.instance, cause)
                return
            if cause not in self._problems:
                log.warning("%s: %s", self.instance, sentence)
                self._counters[f"{cause}_problems"] += 1
            self._problems[cause] = sentence

    def mishap(self, cause: str, sentence: str) -> None:
        """Report something that is over as soon as it happens. It stays on show for a while."""
        self.problem(cause, sentence)
        with self._lock:
            self._expiries[cause] = time.monotonic() + MISHAP_SHOWN_S

    def report(self) -> Health:
        with self._lock:
            for cause, expiry in list(self._expiries.items()):
                if expiry < time.monotonic():
                    del self._expiries[cause]
                    self._problems.pop(cause, None)
            return Health(
                service=self.service,
                instance=self.instance,
                sites=self.sites,
                time=now_ms(),
                problems=dict(self._problems),
                counters=dict(self._counters),
                gauges=dict(self._gauges),
                alarm_topics=self.alarm_topics,
            )


def health_point(health: Health) -> Point:
    return Point(
        "health",
        {"service": health.service, "instance": health.instance},
        health.time,
        {
            **health.counters,
            **health.gauges,
            "ok": float(not health.problems),
            "problems": "; ".join(health.problems.values()),
        },
    )


def keep_recording_health(monitor: Monitor, store: Store, stop: threading.Event) -> None:
    """Store the health of a service with no outbox, starting once its problems can show."""
    wait_s = 1
    while not stop.wait(wait_s):
        wait_s = RECORD_EVERY_S
        with suppress(FiredampError):  # ingest and stream report a store that is down.
            store.write_points([health_point(monitor.report())])
