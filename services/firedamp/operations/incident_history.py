"""Judges imported history, and records its baselines and the incidents that the store lacks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from firedamp.alarms.panel import AlarmPanel
from firedamp.domain.phrases import counted
from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.domain.time import ALL_TIME
from firedamp.settings import Settings
from firedamp.store.base import Store
from firedamp.store.baselines import baseline_points
from firedamp.store.incidents import incident_point, read_incidents
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import MINUTE_MS

_READINGS_PER_BASELINE = 100


class IncidentHistory:
    """It judges the history apart from the live detector, so nobody is alarmed."""

    def __init__(self, settings: Settings) -> None:
        self._panel = AlarmPanel(settings.detection, settings.load_inventory(), recorded=True)
        self._last_ms = ALL_TIME.start_ms
        self._noted_ms: dict[DeviceKey, int] = {}

    def passing(self, batches: Iterable[Readings], store: Store) -> Iterator[Readings]:
        """Hand the batches on, and judge them."""
        for batch in batches:
            store.write_points(list(self._judge(batch)))
            self._last_ms = max(self._last_ms, int(batch.times.max()))
            yield batch

    def _judge(self, batch: Readings) -> Iterator[Point]:
        """Pause now and then to note the baselines, which a chart draws under the readings."""
        for piece in batch.chunks(_READINGS_PER_BASELINE * len(np.unique(batch.device_index))):
            self._panel.observe(piece)
            for index in np.unique(piece.device_index).tolist():
                key = piece.devices[index]
                state = self._panel.state(key, habits=False)
                if (state.last_reading or 0) - self._noted_ms.get(key, 0) >= MINUTE_MS:
                    self._noted_ms[key] = state.last_reading or 0
                    yield from baseline_points(state)

    def record(self, store: Store) -> str:
        """A record that the store has is never replaced, since people may have added to it."""
        self._panel.incidents.finish()
        found = [self._imported(record) for record in self._panel.incidents.take_changes()]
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

    def _imported(self, record: IncidentRecord) -> IncidentRecord:
        """End an incident that outlasts the history, since nothing else ever would."""
        end = self._last_ms if record.end is None else record.end
        return record.model_copy(update={"end": end, "imported": True})


def _are_one(found: IncidentRecord, stored: IncidentRecord) -> bool:
    ends = (ALL_TIME.end_ms if one.end is None else one.end for one in (found, stored))
    return found.id == stored.id or max(found.start, stored.start) <= min(ends)
