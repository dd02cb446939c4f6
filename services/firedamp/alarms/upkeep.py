"""Bump tests, calibrations, swaps and new baselines. Each is for the channels that it names."""

from firedamp.alarms import device_state, present, register, service_state
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import Reason
from firedamp.detection.detector import Detector
from firedamp.detection.tables import Channel
from firedamp.domain.errors import FiredampError
from firedamp.domain.phrases import number
from firedamp_schemas.alarms import AlarmEvent, Kind, Severity
from firedamp_schemas.commands import DEFAULT_TOLERANCE_PERCENT, Action, Command
from firedamp_schemas.state import Maintenance
from firedamp_schemas.times import DAY_MS, MINUTE_MS, to_iso

_CLOCK_TOLERANCE_MS = 5 * MINUTE_MS
_SPANNED_IN_FRESH_AIR = frozenset({"o2", "co2"})


class Upkeep:
    """One record on one device. A refusal is a `FiredampError`, raised before anything changes."""

    def __init__(
        self, device: WatchedDevice, detector: Detector, command: Command, wall_ms: int
    ) -> None:
        self.events: list[AlarmEvent] = []
        self._device, self._memory, self._detector = device, device.memory, detector
        self._command, self._now = command, wall_ms
        channels = device.channels.items()
        self._watched = {name: one for name, one in channels if one.description.role.watched}
        self._chosen = [name for name in self._watched if command.channel in {None, name}]
        if command.channel and not self._chosen:
            raise FiredampError(f"{device.key} has no gas channel {command.channel!r}")
        self._is_backdated = command.performed_at is not None
        self._done_ms = min(command.performed_at or wall_ms, wall_ms)
        if (command.performed_at or 0) > wall_ms + _CLOCK_TOLERANCE_MS:
            raise FiredampError("a record cannot be dated in the future")

    def bump_test(self) -> str:
        failure = self._lack_of_response(self._command.as_found)
        passed = bool(self._command.passed) and not failure
        self._record(passed=passed)
        if self._is_last_word():
            if passed:
                self._end_failures("bump_test", ending="The sensor passed its bump test")
                self._memory.calibration_due = self._memory.calibration_due or self._next_due()
            else:
                self._fail("bump_test", "failed its bump test, and needs calibrating")
        self._close_test()
        outcome = f"recorded a {'passed' if passed else 'failed'} bump test"
        return f"{outcome}: {failure}" if failure else outcome

    def calibrate(self) -> str:
        command, test = self._command, self._memory.test
        if failure := self._calibration_failure():
            self._record(passed=False)
            if self._is_last_word(Action.CALIBRATE, Action.SWAP_SENSOR):
                self._fail("calibration", f"failed its calibration: {failure}")
            self._close_test()
            return f"recorded a failed calibration: {failure}"
        if not (command.air_is_clean or self._is_backdated):
            present.require_clean_air(self._device, self._chosen, but_test_gas=test is not None)
        self._record(passed=True if command.test_gas else None)
        if not self._is_last_word(Action.CALIBRATE, Action.SWAP_SENSOR):
            return "recorded; a later record sets the next due date"
        self._set_due_date(self._next_due())
        why = "The sensor was calibrated"
        if self._is_backdated:
            self._settle(Kind.DRIFT, why)
        elif test and not command.air_is_clean:
            waiting = self._memory.awaiting_clean_air
            waiting += [name for name in self._chosen if name not in waiting]
            self._settle(Kind.DRIFT, why)
        else:
            self._renew(why)
        if self._is_last_word():
            self._end_failures("bump_test", "calibration", ending=why)
        self._close_test()
        return f"recorded; the next calibration is due on {to_iso(self._next_due())[:10]}"

    def swap_sensor(self) -> str:
        if len(sensors := register.sensors_of(self._device)) > 1 and not self._command.channel:
            raise FiredampError(f"name the channel whose sensor is new: {', '.join(sensors)}")
        if not (self._command.air_is_clean or self._is_backdated):
            present.require_clean_air(self._device, self._chosen)
        self._record(passed=None)
        if not self._is_last_word(Action.CALIBRATE, Action.SWAP_SENSOR):
            return "recorded; a later record sets the next due date"
        why = "The sensor was replaced"
        self._set_due_date(self._done_ms)
        if not self._is_backdated:
            self._renew(why)
        if self._is_last_word():
            self._end_failures("bump_test", "calibration", ending=why)
        return f"recorded the sensor {self._command.serial}, which is now due for calibration"

    def rebaseline(self) -> str:
        if not self._command.air_is_clean:
            present.require_clean_air(self._device, self._chosen)
        self._record(passed=None)
        self._renew("The sensor was moved or replaced")
        return "recorded; the device is learning its baseline afresh"

    def _calibration_failure(self) -> str | None:
        command = self._command
        if command.test_gas is None or command.as_left is None:
            return self._lack_of_response(command.as_left)
        if len({self._watched[name].description.gas for name in self._chosen}) > 1:
            raise FiredampError(
                f"one test gas value cannot hold for {', '.join(self._chosen)}: name the channel"
            )
        tolerance = command.tolerance_percent or DEFAULT_TOLERANCE_PERCENT
        error_percent = 100 * abs(command.as_left / command.test_gas - 1)
        if round(error_percent, 6) <= tolerance:
            return None
        return (
            f"it reads {number(command.as_left)} in test gas of {number(command.test_gas)}, "
            f"which is more than {tolerance:g}% out"
        )

    def _lack_of_response(self, reading: float | None) -> str | None:
        if reading is None:
            return None
        channels = [self._watched[name] for name in self._chosen]
        if reading <= 0 or (channels and all(self._is_clean(one, reading) for one in channels)):
            return f"it reads {number(reading)} in test gas, which is no response"
        return None

    def _is_clean(self, channel: Channel, reading: float) -> bool:
        state = device_state.of_channel(self._device, self._detector, channel)
        if state.gas is None or state.gas in _SPANNED_IN_FRESH_AIR:
            return False
        if state.baseline is None or state.threshold is None:
            return False
        return abs(reading - state.baseline) < abs(state.threshold - state.baseline)

    def _fail(self, code: str, what: str) -> None:
        reasons = self._device.alarm(Kind.FAULT).reasons
        for name in self._chosen or [""]:
            summary = f"{name or 'The sensor'} {what}"
            reasons[f"{code}:{name}"] = Reason(code, name or None, Severity.HIGH, summary)
        self._settle(Kind.FAULT)

    def _end_failures(self, *codes: str, ending: str) -> None:
        alarm, whole_device = self._device.alarm(Kind.FAULT), self._chosen == [*self._watched]
        alarm.reasons = {
            name: reason
            for name, reason in alarm.reasons.items()
            if not (reason.code in codes and (whole_device or reason.channel in self._chosen))
        }
        self._settle(Kind.FAULT, ending)

    def _is_last_word(self, *actions: Action) -> bool:
        """Leave out the channels on which later work is on record, and tell whether any is left."""
        actions = actions or (Action.BUMP_TEST, Action.CALIBRATE, Action.SWAP_SENSOR)
        current = [
            name
            for name in self._chosen or [register.WHOLE_DEVICE]
            if not any(
                one.time > self._done_ms and one.action in actions
                for one in register.records_of(self._device, name)
            )
        ]
        self._chosen = [name for name in self._chosen if name in current]
        return bool(current)

    def _set_due_date(self, due_ms: int) -> None:
        is_whole = not self._command.channel and self._chosen == [*self._watched]
        register.set_due(
            self._memory, [register.WHOLE_DEVICE] if is_whole else self._chosen, due_ms
        )
        if (register.device_due(self._device) or due_ms) > self._now:
            self._device.alarm(Kind.DRIFT).reasons.pop("calibration_due", None)

    def _next_due(self) -> int:
        return self._done_ms + round(DAY_MS * self._device.config.calibration_interval_days)

    def _renew(self, why: str) -> None:
        author = self._command.author
        self.events += service_state.renew(
            self._device, self._detector, self._chosen, self._now, why, author
        )

    def _settle(self, kind: Kind, ending: str | None = None) -> None:
        author = self._command.author
        self.events += self._device.settle_all([kind], self._now, ending=ending, author=author)

    def _close_test(self) -> None:
        if (test := self._memory.test) and not self._is_backdated:
            service_state.close_test(self._device, self._detector, test)

    def _record(self, *, passed: bool | None) -> None:
        details = self._command.model_dump(include=set(Maintenance.model_fields) - {"passed"})
        entered = self._now if self._is_backdated else None
        record = Maintenance(time=self._done_ms, entered=entered, passed=passed, **details)
        if not (record.serial or self._is_backdated) and len(self._chosen) == 1:
            entry = register.entries(self._device).get(self._chosen[0])
            record.serial = entry.serial if entry else None
        self._memory.maintenance.append(record)
