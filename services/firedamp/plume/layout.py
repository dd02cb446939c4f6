"""Where a site's sensors and equipment stand, in metres."""

import math
import zlib
from collections import defaultdict
from dataclasses import dataclass
from statistics import median

import numpy as np

from firedamp.domain.ground import Ground
from firedamp.domain.inventory import USUAL_HEIGHT_M, DeviceProfile, Equipment, Inventory
from firedamp.domain.text import plain_spelling
from firedamp.plume.arrays import Floats
from firedamp_schemas.names import DeviceKey

_NEAR_M = 2000.0
"""Equipment that names no site belongs to each site with a device this close."""


@dataclass(frozen=True, slots=True, eq=False)
class Layout:
    """Points are rows of east, north and height."""

    site: str
    ground: Ground
    devices: tuple[DeviceKey, ...]
    device_points: Floats
    sources: tuple[str, ...]
    source_points: Floats
    altitude_m: float | None
    heights_m: dict[str, float]
    """The listed heights by each device's plain spelling, also for devices without a position."""

    @property
    def fingerprint(self) -> str:
        points = self.device_points.round(2).tolist(), self.source_points.round(2).tolist()
        return f"{zlib.crc32(repr((self.devices, self.sources, points)).encode()):08x}"


def layouts(inventory: Inventory) -> dict[str, Layout]:
    """The layout of each site that has a device with a position."""
    by_site = defaultdict(list)
    for key in sorted(inventory.devices):
        by_site[key.site].append(inventory.devices[key])
    found = (_layout(site, devices, inventory.equipment) for site, devices in by_site.items())
    return {layout.site: layout for layout in found if layout}


def _layout(
    site: str, devices: list[DeviceProfile], equipment: tuple[Equipment, ...]
) -> Layout | None:
    placed = {
        each.key: (each.latitude, each.longitude, each.height_m)
        for each in devices
        if each.latitude is not None and each.longitude is not None
    }
    if not placed:
        return None
    ground = Ground(*next(iter(placed.values()))[:2])
    points = [
        (*ground.metres(latitude, longitude), USUAL_HEIGHT_M if height is None else height)
        for latitude, longitude, height in placed.values()
    ]
    sources = {}
    for each in equipment:
        point = (*ground.metres(each.latitude, each.longitude), each.height_m)
        if plain_spelling(each.site or "") == plain_spelling(site) or (
            each.site is None and any(math.dist(point, other) < _NEAR_M for other in points)
        ):
            sources[each.source] = point
    altitudes = [each.altitude_m for each in devices if each.altitude_m is not None]
    return Layout(
        site,
        ground,
        tuple(placed),
        np.array(points),
        tuple(sources),
        np.array(list(sources.values())).reshape(-1, 3),
        median(altitudes) if altitudes else None,
        {
            plain_spelling(each.device): each.height_m
            for each in devices
            if each.height_m is not None
        },
    )
