"""Sorts the messages that the stream service receives, and makes the panel's inputs of them."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic import BaseModel, ValidationError

from firedamp.alarms.inputs import (
    CommandRequest,
    Input,
    NewSignatures,
    Presence,
    Ranges,
    ReportedFault,
)
from firedamp.domain.errors import first_problem
from firedamp.domain.messages import Message
from firedamp.domain.time import now_ms
from firedamp.payloads.decoder import Decoded, Decoder
from firedamp.runtime.health import Monitor
from firedamp.state.surroundings import Surroundings
from firedamp_schemas import topics
from firedamp_schemas.commands import Command, CommandResult
from firedamp_schemas.health import Health
from firedamp_schemas.names import SERVICES_SITE, DeviceKey
from firedamp_schemas.signatures import Signatures

log = logging.getLogger(__name__)

BROKER_DROPS = "$SYS/broker/publish/messages/dropped"
_MOST_AHEAD_MS = 2_000
_INTERNAL = re.compile(rf"{topics.ROOT}/[^/]*/(signatures|[^/]*/(commands|health|alarms/[^/]*))")


@dataclass
class Routed:
    decoded: Decoded
    inputs: list[Input] = field(default_factory=list)
    reports: list[Health] = field(default_factory=list)
    retained_alarms: list[Message] = field(default_factory=list)
    refusals: list[tuple[DeviceKey, CommandResult]] = field(default_factory=list)


class _HasId(BaseModel):
    id: str


class Router:
    def __init__(self, decoder: Decoder, monitor: Monitor, surroundings: Surroundings) -> None:
        self._decoder = decoder
        self._monitor = monitor
        self._surroundings = surroundings
        self._last_command_ms = 0
        devices = topics.devices_of(monitor.sites)
        services = [DeviceKey(SERVICES_SITE, topics.ANY)] if monitor.sites else []
        self.filters = [
            *decoder.filters,
            *(topics.commands(key) for key in devices + services),
            *(topics.signatures(key.site) for key in devices),
        ]
        self.qos0_filters = [
            *(topics.alarm(key, topics.ANY) for key in devices),
            topics.health(topics.ANY),
            BROKER_DROPS,
        ]

    def route(self, messages: list[Message]) -> Routed:
        from_devices: list[Message] = []
        others: list[Message] = []
        for message in messages:
            (others if _is_internal(message.topic) else from_devices).append(message)
        routed = Routed(decoded := self._decoder.decode(from_devices))
        routed.inputs += _device_inputs(decoded, now_ms())
        for message in others:
            if message.payload:  # An empty one only clears a retained topic.
                try:
                    self._route_internal(message, routed)
                except ValueError as error:
                    self._monitor.count("ignored")
                    cause = first_problem(error) if isinstance(error, ValidationError) else error
                    log.debug("ignored a message on %r: %s", message.topic, cause)
        return routed

    def _route_internal(self, message: Message, routed: Routed) -> None:
        match message.topic.split("/"):
            case [_, site, device, "commands"] if not message.retained:
                self._route_command(DeviceKey(site, device), message, routed)
            case [_, site, "signatures"]:
                signatures = Signatures.model_validate_json(message.payload)
                routed.inputs.append(NewSignatures(site=site, signatures=signatures))
            case [_, _, _, "health"]:
                routed.reports.append(Health.model_validate_json(message.payload))
            case [_, _, _, "alarms", _] if message.retained:
                routed.retained_alarms.append(message)
            case ["$SYS", *_]:
                self._note_drops(int(message.payload))

    def _route_command(self, key: DeviceKey, message: Message, routed: Routed) -> None:
        try:
            command = Command.model_validate_json(message.payload)
        except ValidationError as error:
            command_id = _HasId.model_validate_json(message.payload).id
            refusal = CommandResult(id=command_id, ok=False, message=first_problem(error))
            routed.refusals.append((key, refusal))
        else:
            routed.inputs.append(
                CommandRequest(device=key, command=command, wall_ms=self._command_time())
            )

    def _command_time(self) -> int:
        """Give each command its own millisecond, since the store merges points of the same time."""
        wall_ms = now_ms()
        self._last_command_ms = max(
            wall_ms, min(self._last_command_ms + 1, wall_ms + _MOST_AHEAD_MS)
        )
        return self._last_command_ms

    def _note_drops(self, total: int) -> None:
        before, self._surroundings.broker_drops = self._surroundings.broker_drops, total
        if before is not None and total > before:
            self._monitor.mishap(
                "gap",
                f"the broker dropped {total - before:,} messages from a full queue, "
                "so readings may have gone unjudged; raise its max_queued_messages",
            )


def _is_internal(topic: str) -> bool:
    if topic.endswith("/readings"):
        return False
    return topic == BROKER_DROPS or _INTERNAL.fullmatch(topic) is not None


def _device_inputs(decoded: Decoded, wall_ms: int) -> Iterator[Input]:
    for key, ranges in decoded.ranges.items():
        yield Ranges(device=key, ranges=ranges)
    yield from decoded.batches
    for key, summary in decoded.clocks.items():
        yield ReportedFault(device=key, cause="clock", summary=summary, wall_ms=wall_ms)
    for key, summary in decoded.faults.items():
        yield ReportedFault(device=key, cause="device", summary=summary, wall_ms=wall_ms)
    for key, online in decoded.presence:
        yield Presence(device=key, online=online, wall_ms=wall_ms)
