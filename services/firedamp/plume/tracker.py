"""Finds where gas comes from, and how much, at every site whose devices have positions.

It is deterministic: the same readings give the same estimates, wherever batches are cut.
"""

from collections.abc import Container

import numpy as np

from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.plume.emission import Emission
from firedamp.plume.layout import layouts
from firedamp.plume.site import SiteWatch, WindFault
from firedamp_schemas.names import DeviceKey


class Tracker:
    def __init__(self, inventory: Inventory, methane_lel_percent: float) -> None:
        self.sites = {
            site: SiteWatch(layout, inventory, methane_lel_percent)
            for site, layout in layouts(inventory).items()
        }

    def observe(
        self, readings: Readings, out_of_service: Container[DeviceKey] = ()
    ) -> list[Emission | WindFault]:
        """Each release is reported when it is found, every 5 minutes, and when it has ended."""
        if not self.sites:
            return []
        found: list[Emission | WindFault] = []
        for site in sorted({key.site for key in readings.devices} & self.sites.keys()):
            ours = np.array([key.site == site for key in readings.devices])
            found += self.sites[site].observe(readings[ours[readings.device_index]], out_of_service)
        return found

    def finish(self) -> list[Emission | WindFault]:
        """End every release, at the end of a recording."""
        return [found for watch in self.sites.values() for found in watch.finish()]
