"""The alarm list: what belongs together, and what comes first."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from firedamp.domain.phrases import counted
from firedamp_schemas.alarms import AlarmEvent, Incident, Kind, Severity


def urgency(alarm: AlarmEvent) -> tuple[bool, bool, int, int, str]:
    """Sorts standing before ended, unanswered before answered, then the worst and the newest."""
    began = alarm.raised_at or alarm.time
    return not alarm.standing, alarm.acknowledged, -alarm.severity.rank, -began, alarm.device


@dataclass(frozen=True)
class AlarmGroup:
    """The leak alarms of one incident, or the limit alarms of one zone. Most urgent first."""

    id: str
    alarms: list[AlarmEvent]

    @cached_property
    def incident(self) -> Incident | None:
        """As its latest event describes it."""
        return max(self.alarms, key=lambda alarm: alarm.time).incident

    @cached_property
    def lead(self) -> AlarmEvent:
        """The alarm whose summary and chart stand for all: where there is most gas."""
        strongest = incident.strongest if (incident := self.incident) else None
        return max(
            self.alarms,
            key=lambda alarm: (alarm.standing, alarm.severity.rank, alarm.device == strongest),
        )

    @property
    def members(self) -> list[AlarmEvent]:
        """The lead, then the others in the order in which they saw the gas."""
        lead = self.lead
        return sorted(self.alarms, key=lambda one: (one is not lead, one.raised_at or one.time))

    @property
    def severity(self) -> Severity:
        return self.lead.severity

    @property
    def began(self) -> int:
        return min(alarm.raised_at or alarm.time for alarm in self.alarms)

    @property
    def unanswered(self) -> list[AlarmEvent]:
        return unanswered(self.alarms)

    @property
    def resettable(self) -> list[AlarmEvent]:
        return [alarm for alarm in self.alarms if alarm.latched and not alarm.active]


@dataclass(frozen=True)
class Board:
    """Drift asks for no prompt action, so it is on the maintenance list instead."""

    gas: list[AlarmGroup]
    faults: list[AlarmEvent]
    set_aside: list[AlarmEvent]
    """Shelved or out of service, and still standing."""

    @property
    def standing_gas(self) -> list[AlarmGroup]:
        return [group for group in self.gas if group.lead.standing]

    @property
    def worst(self) -> Severity | None:
        severities = [group.severity for group in self.standing_gas]
        return max(severities, key=lambda severity: severity.rank, default=None)

    @property
    def headline(self) -> str:
        """The gas alarms that stand or, failing those, whatever else is on the list."""
        kinds = Counter(group.lead.kind for group in self.standing_gas)
        if kinds:
            amounts = {"leak": kinds[Kind.LEAK], "limit alarm": kinds[Kind.LIMIT]}
            return " and ".join(counted(amount, noun) for noun, amount in amounts.items() if amount)
        parts = [
            counted(len(self.gas), "ended gas alarm") if self.gas else "",
            counted(len(self.faults), "fault") if self.faults else "",
            f"{counted(len(self.set_aside), 'alarm')} set aside" if self.set_aside else "",
        ]
        return ", ".join(filter(None, parts))

    @property
    def unanswered_faults(self) -> list[AlarmEvent]:
        return unanswered(self.faults)

    @property
    def unanswered_count(self) -> int:
        return sum(bool(group.unanswered) for group in self.gas) + len(self.unanswered_faults)


def unanswered(alarms: Iterable[AlarmEvent]) -> list[AlarmEvent]:
    return [alarm for alarm in alarms if not alarm.acknowledged]


def arrange(alarms: Sequence[AlarmEvent]) -> Board:
    groups: dict[str, AlarmGroup] = {}
    faults, set_aside = [], []
    listed = [alarm for alarm in alarms if alarm.needs_attention and alarm.kind is not Kind.DRIFT]
    for alarm in sorted(listed, key=urgency):
        if alarm.suppressed:
            set_aside.append(alarm)
        elif alarm.kind is Kind.FAULT:
            faults.append(alarm)
        else:
            key = _group_id(alarm)
            groups.setdefault(key, AlarmGroup(key, [])).alarms.append(alarm)
    gas = sorted(
        groups.values(),
        key=lambda group: (not group.lead.standing, not group.unanswered, -group.severity.rank),
    )
    return Board(gas, faults, set_aside)


def _group_id(alarm: AlarmEvent) -> str:
    if alarm.kind is Kind.LIMIT and alarm.zone:
        return f"{alarm.kind}/{alarm.site}/{alarm.zone}"
    return f"{alarm.kind}/{alarm.incident.id if alarm.incident else alarm.id}"
