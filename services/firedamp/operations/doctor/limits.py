"""The channels that measure a dangerous gas, and have no limits."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import ValidationError

from firedamp.bus.address import Broker
from firedamp.bus.requests import read_retained
from firedamp.domain.phrases import listed
from firedamp.domain.setpoints import lacking_limits
from firedamp.operations.doctor.diagnosis import Diagnosis, warn
from firedamp_schemas import topics
from firedamp_schemas.state import DeviceState


def check_limits(broker: Broker) -> Iterator[Diagnosis]:
    devices: dict[str, list[str]] = {}
    for payload in read_retained(broker, [topics.state(topics.ANY_DEVICE)]).values():
        with suppress(ValidationError):
            state = DeviceState.model_validate_json(payload)
            for channel in lacking_limits(state.channels):
                devices.setdefault(channel, []).append(str(state.key))
    for channel, keys in sorted(devices.items()):
        yield warn(
            "limits",
            f"{channel} measures a dangerous gas, and has no limits on {listed(sorted(keys))}",
            "give its `unit`, or `low` and `high`, in the inventory or under [channels]",
        )
