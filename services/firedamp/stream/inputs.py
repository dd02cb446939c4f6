"""Everything that can change the detector's state, in a form that can be journalled."""

from typing import Annotated, Literal, NamedTuple, assert_never

from pydantic import BaseModel, Field, TypeAdapter

from firedamp.detection.detector import Detector
from firedamp.readings import Readings
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.commands import Command, CommandResult
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.signatures import Signatures


class Tick(BaseModel):
    kind: Literal["tick"] = "tick"
    wall_ms: int
    listened_s: float


class Order(BaseModel):
    kind: Literal["order"] = "order"
    device: DeviceKey
    command: Command
    wall_ms: int


class Fault(BaseModel):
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


_Described = Tick | Order | Fault | Presence | Ranges | NewSignatures
_ADAPTER: TypeAdapter[_Described] = TypeAdapter(Annotated[_Described, Field(discriminator="kind")])
Input = Readings | _Described


class Answer(NamedTuple):
    order: Order
    result: CommandResult
    is_repeat: bool


class Outcome(NamedTuple):
    events: list[AlarmEvent]
    answers: list[Answer]


def feed(detector: Detector, item: Input, outcome: Outcome) -> None:
    """Give the detector one input, and add what it says to `outcome`."""
    events = outcome.events
    match item:
        case Readings():
            events += detector.observe(item)
        case Tick():
            events += detector.tick(item.wall_ms, item.listened_s)
        case Order():
            is_repeat = detector.earlier_answer(item.device, item.command) is not None
            result, caused = detector.apply(item.device, item.command, item.wall_ms)
            outcome.answers.append(Answer(item, result, is_repeat))
            events += caused
        case Fault():
            events += detector.set_fault(item.device, item.cause, item.summary, item.wall_ms)
        case Presence():
            events += detector.set_presence(item.device, item.online, item.wall_ms)
        case Ranges():
            detector.set_ranges(item.device, item.ranges)
        case NewSignatures():
            detector.use_signatures(item.site, item.signatures)
        case _:
            assert_never(item)


def encode(item: Input) -> bytes:
    return item.to_bytes() if isinstance(item, Readings) else _ADAPTER.dump_json(item)


def decode(data: bytes) -> Input:
    return _ADAPTER.validate_json(data) if data.startswith(b"{") else Readings.from_bytes(data)
