"""What a site's watch knows, for drawing its plan."""

import math

from firedamp.plume.site import SiteWatch
from firedamp.plume.vane import vane_error
from firedamp_schemas.plans import PlannedSensor, PlannedSource, SitePlan
from firedamp_schemas.times import MINUTE_MS


def plan_of(watch: SiteWatch) -> SitePlan:
    layout, memory = watch.layout, watch.memory
    sensors = []
    for device, point in zip(watch.devices, layout.device_points, strict=True):
        latitude, longitude = layout.ground.degrees(*point[:2])
        sensors.append(PlannedSensor(device=device, latitude=latitude, longitude=longitude))
    shares = {gas: learned.coverage.shares() for gas, learned in memory.gases.items()}
    sources = []
    for index, source in enumerate(layout.sources):
        latitude, longitude = layout.ground.degrees(*layout.source_points[index, :2])
        coverage = {gas: each[index] for gas, each in shares.items() if each}
        sources.append(
            PlannedSource(source=source, latitude=latitude, longitude=longitude, coverage=coverage)
        )
    evidence = [learned.releases.vane_evidence for learned in memory.gases.values()]
    wind = memory.wind.latest
    return SitePlan(
        site=layout.site,
        time=memory.last_minute * MINUTE_MS if memory.last_minute >= 0 else None,
        sensors=sensors,
        sources=sources,
        wind_speed=round(wind[0], 1) if wind else None,
        wind_direction=round(math.degrees(wind[1])) % 360 if wind else None,
        vane_error=round(math.degrees(max(map(vane_error, evidence), key=abs, default=0))),
    )
