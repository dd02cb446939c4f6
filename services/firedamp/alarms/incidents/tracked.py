"""An incident while alarms may still join it."""

import heapq
import sys
from dataclasses import dataclass, field

from firedamp.alarms.extent import NEW_PEAK, worst
from firedamp.alarms.wording import figure
from firedamp.plume.emission import Emission
from firedamp_schemas.alarms import AlarmEvent, Incident, Severity
from firedamp_schemas.incidents import IncidentRecord, Sighting

_LISTED_SENSORS = 100
ESTIMATED = (
    *("gas", "origin", "source", "source_probability", "latitude", "longitude"),
    *("rate_kg_h", "rate_low_kg_h", "rate_high_kg_h", "mass_kg"),
)


@dataclass(slots=True)
class Witness:
    """A device that has seen the incident."""

    sighting: Sighting
    latest_ms: int
    """When its alarm was last raised or cleared."""
    rise: float = 0.0
    alarm: str | None = None
    """The id of its alarm, while that is active."""
    inherited: tuple[str, float] | None = None
    """An alarm that began in an earlier release, and the rise that it had reached there."""

    @property
    def excess(self) -> float:
        """How far its peak lies above its baseline."""
        peak, baseline = self.sighting.peak, self.sighting.baseline
        return 0.0 if peak is None or baseline is None else peak - baseline

    def has_inherited(self, event: AlarmEvent) -> bool:
        """Whether the event's peak may be the earlier release's. Slight growth makes no event."""
        alarm, rise = self.inherited or (None, 0.0)
        return event.id == alarm and rise_of(event) < NEW_PEAK * rise


@dataclass(slots=True)
class TrackedIncident:
    """An incident's times are those of readings, so that it is the same live and in a replay."""

    id: str
    site: str
    zone: str | None
    raised_ms: int
    start_ms: int
    gas_seen_ms: int
    latest_ms: int
    """When one of its alarms was last raised or cleared."""
    first: str
    strongest: str
    witnesses: dict[str, Witness] = field(default_factory=dict)
    active_alarms: int = 0
    severity: Severity = Severity.LOW
    resembles: str | None = None
    emission: Emission | None = None
    """The estimate from the wind. Its start and end are truer than those of the alarms."""

    @classmethod
    def opened_by(cls, event: AlarmEvent, incident_id: str) -> "TrackedIncident":
        """An incident that the event's alarm has yet to join."""
        time_ms = began_ms(event)
        return cls(
            id=incident_id,
            site=event.site,
            zone=event.zone,
            raised_ms=time_ms,
            start_ms=time_ms,
            gas_seen_ms=time_ms,
            latest_ms=time_ms,
            first=event.device,
            strongest=event.device,
        )

    @property
    def is_open(self) -> bool:
        return self.active_alarms > 0 or self.is_emitting

    @property
    def is_emitting(self) -> bool:
        return self.emission is not None and self.emission.end_ms is None

    @property
    def rise(self) -> float:
        return self.witnesses[self.strongest].rise

    def join(self, event: AlarmEvent) -> None:
        time_ms = began_ms(event)
        if event.device not in self.witnesses:
            sighting = Sighting(device=event.device, name=event.name, first_seen=time_ms, alarms=0)
            self.witnesses[event.device] = Witness(sighting, time_ms)
        witness = self.witnesses[event.device]
        witness.alarm = event.id
        witness.sighting.alarms += 1
        witness.sighting.first_seen = min(witness.sighting.first_seen, time_ms)
        self.active_alarms += 1
        if time_ms < self.start_ms:  # Its backlog shows that this device saw the gas first.
            self.start_ms, self.first = time_ms, event.device
        self._reach(witness, time_ms, gas_seen_ms=time_ms)

    def measure(self, event: AlarmEvent) -> None:
        """Take in the peak and the severity that an event of one of its alarms shows."""
        witness, rise = self.witnesses[event.device], rise_of(event)
        sighting = witness.sighting
        if (rise > witness.rise or sighting.peak is None) and not witness.has_inherited(event):
            witness.rise = rise
            channel = event.evidence.get("channel")
            sighting.channel = channel if isinstance(channel, str) else None
            sighting.peak, sighting.baseline = _peak(event), _figure(event, "baseline")
        if witness.rise > self.rise:
            self.strongest = event.device
        # The alarm's own severity also rises when nobody answers, which says nothing of the gas.
        severities = [cause.severity for cause in event.causes if cause.severity] or [
            event.severity
        ]
        self.severity = worst(self.severity, *severities)
        self.resembles = event.resembles or self.resembles

    def leave(self, device: str, time_ms: int, gas_seen_ms: int) -> None:
        """Note that the device's alarm has ended."""
        witness = self.witnesses[device]
        witness.alarm = None
        self.active_alarms -= 1
        self._reach(witness, time_ms, gas_seen_ms)

    def disown(self, device: str, since_ms: int) -> None:
        """Drop a device that has seen nothing but the gas of another release, which began then."""
        reached = self.emission is not None and device in self.emission.devices
        if (
            self.witnesses[device].sighting.first_seen >= since_ms
            and not reached
            and device != self.first
        ):
            del self.witnesses[device]
            self._rank()

    def set_peak(self, device: str, excess: float) -> None:
        """Replace the peak that a device's alarms showed with one this far above its baseline."""
        witness = self.witnesses[device]
        if witness.sighting.baseline is not None and witness.excess > 0:
            witness.rise *= excess / witness.excess
            witness.sighting.peak = figure(witness.sighting.baseline + excess)
            self._rank()

    def _rank(self) -> None:
        self.strongest = max(self.witnesses, key=lambda each: self.witnesses[each].rise)

    def _reach(self, witness: Witness, time_ms: int, gas_seen_ms: int) -> None:
        witness.latest_ms = max(witness.latest_ms, time_ms)
        self.latest_ms = max(self.latest_ms, time_ms)
        self.gas_seen_ms = max(self.gas_seen_ms, gas_seen_ms)

    def summary(self) -> Incident:
        """The short form of the incident that goes into its alarms' events."""
        size = len(self.witnesses)
        return Incident(id=self.id, first=self.first, strongest=self.strongest, size=size)

    def record(self) -> IncidentRecord:
        """All that the readings show. What people did about it is added by whoever keeps it."""
        witnesses = self.witnesses.values()
        ranked = heapq.nsmallest(
            _LISTED_SENSORS,
            witnesses,
            key=lambda each: (each.sighting.device != self.strongest, -each.rise),
        )
        record = IncidentRecord(
            id=self.id,
            site=self.site,
            zone=self.zone,
            start=self.start_ms,
            end=None if self.is_open else self.gas_seen_ms,
            raised_at=self.raised_ms,
            severity=self.severity,
            resembles=self.resembles,
            alarms=sum(each.sighting.alarms for each in witnesses),
            size=len(witnesses),
            first=self.first,
            sensors=[each.sighting.model_copy() for each in ranked],
        )
        if not (emission := self.emission):
            return record
        estimated = {name: getattr(emission, name) for name in ESTIMATED}
        start = min(emission.start_ms, self.start_ms)
        end = None if self.is_open else emission.end_ms
        return record.model_copy(
            update=estimated | {"start": start, "end": end, "region": list(emission.region)}
        )


def began_ms(event: AlarmEvent) -> int:
    return event.time if event.raised_at is None else event.raised_at


def rise_of(event: AlarmEvent) -> float:
    """How far the signal has moved, as a multiple of itself, so that unlike sensors compare.

    A resistance that falls to a third has risen as much as a concentration that has trebled. Where
    the clean signal is near zero, the distance to the threshold stands in for it.
    """
    peak, baseline = _peak(event), _figure(event, "baseline")
    if peak is None or baseline is None:
        return 0.0
    threshold = _figure(event, "threshold")
    scale = max(
        min(abs(peak), abs(baseline)), 0.0 if threshold is None else abs(threshold - baseline)
    )
    # Infinity would not be valid in JSON.
    return min(abs(peak - baseline) / scale, sys.float_info.max) if scale else 0.0


def _peak(event: AlarmEvent) -> float | None:
    peak = _figure(event, "peak")
    return _figure(event, "value") if peak is None else peak


def _figure(event: AlarmEvent, name: str) -> float | None:
    figure = event.evidence.get(name)
    return float(figure) if isinstance(figure, int | float) else None
