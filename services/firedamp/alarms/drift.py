"""Reviews of a baseline's slow change: ageing, a change that neighbours share, or a slow leak."""

import math
import statistics
from itertools import pairwise
from typing import NamedTuple

from pydantic import JsonValue

from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import DriftHistory, Reason
from firedamp.alarms.wording import figure
from firedamp.detection.detector import Channel, Finding
from firedamp.detection.kernels.layout import DAY, REVIEW_EVERY
from firedamp.domain.channels import Role
from firedamp.domain.phrases import duration, number
from firedamp_schemas.alarms import Kind, Severity

_MONTH = 30 * DAY
_BURN_IN = 8 * DAY
_KEPT_DAYS = 10
_MOST_NEIGHBOURS = 32
_COMMON_CHANGE_LASTS = 3 * DAY
"""Longer than a spell of weather."""
_AIR_QUALITY_LATITUDE = 5.0
_MANY_THRESHOLDS = 5.0
_SUSPICIOUS_PACE = 0.5
"""In spans a month: faster than sensors age."""
# The share of the span at which the gas has doubled. A raw signal goes as about its square root.
_CONCENTRATION_DOUBLES, _SIGNAL_DOUBLES = 1.0, 0.4


class _Movement(NamedTuple):
    """A baseline's change since its reference, in shares of the span. Gas makes it positive."""

    share: float
    """Smoothed over a day."""
    present: float
    """The same, or less if the baseline has just come down or only the weather says so."""
    pace: float
    """In a month."""
    neighbours: float | None

    @property
    def shared(self) -> bool:
        return self.neighbours is not None and self.neighbours * self.share > self.share**2 / 2

    @property
    def suspicious(self) -> bool:
        return self.share > 0 and self.pace > _SUSPICIOUS_PACE


def review(device: WatchedDevice, channel: Channel, finding: Finding) -> None:
    """Set or drop the channel's reasons for a drift alarm and for a slow leak."""
    history = device.memory.drift.setdefault(channel.name, DriftHistory())
    per_month = _record(history, finding)
    if finding.drift_span == 0:
        return
    burn_in = history.burn_in or 0.0
    share = (finding.drift - burn_in) / finding.drift_span
    uncompensated = finding.expected - finding.reference
    movement = _Movement(
        share=share,
        present=min(share, (min(finding.drift_now, uncompensated) - burn_in) / finding.drift_span),
        pace=per_month / finding.drift_span,
        neighbours=_neighbours_change(device, channel, finding, share),
    )
    history.percent = _percent(channel, finding, movement.share)
    history.percent_per_month = _percent(channel, finding, movement.pace)
    _judge_drift(device, channel, finding, movement)
    _judge_slow_leak(device, channel, finding, movement)


def _judge_drift(
    device: WatchedDevice, channel: Channel, finding: Finding, movement: _Movement
) -> None:
    history = device.memory.drift[channel.name]
    reasons, name = device.alarm(Kind.DRIFT).reasons, f"drift:{channel.name}"
    before = reasons.get(name)
    if not _is_beyond(device, channel, finding, history, standing=before is not None):
        history.beyond_since = None
        reasons.pop(name, None)
        return
    history.beyond_since = history.beyond_since or finding.time
    lasting = finding.time - history.beyond_since >= _COMMON_CHANGE_LASTS
    if before or lasting or movement.suspicious or not movement.shared:
        # A verdict and a doubt, once given, stand until the drift ends.
        code = before.code if before else "common" if movement.shared else "ageing"
        doubted = movement.suspicious or (before and before.severity is Severity.MEDIUM)
        severity = Severity.MEDIUM if doubted else Severity.LOW
        reasons[name] = _reason(code, severity, channel, finding, movement)


def _judge_slow_leak(
    device: WatchedDevice, channel: Channel, finding: Finding, movement: _Movement
) -> None:
    description = channel.description
    doubled = _CONCENTRATION_DOUBLES if description.is_concentration else _SIGNAL_DOUBLES
    reasons, name = device.alarm(Kind.LEAK).reasons, f"slow:{channel.name}"
    plausible = movement.suspicious and description.role is not Role.AIR_QUALITY
    if movement.present < doubled / 2:
        reasons.pop(name, None)
    elif movement.present > doubled and plausible:
        reasons[name] = _reason("slow", Severity.MEDIUM, channel, finding, movement)


def _reason(
    code: str, severity: Severity, channel: Channel, finding: Finding, movement: _Movement
) -> Reason:
    near_zero = channel.description.role is Role.GAS and finding.drift_span > 2 * abs(
        finding.reference
    )

    def size(share: float) -> str:
        if near_zero:
            return ("+" if share > 0 else "") + number(share * finding.drift_span)
        return f"{_percent(channel, finding, share):+.0f}%"

    summary = (
        f"{channel.name}'s baseline has moved {size(movement.share)} in {duration(finding.age)} "
        f"(now {size(movement.pace)} a month)"
    )
    evidence: dict[str, JsonValue] = {
        "channel": channel.name,
        "baseline": figure(channel.to_value(finding.expected)),
        "reference": figure(channel.to_value(finding.reference)),
        "percent": _percent(channel, finding, movement.share),
        "percent_per_month": _percent(channel, finding, movement.pace),
        "days": round(finding.age / DAY, 1),
    }
    if movement.neighbours is not None:
        joint = "and its neighbours'" if movement.shared else "while its neighbours' have moved"
        summary += f", {joint} {size(movement.neighbours)}"
        evidence["neighbours_percent"] = _percent(channel, finding, movement.neighbours)
    summary += "; it may be a slow leak" if movement.suspicious else ""
    return Reason(code, channel.name, severity, summary, evidence, abs(movement.share))


def _record(history: DriftHistory, finding: Finding) -> float:
    """Keep about one point a day, and return the change per month over the days kept."""
    daily = history.daily
    if daily and finding.age < daily[-1][0]:  # The baseline was seeded afresh.
        daily.clear()
        history.burn_in = None
    if not daily or finding.age - daily[-1][0] >= DAY:
        daily[:] = [*daily[1 - _KEPT_DAYS :], (finding.age, finding.drift)]
    if history.burn_in is None and finding.age >= _BURN_IN:
        history.burn_in = finding.drift + _still_to_settle(daily) if _was_settling(daily) else 0.0
    age, change = daily[0]
    return float((finding.drift - change) / max(finding.age - age, DAY) * _MONTH)


def _was_settling(daily: list[tuple[float, float]]) -> bool:
    """A new sensor moves away from gas at a falling pace. Ageing keeps its pace."""
    changes = [later[1] - earlier[1] for earlier, later in pairwise(daily)]
    return len(changes) >= 4 and changes[-1] > 0.75 * min(changes[:-1]) and daily[-1][1] < 0


def _still_to_settle(daily: list[tuple[float, float]]) -> float:
    return 2 * min(daily[-1][1] - daily[-2][1], 0.0)


def _is_beyond(
    device: WatchedDevice,
    channel: Channel,
    finding: Finding,
    history: DriftHistory,
    *,
    standing: bool,
) -> bool:
    change = finding.drift - (history.burn_in or 0.0)
    if change < 0 and history.burn_in is None:
        return False
    limit = device.config.drift_percent / 100 * finding.drift_span
    if channel.description.role is Role.AIR_QUALITY:
        limit *= _AIR_QUALITY_LATITUDE
    elif change > 0:  # On a large offset, a rise of many thresholds is still only a few per cent.
        limit = min(limit, _MANY_THRESHOLDS * finding.threshold)
    return bool(abs(change) > (limit / 2 if standing else limit + finding.drift_margin / 2))


def _neighbours_change(
    device: WatchedDevice, channel: Channel, finding: Finding, share: float
) -> float | None:
    """Add this review to the zone's, and return the others' median at the review before."""
    period = math.floor(finding.time / REVIEW_EVERY)
    periods = device.zone.changes.setdefault(channel.name, {})
    reviews = periods.setdefault(period, {})
    if len(reviews) <= _MOST_NEIGHBOURS:
        reviews[device.key.device] = share
    for old in sorted(periods)[:-4]:
        del periods[old]
    before = periods.get(period - 1, {})
    others = [change for name, change in before.items() if name != device.key.device]
    return statistics.median(others) if others else None


def _percent(channel: Channel, finding: Finding, share: float) -> float:
    """A share of the span as a change in the channel's own value."""
    if channel.description.role is Role.RESISTANCE:
        share = math.expm1(min(-share, 20.0))
    elif channel.description.role is Role.OXYGEN:
        share *= -finding.drift_span / max(abs(finding.reference), finding.drift_span)
    return round(100 * share, 1)
