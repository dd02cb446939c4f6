"""Turns MQTT messages into readings. ingest and stream each own one decoder."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from firedamp.domain.messages import Message
from firedamp.payloads import native
from firedamp.payloads.collector import Collector, Decoded
from firedamp.payloads.flags import add_verdicts, may_have_flags
from firedamp.payloads.memory import DecoderMemory
from firedamp.payloads.pacing import Pacer
from firedamp.payloads.patterns import without_overlap
from firedamp.payloads.registry import MAX_CHANNELS_PER_DEVICE, KnownDevice, Registry
from firedamp.payloads.sources import Format, Source
from firedamp.payloads.values import FAILURES, PayloadError, load_json, read_presence, reason_for
from firedamp.payloads.vendors.reader import SourceReader, TopicMeaning
from firedamp.payloads.vendors.word_faults import WordFaults
from firedamp_schemas import topics
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.readings import DeviceReport
from firedamp_schemas.times import MINUTE_MS

if TYPE_CHECKING:
    from firedamp.payloads.sparkplug.host import SparkplugHost

__all__ = ["Decoded", "Decoder"]

BACKLOG_AGE_MS = MINUTE_MS
MAX_TOPIC_LENGTH = 1_000
_CACHED_ROUTES = 50_000


class Decoder:
    """Reads the given sites' messages, or every site's if none is given."""

    def __init__(
        self,
        sources: Sequence[Source],
        sites: Sequence[str],
        memory: DecoderMemory,
        *,
        stores: bool = False,
        max_channels: int = MAX_CHANNELS_PER_DEVICE,
    ) -> None:
        """A decoder that `stores` leaves out provisional readings, which will come again dated."""
        self._stores = stores
        self._sites = frozenset(sites)
        self._memory = memory
        self._registry = Registry(max_channels)
        self._pacer = Pacer(memory)
        self._native_topics: dict[str, KnownDevice] = {}
        faults = WordFaults(memory)
        plugs = [source for source in sources if source.format is Format.SPARKPLUG]
        self.sparkplug = _sparkplug_host(plugs, sites, faults, memory) if plugs else None
        readers = (SourceReader(source, faults) for source in sources if source not in plugs)
        self._readers = [reader for reader in readers if not sites or reader.may_serve(sites)]
        self._cached_route = lru_cache(_CACHED_ROUTES)(self._find_route)
        own = topics.devices_of(sites)
        self.filters = without_overlap(
            [
                *map(topics.readings, own),
                *map(topics.status, own),
                *(one for reader in self._readers for one in reader.filters),
                *(self.sparkplug.filters if self.sparkplug else ()),
            ]
        )
        """The subscriptions that this decoder needs."""

    def decode(self, messages: Sequence[Message]) -> Decoded:
        """One bad message never affects another. Only a failure of the memory is raised."""
        out = Collector(self._registry, self._memory, self._pacer)
        if self.sparkplug:
            messages, refusals = self.sparkplug.translate(messages)
            for message, reason, key in refusals:
                out.reject(message, reason, key and self._if_well_named(key))
        self._pacer.begin(messages)
        for message in messages:
            try:
                if not message.payload:  # It only clears a retained topic.
                    out.decoded.skipped += 1
                elif device := self._native_topics.get(message.topic):
                    self._read_native(device, message, out)
                else:
                    self._read_by_topic(message, out)
            except FAILURES as error:
                self._reject(message, reason_for(error, message.topic), out)
        return out.finish()

    def _read_by_topic(self, message: Message, out: Collector) -> None:
        if len(message.topic) > MAX_TOPIC_LENGTH:
            raise PayloadError(f"the topic is past the limit of {MAX_TOPIC_LENGTH:,} characters")
        if route := self._cached_route(message.topic):
            self._read_foreign(route, message, out)
            return
        match topics.parse(message.topic):
            case key, "readings" if self._serves(key.site):
                device = self._registry.device(key)
                self._read_native(device, message, out)
                if key in self._registry:
                    self._native_topics[message.topic] = device
            case key, "status" if self._serves(key.site):
                online = read_presence(message.payload)
                self._registry.admit(self._registry.device(key))
                out.decoded.presence.append((key, online))
            case _:
                out.decoded.skipped += 1

    def _serves(self, site: str) -> bool:
        return not self._sites or site in self._sites

    def _reject(self, message: Message, reason: str, out: Collector) -> None:
        route = self._cached_route(message.topic[: MAX_TOPIC_LENGTH + 1])
        match topics.parse(message.topic):
            case key, "readings":
                out.reject(message, reason, self._if_well_named(key))
                # Without a receipt the device would resend a hopeless message for ever.
                if message_id := native.salvage_id(message.payload):
                    out.decoded.receipts.append((key, message_id, False))
            case None if route and not route.is_status:
                key = DeviceKey(route.site, route.device or "")
                out.reject(message, reason, self._if_well_named(key))
            case _:  # No reading is lost with it.
                out.decoded.rejected.append((message, reason))

    def _if_well_named(self, key: DeviceKey) -> DeviceKey | None:
        try:
            return self._registry.device(key).key
        except PayloadError:
            return None

    def _read_native(self, device: KnownDevice, message: Message, out: Collector) -> None:
        document = load_json(message.payload)
        if type(document) is not dict:
            raise PayloadError("the payload must be a JSON object")
        if may_have_flags(message.payload):
            add_verdicts(document)
        message_id = document.get("id")
        if message_id is not None:
            message_id = native.message_id(message_id)
        ranges, faults = document.get("ranges"), document.get("faults")
        same_ranges = ranges is None or ranges == device.ranges_as_sent
        still_sound = faults is None or (faults == {} and device.fault is None)
        report = None if same_ranges and still_sound else native.report(document)

        newest: float | None
        if self._stores and document.get("provisional") is True:
            newest = message.arrival_ms
        elif (newest := out.add_usual(device, document, message, message_id)) is None:
            channels, rows = native.table(document)
            newest = out.add(device, channels, rows, message, message_id)

        if report:
            self._registry.admit(device)
            _note_report(device, report, out.decoded, self._registry.max_channels)
        if message_id is not None:
            is_backlog = newest < message.arrival_ms - BACKLOG_AGE_MS
            out.decoded.receipts.append((device.key, message_id, is_backlog))

    def _find_route(self, topic: str) -> TopicMeaning | None:
        """None for Firedamp's own topics, and for those of no source."""
        if topics.parse(topic):
            return None
        routes = (reader.route(topic) for reader in self._readers)
        return next((route for route in routes if route and self._serves(route.site)), None)

    def _read_foreign(self, route: TopicMeaning, message: Message, out: Collector) -> None:
        if route.is_status:
            self._read_foreign_status(route, message, out)
            return
        tables = route.reader.read(route, message)
        out.decoded.skipped += not tables
        for key, channels, rows in tables:
            try:
                out.add(self._registry.device(key), channels, rows, message)
            except PayloadError as error:  # The message's other devices are not to blame.
                out.reject(message, str(error), self._if_well_named(key))

    def _read_foreign_status(self, route: TopicMeaning, message: Message, out: Collector) -> None:
        """Heed a status only from a device that has sent readings, since lamps send them too."""
        key = DeviceKey(route.site, route.device or "")
        if key in self._registry:
            out.decoded.presence.append((key, read_presence(message.payload)))
        else:
            out.decoded.skipped += 1


def _sparkplug_host(
    sources: Sequence[Source], sites: Sequence[str], faults: WordFaults, memory: DecoderMemory
) -> "SparkplugHost":
    from firedamp.payloads.sparkplug.host import SparkplugHost  # Others do without protobuf.

    return SparkplugHost(sources, sites, faults, memory)


def _note_report(
    device: KnownDevice, report: DeviceReport, decoded: Decoded, most_ranges: int
) -> None:
    if report.ranges is not None:
        device.ranges_as_sent = {name: list(ends) for name, ends in report.ranges.items()}
        merged = device.ranges | report.ranges
        if merged != device.ranges and len(merged) <= most_ranges:
            device.ranges = decoded.ranges[device.key] = merged
    if report.faults is not None and (fault := native.fault_summary(report.faults)) != device.fault:
        device.fault = decoded.faults[device.key] = fault
