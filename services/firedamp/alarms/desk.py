"""Takes operators' commands: each is carried out once, and answered."""

from firedamp.alarms import present
from firedamp.alarms.commands import Operation
from firedamp.alarms.devices import WatchedDevices
from firedamp.alarms.faults import DeviceFaults
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import Answer, DeviceMemory
from firedamp.alarms.recovery import Recovery
from firedamp.alarms.renaming import Renaming
from firedamp.detection.detector import Detector
from firedamp.domain.errors import FiredampError
from firedamp_schemas.alarms import AlarmEvent, Change, Kind
from firedamp_schemas.commands import Action, Command, CommandResult
from firedamp_schemas.names import DeviceKey

_KEPT_ANSWERS = 1000


class CommandDesk:
    def __init__(
        self, watched: WatchedDevices, detector: Detector, faults: DeviceFaults, recovery: Recovery
    ) -> None:
        self._renaming = Renaming(watched, detector, recovery)
        self._watched, self._detector, self._faults = watched, detector, faults

    def earlier_answer(self, key: DeviceKey, command: Command) -> CommandResult | None:
        site = self._watched.sites.get(key.site)
        answer = site.answers.get(_answer_name(key, command)) if site else None
        return answer.result if answer else None

    def apply(
        self, key: DeviceKey, command: Command, wall_ms: int
    ) -> tuple[CommandResult, list[AlarmEvent]]:
        if earlier := self.earlier_answer(key, command):
            return earlier, []
        try:
            message, events = self._carry_out(key, command, wall_ms)
        except FiredampError as refusal:
            result, events = CommandResult(id=command.id, ok=False, message=str(refusal)), []
        else:
            result = CommandResult(id=command.id, ok=True, message=message)
        if site := self._watched.sites.get(key.site):
            kept = [item for item in site.answers.items() if item[1].expires >= wall_ms]
            site.answers = dict(kept[1 - _KEPT_ANSWERS :])
            site.answers[_answer_name(key, command)] = Answer(result, command.expires)
        return result, events

    def _carry_out(
        self, key: DeviceKey, command: Command, wall_ms: int
    ) -> tuple[str, list[AlarmEvent]]:
        if wall_ms > command.expires:
            raise FiredampError("the command expired before it arrived")
        if command.action is Action.NAME:
            return self._name(key.site, command, wall_ms)
        device = self._watched.devices.get(key)
        if device is None or present.is_forgotten(device, self._detector):
            raise FiredampError(f"there is no device {key}")
        present.restate_reasons(device, self._detector)
        if command.action is Action.FORGET:
            return self._forget(device, command, wall_ms)
        if command.action is Action.RENAME:
            return self._rename(device, command, wall_ms)
        operation = Operation(device, self._detector, command, wall_ms)
        return operation.run(), operation.events

    def _name(self, site: str, command: Command, wall_ms: int) -> tuple[str, list[AlarmEvent]]:
        memory, signature = self._watched.sites.get(site), command.signature or ""
        published = memory.signatures.signatures if memory and memory.signatures else []
        if memory is None or signature not in {*memory.gas_names, *(one.id for one in published)}:
            raise FiredampError(f"site {site} has no signature {signature}")
        memory.gas_names[signature] = command.name or signature
        events = []
        for key, device in sorted(self._watched.devices.items()):
            exposure = device.memory.exposure
            if key.site == site and exposure and exposure.signature == signature:
                events += device.settle(Kind.LEAK, wall_ms, news=True, author=command.author)
        return f"{signature} is now called {command.name}", events

    def _forget(
        self, device: WatchedDevice, command: Command, wall_ms: int
    ) -> tuple[str, list[AlarmEvent]]:
        if device.profile and device.profile.key == device.key:
            raise FiredampError(f"{device.key} is in the inventory: take it out of there first")
        is_reporting = not present.is_silent(device, self._detector)
        in_gas = is_reporting and present.gas_reasons(device) and not command.air_is_clean
        events = _end_alarms(device, "The device was removed", command, wall_ms)
        if in_gas:  # If the device goes on reporting, it must not learn the gas as clean air.
            device.memory = DeviceMemory(forgotten=True)
            present.await_afresh(device, self._detector)
            return f"{device.key} is forgotten; if it reports gas again, its alarm returns", events
        self._watched.remove(device)
        return f"{device.key} is forgotten", events + self._faults.after_removal(device, wall_ms)

    def _rename(
        self, device: WatchedDevice, command: Command, wall_ms: int
    ) -> tuple[str, list[AlarmEvent]]:
        key = DeviceKey(device.key.site, command.name or "")
        self._renaming.check(device, key)
        ended = _end_alarms(device, f"The device is now {key.device}", command, wall_ms)
        # Gas is raised under the new name first, so that its incident never seems to end.
        events = self._renaming.hand_down(device, key, wall_ms) + ended
        message = f"{device.key} is now {key}; its stored history follows shortly"
        return message, events + self._faults.after_removal(device, wall_ms)


def _end_alarms(
    device: WatchedDevice, summary: str, command: Command, wall_ms: int
) -> list[AlarmEvent]:
    ended = {"active": False, "latched": False, "acknowledged": True, "shelved_until": None}
    fields = {"summary": summary, "author": command.author, **ended}
    return [
        device.announce(kind, Change.CLEARED if latest.active else Change.RESET, wall_ms, **fields)
        for kind in Kind
        if (latest := device.latest(kind)) and latest.needs_attention
    ]


def _answer_name(key: DeviceKey, command: Command) -> str:
    return f"{key.device}/{command.id}"
