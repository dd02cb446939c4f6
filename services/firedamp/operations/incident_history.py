"""Finds the incidents in imported history, and records those that the store does not have."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from firedamp.alarms.panel import AlarmPanel
from firedamp.domain.phrases import counted
from firedamp.domain.readings import Readings
from firedamp.domain.time import ALL_TIME
from firedamp.settings import Settings
from firedamp.store.base import Store
from firedamp.store.incidents import incident_point, read_incidents
from firedamp_schemas.incidents import IncidentRecord


class IncidentHistory:
    """It judges the history apart from the live detector, so nobody is alarmed."""

    def __init__(self, settings: Settings) -> None:
        self._panel = AlarmPanel(settings.detection, settings.load_inventory(), recorded=True)
        self._last_ms = ALL_TIME.start_ms

    def passing(self, batches: Iterable[Readings]) -> Iterator[Readings]:
        """Hand the batches on, and judge them."""
        for batch in batches:
            self._panel.observe(batch)
            self._last_ms = max(self._last_ms, int(batch.times.max()))
            yield batch

    def record(self, store: Store) -> str:
        """A record that the store has is never replaced, since people may have added to it."""
        self._panel.incidents.finish()
        found = [self._ended(record) for record in self._panel.incidents.take_changes()]
        stored = defaultdict(list)
        for record in read_incidents(store):
            stored[record.site, record.zone].append(record)
        new = [
            record
            for record in found
            if not any(_are_one(record, other) for other in stored[record.site, record.zone])
        ]
        store.write_points([incident_point(record) for record in new])
        known = f" The other {len(found) - len(new):,} were on record already."
        return f"Recorded {counted(len(new), 'incident')}.{known if len(new) < len(found) else ''}"

    def _ended(self, record: IncidentRecord) -> IncidentRecord:
        """Nothing would ever end an incident that outlasts the history."""
        return record.model_copy(update={"end": self._last_ms}) if record.end is None else record


def _are_one(found: IncidentRecord, stored: IncidentRecord) -> bool:
    ends = (ALL_TIME.end_ms if one.end is None else one.end for one in (found, stored))
    return found.id == stored.id or max(found.start, stored.start) <= min(ends)
