"""Works out `[[sources]]` settings from the messages seen on a broker."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from firedamp.domain.inventory import Inventory
from firedamp.domain.messages import Message
from firedamp.domain.text import plain_spelling
from firedamp.operations.discovery.guessing import guess_source
from firedamp.operations.discovery.identity import tell_sensors_apart
from firedamp.operations.discovery.placing import place_devices
from firedamp.operations.discovery.proposal import Proposal, try_out
from firedamp.payloads.decoder import Decoder
from firedamp.payloads.memory import NoMemory
from firedamp.payloads.sources import DeviceNaming, Format, Source
from firedamp.payloads.values import PayloadError, load_json
from firedamp.payloads.vendors.reduced import look_up
from firedamp_schemas import topics

MAX_TOPICS = 20_000
_LARGEST_PAYLOAD = 20_000
# One topic may carry many sensors, so each keeps many messages for as long as there is room.
_LEAST_PER_TOPIC, _MOST_PER_TOPIC, _SPARE_BYTES = 3, 500, 20_000_000
_PARTICULAR = {"device_field", "time_field"}
_CHIRPSTACK_NAME = "deviceInfo.deviceName"


class Survey:
    """Keeps the last messages of each topic. Every proposal is tried on them."""

    def __init__(
        self,
        inventory: Inventory | None = None,
        sources: Sequence[Source] = (),
        sites: Sequence[str] = (),
    ) -> None:
        """All three are as the settings already have them."""
        self.native_devices: set[str] = set()
        self.topics: dict[str, list[Message]] = {}
        self.already_read = 0
        """How many topics the settings' own sources read. `settings` counts them."""
        self._inventory, self._sources, self._sites = inventory or Inventory(), sources, sites
        self._listed_names = {plain_spelling(key.device) for key in self._inventory.devices}
        self._units: dict[str, str] = {}
        self._spare_bytes = _SPARE_BYTES

    def add(self, message: Message) -> None:
        if len(message.payload) > _LARGEST_PAYLOAD:
            return
        has_room = len(self.topics) + len(self.native_devices) < MAX_TOPICS
        if message.topic.startswith(f"{topics.ROOT}/"):
            if has_room and message.topic.endswith("/readings"):
                self.native_devices.add(message.topic)
        elif message.topic.endswith("/config"):
            # ESPHome says its units only in what it announces to Home Assistant.
            config = _object_in(message)
            unit = config.get("unit_of_meas") or config.get("unit_of_measurement")
            if not config.keys() & {"val_tpl", "value_template"}:
                self._note_unit(str(config.get("stat_t") or config.get("state_topic")), unit)
        elif has_room or message.topic in self.topics:
            self._note_unit(message.topic, _object_in(message).get("unit"))
            self._keep(message)

    def _note_unit(self, topic: str, unit: object) -> None:
        if isinstance(unit, str) and len(self._units) < MAX_TOPICS:
            self._units[topic] = unit[:50]

    def _keep(self, message: Message) -> None:
        kept = self.topics.setdefault(message.topic, [])
        # An old value shows the format as well as a new one does.
        kept.append(message._replace(retained=False))
        if len(kept) > _MOST_PER_TOPIC or (len(kept) > _LEAST_PER_TOPIC and self._spare_bytes < 0):
            del kept[0]
        else:
            self._spare_bytes -= len(message.payload) + len(message.topic) + 200

    def settings(self) -> str:
        """TOML for `firedamp.toml`. What has no gas channel, or is in doubt, is commented out."""
        proposals = self._proposals()
        place_devices(proposals, self._inventory, self._sites)
        # The first source that matches takes a message, so the most particular go first.
        proposals.sort(
            key=lambda one: (not one.gas_devices, -len(one.settings.keys() & _PARTICULAR))
        )
        self._try_together([one for one in proposals if one.gas_devices and not one.doubt])
        return "\n".join("".join(f"{line}\n" for line in one.lines()) for one in proposals)

    def _proposals(self) -> list[Proposal]:
        present = Decoder(self._sources, [], NoMemory())
        families: dict[str, Proposal] = {}
        self.already_read = 0
        for messages in self.topics.values():
            if self._sources and present.decode(messages).batches:
                self.already_read += 1
            elif settings := next(filter(None, map(guess_source, reversed(messages))), None):
                family = families.setdefault(repr(settings), Proposal(settings, self._inventory))
                family.messages += messages
        for proposal in families.values():
            self._name_devices(proposal)
            proposal.decode()
            proposal.take_units(self._units)
        return [one for one in families.values() if one.devices or one.problems]

    def _name_devices(self, proposal: Proposal) -> None:
        if proposal.settings["format"] == Format.JSON:
            proposal.settings, proposal.doubt = tell_sensors_apart(
                proposal.settings, proposal.messages, self._listed_names
            )
        elif proposal.settings["format"] == Format.SPARKPLUG:
            _name_sparkplug_devices(proposal)
        elif proposal.settings["format"] == Format.CHIRPSTACK:
            names = (look_up(_object_in(one), _CHIRPSTACK_NAME) for one in proposal.messages)
            if any(plain_spelling(str(name)) in self._listed_names for name in names):
                proposal.settings["device_field"] = _CHIRPSTACK_NAME

    def _try_together(self, proposals: list[Proposal]) -> None:
        """Each must give the same devices beside all the others as it did alone."""
        advised = [Source(**source) for one in proposals for source in one.sources()]
        decoder = Decoder([*self._sources, *advised], [], NoMemory())
        expected = [set(map(one.placed, one.gas_devices)) for one in proposals]
        uses = Counter(key for keys in expected for key in keys)
        for proposal, keys in zip(proposals, expected, strict=True):
            if not keys <= try_out(decoder, proposal.messages)[0].keys():
                proposal.doubt = (
                    "another source would take some of its messages; narrow its `topic`"
                )
            elif shared := sorted(key for key in keys if uses[key] > 1):
                proposal.doubt = f"other topics also have a device {shared[0]}"


def _name_sparkplug_devices(proposal: Proposal) -> None:
    proposal.decode()
    by_node = proposal.settings | {"device_from": DeviceNaming.NODE_AND_DEVICE.value}
    apart, _ = try_out(Decoder([Source(**by_node)], [], NoMemory()), proposal.messages)
    if len(apart) > len(proposal.devices):  # Two nodes use the same device ids.
        proposal.settings = by_node
    elif not apart:
        proposal.doubt = "no birth has named its metrics; restart a node while `discover` listens"


def _object_in(message: Message) -> dict[str, Any]:
    with suppress(PayloadError):
        if message.payload.lstrip().startswith(b"{"):
            document: dict[str, Any] = load_json(message.payload)
            return document
    return {}
