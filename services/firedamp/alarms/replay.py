"""The detector, run over a recording."""

from collections.abc import Callable, Iterable, Iterator

from firedamp.alarms.incidents.book import IncidentBook
from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.incidents import IncidentRecord


def replay(
    batches: Iterable[Readings],
    config: DetectionConfig,
    inventory: Inventory,
    take_incidents: Callable[[list[IncidentRecord]], None] | None = None,
) -> Iterator[AlarmEvent]:
    """Yield the events that live running would give, with silence by the recording's own clock.

    At the end, `take_incidents` is given the recording's incidents, in order of their starts.
    """
    panel = AlarmPanel(config, inventory, recorded=True)
    incidents = IncidentBook(config)
    for readings in batches:
        events = panel.observe(readings)
        incidents.observe(readings, [event.model_copy() for event in events])
        yield from events
    if take_incidents:
        incidents.finish()
        take_incidents(sorted(incidents.take_changes(), key=lambda one: (one.start, one.id)))
