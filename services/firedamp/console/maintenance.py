"""The maintenance list: work that can be planned, as opposed to alarms."""

from collections.abc import Iterator, Mapping
from enum import StrEnum

from pydantic import BaseModel

from firedamp.console.mirror import MirrorView
from firedamp_schemas.alarms import AlarmEvent, Kind
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.state import DeviceState, OutOfService, Phase
from firedamp_schemas.times import DAY_MS, Timestamp

NOTICE_DAYS = 30


class Need(StrEnum):
    """Most pressing first."""

    FAILED_TEST = "failed_test"
    DRIFT = "drift"
    OVERDUE = "overdue"
    OUT_OF_SERVICE = "out_of_service"
    DUE = "due"


class MaintenanceTask(BaseModel):
    site: str
    device: str
    name: str | None
    zone: str | None
    need: Need
    summary: str
    time: Timestamp | None
    """When it arose, or when it falls due."""


def jobs(snapshot: MirrorView, now_ms: int) -> list[MaintenanceTask]:
    standing = {(alarm.key, alarm.kind): alarm for alarm in snapshot.alarms if alarm.standing}
    found = [
        MaintenanceTask(
            site=device.site,
            device=device.device,
            name=device.name,
            zone=device.zone,
            need=need,
            summary=summary,
            time=time,
        )
        for device in snapshot.devices.values()
        for need, summary, time in _needs(device, standing, now_ms)
    ]
    order = list(Need)
    return sorted(found, key=lambda job: (order.index(job.need), job.time or 0, job.device))


def _needs(
    device: DeviceState, standing: Mapping[tuple[DeviceKey, Kind], AlarmEvent], now_ms: int
) -> Iterator[tuple[Need, str, int | None]]:
    due = device.calibration_due
    if fault := standing.get((device.key, Kind.FAULT)):
        for cause in fault.causes:
            if cause.code in {"bump_test", "calibration"}:
                yield Need.FAILED_TEST, cause.summary, fault.raised_at
    drift = standing.get((device.key, Kind.DRIFT))
    # An overdue calibration is one of this alarm's causes too, but a job of its own.
    if drift and (causes := [one for one in drift.causes if one.code != "calibration_due"]):
        more = f" (and {len(causes) - 1} more)" if len(causes) > 1 else ""
        yield Need.DRIFT, causes[0].summary + more, drift.raised_at
    if due is not None and due <= now_ms:
        yield Need.OVERDUE, "Its calibration has run out", due
    elif due is not None and due <= now_ms + NOTICE_DAYS * DAY_MS:
        yield Need.DUE, "Its calibration runs out soon", due
    if device.phase is Phase.OUT_OF_SERVICE:
        why = device.out_of_service or OutOfService(reason="Its alarms are set aside")
        by = f" ({why.author})" if why.author else ""
        yield Need.OUT_OF_SERVICE, why.reason + by, why.time
