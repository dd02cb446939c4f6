"""The detector, run over a recording."""

from collections.abc import Iterable, Iterator

from firedamp.detection.config import DetectionConfig
from firedamp.detection.detector import Detector
from firedamp.inventory import Inventory
from firedamp.readings import Readings
from firedamp_schemas.alarms import AlarmEvent


def replay(
    batches: Iterable[Readings], config: DetectionConfig, inventory: Inventory
) -> Iterator[AlarmEvent]:
    """Yield the events that live running would give, with silence by the recording's own clock."""
    detector = Detector(config, inventory, recorded=True)
    for readings in batches:
        yield from detector.observe(readings)
