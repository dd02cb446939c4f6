"""What each of an operator's commands does to one device."""

import copy
from collections.abc import Callable

from firedamp.alarms import device_state, exposures, past_exposures, service_state
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import GasTest, Mark
from firedamp.alarms.upkeep import Upkeep
from firedamp.detection.detector import Detector
from firedamp.domain.errors import FiredampError
from firedamp.domain.phrases import duration
from firedamp_schemas.alarms import AlarmEvent, Change, Kind, Severity
from firedamp_schemas.commands import Action, Command
from firedamp_schemas.state import HarmlessMark
from firedamp_schemas.times import DAY_MS, to_iso

USUAL_TEST_S, _LONGEST_TEST_S = 1800.0, 4 * 3600.0
_REMEMBERED_MS = DAY_MS
"""An alarm that ended longer ago than this is not what an operator means to shelve."""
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
        device, detector, author = self._device, self._detector, self._command.author
        self.events += service_state.review_test(device, detector, self._now, author)
        self.events += service_state.renew_calibrated(device, detector, self._now)
        self.events += service_state.sync_service(device, detector, self._now, author)
        return message

    def _check_alarm_id(self) -> None:
        wanted = self._command.alarm_id
        is_past = self._command.action is Action.MARK_HARMLESS and self._command.exposure
        if wanted and not is_past and all(event.id != wanted for event in self._chosen()):
            raise FiredampError(f"alarm {wanted} is no longer the latest: look at the device again")

    def _chosen(self) -> list[AlarmEvent]:
        kinds = [self._command.kind] if self._command.kind else list(Kind)
        events = [event for kind in kinds if (event := self._device.latest(kind))]
        return [each for each in events if self._command.alarm_id in {None, each.id}]

    def _announce(self, kind: Kind, change: Change, **fields: bool) -> None:
        author = self._command.author
        self.events.append(self._device.repeat(kind, change, self._now, author=author, **fields))

    def _settle_marks(self) -> None:
        exposures.apply_marks(self._device)
        self.events += self._device.settle(Kind.LEAK, self._now, author=self._command.author)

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
        # The schema requires a kind and a duration for this action.
        assert command.kind is not None
        assert command.duration_s is not None
        if command.duration_s > longest:
            raise FiredampError(f"an alarm can be shelved for {duration(longest)} at most")
        latest, newest_ms = self._device.latest(command.kind), self._newest_ms()
        in_advance = not latest or not (latest.standing or newest_ms - latest.time < _REMEMBERED_MS)
        until = self._now + round(1000 * command.duration_s)
        self.events.append(
            self._device.shelve(
                command.kind, self._now, until, command.reason, command.author, in_advance
            )
        )
        seen = self._device.alarm(command.kind).seen
        covered = "it gets worse" if seen else "an alarm is of high or critical severity"
        return f"{command.kind} is shelved until {to_iso(until)}, unless {covered}"

    def _newest_ms(self) -> int:
        return self._detector.newest_ms(self._device.row) or self._now

    def _unshelve(self) -> str:
        kind = self._command.kind
        if kind is None or self._device.alarm(kind).shelved_until is None:
            raise FiredampError(f"{kind} is not shelved on {self._device.key}")
        self.events += self._device.unshelve(kind, self._now, self._command.author)
        return f"{kind} is no longer shelved"

    def _out_of_service(self) -> str:
        self._memory.out_of_service = self._command.reason
        self._memory.taken_out_by, self._memory.taken_out_at = self._command.author, self._now
        return "out of service: its alarms are recorded but not annunciated, and it learns nothing"

    def _in_service(self) -> str:
        if not self._device.set_aside:
            raise FiredampError(f"{self._device.key} is in service")
        device, detector = self._device, self._detector
        self._memory.out_of_service = None
        if test := self._memory.test:
            service_state.close_test(device, detector, test, ended_at=self._now)
            self.events += service_state.review_test(
                device, detector, self._now, self._command.author
            )
        else:
            self.events += service_state.dismiss_gas_that_has_gone(device, detector, self._now)
        if self._memory.test:
            return "back in service once its readings show that the test gas has gone, or stays"
        return "back in service"

    def _mark_harmless(self) -> str:
        memory, exposure = self._memory, self._memory.exposure
        if self._command.kind not in {None, Kind.LEAK}:
            raise FiredampError("only a leak alarm can be marked harmless")
        latest, alarm_id = self._device.latest(Kind.LEAK), self._command.alarm_id
        if (past := self._command.exposure) and not (latest and latest.id == alarm_id):
            exposure = past_exposures.rebuild(self._device, self._detector, past)
        elif latest:
            alarm_id = latest.id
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
            alarm_id=alarm_id,
        )
        memory.marks.append(Mark(listed, copy.deepcopy(exposure)))
        if exposure is memory.exposure:
            self._device.alarm(Kind.LEAK).least_severity = Severity.LOW
        self._settle_marks()
        return (
            f"{listed.id}: exposures of {', '.join(listed.channels)} up to {listed.strength:g} "
            f"thresholds and {duration(listed.duration_s)} will be of low severity"
        )

    def _revoke_mark(self) -> str:
        kept = [mark for mark in self._memory.marks if mark.listed.id != self._command.mark]
        if len(kept) == len(self._memory.marks):
            raise FiredampError(f"{self._device.key} has no mark {self._command.mark}")
        self._memory.marks = kept
        self._settle_marks()
        return f"{self._command.mark} is revoked"

    def _revoke_habit(self) -> str:
        name, wanted = self._command.channel, self._command.habit
        if channel := self._device.channels.get(name or ""):
            for habit in self._detector.habits(channel):
                if device_state.habit_id(habit) == wanted:
                    self._detector.revoke_habit(channel, habit.number)
                    return f"{wanted} of {name} is revoked: such rises will raise leak alarms"
        raise FiredampError(f"{self._device.key} has no {wanted} on a channel {name!r}")

    def _start_test(self) -> str:
        seconds = self._command.duration_s or USUAL_TEST_S
        if seconds > _LONGEST_TEST_S:
            raise FiredampError(f"a test can last {duration(_LONGEST_TEST_S)} at most")
        self._memory.test = GasTest(until=self._now + round(1000 * seconds))
        return f"alarms are set aside until {to_iso(self._memory.test.until)}"

    def _bump_test(self) -> str:
        return self._keep_up(Upkeep.bump_test)

    def _calibrate(self) -> str:
        return self._keep_up(Upkeep.calibrate)

    def _rebaseline(self) -> str:
        return self._keep_up(Upkeep.rebaseline)

    def _swap_sensor(self) -> str:
        return self._keep_up(Upkeep.swap_sensor)

    def _keep_up(self, record: Callable[[Upkeep], str]) -> str:
        upkeep = Upkeep(self._device, self._detector, self._command, self._now)
        message = record(upkeep)
        self.events += upkeep.events
        return message
