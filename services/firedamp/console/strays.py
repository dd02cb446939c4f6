"""Listens for a silent device on the topics that it might be using by mistake."""

import logging
import threading
import time
from collections.abc import Sequence

from firedamp.bus.address import Broker
from firedamp.bus.session import Session
from firedamp.console.faults import MISSED
from firedamp.console.mirror import Mirror
from firedamp.domain.errors import FiredampError
from firedamp.domain.messages import Message
from firedamp_schemas import topics
from firedamp_schemas.names import DeviceKey

log = logging.getLogger(__name__)

MOST_DEVICES = 20
"""If more devices than this are silent, the cause is the network.

Each one also adds to the broker's work.
"""
REVIEW_S = 2.0
_REFUSED_WAIT_S = 600
_POLL_S = 0.5
_OWN_LEAVES = {"readings", "status", "receipt", "alarms", "state", "commands", "results", "health"}


def keep_listening(broker: Broker, mirror: Mirror, stop: threading.Event) -> None:
    """Listen on a separate session, so that no alarm is lost if the broker refuses the filters."""
    while not stop.wait(REVIEW_S):
        if missed := _missed(mirror):
            try:
                _listen(broker, mirror, missed, stop)
            except FiredampError as error:
                log.debug("cannot listen for stray topics: %s", error)
                stop.wait(_REFUSED_WAIT_S)


def _missed(mirror: Mirror) -> list[DeviceKey]:
    """Those that fell silent last."""
    view = mirror.snapshot()
    silent = [] if view.doubts else [one for one in view.devices.values() if one.phase in MISSED]
    silent.sort(key=lambda one: -(one.last_reading or 0))
    return sorted(one.key for one in silent[:MOST_DEVICES])


def _listen(broker: Broker, mirror: Mirror, missed: list[DeviceKey], stop: threading.Event) -> None:
    # The device's name at the second, third or fourth level, whatever stands around it.
    filters = {f"{'+/' * depth}{key.device}/#" for key in missed for depth in (1, 2, 3)}
    with Session(broker, qos0_filters=sorted(filters)) as session:
        session.connect()
        while _missed(mirror) == missed:
            review_at = time.monotonic() + REVIEW_S
            while time.monotonic() < review_at:
                if stop.is_set():
                    return
                for message in session.receive(_POLL_S):
                    for key in _senders(message, missed):
                        mirror.note_stray(key, message.topic)


def _senders(message: Message, missed: Sequence[DeviceKey]) -> list[DeviceKey]:
    parsed = topics.parse(message.topic)
    if message.retained or (parsed and _is_own(parsed[1])):
        return []
    levels = message.topic.split("/")
    return [key for key in missed if key.device in levels]


def _is_own(leaf: str) -> bool:
    return leaf in _OWN_LEAVES or leaf.startswith("alarms/")
