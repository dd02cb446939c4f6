"""Everything that can change the alarm panel's state, in a form that can be journalled."""

from typing import Annotated, Literal, NamedTuple, assert_never

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from firedamp.alarms.decisions import decisions_of
from firedamp.alarms.panel import AlarmPanel
from firedamp.alarms.recovery import Lesson
from firedamp.domain.readings import Readings
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.commands import Action, Command, CommandResult
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.signatures import Signatures
from firedamp_schemas.state import Maintenance


class Tick(BaseModel):
    kind: Literal["tick"] = "tick"
    wall_ms: int
    listened_s: float


class CommandRequest(BaseModel):
    kind: Literal["order"] = "order"  # As the first release wrote it in its journal.
    device: DeviceKey
    command: Command
    wall_ms: int


class ReportedFault(BaseModel):
    kind: Literal["fault"] = "fault"
    device: DeviceKey
    cause: str
    summary: str | None
    wall_ms: int


class Presence(BaseModel):
    kind: Literal["presence"] = "presence"
    device: DeviceKey
    online: bool
    wall_ms: int


class Ranges(BaseModel):
    kind: Literal["ranges"] = "ranges"
    device: DeviceKey
    ranges: dict[str, tuple[float, float]]


class NewSignatures(BaseModel):
    kind: Literal["signatures"] = "signatures"
    site: str
    signatures: Signatures


class Orphan(BaseModel):
    """An alarm that the broker retains, and of which the worker knows nothing."""

    kind: Literal["orphan"] = "orphan"
    event: AlarmEvent


class Relearned(BaseModel):
    """What the stored readings taught of a device: nothing, if there were none."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    kind: Literal["relearned"] = "relearned"
    lesson: Lesson
    record: bytes | None


class Seed(BaseModel):
    """What an import has learned of a device."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    kind: Literal["seed"] = "seed"
    device: DeviceKey
    record: bytes


_Described = (
    Orphan
    | Relearned
    | Seed
    | Tick
    | CommandRequest
    | ReportedFault
    | Presence
    | Ranges
    | NewSignatures
)
_ADAPTER: TypeAdapter[_Described] = TypeAdapter(Annotated[_Described, Field(discriminator="kind")])
Input = Readings | _Described


class CommandAnswer(NamedTuple):
    request: CommandRequest
    result: CommandResult
    is_repeat: bool
    record: Maintenance | None = None
    """What it added to the device's upkeep."""
    decisions: str | None = None
    """Those that stand for the device after it."""

    @property
    def renamed_to(self) -> DeviceKey | None:
        command = self.request.command
        if (
            command.action is Action.RENAME
            and command.name
            and self.result.ok
            and not self.is_repeat
        ):
            return DeviceKey(self.request.device.site, command.name)
        return None


class PanelOutput(NamedTuple):
    events: list[AlarmEvent]
    answers: list[CommandAnswer]


def feed(panel: AlarmPanel, item: Input, output: PanelOutput) -> None:
    """Give the panel one input, and add what it says to `output`."""
    events = output.events
    match item:
        case Readings():
            events += panel.observe(item)
        case Tick():
            events += panel.tick(item.wall_ms, item.listened_s)
        case CommandRequest():
            _carry_out(panel, item, output)
        case ReportedFault():
            events += panel.set_fault(item.device, item.cause, item.summary, item.wall_ms)
        case Presence():
            events += panel.set_presence(item.device, item.online, item.wall_ms)
        case Ranges():
            panel.set_ranges(item.device, item.ranges)
        case NewSignatures():
            panel.use_signatures(item.site, item.signatures)
        case Orphan():
            events += [item.event] if panel.recovery.adopt(item.event) else []
        case Relearned():
            if item.record:
                panel.recovery.relearn(item.lesson, item.record)
        case Seed():
            panel.recovery.seed(item.device, item.record)
        case _:
            assert_never(item)


def _carry_out(panel: AlarmPanel, item: CommandRequest, output: PanelOutput) -> None:
    is_repeat = panel.earlier_answer(item.device, item.command) is not None
    result, caused = panel.apply(item.device, item.command, item.wall_ms)
    upkeep = panel.state(item.device).maintenance[-1:]
    record = next((one for one in upkeep if (one.entered or one.time) == item.wall_ms), None)
    answer = CommandAnswer(item, result, is_repeat, record)
    if result.ok:
        decisions = decisions_of(panel.recovery, answer.renamed_to or item.device)
        answer = answer._replace(decisions=decisions)
    output.answers.append(answer)
    output.events.extend(caused)


def encode(item: Input) -> bytes:
    return item.to_bytes() if isinstance(item, Readings) else _ADAPTER.dump_json(item)


def decode(data: bytes) -> Input:
    return _ADAPTER.validate_json(data) if data.startswith(b"{") else Readings.from_bytes(data)
