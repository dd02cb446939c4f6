"""Operators' commands, and the timers that they and unanswered alarms set."""

import copy
from collections.abc import Callable

from firedamp.alarms import exposures
from firedamp.alarms.lifecycle import WatchedDevice, worst
from firedamp.alarms.memory import Mark, Reason
from firedamp.detection.detector import Channel, Detector
from firedamp.detection.kernels.layout import NONE
from firedamp.domain.errors import FiredampError
from firedamp.domain.phrases import duration
from firedamp_schemas.alarms import AlarmEvent, Change, Kind, Severity
from firedamp_schemas.commands import Action, Command
from firedamp_schemas.state import HarmlessMark, Maintenance
from firedamp_schemas.times import DAY_MS, MINUTE_MS, to_iso

_USUAL_TEST_S, _LONGEST_TEST_S = 1800.0, 4 * 3600.0
_TEST_GAS_CLEARS_MS = 15 * MINUTE_MS
_KEPT_RECORDS = 20
_MOST_MARKS = 20


class Operation:
    """One command on one device. A refusal is a `FiredampError`, raised before anything changes."""

    def __init__(
        self, device: WatchedDevice, detector: Detector, command: Command, wall_ms: int
    ) -> None:
        self.events: list[AlarmEvent] = []
        self._device, self._memory, self._detector = device, device.memory, detector
        self._command, self._now = command, wall_ms

    def run(self) -> str:
        """Carry the command out, and say what was done."""
        self._check_alarm_id()
        action: Callable[[], str] = getattr(self, f"_{self._command.action.value}")
        message = action()
        self.events += sync_service(self._device, self._detector, self._now, self._command.author)
        return message

    def _check_alarm_id(self) -> None:
        wanted = self._command.alarm_id
        if wanted and all(event.id != wanted for event in self._chosen()):
            raise FiredampError(f"alarm {wanted} is no longer the latest: look at the device again")

    def _chosen(self) -> list[AlarmEvent]:
        kinds = [self._command.kind] if self._command.kind else list(Kind)
        events = [event for kind in kinds if (event := self._device.latest(kind))]
        return [each for each in events if self._command.alarm_id in {None, each.id}]

    def _announce(self, kind: Kind, change: Change, **fields: bool) -> None:
        author = self._command.author
        self.events.append(self._device.announce(kind, change, self._now, author=author, **fields))

    def _settle(self, *kinds: Kind, summary: str | None = None) -> None:
        for kind in kinds:
            ends = summary and not self._device.alarm(kind).reasons
            fields = {"summary": summary, "acknowledged": True} if ends else {}
            self.events += self._device.settle(
                kind, self._now, news=False, author=self._command.author, **fields
            )

    def _acknowledge(self) -> str:
        if not self._chosen():
            raise FiredampError(f"{self._device.key} has no {self._command.kind or 'such'} alarm")
        kinds = [event.kind for event in self._chosen() if not event.acknowledged]
        for kind in kinds:
            self._announce(kind, Change.ACKNOWLEDGED, acknowledged=True)
        return f"acknowledged: {', '.join(kinds)}" if kinds else "already acknowledged"

    def _reset(self) -> str:
        latched = [event for event in self._chosen() if event.latched]
        if not latched:
            raise FiredampError(f"{self._device.key} has no latched alarm")
        if active := [event for event in latched if event.active]:
            raise FiredampError(f"it cannot be reset while its cause stands: {active[0].summary}")
        for event in latched:
            self._announce(event.kind, Change.RESET, latched=False, acknowledged=True)
        return f"reset: {', '.join(event.kind for event in latched)}"

    def _shelve(self) -> str:
        command, longest = self._command, self._device.config.max_shelve_s
        assert command.kind is not None  # The schema requires both.
        assert command.duration_s is not None
        if command.duration_s > longest:
            raise FiredampError(f"an alarm can be shelved for {duration(longest)} at most")
        alarm = self._device.alarm(command.kind)
        alarm.shelved_until = self._now + round(1000 * command.duration_s)
        alarm.shelving_reason = command.reason
        if alarm.latest:
            self._announce(command.kind, Change.SHELVED)
        return f"{command.kind} is shelved until {to_iso(alarm.shelved_until)}"

    def _unshelve(self) -> str:
        kind = self._command.kind
        if kind is None or self._device.alarm(kind).shelved_until is None:
            raise FiredampError(f"{kind} is not shelved on {self._device.key}")
        self.events += _unshelve(self._device, kind, self._now, self._command.author)
        return f"{kind} is no longer shelved"

    def _out_of_service(self) -> str:
        self._memory.out_of_service = self._command.reason
        return "out of service: its alarms are recorded but not annunciated, and it learns nothing"

    def _in_service(self) -> str:
        if not self._device.set_aside:
            raise FiredampError(f"{self._device.key} is in service")
        self._memory.out_of_service = self._memory.testing_until = None
        return "back in service"

    def _mark_harmless(self) -> str:
        memory, exposure = self._memory, self._memory.exposure
        if self._command.kind not in {None, Kind.LEAK}:
            raise FiredampError("only a leak alarm can be marked harmless")
        if exposure is None or not exposure.peaks:
            raise FiredampError(f"{self._device.key} has no exposure to mark")
        if exposure.saturated:
            raise FiredampError("the sensor was saturated, so the exposure's strength is unknown")
        if len(memory.marks) >= _MOST_MARKS:
            raise FiredampError(f"a device can have {_MOST_MARKS} marks: revoke one first")
        memory.marks_made += 1
        listed = HarmlessMark(
            id=f"mark-{memory.marks_made}",
            time=self._now,
            author=self._command.author,
            reason=self._command.reason or "",
            channels=sorted(exposure.peaks),
            strength=round(exposure.strength, 1),
            duration_s=round(exposure.lasted),
        )
        memory.marks.append(Mark(listed, copy.deepcopy(exposure)))
        self._device.alarm(Kind.LEAK).least_severity = Severity.LOW
        exposures.apply_marks(self._device)
        self._settle(Kind.LEAK)
        return (
            f"{listed.id}: exposures of {', '.join(listed.channels)} up to {listed.strength:g} "
            f"thresholds and {duration(listed.duration_s)} will be of low severity"
        )

    def _revoke_mark(self) -> str:
        kept = [mark for mark in self._memory.marks if mark.listed.id != self._command.mark]
        if len(kept) == len(self._memory.marks):
            raise FiredampError(f"{self._device.key} has no mark {self._command.mark}")
        self._memory.marks = kept
        exposures.apply_marks(self._device)
        self._settle(Kind.LEAK)
        return f"{self._command.mark} is revoked"

    def _start_test(self) -> str:
        seconds = self._command.duration_s or _USUAL_TEST_S
        if seconds > _LONGEST_TEST_S:
            raise FiredampError(f"a test can last {duration(_LONGEST_TEST_S)} at most")
        self._memory.testing_until = self._now + round(1000 * seconds)
        self._memory.test_recorded = False
        return f"alarms are set aside until {to_iso(self._memory.testing_until)}"

    def _bump_test(self) -> str:
        self._channels()
        self._record()
        faults = self._device.alarm(Kind.FAULT).reasons
        if self._command.passed:
            faults.pop("bump_test", None)
            self._memory.calibration_due = self._memory.calibration_due or self._next_due()
        else:
            summary = "The sensor failed its bump test, and needs calibrating"
            faults["bump_test"] = Reason("bump_test", self._command.channel, Severity.HIGH, summary)
        self._settle(Kind.FAULT, summary="The sensor passed its bump test")
        return f"recorded a {'passed' if self._command.passed else 'failed'} bump test"

    def _calibrate(self) -> str:
        self._renew()
        self._memory.calibration_due = self._next_due()
        self._device.alarm(Kind.DRIFT).reasons.pop("calibration_due", None)
        self._device.alarm(Kind.FAULT).reasons.pop("bump_test", None)
        self._settle(Kind.LEAK, Kind.DRIFT, Kind.FAULT, summary="The sensor was calibrated")
        return f"recorded; the next calibration is due on {to_iso(self._next_due())[:10]}"

    def _rebaseline(self) -> str:
        self._renew()
        self._settle(Kind.LEAK, Kind.DRIFT, summary="The sensor was moved or replaced")
        return "recorded; the device is learning its baseline afresh"

    def _next_due(self) -> int:
        return self._now + round(DAY_MS * self._device.config.calibration_interval_days)

    def _channels(self) -> list[Channel]:
        wanted, device = self._command.channel, self._device
        watched = [channel for channel in device.channels.values() if channel.track != NONE]
        chosen = [channel for channel in watched if wanted in {None, channel.name}]
        if wanted and not chosen:
            raise FiredampError(f"{device.key} has no gas channel {wanted!r}")
        return chosen

    def _renew(self) -> None:
        channels = self._channels()
        self._record()
        newest_ms = self._detector.newest_ms(self._device.row) or 0
        self._device.note_reported(Kind.LEAK, 0, newest_ms)  # Older readings had another baseline.
        for channel in channels:
            self._detector.restart(channel)
            forget_learning(self._device, channel.name)

    def _record(self) -> None:
        command, memory = self._command, self._memory
        details = command.model_dump(include=set(Maintenance.model_fields) - {"time"})
        record = Maintenance(time=self._now, **details)
        memory.maintenance = [*memory.maintenance[1 - _KEPT_RECORDS :], record]
        if memory.testing_until is not None and command.action is not Action.REBASELINE:
            memory.testing_until, memory.test_recorded = self._now + _TEST_GAS_CLEARS_MS, True


def forget_learning(device: WatchedDevice, channel: str, *, every_kind: bool = False) -> None:
    """Drop the drift history and the reasons that rest on a channel's old baseline."""
    device.memory.drift.pop(channel, None)
    for kind in Kind if every_kind else (Kind.LEAK, Kind.DRIFT):
        alarm = device.alarm(kind)
        alarm.reasons = {name: one for name, one in alarm.reasons.items() if one.channel != channel}


def sync_service(
    device: WatchedDevice, detector: Detector, wall_ms: int, author: str | None = None
) -> list[AlarmEvent]:
    """Make the kernels and the alarms follow whether the device is in service."""
    aside = device.set_aside is not None
    detector.devices[device.row]["paused"] = aside
    events = []
    for kind, alarm in device.memory.alarms.items():
        latest = alarm.latest
        if latest and latest.out_of_service != aside and (latest.standing or not aside):
            # What ended out of service needs no answer; what still stands does.
            fields = {} if aside else {"acknowledged": not latest.standing}
            change = Change.OUT_OF_SERVICE if aside else Change.IN_SERVICE
            events.append(device.announce(kind, change, wall_ms, author=author, **fields))
    return events


def _unshelve(
    device: WatchedDevice, kind: Kind, wall_ms: int, author: str | None
) -> list[AlarmEvent]:
    alarm = device.alarm(kind)
    alarm.shelved_until = alarm.shelving_reason = None
    if alarm.latest is None:
        return []
    answered = not alarm.latest.standing
    return [device.announce(kind, Change.UNSHELVED, wall_ms, author=author, acknowledged=answered)]


def run_timers(device: WatchedDevice, detector: Detector, wall_ms: int) -> list[AlarmEvent]:
    """End what has expired, escalate what nobody has answered, and note a due calibration."""
    memory, events = device.memory, []
    if memory.testing_until is not None:
        gone = memory.test_recorded and not any(map(device.is_active, (Kind.LEAK, Kind.LIMIT)))
        if gone or wall_ms >= memory.testing_until:
            memory.testing_until = None
            events += sync_service(device, detector, wall_ms)
    for kind, alarm in memory.alarms.items():
        if alarm.shelved_until is not None and wall_ms >= alarm.shelved_until:
            events += _unshelve(device, kind, wall_ms, None)
        if alarm.escalate_at == 0:
            alarm.escalate_at = wall_ms + round(1000 * device.config.escalate_after_s)
        elif alarm.latest and alarm.escalate_at and wall_ms >= alarm.escalate_at:
            events.append(_escalate(device, alarm.latest, wall_ms))
    if (due := _pending_calibration(device)) is not None and wall_ms >= due:
        summary = f"Calibration was due on {to_iso(due)[:10]}"
        reason = Reason("calibration_due", None, Severity.LOW, summary, {"due": to_iso(due)})
        device.alarm(Kind.DRIFT).reasons[reason.code] = reason
        events += device.settle(Kind.DRIFT, wall_ms)
    return events


def _escalate(device: WatchedDevice, unanswered: AlarmEvent, wall_ms: int) -> AlarmEvent:
    """Announce an alarm once more, at high severity or above."""
    event = device.announce(
        unanswered.kind,
        Change.ESCALATED,
        wall_ms,
        severity=worst(Severity.HIGH, unanswered.severity),
        summary=f"Unanswered for {duration(device.config.escalate_after_s)}: {unanswered.summary}",
    )
    alarm = device.alarm(event.kind)
    alarm.escalate_at, alarm.least_severity = None, worst(Severity.HIGH, alarm.least_severity)
    return event


def _pending_calibration(device: WatchedDevice) -> int | None:
    alarm = device.memory.alarms.get(Kind.DRIFT)
    return None if alarm and "calibration_due" in alarm.reasons else device.memory.calibration_due


def next_timer(device: WatchedDevice) -> int | None:
    """The wall time at which `run_timers` next has something to do."""
    memory = device.memory
    times = [_pending_calibration(device), None if memory.testing_until is None else 0]
    for alarm in memory.alarms.values():
        times += [alarm.shelved_until, alarm.escalate_at]
    return min((time for time in times if time is not None), default=None)
