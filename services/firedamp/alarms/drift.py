"""Turns a baseline's slow change into a reason: ageing, a shared change or a slow leak."""

import statistics
from typing import Any

from pydantic import JsonValue

from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import Reason
from firedamp.alarms.wording import figure
from firedamp.detection.drift import DriftHistory, Movement, add_day
from firedamp.detection.findings import Finding
from firedamp.detection.tables import Channel
from firedamp.detection.tuning import DAY, Tuning
from firedamp.domain.levels import to_level, to_value
from firedamp.domain.phrases import duration, number
from firedamp_schemas.alarms import Kind, Severity

_MOST_NEIGHBOURS = 32


def review(device: WatchedDevice, channel: Channel, finding: Finding, tuning: Tuning) -> None:
    """Take in a day, and set or drop the channel's reasons for drift and for a slow leak."""
    history = device.memory.drift.setdefault(channel.name, DriftHistory())
    movement = add_day(history, channel, finding, tuning, device.config.drift_percent)
    _end_slow_leak(device, channel, finding)
    if movement is None or movement.signal == 0:
        return
    history.percent = _percent(channel, movement, movement.change)
    history.percent_per_month = _percent(channel, movement, movement.per_month)
    others = _neighbours_share(device, channel, finding, movement.change / movement.signal)
    neighbours = None if others is None else others * movement.signal
    if movement.is_slow_leak:
        reason = _reason("slow", Severity.MEDIUM, channel, movement, neighbours)
        device.alarm(Kind.LEAK).reasons[f"slow:{channel.name}"] = reason

    reasons, name = device.alarm(Kind.DRIFT).reasons, f"drift:{channel.name}"
    before, shared = reasons.get(name), _is_shared(movement, neighbours)
    # A change that neighbours share may be in the air, so it must last longer.
    wait = tuning.drift_days / 2 if shared and not (before or movement.is_too_fast) else 0
    is_over = history.days_beyond <= -tuning.drift_days
    if history.days_beyond > wait:
        # Once drift has been reported, or a leak suspected, that stands until the drift ends.
        code = before.code if before else "common" if shared else "ageing"
        doubted = movement.is_too_fast or (before and before.severity is Severity.MEDIUM)
        severity = Severity.MEDIUM if doubted else Severity.LOW
        reasons[name] = _reason(code, severity, channel, movement, neighbours)
    elif before and is_over and _is_back(channel, finding, before):
        device.end_reason(Kind.DRIFT, name)


def has_doubled(device: WatchedDevice) -> bool:
    """Whether a standing drift is twice what its last event said, which is then no longer true."""
    latest = device.latest(Kind.DRIFT)
    told: dict[str, Any] = latest.evidence if latest else {}
    reason = device.alarm(Kind.DRIFT).reasons.get(f"drift:{told.get('channel')}")
    now: dict[str, Any] = reason.evidence if reason else {}
    return bool(told.get("change") and abs(now.get("change") or 0) > 2 * abs(told["change"]))


def _end_slow_leak(device: WatchedDevice, channel: Channel, finding: Finding) -> None:
    name = f"slow:{channel.name}"
    if (reason := device.alarm(Kind.LEAK).reasons.get(name)) and _is_back(channel, finding, reason):
        device.end_reason(Kind.LEAK, name)


def _is_back(channel: Channel, finding: Finding, reason: Reason) -> bool:
    """Whether the day's cleanest air was nearer to a reason's reference than to what it reported.

    The reason's own figures decide, since it may be older than the history.
    """
    evidence: dict[str, Any] = reason.evidence
    values: list[Any] = [evidence.get("reference"), evidence.get("baseline")]
    if None in values:
        return True
    reference, reported = to_level(channel.description.role, values)
    return bool((finding.cleanest - (reference + reported) / 2) * (reported - reference) <= 0)


def _is_shared(movement: Movement, neighbours: float | None) -> bool:
    return neighbours is not None and neighbours * movement.change > movement.change**2 / 2


def _in_unit(channel: Channel, movement: Movement, change: float) -> float:
    levels = movement.reference, movement.reference + change
    before, after = to_value(channel.description.role, levels)
    return float(after - before)


def _percent(channel: Channel, movement: Movement, change: float) -> float | None:
    """Of the channel's own value. Near zero that means nothing."""
    reference = float(to_value(channel.description.role, movement.reference))
    if movement.is_near_zero or reference == 0:
        return None
    return round(100 * _in_unit(channel, movement, change) / abs(reference), 1)


def _reason(
    code: str, severity: Severity, channel: Channel, movement: Movement, neighbours: float | None
) -> Reason:
    def size(change: float) -> str:
        amount, percent = _in_unit(channel, movement, change), _percent(channel, movement, change)
        return "+" * (amount > 0) + number(amount) + (f" ({percent:+.0f}%)" if percent else "")

    reference = float(to_value(channel.description.role, movement.reference))
    change = _in_unit(channel, movement, movement.change)
    summary = (
        f"{channel.name}'s clean-air reading has moved {size(movement.change)} "
        f"from {number(reference)} in {duration(DAY * movement.days)}"
    )
    evidence: dict[str, JsonValue] = {
        "channel": channel.name,
        "baseline": figure(reference + change),
        "reference": figure(reference),
        "change": figure(change),
        "percent": _percent(channel, movement, movement.change),
        "percent_per_month": _percent(channel, movement, movement.per_month),
        "days": movement.days,
    }
    if neighbours is not None:
        shared = _is_shared(movement, neighbours)
        summary += ", and its neighbours' " if shared else ", while its neighbours' have moved "
        summary += size(neighbours)
        evidence["neighbours_percent"] = _percent(channel, movement, neighbours)
    summary += "; it may be a slow leak" if movement.is_too_fast else ""
    strength = abs(movement.change) / movement.signal
    return Reason(code, channel.name, severity, summary, evidence, strength)


def _neighbours_share(
    device: WatchedDevice, channel: Channel, finding: Finding, share: float
) -> float | None:
    """Add this day's change to the zone's, and return the others' median on the day before."""
    today = int(finding.time // DAY)
    days = device.zone.changes.setdefault(channel.name, {})
    for other in [day for day in days if abs(day - today) > 2]:
        del days[other]
    if len(reviews := days.setdefault(today, {})) <= _MOST_NEIGHBOURS:
        reviews[device.key.device] = share
    before = days.get(today - 1, {})
    others = [change for name, change in before.items() if name != device.key.device]
    return statistics.median(others) if others else None
