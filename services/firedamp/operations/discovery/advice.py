"""Works out `[[sources]]` settings from the messages seen on a broker."""

import contextlib
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from firedamp.domain.channels import Role, meaning_of, role_of
from firedamp.domain.messages import Message
from firedamp.domain.text import fit_name
from firedamp.domain.units import FAHRENHEIT
from firedamp.operations.discovery.guessing import guess_source
from firedamp.payloads.clock import NoMemory
from firedamp.payloads.decoder import Decoder
from firedamp.payloads.sources import Source
from firedamp.payloads.values import PayloadError, load_json
from firedamp_schemas import topics

MAX_TOPICS = 20_000
_LARGEST_PAYLOAD = 20_000
_KEPT_PER_TOPIC = 3
_DEVICES_SHOWN = 10
_HOTTER_THAN_ANY_ROOM = 60


@dataclass
class _Proposal:
    settings: dict[str, Any]
    messages: list[Message] = field(default_factory=list)
    devices: dict[str, dict[str, float]] = field(default_factory=dict)
    """The latest value of each device's channels, as these settings decode them."""
    problems: set[str] = field(default_factory=set)

    def try_out(self) -> None:
        decoded = Decoder([Source(**self.settings)], [], NoMemory()).decode(self.messages)
        self.problems = {reason for _, reason in decoded.rejected}
        for readings in (one for batch in decoded.batches for one in batch.by_device()):
            latest = self.devices.setdefault(readings.devices[0].device, {})
            for channel, values in zip(readings.channels, readings.values.T, strict=True):
                latest[channel] = float(values[~np.isnan(values)][-1])

    @property
    def gas_devices(self) -> list[str]:
        return sorted(
            device
            for device, channels in self.devices.items()
            if any(role_of(channel).watched for channel in channels)
        )


class Survey:
    """Keeps the last few messages of each topic. Every proposal is tried on them."""

    def __init__(self) -> None:
        self.native_devices: set[str] = set()
        self.topics: dict[str, list[Message]] = {}
        self._fahrenheit_topics: set[str] = set()

    def add(self, message: Message) -> None:
        if len(message.payload) > _LARGEST_PAYLOAD:
            return
        has_room = len(self.topics) + len(self.native_devices) < MAX_TOPICS
        if message.topic.startswith(f"{topics.ROOT}/"):
            if has_room and message.topic.endswith("/readings"):
                self.native_devices.add(message.topic)
        elif message.topic.endswith("/config"):
            self._note_unit(message)
        elif has_room or message.topic in self.topics:
            kept = self.topics.setdefault(message.topic, [])
            # An old value shows the format as well as a new one does.
            kept.append(message._replace(retained=False))
            del kept[:-_KEPT_PER_TOPIC]

    def settings(self) -> str:
        """TOML for `firedamp.toml`. Sources with no gas channel are commented out."""
        proposals = self._proposals()
        uses = Counter(device for proposal in proposals for device in proposal.gas_devices)
        for proposal in proposals:
            if "topic" in proposal.settings and any(uses[one] > 1 for one in proposal.gas_devices):
                # Two devices of one name would otherwise be stored and judged as one.
                fixed = [part for part in proposal.settings["topic"].split("/") if "{" not in part]
                proposal.settings["site"] = fit_name("-".join(fixed))[:100] or "default"
        proposals.sort(key=lambda proposal: not proposal.gas_devices)
        return "\n".join("".join(f"{line}\n" for line in self._lines(one)) for one in proposals)

    def _note_unit(self, message: Message) -> None:
        """ESPHome says its units only in what it announces to Home Assistant."""
        with contextlib.suppress(PayloadError):
            config = load_json(message.payload)
            if isinstance(config, dict) and len(self._fahrenheit_topics) < MAX_TOPICS:
                unit = config.get("unit_of_meas") or config.get("unit_of_measurement")
                if unit == "°F":
                    self._fahrenheit_topics.add(
                        str(config.get("stat_t") or config.get("state_topic"))
                    )

    def _proposals(self) -> list[_Proposal]:
        proposals: dict[str, _Proposal] = {}
        for messages in self.topics.values():
            if settings := next(filter(None, map(guess_source, reversed(messages))), None):
                proposals.setdefault(repr(settings), _Proposal(settings)).messages += messages
        for proposal in proposals.values():
            proposal.try_out()
        return [one for one in proposals.values() if one.devices or one.problems]

    def _lines(self, proposal: _Proposal) -> Iterator[str]:
        gas_devices = proposal.gas_devices
        shown = (gas_devices or sorted(proposal.devices))[:_DEVICES_SHOWN]
        for device in shown:
            yield f"# {device}"
            for channel, value in proposal.devices[device].items():
                yield f"#     {channel} = {value:g} ({_describe(channel, value)})"
        if (more := len(gas_devices or proposal.devices) - len(shown)) > 0:
            yield f"# and {more:,} more devices"
        for problem in sorted(proposal.problems)[:_DEVICES_SHOWN]:
            yield f"# Rejected: {_toml(problem)}"

        settings = dict(proposal.settings)
        if gas_devices and (others := sorted(proposal.devices.keys() - set(gas_devices))):
            yield f"# Left out, as no channel is named like a gas: {', '.join(others[:50])}"
            settings["devices"] = gas_devices
        lines = ["[[sources]]", *(f"{key} = {_toml(value)}" for key, value in settings.items())]
        lines += [f"fields.{_toml(name)}.fahrenheit = true" for name in self._fahrenheit(proposal)]
        if gas_devices:
            yield from lines
            return
        yield '# No channel is named like a gas. To use this, map one: fields.NAME = "ch4_ppm"'
        yield from (f"# {line}" for line in lines)

    def _fahrenheit(self, proposal: _Proposal) -> list[str]:
        """The fields that say they are in Fahrenheit, on every device that has them."""
        channels = {channel for latest in proposal.devices.values() for channel in latest}
        names = []
        for channel in sorted(one for one in channels if role_of(one) is Role.TEMPERATURE):
            own = {one.topic for one in proposal.messages if channel in one.topic.split("/")}
            is_announced = bool(own) and own <= self._fahrenheit_topics
            if is_announced or meaning_of(channel).unit is FAHRENHEIT:
                names.append(channel)
        return names


def _describe(channel: str, value: float) -> str:
    role = role_of(channel)
    if role is Role.TEMPERATURE and value > _HOTTER_THAN_ANY_ROOM:
        return "temperature; in Fahrenheit?"
    return "not watched" if role is Role.UNWATCHED else role.replace("_", " ")


def _toml(value: str | list[str]) -> str:
    """JSON's strings and lists are TOML's too, but for one control character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
