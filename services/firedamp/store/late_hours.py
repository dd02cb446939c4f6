"""Marks the hours that readings were added to long afterwards, so that summaries are made again.

A summary keeps the mark that its hour had before it was read, and holds while that is unchanged.
Marks are by site, so that a whole fleet's backlog costs only a few points.
"""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.domain.time import Span, now_ms
from firedamp.store.base import Store, StoreRefusedError
from firedamp_schemas.times import HOUR_MS

MEASUREMENT = "late_hour"
MARK = "mark"
SETTLED_MS = 4 * HOUR_MS
"""An hour may be summarised this long after it began."""
_CLOCK_TOLERANCE_MS = HOUR_MS


def mark_late_hours(store: Store, batches: Iterable[Readings]) -> None:
    """Call this once the readings have been written."""
    time_ms = now_ms()
    last_hour = (time_ms - SETTLED_MS + _CLOCK_TOLERANCE_MS) // HOUR_MS
    late: set[tuple[str, int]] = set()
    for batch in batches:
        hours = batch.times // HOUR_MS
        if not (is_late := hours <= last_hour).any():
            continue
        for site in {key.site for key in batch.devices}:
            is_ours = np.array([key.site == site for key in batch.devices])[batch.device_index]
            late.update((site, hour) for hour in np.unique(hours[is_late & is_ours]).tolist())
    fields = {MARK: float(time_ms)}
    if marks := [Point(MEASUREMENT, {"site": site}, hour * HOUR_MS, fields) for site, hour in late]:
        # The mark lies beyond the store's retention, where there are no readings either.
        with suppress(StoreRefusedError):
            store.write_points(marks)


def read_marks(store: Store, site: str, span: Span) -> dict[int, float]:
    """By the start of each hour that has one."""
    points = store.read_points(MEASUREMENT, span, {"site": site})
    return {point.time_ms: float(point.fields[MARK]) for point in points}
