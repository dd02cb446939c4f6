"""What happens to a device's alarms as wall time passes."""

from firedamp.alarms import present, register, service_state
from firedamp.alarms.extent import worst
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import Reason
from firedamp.detection.detector import Detector
from firedamp.domain.phrases import duration
from firedamp_schemas.alarms import AlarmEvent, Change, Kind, Severity
from firedamp_schemas.times import to_iso

_DUE = "calibration_due"


def run_timers(device: WatchedDevice, detector: Detector, wall_ms: int) -> list[AlarmEvent]:
    """End what has expired, escalate what nobody has answered, and note a due calibration."""
    present.restate_reasons(device, detector)
    events = service_state.review_test(device, detector, wall_ms)
    events += service_state.renew_calibrated(device, detector, wall_ms)
    for kind, alarm in device.memory.alarms.items():
        if alarm.shelved_until is not None and wall_ms >= alarm.shelved_until:
            events += device.unshelve(kind, wall_ms)
        if alarm.escalate_at == 0:
            alarm.escalate_at = wall_ms + round(1000 * device.config.escalate_after_s)
        elif alarm.latest and alarm.escalate_at and wall_ms >= alarm.escalate_at:
            events.append(_remind(device, alarm.latest, wall_ms))
    if (review_ms := _pending_calibration(device)) is not None and wall_ms >= review_ms:
        events += _review_calibration(device, wall_ms)
    return events


def next_timer(device: WatchedDevice) -> int | None:
    """The wall time at which `run_timers` next has something to do."""
    memory = device.memory
    times = [_pending_calibration(device), 0 if memory.test or memory.awaiting_clean_air else None]
    for alarm in memory.alarms.values():
        times += [alarm.shelved_until, alarm.escalate_at]
    return min((time for time in times if time is not None), default=None)


def _remind(device: WatchedDevice, unanswered: AlarmEvent, wall_ms: int) -> AlarmEvent:
    """Announce an alarm again, at high severity or above. A critical one is repeated."""
    kind, alarm = unanswered.kind, device.alarm(unanswered.kind)
    summary = device.describe(kind).get("summary", unanswered.summary)
    wait_s = device.config.escalate_after_s
    lead = "Still unanswered" if unanswered.reminder else f"Unanswered for {duration(wait_s)}"
    event = device.repeat(
        kind,
        Change.ESCALATED,
        wall_ms,
        reminder=True,
        severity=worst(Severity.HIGH, unanswered.severity),
        summary=f"{lead}: {summary}",
    )
    is_critical = event.severity is Severity.CRITICAL and event.active
    alarm.escalate_at = wall_ms + round(1000 * wait_s) if is_critical else None
    alarm.least_severity = worst(Severity.HIGH, alarm.least_severity)
    return event


def _review_calibration(device: WatchedDevice, wall_ms: int) -> list[AlarmEvent]:
    due, reasons = register.device_due(device), device.alarm(Kind.DRIFT).reasons
    if due is not None and wall_ms >= due:
        summary = f"Calibration was due on {to_iso(due)[:10]}"
        reasons[_DUE] = Reason(_DUE, None, Severity.LOW, summary, {"due": to_iso(due)})
    else:
        del reasons[_DUE]
    return device.settle(Kind.DRIFT, wall_ms)


def _pending_calibration(device: WatchedDevice) -> int | None:
    """When to check the due date: on that date, or at once if an overdue one has moved."""
    due, alarm = register.device_due(device), device.memory.alarms.get(Kind.DRIFT)
    if not (alarm and _DUE in alarm.reasons):
        return due
    return None if due is not None and alarm.reasons[_DUE].evidence.get("due") == to_iso(due) else 0
