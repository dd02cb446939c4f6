"""Turns what the kernels find in a device's channels into alarm events."""

from collections.abc import Sequence
from functools import cache

from firedamp.alarms import describing, drift, exposures, service_state, wording
from firedamp.alarms.extent import NEW_PEAK
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import Reason
from firedamp.detection.detector import Detector
from firedamp.detection.findings import Condition, Finding
from firedamp.detection.tables import Channel
from firedamp.domain.channels import Role
from firedamp.fingerprint.matching import Matcher
from firedamp_schemas.alarms import GAS_KINDS, AlarmEvent, Kind
from firedamp_schemas.times import MINUTE_MS, to_iso

_KINDS = {
    Condition.GAS: Kind.LEAK,
    **dict.fromkeys(Condition.LOW | Condition.HIGH | Condition.TWA | Condition.STEL, Kind.LIMIT),
    **dict.fromkeys(Condition.FROZEN | Condition.SATURATED, Kind.FAULT),
    **dict.fromkeys(Condition.IMPOSSIBLE | Condition.MISSING | Condition.CHECK, Kind.FAULT),
}
# Plain numbers, since every finding is held against them and flags are far slower.
_GAS = Condition.GAS.value
_LIMITS = (Condition.LOW | Condition.HIGH | Condition.TWA | Condition.STEL).value
_NO_VALUE = (Condition.IMPOSSIBLE | Condition.MISSING).value
_ORDER = tuple(Kind)


def _kind_of(channel: Channel, condition: Condition) -> Kind:
    """The kind of alarm that a condition gives.

    A device's own fault flag is judged like a set point, but it raises a fault.
    """
    return Kind.FAULT if channel.description.role is Role.FAULT else _KINDS[condition]


@cache
def _each_of(conditions: int) -> tuple[Condition, ...]:
    return tuple(Condition(conditions))


def _reason_name(condition: Condition, channel: str, late: bool) -> str:
    return f"{'late ' * late}{str(condition.name).lower()}:{channel}"


class RowFindings:
    """The findings of one row of one device, which give at most one event of each kind."""

    def __init__(
        self, device: WatchedDevice, detector: Detector, matcher: Matcher | None, time_ms: int
    ) -> None:
        self._device, self._detector, self._matcher, self._time_ms = (
            device,
            detector,
            matcher,
            time_ms,
        )
        self._touched: set[Kind] = set()
        self._endings: dict[Kind, dict[str, str]] = {}
        """What the event will say, if the alarm turns out to have cleared."""
        self._near_peak = False

    def events(self, findings: Sequence[Finding]) -> list[AlarmEvent]:
        events = service_state.end_spent_test(self._device, self._detector, self._time_ms)
        for finding in findings:
            channel = self._detector.channels[finding.gauge]
            changed = finding.before ^ finding.after
            if finding.progress:
                changed |= finding.after & _GAS
            if not (finding.before | finding.after) & _NO_VALUE:
                # A standing limit is restated, so that its figures follow the gas.
                changed |= finding.after & _LIMITS
            for condition in _each_of(changed):
                if finding.after & condition.value:
                    self._hold(channel, finding, condition)
                else:
                    self._end(channel, finding, condition)
            if finding.day_ended:
                drift.review(self._device, channel, finding, self._detector.tuning)
                self._touched |= {Kind.DRIFT, Kind.LEAK}
        for kind in _ORDER:
            events += self._settle(kind) if kind in self._touched else []
        return events

    def _hold(self, channel: Channel, finding: Finding, condition: Condition) -> None:
        device, kind = self._device, _kind_of(channel, condition)
        reasons, name = (
            device.alarm(kind).reasons,
            _reason_name(condition, channel.name, finding.late),
        )
        if finding.late and name not in reasons and device.was_reported(kind, self._time_ms):
            return
        earlier = reasons.get(name) or device.alarm(kind).ended.get(name)
        if kind is Kind.LEAK:
            reason = self._gas(channel, finding, earlier)
        elif kind is Kind.LIMIT:
            reason = wording.limit(channel, finding, condition, earlier)
        else:
            reason = wording.fault(channel, finding, condition)
        if finding.late:
            wording.mark_late(reason)
        if kind in GAS_KINDS and (test := device.memory.test):
            test.gas_seen = True
        reason.since = reasons[name].since if name in reasons else self._time_ms
        reasons[name] = reason
        self._touched.add(kind)

    def _gas(self, channel: Channel, finding: Finding, earlier: Reason | None) -> Reason:
        device, exposure = self._device, self._device.memory.exposure
        if exposure is None or not (device.alarm(Kind.LEAK).reasons or device.is_active(Kind.LEAK)):
            exposure = exposures.begin(device, self._time_ms)
        exposures.grow(exposure, channel, finding)
        exposure.saturated |= finding.saturated
        self._near_peak |= finding.near_peak
        return wording.gas(channel, finding, earlier)

    def _end(self, channel: Channel, finding: Finding, condition: Condition) -> None:
        device, kind = self._device, _kind_of(channel, condition)
        alarm, name = device.alarm(kind), _reason_name(condition, channel.name, finding.late)
        if (reason := alarm.reasons.get(name)) is None:
            return
        self._touched.add(kind)
        device.end_reason(kind, name)
        if kind is Kind.FAULT:
            self._endings[kind] = {"summary": wording.sound_again(channel, finding, condition)}
            return
        end_ms = round(1000 * finding.late_time) if finding.late else self._time_ms
        device.note_reported(kind, reason.since, max(end_ms, reason.since))
        exposure = device.memory.exposure if kind is Kind.LEAK else None
        if exposure:
            exposures.grow(exposure, channel, finding)
            final = wording.gas(channel, finding, reason)
            reason.strength = final.strength
            reason.evidence |= {name: final.evidence[name] for name in ("peak", "strength")}
        elif condition in Condition.LOW | Condition.HIGH:
            final = wording.limit(channel, finding, condition, reason)
            reason.evidence["peak"] = final.evidence["peak"]
        if alarm.reasons:
            return
        gravest = describing.gravest_ended(alarm) or reason
        if exposure:
            gravest.evidence["lasted_s"] = round(exposure.lasted)
            if finding.gas_seen >= exposure.began:
                gravest.evidence["gas_last_seen"] = to_iso(round(1000 * finding.gas_seen))
            summary = wording.gas_gone(channel, finding, exposure.lasted, gravest)
        else:
            began_ms = (alarm.latest and alarm.latest.raised_at) or reason.since
            summary = wording.within_limits(channel, finding, (end_ms - began_ms) / 1000, gravest)
        self._endings[kind] = {"summary": summary}

    def _settle(self, kind: Kind) -> list[AlarmEvent]:
        if not self._device.alarm(kind).reasons:
            ending = self._endings.get(kind, {})
            return self._device.settle(kind, self._time_ms, news=False, **ending)
        if kind is Kind.LEAK:
            return self._settle_leak()
        news = drift.has_doubled(self._device) if kind is Kind.DRIFT else self._has_grown(kind)
        return self._device.settle(kind, self._time_ms, news=news)

    def _has_grown(self, kind: Kind) -> bool:
        latest, reasons = self._device.latest(kind), self._device.alarm(kind).reasons.values()
        if latest is None or self._time_ms - latest.time < MINUTE_MS:
            return False
        told = max((cause.strength or 0.0 for cause in latest.causes), default=0.0)
        return 0 < NEW_PEAK * told <= max(reason.strength for reason in reasons)

    def _settle_leak(self) -> list[AlarmEvent]:
        device, news = self._device, False
        reasons = device.alarm(Kind.LEAK).reasons
        if not device.is_active(Kind.LEAK) and all(one.code == "slow" for one in reasons.values()):
            exposures.begin(device, self._time_ms)
        if self._matcher and self._near_peak and (exposure := device.memory.exposure):
            news = exposures.identify(device, exposure, self._detector, self._matcher)
        if device.memory.marks:
            exposures.apply_marks(device)
        return device.settle(Kind.LEAK, self._time_ms, news=news or self._has_grown(Kind.LEAK))
