"""Leak alarms and incidents, made by hand. Times are minutes after `START_MS`."""

from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import Inventory
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.times import MINUTE_MS
from support.detection import START_MS
from support.samples import alarm


def at(minute):
    return START_MS + round(minute * MINUTE_MS)


def new_book():
    return AlarmPanel(DetectionConfig(), Inventory()).incidents


def exposure(device, raised, cleared=None, peak=10, baseline=2, **fields):
    """The events of one alarm."""
    evidence = {"channel": "ch4_ppm", "peak": peak, "baseline": baseline}
    same = {"id": f"{device}-{raised}", "raised_at": at(raised), "evidence": evidence, **fields}
    steps = {"raised": raised} | ({} if cleared is None else {"cleared": cleared})
    return [alarm(device, event=step, time=at(minute), **same) for step, minute in steps.items()]


def incident(start=0, end=30, **fields):
    sighting = {"first_seen": at(start), "alarms": 1, "channel": "ch4_ppm", "peak": 40}
    usual = {
        "id": f"incident-{start}",
        "site": "plant",
        "zone": "boiler",
        "start": at(start),
        "end": None if end is None else at(end),
        "raised_at": at(start),
        "severity": "high",
        "alarms": 1,
        "size": 1,
        "first": "boiler-1",
        "sensors": [{"device": "boiler-1", **sighting}],
    }
    return IncidentRecord(**usual | fields)
