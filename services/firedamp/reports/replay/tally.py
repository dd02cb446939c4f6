"""What a replay has covered and found, in bounded memory."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from firedamp.domain.readings import Readings
from firedamp_schemas.alarms import AlarmEvent, Change, Kind
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.names import DeviceKey

MOST_ALARMS = 5000


@dataclass(slots=True)
class Course:
    """One alarm from its start to its end."""

    raised: AlarmEvent
    worst: AlarmEvent
    cleared_ms: int | None = None


class Tally:
    def __init__(self) -> None:
        self.readings = 0
        self.first_ms = self.last_ms = 0
        self.channels: dict[DeviceKey, dict[str, None]] = {}
        """The channels that each device has reported, in the recording's order."""
        self.raised: Counter[tuple[DeviceKey, Kind]] = Counter()
        self.courses: dict[str, Course] = {}
        """The first `MOST_ALARMS` alarms, by id."""
        self.incidents: list[IncidentRecord] = []

    def count(self, kind: Kind) -> int:
        return sum(count for (_, each), count in self.raised.items() if each is kind)

    def passing(self, batches: Iterable[Readings]) -> Iterator[Readings]:
        """Hand the batches on, and count them."""
        for batch in batches:
            if not len(batch):
                continue
            self.first_ms = self.first_ms if self.readings else int(batch.times[0])
            self.readings, self.last_ms = self.readings + len(batch), int(batch.times[-1])
            for name, column in zip(batch.channels, batch.values.T, strict=True):
                for device in np.flatnonzero(np.bincount(batch.device_index[~np.isnan(column)])):
                    self.channels.setdefault(batch.devices[device], {})[name] = None
            yield batch

    def add(self, event: AlarmEvent) -> None:
        if event.event is Change.RAISED:
            self.raised[event.key, event.kind] += 1
            if len(self.courses) < MOST_ALARMS:
                self.courses[event.id] = Course(event, event)
        elif course := self.courses.get(event.id):
            if event.event is Change.CLEARED:
                course.cleared_ms = event.time
            elif event.event is Change.ESCALATED:
                course.worst = event
