"""The detector, run over a recording."""

from collections.abc import Callable, Iterable, Iterator

from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.plans import SitePlan


def replay(
    batches: Iterable[Readings],
    config: DetectionConfig,
    inventory: Inventory,
    take_incidents: Callable[[list[IncidentRecord]], None] | None = None,
    take_plans: Callable[[list[SitePlan]], None] | None = None,
) -> Iterator[AlarmEvent]:
    """Yield the events that live running would give, with silence by the recording's own clock.

    At the end, `take_incidents` is given the recording's incidents, in order of their starts,
    and `take_plans` the plan of each site that has positions.
    """
    panel = AlarmPanel(config, inventory, recorded=True)
    for readings in batches:
        yield from panel.observe(readings)
    if take_incidents:
        panel.incidents.finish()
        take_incidents(sorted(panel.incidents.take_changes(), key=lambda one: (one.start, one.id)))
    if take_plans:
        take_plans(panel.incidents.estimates.plans())
