"""One device, and the life cycle of its alarms, which is modelled on ISA-18.2."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

from firedamp.alarms.memory import Alarm, DeviceMemory, SiteMemory, ZoneMemory
from firedamp.detection.config import DetectionConfig
from firedamp.detection.detector import Channel
from firedamp.domain.inventory import DeviceProfile
from firedamp_schemas.alarms import AlarmEvent, Cause, Change, Incident, Kind, Severity
from firedamp_schemas.names import DeviceKey

_REMEMBERED_ALARMS = 32
_URGENT = frozenset({Kind.LEAK, Kind.LIMIT})
_CALLS_FOR_AN_ANSWER = frozenset(
    {Change.RAISED, Change.ESCALATED, Change.UNSHELVED, Change.IN_SERVICE}
)


def alarm_id(key: DeviceKey, kind: Kind, time_ms: int) -> str:
    return hashlib.blake2b(f"{key}/{kind}/{time_ms}".encode(), digest_size=8).hexdigest()


def worst(*severities: Severity) -> Severity:
    return max(severities, key=lambda severity: severity.rank)


@dataclass(slots=True, eq=False)
class WatchedDevice:
    key: DeviceKey
    row: int
    profile: DeviceProfile | None
    site: SiteMemory
    config: DetectionConfig
    memory: DeviceMemory = field(default_factory=DeviceMemory)
    channels: dict[str, Channel] = field(default_factory=dict)
    slots: dict[str, int] = field(default_factory=dict)
    """Each channel's gauge, kept flat since every batch asks for it."""
    array: object = None
    """The kind of channel that it has many of, if any."""

    @property
    def zone_name(self) -> str | None:
        return self.profile.zone if self.profile else None

    @property
    def zone(self) -> ZoneMemory:
        """Devices with no zone share their site's."""
        return self.site.zones.setdefault(self.zone_name or "", ZoneMemory())

    @property
    def set_aside(self) -> str | None:
        """Why the device is out of service, if it is."""
        testing = "being tested with gas" if self.memory.testing_until is not None else None
        return self.memory.out_of_service or testing

    def alarm(self, kind: Kind) -> Alarm:
        if kind not in self.memory.alarms:
            self.memory.alarms[kind] = Alarm()
        return self.memory.alarms[kind]

    def latest(self, kind: Kind) -> AlarmEvent | None:
        alarm = self.memory.alarms.get(kind)
        return alarm.latest if alarm else None

    def is_active(self, kind: Kind) -> bool:
        latest = self.latest(kind)
        return latest is not None and latest.active

    def was_reported(self, kind: Kind, time_ms: int) -> bool:
        """Whether an alarm has covered this time, so that a reading from it is nothing new."""
        alarm, margin = self.alarm(kind), 1000 * self.config.clear_after_s
        latest = alarm.latest
        live = any(not reason.late for reason in alarm.reasons.values())
        if live and latest and time_ms >= (latest.raised_at or 0) - margin:
            return True
        return any(start - margin <= time_ms <= end for start, end in alarm.reported)

    def note_reported(self, kind: Kind, start_ms: int, end_ms: int) -> None:
        spans = self.alarm(kind).reported
        spans.append((start_ms, end_ms))
        if len(spans) > _REMEMBERED_ALARMS:
            spans.sort()
            spans[:2] = [(spans[0][0], max(spans[0][1], spans[1][1]))]

    def settle(
        self, kind: Kind, time_ms: int, *, news: bool = False, **fields: Any
    ) -> list[AlarmEvent]:
        """Bring an alarm into line with its reasons, and return the event that this takes."""
        alarm = self.alarm(kind)
        latest = alarm.latest if self.is_active(kind) else None
        if not alarm.reasons:
            return [self._clear(kind, latest, time_ms, fields)] if latest else []

        severity = worst(alarm.least_severity, *(each.severity for each in alarm.reasons.values()))
        if kind is Kind.LEAK:
            alarm.least_severity = severity  # Plumes come and go: a leak is as bad as it has been.
        if latest is None:
            change = Change.RAISED
        elif severity.rank > latest.severity.rank or self._has_new_demand(kind, latest):
            change = Change.ESCALATED
        elif news or severity is not latest.severity or self._causes_changed(kind, latest):
            change = Change.UPDATED
        else:
            return []

        fields = {"severity": severity, **self._describe(kind), **fields}
        if change is not Change.UPDATED:
            fields["acknowledged"] = False
        if severity is Severity.CRITICAL and kind in self.config.latching and not self.set_aside:
            fields["latched"] = True
        if latest is None:
            fields |= {"id": alarm_id(self.key, kind, time_ms), "raised_at": time_ms}
        return [self.announce(kind, change, time_ms, active=True, **fields)]

    def announce(self, kind: Kind, change: Change, time_ms: int, **fields: Any) -> AlarmEvent:
        """Make the alarm's next event, which keeps what `fields` does not change."""
        alarm = self.alarm(kind)
        fields = {
            "time": time_ms,
            "event": change,
            "name": self.profile.name if self.profile else None,
            "zone": self.zone_name,
            "shelved_until": alarm.shelved_until,
            "out_of_service": self.set_aside is not None,
            "reason": self.set_aside or alarm.shelving_reason,
            "author": None,
            **fields,
        }
        if alarm.latest is None:
            site, device = self.key
            alarm.latest = AlarmEvent(site=site, device=device, kind=kind, **fields)
        else:
            alarm.latest = alarm.latest.model_copy(update=fields)
        event = alarm.latest
        urgent = kind in _URGENT and event.severity is not Severity.LOW
        if not (urgent and event.active) or event.acknowledged or event.suppressed:
            alarm.escalate_at = None
        elif change in _CALLS_FOR_AN_ANSWER:
            alarm.escalate_at = 0
        return event

    def _clear(
        self, kind: Kind, latest: AlarmEvent, time_ms: int, fields: dict[str, Any]
    ) -> AlarmEvent:
        alarm = self.alarm(kind)
        alarm.least_severity = Severity.LOW
        if kind is Kind.LEAK:
            fields = {"incident": self.incident() or latest.incident, **fields}
        fields = {"summary": f"Ended: {latest.summary}", **fields}
        return self.announce(kind, Change.CLEARED, time_ms, active=False, **fields)

    def _causes_changed(self, kind: Kind, latest: AlarmEvent) -> bool:
        reasons = self.alarm(kind).reasons.values()
        if kind is Kind.LEAK:  # An array's channels come and go with every eddy.
            codes = {reason.code for reason in reasons}
            return codes != {cause.code for cause in latest.causes}
        causes = {(reason.code, reason.channel) for reason in reasons}
        return causes != {(cause.code, cause.channel) for cause in latest.causes}

    def _has_new_demand(self, kind: Kind, latest: AlarmEvent) -> bool:
        """Whether an acknowledged alarm has a cause that the operator has not seen."""
        seen = {cause.code for cause in latest.causes}
        reasons = self.alarm(kind).reasons.values()
        return latest.acknowledged and any(reason.code not in seen for reason in reasons)

    def _describe(self, kind: Kind) -> dict[str, Any]:
        reasons = sorted(
            self.alarm(kind).reasons.values(),
            key=lambda each: (each.late, -each.severity.rank, -each.strength, each.summary),
        )
        lead, others = reasons[0], len(reasons) - 1
        summary, evidence = lead.summary, dict(lead.evidence)
        if others:
            summary += f" (and {others} more {'cause' if others == 1 else 'causes'})"
            evidence["others"] = {
                f"{each.channel or 'device'}: {each.code}": each.evidence for each in reasons[1:]
            }
        fields: dict[str, Any] = {
            "causes": [
                Cause(code=each.code, channel=each.channel, summary=each.summary)
                for each in reasons
            ],
            "late": lead.late,
        }
        if kind is Kind.LEAK:
            signature = self.memory.exposure.signature if self.memory.exposure else None
            name = self.site.gas_names.get(signature or "")
            summary += f"; it resembles {name}" if name else ""
            evidence |= {"signature": signature} if signature else {}
            fields |= {"resembles": name or signature, "incident": self.incident()}
        return {"summary": summary, "evidence": evidence, **fields}

    def incident(self) -> Incident | None:
        """The incident that the latest leak alarm belongs to, as it stands now."""
        exposure = self.memory.exposure
        for incident in self.zone.incidents:
            if exposure and incident.id == exposure.incident:
                strengths = incident.strengths
                return Incident(
                    id=incident.id,
                    first=next(iter(strengths)),
                    strongest=incident.strongest,
                    size=len(strengths),
                )
        return None
