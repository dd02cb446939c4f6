"""Deletes old readings, if a retention is set."""

import threading
from collections.abc import Sequence

from firedamp.domain.readings import Readings
from firedamp.domain.time import days_ago_ms
from firedamp.runtime.health import Monitor
from firedamp.store.base import Store, StoreUnavailableError

PERIOD_S = 3600
RETRY_S = 60


def enforce_retention(store: Store, days: float, monitor: Monitor, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            store.delete_before(days_ago_ms(days))
        except StoreUnavailableError as error:
            monitor.problem("retention", f"old readings cannot be deleted: {error}")
            stop.wait(RETRY_S)
        else:
            monitor.problem("retention", None)
            stop.wait(PERIOD_S)


def expiry_warning(batches: Sequence[Readings], days: float) -> str | None:
    """Readings that arrive too old, as from a clock that is a year out, would just vanish."""
    for batch in batches:
        if batch.times[oldest := batch.times.argmin()] < days_ago_ms(days):
            device = batch.devices[batch.device_index[oldest]]
            return (
                f"{device} sends readings that are already older than retention_days ({days:g}), "
                "so they will be deleted; check its clock"
            )
    return None
