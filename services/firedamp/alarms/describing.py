"""Turns the reasons of an alarm into the causes, summary and evidence of its event."""

from collections.abc import Iterable, Mapping
from typing import Any

from firedamp.alarms import wording
from firedamp.alarms.memory import Alarm, Exposure, Reason
from firedamp.detection.tables import Channel
from firedamp_schemas.alarms import GAS_KINDS, Cause, Kind, Severity


def ranked(reasons: Iterable[Reason]) -> list[Reason]:
    """The gravest comes first, and those from late readings come last."""
    return sorted(
        reasons, key=lambda one: (one.late, -one.severity.rank, -one.strength, one.summary)
    )


def causes(kind: Kind, reasons: Iterable[Reason], channels: Mapping[str, Channel]) -> list[Cause]:
    return [_cause(kind, reason, channels.get(reason.channel or "")) for reason in reasons]


def _cause(kind: Kind, reason: Reason, channel: Channel | None) -> Cause:
    return Cause(
        code=reason.code,
        channel=reason.channel,
        summary=reason.summary,
        gas=channel.description.gas if channel else None,
        severity=reason.severity,
        strength=(kind in GAS_KINDS and wording.figure(round(reason.strength, 2))) or None,
    )


def summary(alarm: Alarm, reasons: list[Reason]) -> str:
    """The sentence of the first of these ranked reasons, with a count of the others."""
    lead = reasons[0]
    sentence = lead.summary
    if others := sum(not _goes_without_saying(each, lead) for each in reasons[1:]):
        sentence += f" (and {others} more {'cause' if others == 1 else 'causes'})"
    if alarm.latest and alarm.latest.latched and lead.severity is not Severity.CRITICAL:
        sentence += wording.latched(lead, gravest_ended(alarm))
    return sentence


def gravest_ended(alarm: Alarm) -> Reason | None:
    return next(iter(ranked(alarm.ended.values())), None)


def evidence(kind: Kind, reasons: list[Reason], exposure: Exposure | None) -> dict[str, Any]:
    """The figures of the first of these ranked reasons, with the others' under `others`."""
    figures: dict[str, Any] = dict(reasons[0].evidence)
    if others := reasons[1:]:
        figures["others"] = {
            f"{each.channel or 'device'}: {each.code}": dict(each.evidence) for each in others
        }
    if kind is Kind.LEAK and exposure and exposure.signature:
        figures["signature"] = exposure.signature
    return figures


def _goes_without_saying(reason: Reason, lead: Reason) -> bool:
    """Gas past a channel's high set point is past its low one too."""
    return (lead.code, reason.code) == ("high", "low") and reason.channel == lead.channel
