"""A Sparkplug host that only listens, apart from asking for rebirths."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from firedamp.domain.messages import Message
from firedamp.payloads.memory import DecoderMemory
from firedamp.payloads.registry import MAX_DEVICES
from firedamp.payloads.sources import Source
from firedamp.payloads.sparkplug.metrics import Birth
from firedamp.payloads.sparkplug.node import EdgeNode
from firedamp.payloads.sparkplug.placement import Placement
from firedamp.payloads.sparkplug.protocol import (
    NAMESPACE,
    Address,
    MessageType,
    parse_payload,
    parse_topic,
    rebirth_request,
)
from firedamp.payloads.sparkplug.standing import Change, StandingValues
from firedamp.payloads.values import FAILURES, PayloadError, reason_for
from firedamp.payloads.vendors.word_faults import WordFaults
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.readings import Status

BIRTH_WAIT_MS = 5_000
_MOST_WAITING_BYTES = 16_000_000
_BIRTHS = {MessageType.NODE_BIRTH, MessageType.DEVICE_BIRTH}
_UNKNOWN_ALIAS = "it uses an alias that no birth has declared; the node is asked for its births"

Refusal = tuple[Message, str, DeviceKey | None]
"""A message that was not read in full, the reason, and the device that loses by it."""


class SparkplugHost:
    """`translate` takes the messages. A service also calls `attend` about once a second."""

    def __init__(
        self,
        sources: Sequence[Source],
        sites: Sequence[str],
        faults: WordFaults,
        memory: DecoderMemory,
    ) -> None:
        self.new_births: dict[tuple[str, str, str], bytes] = {}
        """By sender and oldest first, for the service to keep, and to `restore` after a restart."""
        self._placements = [Placement(source, sites, faults) for source in sources]
        self.filters = [one for each in self._placements for one in each.filters]
        self._nodes: dict[Address, EdgeNode] = {}
        self._devices: dict[DeviceKey, StandingValues] = {}
        self._senders: dict[Address, bool] = {}
        """Whether each has been given its time to send a birth."""
        self._memory = memory
        self._waiting_bytes = 0
        self._resumed_ms: int | None = 0
        """When data from before a restart began to wait anew. None until the node can be asked."""
        self._is_attended = False
        self._caught_up_ms: int | None = None
        self._out: list[Message] = []
        self._refusals: list[Refusal] = []

    def restore(self, births: Iterable[tuple[str, str, str, bytes]]) -> None:
        """Aliases from before a restart let the messages that the broker has queued be read."""
        self._is_attended = True
        for *names, data in births:
            sender = Address(*names)
            if self._site_of(sender):
                with suppress(PayloadError):  # The node is asked for its births anyway.
                    self._node(sender).births[sender.device] = Birth(parse_payload(data))
        for message in self._memory.recall_waiting():
            if (parsed := parse_topic(message.topic)) and self._site_of(parsed[1]):
                self._hold(self._node(parsed[1]), parsed[1], message)
                self._resumed_ms = None

    def reconnected(self) -> None:
        for node in self._nodes.values():
            node.doubt()

    def attend(self, now_ms: int) -> list[tuple[str, bytes]]:
        """Say that all messages up to now are in hand, and get the requests to publish.

        The next `translate` then repeats the values that stand.
        """
        self._caught_up_ms = now_ms
        nodes = self._nodes.items()
        return [
            rebirth_request(name, now_ms) for name, node in nodes if node.should_be_asked(now_ms)
        ]

    def translate(self, messages: Sequence[Message]) -> tuple[list[Message], list[Refusal]]:
        """Put Firedamp's own messages in the place of Sparkplug's. Others pass as they are."""
        for message in messages:
            parsed = message.topic.startswith(f"{NAMESPACE}/") and parse_topic(message.topic)
            if not (parsed and message.payload and self._site_of(parsed[1])):
                self._out.append(message)
                continue
            try:
                self._take(*parsed, message)
            except FAILURES as error:
                self._refuse(message, reason_for(error, message.topic), parsed[1])
        if self._caught_up_ms is not None:
            self._let_time_pass(self._caught_up_ms)
        result = self._out, self._refusals
        self._out, self._refusals, self._caught_up_ms = [], [], None
        return result

    def _let_time_pass(self, now_ms: int) -> None:
        if self._resumed_ms is None:
            self._resumed_ms = now_ms
        for name, node in self._nodes.items():
            for device, waiting in list(node.waiting.items()):
                if now_ms - max(waiting[0].arrival_ms, self._resumed_ms) >= BIRTH_WAIT_MS:
                    self._stop_waiting(node, name._replace(device=device))
        for standing in self._devices.values():
            self._out += standing.repeat(now_ms)

    def _site_of(self, sender: Address) -> str | None:
        return next(filter(None, (each.site_of(sender) for each in self._placements)), None)

    def _node(self, sender: Address) -> EdgeNode:
        if sender not in self._senders:
            if len(self._senders) >= MAX_DEVICES:
                raise PayloadError(
                    f"its sender is new, and the limit of {MAX_DEVICES:,} is reached"
                )
            self._senders[sender] = False
            self._nodes.setdefault(sender.of_node, EdgeNode())
        return self._nodes[sender.of_node]

    def _take(self, kind: MessageType, sender: Address, message: Message) -> None:
        payload = parse_payload(message.payload)
        node = self._node(sender)
        if message.retained:  # Its age is unknown.
            node.owes_birth = True
            if kind in _BIRTHS:
                node.births.setdefault(sender.device, Birth(payload))
            return
        if kind is MessageType.NODE_DEATH:
            node.end(payload)
            for device in list(node.waiting):
                self._stop_waiting(node, sender._replace(device=device))
            self._mourn(node.devices.values(), message)
            return
        if kind is MessageType.NODE_BIRTH:
            node.begin(payload)
        node.hear(payload, message)
        if kind in _BIRTHS:
            self._take_birth(node, sender, payload, message)
        elif kind is MessageType.DEVICE_DEATH:
            self._stop_waiting(node, sender)
            self._mourn([each for each in node.devices.values() if each.sender == sender], message)
        elif not self._wait_for_birth(node, sender, message):
            self._read(node, sender, payload, message)

    def _take_birth(self, node: EdgeNode, sender: Address, payload: Any, message: Message) -> None:
        node.births[sender.device] = Birth(payload)
        self.new_births.pop(sender, None)
        self.new_births[sender] = message.payload
        self._stop_waiting(node, sender)
        for standing in node.devices.values():
            if standing.sender == sender:
                standing.lapse()
        self._read(node, sender, payload, message, is_birth=True)

    def _mourn(self, devices: Iterable[StandingValues], message: Message) -> None:
        for standing in devices:
            standing.lapse()
            self._out.append(standing.status(Status.OFFLINE, message.arrival_ms))

    def _wait_for_birth(self, node: EdgeNode, sender: Address, message: Message) -> bool:
        """Data that comes first waits a little, since the birth gives its names and units."""
        if sender.device in node.births:
            return False
        node.owes_birth = True
        if self._senders[sender] or not self._is_attended:
            return False
        self._hold(node, sender, message)
        self._memory.remember_waiting(message)
        if self._waiting_bytes > _MOST_WAITING_BYTES:
            self._stop_waiting(node, sender)
        return True

    def _hold(self, node: EdgeNode, sender: Address, message: Message) -> None:
        node.owes_birth = True
        node.waiting.setdefault(sender.device, []).append(message)
        self._waiting_bytes += len(message.payload)

    def _stop_waiting(self, node: EdgeNode, sender: Address) -> None:
        self._senders[sender] = sender.device not in node.births
        for message in node.waiting.pop(sender.device, []):
            self._waiting_bytes -= len(message.payload)
            self._memory.forget_waiting(message.topic)
            try:
                self._read(node, sender, parse_payload(message.payload), message)
            except FAILURES as error:
                self._refuse(message, reason_for(error, message.topic), sender)

    def _read(
        self,
        node: EdgeNode,
        sender: Address,
        payload: Any,
        message: Message,
        *,
        is_birth: bool = False,
    ) -> None:
        sent_ms = payload.timestamp or message.arrival_ms
        samples, strangers = (node.births.get(sender.device) or Birth()).read(payload, sent_ms)
        node.owes_birth |= bool(strangers)
        if "" in strangers:
            self._refuse(message, _UNKNOWN_ALIAS, sender)
        changes: dict[tuple[DeviceKey, Placement], list[Change]] = defaultdict(list)
        for sample in samples:
            # A birth's values hold now, though their own times are those of their last change.
            dated = (
                sample._replace(time_ms=sent_ms)
                if is_birth and not sample.is_historical
                else sample
            )
            if place := self._locate(sender, sample.name):
                placement, key, field = place
                change = placement.change(dated, key, field)
                if change.values or change.doubt or key in node.devices:
                    changes[key, placement].append(change)
        for (key, placement), some in changes.items():
            if standing := self._claim(node, sender, key, placement, message):
                self._out += standing.take(some, sent_ms, message)

    def _locate(self, sender: Address, metric: str) -> tuple[Placement, DeviceKey, str] | None:
        for placement in self._placements:
            if found := placement.locate(sender, metric):
                return placement, *found
        return None

    def _claim(
        self,
        node: EdgeNode,
        sender: Address,
        key: DeviceKey,
        placement: Placement,
        message: Message,
    ) -> StandingValues | None:
        """A standby node may take a device over, but two live senders are never merged."""
        holder = self._devices.get(key)
        if holder and holder.sender == sender:
            return holder
        if holder and holder.is_live:
            reason = (
                f"{sender} and {holder.sender} would be the same device; "
                'set `device_from = "node-and-device"`, or put {site} in `topic`'
            )
            self._refusals.append((message, reason, key))
            return None
        if holder:
            del self._nodes[holder.sender.of_node].devices[key]
        elif len(self._devices) >= MAX_DEVICES:
            raise PayloadError(f"the device is new, and the limit of {MAX_DEVICES:,} is reached")
        standing = StandingValues(key, sender, placement.repeat_ms)
        self._devices[key] = node.devices[key] = standing
        return standing

    def _refuse(self, message: Message, reason: str, sender: Address) -> None:
        place = self._locate(sender, "")
        self._refusals.append((message, reason, place[1] if place else None))
