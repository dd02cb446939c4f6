"""Alarm events and device states, made by hand."""

from firedamp.domain.time import now_ms
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.state import DeviceState

MARKUP = """<img src=x onerror="window.ran=1">'"&amp;{{ 7*7 }}"""


def alarm(device="boiler-1", kind="leak", event="raised", incident=None, **fields):
    """`incident` is the id of the incident that it belongs to."""
    usual = {
        "id": f"{device} {kind}",
        "time": now_ms(),
        "site": "plant",
        "zone": "boiler",
        "active": event != "cleared",
        "acknowledged": event == "acknowledged",
        "severity": "high",
        "summary": "ch4_ppm is 40, 38 above its baseline",
        "evidence": {"value": 40, "baseline": 2},
    }
    if incident:
        usual["incident"] = {"id": incident, "first": device, "strongest": device, "size": 1}
    return AlarmEvent(device=device, kind=kind, event=event, **usual | fields)


def state(device="boiler-1", phase="watching", **fields):
    usual = {
        "site": "plant",
        "zone": "boiler",
        "last_reading": now_ms(),
        "channels": {"ch4_ppm": {"role": "gas", "value": 2.1, "baseline": 2, "threshold": 2.5}},
    }
    return DeviceState(device=device, phase=phase, **usual | fields)
