"""What operators have decided about a device, which goes into the store with each command.

A command alone does not say all that it led to, such as the exposure that a mark covers. So this is
what gives the marks and due dates back if the worker's own file is lost.
"""

import logging

import orjson

from firedamp.alarms.memory import DeviceMemory
from firedamp.alarms.recovery import Recovery
from firedamp.alarms.snapshot import DEVICE
from firedamp.domain.errors import UNREADABLE
from firedamp_schemas.names import DeviceKey

log = logging.getLogger(__name__)

_FIELDS = (
    "marks",
    "marks_made",
    "calibration_due",
    "channel_due",
    "out_of_service",
    "taken_out_by",
    "taken_out_at",
)


def decisions_of(recovery: Recovery, key: DeviceKey) -> str:
    records = recovery.device_records(key)
    fields = {name: records[name] for name in _FIELDS if name in records}
    return orjson.dumps([DEVICE.version, fields]).decode()


def reinstate_decisions(memory: DeviceMemory, decisions: str) -> None:
    try:
        version, fields = orjson.loads(decisions)
        decided = DEVICE.read(fields, version)
    except UNREADABLE as error:
        log.warning("left out a command's damaged decisions: %s", error)
        return
    for name in _FIELDS:
        setattr(memory, name, getattr(decided, name))
