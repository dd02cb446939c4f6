"""One device, and the life cycle of its alarms, which is modelled on ISA-18.2."""

import hashlib
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from firedamp.alarms import describing, seen, wording
from firedamp.alarms.extent import Extent, extent_of, worst
from firedamp.alarms.memory import Alarm, DeviceMemory, SiteMemory, ZoneMemory
from firedamp.detection.config import DetectionConfig
from firedamp.detection.findings import NONE
from firedamp.detection.tables import Channel
from firedamp.domain.inventory import DeviceProfile
from firedamp_schemas.alarms import GAS_KINDS, AlarmEvent, Change, Kind, Severity
from firedamp_schemas.names import DeviceKey

_REMEMBERED_ALARMS = 32
_CALLS_FOR_AN_ANSWER = frozenset(
    {Change.RAISED, Change.ESCALATED, Change.UNSHELVED, Change.IN_SERVICE}
)


def alarm_id(key: DeviceKey, kind: Kind, time_ms: int) -> str:
    return hashlib.blake2b(f"{key}/{kind}/{time_ms}".encode(), digest_size=8).hexdigest()


@dataclass(slots=True, eq=False)
class WatchedDevice:
    key: DeviceKey
    row: int
    profile: DeviceProfile | None
    site: SiteMemory
    config: DetectionConfig
    memory: DeviceMemory = field(default_factory=DeviceMemory)
    channels: dict[str, Channel] = field(default_factory=dict)
    _slots: tuple[tuple[str, ...], bytes] = (), b""

    def add_channel(self, channel: Channel) -> None:
        self.channels[channel.name], self._slots = channel, ((), b"")

    def slots(self, names: tuple[str, ...]) -> bytes:
        """The gauges of these channels as 32-bit integers, cached because each batch needs them."""
        if names != self._slots[0]:
            gauges = [
                self.channels[name].gauge if name in self.channels else NONE for name in names
            ]
            self._slots = names, array("i", gauges).tobytes()
        return self._slots[1]

    @property
    def zone_name(self) -> str | None:
        return self.profile.zone if self.profile else None

    @property
    def zone(self) -> ZoneMemory:
        """The device's zone. The devices of a site that have no zone count as one zone."""
        return self.site.zones.setdefault(self.zone_name or "", ZoneMemory())

    @property
    def set_aside(self) -> str | None:
        """Why the device is out of service, if it is."""
        testing = "being tested with gas" if self.memory.test else None
        return self.memory.out_of_service or testing

    def alarm(self, kind: Kind) -> Alarm:
        if kind not in self.memory.alarms:
            self.memory.alarms[kind] = Alarm()
        return self.memory.alarms[kind]

    def latest(self, kind: Kind) -> AlarmEvent | None:
        alarm = self.memory.alarms.get(kind)
        return alarm.latest if alarm else None

    def is_active(self, kind: Kind) -> bool:
        return kind in self.memory.alarms and self.memory.alarms[kind].is_active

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

    def end_reason(self, kind: Kind, name: str) -> None:
        alarm = self.alarm(kind)
        reason = alarm.reasons.pop(name)
        if kind in GAS_KINDS:
            alarm.ended[name] = reason

    def forget_learning(self, channel: str, *, every_kind: bool = False) -> None:
        """Drop the drift history and the reasons that rest on a channel's old baseline."""
        self.memory.drift.pop(channel, None)
        for kind in Kind if every_kind else (Kind.LEAK, Kind.DRIFT):
            for name, reason in list(self.alarm(kind).reasons.items()):
                if reason.channel == channel:
                    self.end_reason(kind, name)

    def settle(
        self, kind: Kind, time_ms: int, *, news: bool = False, **fields: Any
    ) -> list[AlarmEvent]:
        """Raise, change or clear an alarm to match its reasons, and return the event, if any."""
        alarm = self.alarm(kind)
        latest = alarm.latest if self.is_active(kind) else None
        if not alarm.reasons:
            return [self._clear(kind, latest, time_ms, fields)] if latest else []

        severity = worst(alarm.least_severity, *(each.severity for each in alarm.reasons.values()))
        if kind is Kind.LEAK:
            # Gas comes in puffs, so a leak keeps the highest severity that it has reached.
            alarm.least_severity = severity
        if alarm.latest and alarm.latest.latched:
            severity = Severity.CRITICAL
        is_worse = seen.is_news(alarm, self._extent(kind))
        if latest is None:
            change = Change.RAISED
        elif is_worse or severity.rank > latest.severity.rank or self._has_new_demand(kind, latest):
            change = Change.ESCALATED
        elif news or severity is not latest.severity or self._causes_changed(kind, latest):
            change = Change.UPDATED
        else:
            return []

        fields = {"severity": severity, **self.describe(kind), **fields}
        if is_worse and alarm.shelved_until is not None:
            alarm.end_shelving()
            fields["summary"] += "; this is more than was shelved"
        if change is not Change.UPDATED:
            fields["acknowledged"] = False
        if severity is Severity.CRITICAL and kind in self.config.latching and not self.set_aside:
            fields["latched"] = True
        if latest is None:
            fields |= {"id": alarm_id(self.key, kind, time_ms), "raised_at": time_ms}
            alarm.began_aside = self.set_aside is not None
        return [self.announce(kind, change, time_ms, active=True, **fields)]

    def settle_all(
        self, kinds: Iterable[Kind], wall_ms: int, *, ending: str | None, author: str | None = None
    ) -> list[AlarmEvent]:
        """Settle alarms after an operator's work.

        An alarm that this ends needs no acknowledgement.
        """
        events = []
        for kind in kinds:
            ends = ending and not self.alarm(kind).reasons
            fields: dict[str, Any] = {"summary": ending, "acknowledged": True} if ends else {}
            events += self.settle(kind, wall_ms, author=author, **fields)
        return events

    def _extent(self, kind: Kind) -> Extent:
        reasons = self.alarm(kind).reasons.values()
        return extent_of(kind, describing.causes(kind, reasons, self.channels))

    def shelve(
        self,
        kind: Kind,
        wall_ms: int,
        until: int,
        reason: str | None,
        author: str,
        in_advance: bool,
    ) -> AlarmEvent:
        """Shelve what has been seen. With no alarm to shelve, an event still lists the shelving."""
        alarm = self.alarm(kind)
        alarm.shelved_until, alarm.shelving_reason = until, reason
        if not in_advance:
            return self.repeat(kind, Change.SHELVED, wall_ms, author=author)
        alarm.seen, alarm.latest = {}, None
        blank = {"active": False, "acknowledged": True, "severity": Severity.LOW, "evidence": {}}
        fields = {"id": alarm_id(self.key, kind, wall_ms - 1), "author": author, **blank}
        return self.announce(kind, Change.SHELVED, wall_ms, summary="No alarm stands", **fields)

    def unshelve(self, kind: Kind, wall_ms: int, author: str | None = None) -> list[AlarmEvent]:
        self.alarm(kind).end_shelving()
        if (latest := self.latest(kind)) is None:
            return []
        answered = not latest.standing
        return [self.repeat(kind, Change.UNSHELVED, wall_ms, author=author, acknowledged=answered)]

    def repeat(self, kind: Kind, change: Change, wall_ms: int, **fields: Any) -> AlarmEvent:
        """Announce what an operator or a timer did, with the alarm's figures as they are now."""
        alarm = self.alarm(kind)
        if alarm.shelved_until is None or change is Change.SHELVED:
            seen.note(alarm, self._extent(kind))
        return self.announce(kind, change, wall_ms, **(self.describe(kind) | fields))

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
            "reminder": False,
            **fields,
        }
        if alarm.latest is None:
            site, device = self.key
            alarm.latest = AlarmEvent(site=site, device=device, kind=kind, **fields)
        else:
            alarm.latest = alarm.latest.model_copy(update=fields)
        event = alarm.latest
        urgent = kind in GAS_KINDS and event.severity is not Severity.LOW
        if not (urgent and event.active) or event.acknowledged or event.suppressed:
            alarm.escalate_at = None
        elif change in _CALLS_FOR_AN_ANSWER:
            alarm.escalate_at = alarm.escalate_at or 0
        if not event.standing:
            alarm.ended.clear()
        return event

    def _clear(
        self, kind: Kind, latest: AlarmEvent, time_ms: int, fields: dict[str, Any]
    ) -> AlarmEvent:
        alarm = self.alarm(kind)
        alarm.least_severity = Severity.LOW
        seen.lapse(alarm, {})
        if alarm.ended:
            ended = describing.ranked(alarm.ended.values())
            evidence = describing.evidence(kind, ended, self.memory.exposure)
            fields = {"evidence": wording.at_its_worst(evidence), **fields}
        fields = {"summary": f"Ended: {latest.summary}", **fields}
        return self.announce(kind, Change.CLEARED, time_ms, active=False, **fields)

    def _causes_changed(self, kind: Kind, latest: AlarmEvent) -> bool:
        reasons = self.alarm(kind).reasons.values()
        # Which channels see a leak changes with every puff, so only the codes count.
        if kind is Kind.LEAK:
            codes = {reason.code for reason in reasons}
            return codes != {cause.code for cause in latest.causes}
        causes = {(reason.code, reason.channel) for reason in reasons}
        return causes != {(cause.code, cause.channel) for cause in latest.causes}

    def _has_new_demand(self, kind: Kind, latest: AlarmEvent) -> bool:
        """Whether an acknowledged alarm has a cause that the operator has not seen."""
        seen = {cause.code for cause in latest.causes}
        reasons = self.alarm(kind).reasons.values()
        return latest.acknowledged and any(reason.code not in seen for reason in reasons)

    def describe(self, kind: Kind) -> dict[str, Any]:
        """The fields of an event that follow from the alarm's reasons, if it has any."""
        alarm, exposure = self.alarm(kind), self.memory.exposure
        if not (reasons := describing.ranked(alarm.reasons.values())):
            return {}
        fields: dict[str, Any] = {
            "summary": describing.summary(alarm, reasons),
            "evidence": describing.evidence(kind, reasons, exposure),
            "causes": describing.causes(kind, reasons, self.channels),
            "late": reasons[0].late,
        }
        if kind is Kind.LEAK:
            signature = exposure.signature if exposure else None
            name = self.site.gas_names.get(signature or "")
            fields["summary"] += f"; it resembles {name}" if name else ""
            fields["resembles"] = name or signature
        return fields
