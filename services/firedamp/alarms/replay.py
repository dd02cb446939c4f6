"""The detector, run over a recording."""

from collections.abc import Iterable, Iterator

from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp_schemas.alarms import AlarmEvent


def replay(
    batches: Iterable[Readings], config: DetectionConfig, inventory: Inventory
) -> Iterator[AlarmEvent]:
    """Yield the events that live running would give, with silence by the recording's own clock."""
    panel = AlarmPanel(config, inventory, recorded=True)
    for readings in batches:
        yield from panel.observe(readings)
