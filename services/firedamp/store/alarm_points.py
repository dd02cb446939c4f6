"""Alarms, commands and devices' states, as the store keeps them."""

from firedamp.alarms.inputs import CommandAnswer
from firedamp.domain.points import FieldValue, Point
from firedamp.store.versions import stamped
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.state import DeviceState
from firedamp_schemas.times import DAY_MS


def alarm_event(event: AlarmEvent) -> Point:
    tags = {**event.key._asdict(), "kind": event.kind.value, "event": event.event.value}
    fields = _alarm_fields(event) | {"json": event.model_dump_json()}
    return Point("alarm_event", tags, event.time, fields)


def alarm_state(event: AlarmEvent, wall_ms: int) -> Point:
    """Written over and over, since Grafana takes a series that stops for one that is resolved."""
    tags = {**event.key._asdict(), "kind": event.kind.value}
    fields = _alarm_fields(event) | {"annunciated": float(event.annunciated)}
    return Point("alarm_state", tags, wall_ms, fields)


def device_state(state: DeviceState, wall_ms: int) -> Point:
    fields: dict[str, FieldValue] = {
        "phase": state.phase.value,
        "name": state.name or state.device,
        "zone": state.zone or "",
        "alarms": len(state.alarms),
    }
    if state.last_reading is not None:
        fields["silent_s"] = (wall_ms - state.last_reading) / 1000
    if state.calibration_due is not None:
        fields["calibration_days"] = (state.calibration_due - wall_ms) / DAY_MS
    return Point("device_state", state.key._asdict(), wall_ms, fields)


def command(answer: CommandAnswer) -> Point:
    request, result = answer.request, answer.result
    fields: dict[str, FieldValue] = {
        "id": request.command.id,
        "author": request.command.author,
        "ok": float(result.ok),
        "message": result.message,
        "json": request.command.model_dump_json(exclude_none=True),
    }
    if answer.record:
        fields["record"] = answer.record.model_dump_json(exclude_none=True)
    if answer.renamed_to:
        fields["formerly"] = request.device.device
    if answer.decisions:
        fields["decisions"] = answer.decisions
    tags = {**request.device._asdict(), "action": request.command.action.value}
    return stamped(Point("command", tags, request.wall_ms, fields))


def _alarm_fields(event: AlarmEvent) -> dict[str, FieldValue]:
    return {
        "id": event.id,
        "severity": event.severity.value,
        "level": event.severity.rank,
        "active": float(event.active),
        "acknowledged": float(event.acknowledged),
        "summary": event.summary,
    }
