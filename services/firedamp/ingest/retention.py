"""Deletes old readings, if a retention is set."""

import threading

from firedamp.domain.time import now_ms
from firedamp.runtime.health import Monitor
from firedamp.store.base import Store, StoreUnavailableError
from firedamp_schemas.times import DAY_MS

PERIOD_S = 3600
RETRY_S = 60


def enforce_retention(store: Store, days: float, monitor: Monitor, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            store.delete_before(now_ms() - round(days * DAY_MS))
        except StoreUnavailableError as error:
            monitor.problem("retention", f"old readings cannot be deleted: {error}")
            stop.wait(RETRY_S)
        else:
            monitor.problem("retention", None)
            stop.wait(PERIOD_S)
