"""The sentence and the numbers for each condition that the kernels find."""

import math
from typing import Any

from pydantic import JsonValue

from firedamp.alarms.memory import Reason
from firedamp.detection.findings import Condition, Finding
from firedamp.detection.tables import Channel
from firedamp.domain.channels import Role
from firedamp.domain.phrases import duration, exact, number
from firedamp_schemas.alarms import Severity
from firedamp_schemas.state import Limits
from firedamp_schemas.times import to_iso

_STRONG = 4.0
"""A leak of this many thresholds is of high severity."""
_OXYGEN_MARGIN = 0.07
"""Oxygen's set points lie about this share of themselves from clean air."""
_OXYGEN_SECOND_STAGE_PPM = 15_000
"""This far below its low set point, a lack of oxygen is critical: at 18% by default."""
_LATE = "In readings that came late, "
_NOW_A_HABIT = ". This is now a habit: such rises at this hour raise no alarm unless you revoke it"


def figure(value: float) -> float | None:
    """A number for the evidence: without the noise of floating point, and valid in JSON."""
    return float(f"{value:.7g}") if math.isfinite(value) else None


def _evidence(channel: Channel, **figures: float) -> dict[str, JsonValue]:
    return {"channel": channel.name, **{name: figure(each) for name, each in figures.items()}}


def strength(finding: Finding) -> float:
    return _STRONG if math.isnan(finding.baseline) else finding.strength


def gas_severity(thresholds: float, saturated: bool) -> Severity:
    return Severity.HIGH if saturated or thresholds >= _STRONG else Severity.MEDIUM


def set_point(channel: Channel, code: str) -> tuple[float | None, bool]:
    """A limit's value, and whether it is passed from above."""
    limits = channel.description.limits or Limits()
    falling = {"low": limits.falling, "high": channel.description.high_falls}
    return getattr(limits, code), falling.get(code, False)


def _furthest(falling: bool, earlier: Reason | None, *values: float) -> float:
    """The peak so far. It never shrinks while the alarm stands."""
    before: Any = earlier.evidence.get("peak") if earlier else None
    known = [each for each in (*values, before) if each is not None and math.isfinite(each)]
    return float(min(known) if falling else max(known))


def gas(channel: Channel, finding: Finding, earlier: Reason | None) -> Reason:
    evidence = _evidence(
        channel,
        value=finding.value,
        baseline=finding.baseline,
        threshold=finding.threshold,
        peak=_furthest(channel.description.falls, earlier, finding.value, finding.peak),
    )
    thresholds = max(strength(finding), earlier.strength if earlier else 0.0)
    evidence["strength"] = figure(round(thresholds, 2))
    manners = "saturated", "gradual", "shared"
    evidence |= {name: True for name in manners if getattr(finding, name)}
    severity = gas_severity(thresholds, finding.saturated)
    summary = _gas_sentence(channel, evidence)
    return Reason("gas", channel.name, severity, summary, evidence, thresholds)


def _gas_sentence(channel: Channel, evidence: dict[str, Any]) -> str:
    value, baseline, peak = evidence["value"], evidence["baseline"], evidence["peak"]
    side = "below" if channel.description.falls else "above"
    if baseline is None or (evidence.get("saturated") and value == peak):
        end = "" if value == peak else f"after reaching {number(peak)} "
        return f"{channel.name} is {number(value)}, {end}at the end of its range"
    gap, rise = value - baseline, peak - baseline
    if gap * rise > 0 and abs(gap) > abs(rise) / 2:
        sentence = f"is {number(value, beside=gap)}, which is {number(abs(gap))}"
    else:
        sentence = f"has reached {number(peak, beside=rise)}, which is {number(abs(rise))}"
    manner = ", after a gradual change" if evidence.get("gradual") else ""
    manner += ", in a rise that other channels share" if evidence.get("shared") else ""
    return f"{channel.name} {sentence} {side} its baseline{manner}"


def limit(
    channel: Channel, finding: Finding, condition: Condition, earlier: Reason | None
) -> Reason:
    code = str(condition.name).lower()
    point, falling = set_point(channel, code)
    assert point is not None  # The kernel finds this condition only where there is a limit.
    if condition in Condition.LOW | Condition.HIGH:
        extreme = finding.lowest if falling else finding.highest
        peak = _furthest(falling, earlier, finding.value, extreme)
        evidence = _evidence(channel, value=finding.value, limit=point, peak=peak)
        margin = abs(point) * (_OXYGEN_MARGIN if channel.description.role is Role.OXYGEN else 1)
        is_critical = condition is Condition.HIGH or _is_far_short_of_oxygen(channel, point - peak)
        severity = Severity.CRITICAL if is_critical else Severity.HIGH
        summary = _set_point_sentence(channel, code, evidence)
        multiple = 1 + abs(peak - point) / (margin or 1)
        return Reason(code, channel.name, severity, summary, evidence, multiple)
    is_twa = condition is Condition.TWA
    mean, coverage = getattr(finding, code), getattr(finding, f"{code}_coverage")
    summary = (
        f"{channel.name} averages {number(mean, beside=mean - point)} over "
        f"{'8 hours' if is_twa else '15 minutes'}, "
        f"{'above' if mean > point else 'just under'} its limit of {exact(point)}"
    )
    peak = _furthest(False, earlier, mean)
    evidence = _evidence(channel, average=mean, limit=point, peak=peak, coverage=round(coverage, 3))
    return Reason(
        code, channel.name, Severity.MEDIUM if is_twa else Severity.HIGH, summary, evidence
    )


def _is_far_short_of_oxygen(channel: Channel, shortfall: float) -> bool:
    """Whether a lack of oxygen is critical, where the high set point stands for enrichment."""
    description = channel.description
    if description.role is not Role.OXYGEN or description.high_falls:
        return False
    return round(shortfall * (description.ppm_per_unit or 0)) >= _OXYGEN_SECOND_STAGE_PPM


def _set_point_sentence(channel: Channel, code: str, evidence: dict[str, Any]) -> str:
    value, point, peak = evidence["value"], evidence["limit"], evidence["peak"]
    if channel.description.role is Role.VERDICT:
        now = "reports" if value >= point else "reported"
        return f"The device itself {now} {'gas' if code == 'high' else 'some gas'} ({channel.name})"
    _, falling = set_point(channel, code)
    past = f"at or {'below' if falling else 'above'} its {code} set point of {exact(point)}"
    if value > point if falling else value < point:
        return f"{channel.name} is {number(value)}, after reaching {number(peak)}, {past}"
    reached = "" if number(value) == number(peak) else f", after reaching {number(peak)}"
    return f"{channel.name} is {number(value)}, {past}{reached}"


def restate(reason: Reason, channel: Channel, value: float) -> None:
    """Bring a reason that quotes its channel's value up to date."""
    if reason.code == "gas":
        falling = channel.description.falls
    elif reason.code in {"low", "high"}:
        _, falling = set_point(channel, reason.code)
    else:
        return
    evidence: dict[str, Any] = reason.evidence
    peak = _furthest(falling, reason, value, evidence["value"])
    evidence |= {"value": figure(value), "peak": figure(peak)}
    if reason.code == "gas":
        reason.summary = _gas_sentence(channel, evidence)
    else:
        reason.summary = _set_point_sentence(channel, reason.code, evidence)


def mark_late(reason: Reason) -> None:
    reason.late, reason.summary = True, _LATE + reason.summary


def latched(lead: Reason, gravest: Reason | None) -> str:
    """Why an alarm is more severe than what is left of its causes."""
    peak: Any = gravest.evidence.get("peak") if gravest else None
    untold = gravest and peak is not None and peak != lead.evidence.get("peak")
    why = f", as {gravest.channel} reached {number(peak)}" if gravest and untold else ""
    return f"; it stays critical until it is reset{why}"


def at_its_worst(evidence: dict[str, Any]) -> dict[str, Any]:
    """The evidence for an ended alarm, which shows its peak and not the reading that cleared it."""
    quoted = [name for name in ("value", "average") if name in evidence and "peak" in evidence]
    worst = dict.fromkeys(quoted, evidence.get("peak"))
    others = {name: at_its_worst(each) for name, each in evidence.get("others", {}).items()}
    return evidence | worst | ({"others": others} if others else {})


def gas_gone(channel: Channel, finding: Finding, lasted: float, gravest: Reason) -> str:
    if finding.after & Condition.CHECK and finding.gas_seen == finding.time:
        return (
            f"{channel.name} is still {number(finding.value)} after {duration(lasted)}. So mild "
            "and lasting a rise may be the sensor's own, and is now a fault: check this sensor"
        )
    return (
        f"{channel.name} is back at {number(finding.value)}, after {duration(lasted)} of gas"
        f"{_reached(channel, gravest)}{_NOW_A_HABIT * finding.made_habit}"
    )


def within_limits(channel: Channel, finding: Finding, lasted: float, gravest: Reason) -> str:
    if channel.description.role is Role.VERDICT:
        return f"The device no longer reports gas ({channel.name}), after {duration(lasted)}"
    return (
        f"{channel.name} is {number(finding.value)}, and within its limits, "
        f"after {duration(lasted)}{_reached(channel, gravest)}"
    )


def _reached(channel: Channel, gravest: Reason) -> str:
    peak: Any = gravest.evidence.get("peak")
    subject = "it" if gravest.channel == channel.name else gravest.channel
    verb = "averaged up to" if "average" in gravest.evidence else "reached"
    return "" if peak is None else f"; {subject} {verb} {number(peak)}"


def sound_again(channel: Channel, finding: Finding, condition: Condition) -> str:
    if channel.description.role is Role.FAULT:
        return f"The device no longer reports a fault ({channel.name})"
    if condition is Condition.CHECK:
        return f"{channel.name} is {number(finding.value)}, and its baseline is no longer in doubt"
    return f"{channel.name} is {number(finding.value)}, and no longer {str(condition.name).lower()}"


def fault(channel: Channel, finding: Finding, condition: Condition) -> Reason:
    if channel.description.role is Role.FAULT:
        summary = f"The device itself reports a fault ({channel.name})"
        evidence = _evidence(channel, value=finding.value)
        return Reason("reported", channel.name, Severity.MEDIUM, summary, evidence)
    if condition is Condition.CHECK:
        return _check(channel, finding)
    value, lasted = number(finding.value), duration(finding.lasted)
    sentence = {
        Condition.FROZEN: f"has been frozen at {value} for {lasted}",
        Condition.SATURATED: f"is saturated at {value}, so there may be more gas than it shows",
        Condition.IMPOSSIBLE: f"gives impossible values, such as {value}",
        Condition.MISSING: f"has been missing for {lasted}, while the device goes on reporting",
    }[condition]
    figures = {"value": finding.value}
    if condition in Condition.FROZEN | Condition.MISSING:
        figures["seconds"] = finding.lasted
    severity = Severity.MEDIUM if channel.description.role.watched else Severity.LOW
    code, evidence = str(condition.name).lower(), _evidence(channel, **figures)
    if "seconds" in evidence:
        evidence["since"] = to_iso(round(1000 * (finding.time - finding.lasted)))
    return Reason(code, channel.name, severity, f"{channel.name} {sentence}", evidence)


def _check(channel: Channel, finding: Finding) -> Reason:
    value, before = finding.value, finding.doubted_baseline
    summary = (
        f"Check this sensor: {channel.name} went from {number(before, beside=value - before)} to "
        f"{number(value, beside=value - before)} and has stayed there. It may be a little gas, or "
        "the sensor. If the air is clean, give it a new baseline"
    )
    evidence = _evidence(channel, value=value, baseline=before)
    return Reason("check", channel.name, Severity.MEDIUM, summary, evidence)


def silence(lasted: float, *, ever_heard: bool, offline: bool, in_alarm: bool) -> Reason:
    if not ever_heard:
        summary = "The device is listed, but has never reported"
    elif offline:
        summary = f"The device went offline, and has sent no reading for {duration(lasted)}"
    else:
        summary = f"The device has sent no reading for {duration(lasted)}"
    summary += ", so its gas alarm cannot clear" if in_alarm else ""
    severity = Severity.HIGH if in_alarm else Severity.MEDIUM
    return Reason("silent", None, severity, summary, {"seconds": figure(lasted)})


def clock_step(seconds: float) -> Reason:
    summary = f"The device's clock has gone back by {duration(seconds)}, so its times repeat"
    return Reason("clock_step", None, Severity.MEDIUM, summary, {"seconds": round(seconds)})


def cut_off(devices: int, behind: str) -> Reason:
    summary = f"None of the {devices} devices {behind} is reporting"
    return Reason("gateway", None, Severity.HIGH, summary, {"devices": devices})
