"""The maintenance list: work that can be planned, as opposed to alarms."""

from collections.abc import Iterator
from enum import StrEnum

from pydantic import BaseModel

from firedamp.console.mirror import Snapshot
from firedamp_schemas.alarms import AlarmEvent, Kind
from firedamp_schemas.commands import Action
from firedamp_schemas.state import DeviceState, Phase
from firedamp_schemas.times import Timestamp

NOTICE_DAYS = 30


class Need(StrEnum):
    """Most pressing first."""

    FAILED_TEST = "failed_test"
    DRIFT = "drift"
    OVERDUE = "overdue"
    OUT_OF_SERVICE = "out_of_service"
    DUE = "due"


class Job(BaseModel):
    site: str
    device: str
    name: str | None
    zone: str | None
    need: Need
    summary: str
    time: Timestamp | None
    """When it arose, or when it falls due."""


def jobs(snapshot: Snapshot, now_ms: int) -> list[Job]:
    drifting = {one.key: one for one in snapshot.alarms if one.kind is Kind.DRIFT and one.standing}
    found = [
        Job(
            site=device.site,
            device=device.device,
            name=device.name,
            zone=device.zone,
            need=need,
            summary=summary,
            time=time,
        )
        for key, device in snapshot.devices.items()
        for need, summary, time in _needs(device, drifting.get(key), now_ms)
    ]
    order = list(Need)
    return sorted(found, key=lambda job: (order.index(job.need), job.time or 0, job.device))


def _needs(
    device: DeviceState, drift: AlarmEvent | None, now_ms: int
) -> Iterator[tuple[Need, str, int | None]]:
    """The detector reports a failed test and an overdue calibration as causes of its drift alarm,
    so those make one job, with the alarm's summary."""
    due = device.calibration_due
    last = device.maintenance[-1] if device.maintenance else None
    if last and last.action == Action.BUMP_TEST and last.passed is False:
        yield Need.FAILED_TEST, drift.summary if drift else "It needs calibrating.", last.time
    elif due is not None and due <= now_ms:
        yield Need.OVERDUE, drift.summary if drift else "Its calibration has run out.", due
    elif drift:
        yield Need.DRIFT, drift.summary, drift.raised_at or drift.time
    elif due is not None and due <= now_ms + NOTICE_DAYS * 86_400_000:
        yield Need.DUE, "Its calibration runs out soon.", due
    if device.phase is Phase.OUT_OF_SERVICE:
        yield Need.OUT_OF_SERVICE, "Its alarms are set aside until it is back in service.", None
