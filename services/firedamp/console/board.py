"""The alarm list: what belongs together, and what comes first."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from firedamp.console.danger import Sensor, assess
from firedamp.domain.phrases import counted
from firedamp_schemas.alarms import GAS_KINDS, AlarmEvent, Incident, Kind, Severity
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.state import DeviceState


def urgency(alarm: AlarmEvent) -> tuple[bool, bool, int, int, str]:
    """Sorts standing before ended, unanswered before answered, then the worst and the newest."""
    began = alarm.raised_at or alarm.time
    return not alarm.standing, alarm.acknowledged, -alarm.severity.rank, -began, alarm.device


@dataclass(frozen=True)
class ZoneInAlarm:
    """The gas alarms of one zone. Devices with no zone share their site's."""

    site: str
    zone: str | None
    sensors: list[Sensor]
    """The sensors, with the most endangered first."""

    @property
    def id(self) -> str:
        return f"{self.site}/{self.zone or ''}"

    @property
    def lead(self) -> Sensor:
        return self.sensors[0]

    @cached_property
    def alarms(self) -> list[AlarmEvent]:
        return [alarm for sensor in self.sensors for alarm in sensor.alarms]

    @cached_property
    def standing(self) -> list[AlarmEvent]:
        return [alarm for alarm in self.alarms if alarm.standing]

    @cached_property
    def kinds(self) -> set[Kind]:
        """The kinds of the alarms that are still active or, if there are none, of the others."""
        active = [alarm for alarm in self.standing if alarm.active]
        return {alarm.kind for alarm in active or self.standing or self.alarms}

    @property
    def name(self) -> str:
        alone = self.lead.alarm
        return self.zone or (self.site if self.sensors[1:] else alone.name or alone.device)

    @property
    def title(self) -> str:
        what = "Leak over a limit" if self.kinds == GAS_KINDS else min(self.kinds).capitalize()
        return f"{what} {'in' if self.zone else 'at'} {self.name}"

    @cached_property
    def incident(self) -> Incident | None:
        """The incident of the most endangered sensor that has one."""
        known = [(alarm.time, alarm.incident) for alarm in self.alarms if alarm.incident]
        same = [pair for pair in known if pair[1].id == known[0][1].id]
        return max(same, key=lambda pair: pair[0])[1] if same else None

    @property
    def leak(self) -> AlarmEvent | None:
        """That of the most endangered sensor."""
        return next((alarm for alarm in self.lead.alarms if alarm.kind is Kind.LEAK), None)

    @cached_property
    def severity(self) -> Severity:
        return _worst(self.standing or self.alarms)

    @property
    def began(self) -> int:
        return min(sensor.began for sensor in self.sensors)

    @cached_property
    def unanswered(self) -> list[AlarmEvent]:
        return unanswered(self.alarms)

    @property
    def resettable(self) -> list[AlarmEvent]:
        return [alarm for alarm in self.alarms if alarm.latched and not alarm.active]


@dataclass(frozen=True)
class Call:
    """The worst thing that nobody has answered, for the sound, the tab and the notification."""

    severity: Severity
    title: str
    sentence: str
    alarms: list[AlarmEvent]
    """All the alarms that wait for an acknowledgement."""


@dataclass(frozen=True)
class Board:
    """Drift asks for no prompt action, so it is on the maintenance list instead."""

    gas: list[ZoneInAlarm]
    faults: list[AlarmEvent]
    set_aside: list[list[AlarmEvent]]
    """The alarms that are shelved or out of service. Those shelved together form one list."""

    @property
    def standing_gas(self) -> list[ZoneInAlarm]:
        return [place for place in self.gas if place.standing]

    @property
    def worst(self) -> Severity | None:
        standing = [alarm for place in self.gas for alarm in place.standing]
        return _worst(standing) if standing else None

    @property
    def set_aside_count(self) -> int:
        return sum(map(len, self.set_aside))

    @property
    def headline(self) -> str:
        """The gas alarms that stand or, failing those, whatever else is on the list."""
        leaks = Counter(Kind.LEAK in place.kinds for place in self.standing_gas)
        if leaks:
            amounts = {"leak": leaks[True], "limit alarm": leaks[False]}
            return " and ".join(counted(amount, noun) for noun, amount in amounts.items() if amount)
        parts = [
            counted(len(self.gas), "ended gas alarm") if self.gas else "",
            counted(len(self.faults), "fault") if self.faults else "",
            f"{counted(self.set_aside_count, 'alarm')} set aside" if self.set_aside else "",
        ]
        return ", ".join(filter(None, parts))

    @property
    def unanswered_gas(self) -> list[ZoneInAlarm]:
        return [place for place in self.gas if place.unanswered]

    @property
    def unanswered_faults(self) -> list[AlarmEvent]:
        return unanswered(self.faults)

    @property
    def unanswered_count(self) -> int:
        return len(self.unanswered_gas) + len(self.unanswered_faults)

    @cached_property
    def call(self) -> Call | None:
        """What the console should sound for.

        Gas counts unless it is marked harmless, and a fault counts if it leaves a place unwatched.
        """
        gas = [
            (place, calling)
            for place in self.gas
            if (calling := [one for one in place.unanswered if one.severity is not Severity.LOW])
        ]
        faults = [
            fault
            for fault in self.unanswered_faults
            if fault.active and fault.severity.rank >= Severity.HIGH.rank
        ]
        everything = [*(alarm for _, calling in gas for alarm in calling), *faults]
        if gas:
            place, calling = gas[0]
            sentence = f"{place.lead.alarm.name or place.lead.alarm.device}: {place.lead.sentence}"
            return Call(_worst(calling), place.title, sentence, everything)
        if faults:
            return Call(faults[0].severity, f"Fault at {faults[0].site}", faults[0].summary, faults)
        return None


def unanswered(alarms: Iterable[AlarmEvent]) -> list[AlarmEvent]:
    return [alarm for alarm in alarms if not alarm.acknowledged]


def arrange(alarms: Sequence[AlarmEvent], devices: Mapping[DeviceKey, DeviceState]) -> Board:
    gas, faults = [], []
    set_aside: dict[object, list[AlarmEvent]] = defaultdict(list)
    listed = [alarm for alarm in alarms if alarm.needs_attention and alarm.kind is not Kind.DRIFT]
    for alarm in sorted(listed, key=urgency):
        if alarm.out_of_service:
            set_aside[alarm.key].append(alarm)
        elif alarm.suppressed:
            set_aside[alarm.site, alarm.zone, alarm.reason].append(alarm)
        elif alarm.kind is Kind.FAULT:
            faults.append(alarm)
        else:
            gas.append(alarm)
    places: dict[tuple[str, str | None], list[Sensor]] = defaultdict(list)
    for sensor in assess(gas, devices):
        places[sensor.alarm.site, sensor.alarm.zone].append(sensor)
    ranked = [ZoneInAlarm(site, zone, sensors) for (site, zone), sensors in places.items()]
    return Board(ranked, faults, list(set_aside.values()))


def _worst(alarms: Iterable[AlarmEvent]) -> Severity:
    return max((alarm.severity for alarm in alarms), key=lambda severity: severity.rank)
