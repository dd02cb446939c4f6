"""The sentence and the numbers for each condition that the kernels find."""

import math

from pydantic import JsonValue

from firedamp.alarms.memory import Reason
from firedamp.detection.detector import Channel, Finding, high_is_falling
from firedamp.detection.kernels.layout import Condition
from firedamp.domain.phrases import duration, number
from firedamp_schemas.alarms import Severity
from firedamp_schemas.state import Limits

_STRONG = 4.0
"""A leak of this many thresholds is of high severity."""


def figure(value: float) -> float | None:
    """A number for the evidence: without the noise of floating point, and valid in JSON."""
    return float(f"{value:.7g}") if math.isfinite(value) else None


def _evidence(channel: Channel, **figures: float) -> dict[str, JsonValue]:
    return {"channel": channel.name, **{name: figure(each) for name, each in figures.items()}}


def strength(finding: Finding) -> float:
    return float(finding.peak / finding.threshold) if finding.threshold > 0 else _STRONG


def gas_severity(thresholds: float, saturated: bool) -> Severity:
    return Severity.HIGH if saturated or thresholds >= _STRONG else Severity.MEDIUM


def gas(channel: Channel, finding: Finding) -> Reason:
    value, baseline = finding.value, channel.to_value(finding.expected)
    gap = value - baseline
    side = "below" if channel.description.falls else "above"
    peak = channel.to_value(finding.expected + finding.peak)
    if finding.saturated or math.isnan(baseline):
        summary = f"{channel.name} is {number(value)}, at the end of its range"
    elif gap * (peak - baseline) > 0 and abs(gap) > abs(peak - baseline) / 2:
        summary = f"{channel.name} is {number(value, beside=gap)}, "
        summary += f"which is {number(abs(gap))} {side} its baseline"
    else:
        summary = (
            f"{channel.name} has reached {number(peak, beside=peak - baseline)}, "
            f"which is {number(abs(peak - baseline))} {side} its baseline"
        )
    summary += ", after a gradual change" if finding.gradual else ""
    evidence = _evidence(
        channel,
        value=value,
        baseline=baseline,
        threshold=channel.to_value(finding.expected + finding.threshold),
        peak=channel.to_value(finding.expected + max(finding.peak, finding.excess)),
        strength=round(strength(finding), 2),
    )
    severity = gas_severity(strength(finding), finding.saturated)
    return Reason("gas", channel.name, severity, summary, evidence, strength(finding))


def gas_gone(channel: Channel, finding: Finding, lasted: float) -> str:
    return f"{channel.name} is back at {number(finding.value)}, after {duration(lasted)} of gas"


def ended(channel: Channel, finding: Finding, condition: Condition, lasted: float) -> str:
    if condition in Condition.LOW | Condition.HIGH | Condition.TWA | Condition.STEL:
        state = f"within its limits, after {duration(lasted)}"
    else:
        state = f"no longer {str(condition.name).lower()}"
    return f"{channel.name} is {number(finding.value)}, and {state}"


def limit(channel: Channel, finding: Finding, condition: Condition) -> Reason:
    code = str(condition.name).lower()
    limits = channel.description.limits or Limits()
    point = getattr(limits, code)
    if condition in Condition.LOW | Condition.HIGH:
        is_low = condition is Condition.LOW
        falling = limits.falling if is_low else high_is_falling(channel.description)
        summary = (
            f"{channel.name} is {number(finding.value)}, at or {'below' if falling else 'above'} "
            f"its {code} set point of {number(point)}"
        )
        evidence = _evidence(channel, value=finding.value, limit=point)
        severity = Severity.HIGH if is_low else Severity.CRITICAL
        return Reason(code, channel.name, severity, summary, evidence, strength=1.0)
    is_twa = condition is Condition.TWA
    mean, coverage = getattr(finding, code), getattr(finding, f"{code}_coverage")
    summary = (
        f"{channel.name} averages {number(mean, beside=mean - point)} over "
        f"{'8 hours' if is_twa else '15 minutes'}, above its limit of {number(point)}"
    )
    evidence = _evidence(channel, average=mean, limit=point, coverage=round(coverage, 3))
    return Reason(
        code, channel.name, Severity.MEDIUM if is_twa else Severity.HIGH, summary, evidence
    )


def fault(channel: Channel, finding: Finding, condition: Condition) -> Reason:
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
    return Reason(code, channel.name, severity, f"{channel.name} {sentence}", evidence)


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
