"""An MQTT message as the bus hands it over and the decoder takes it."""

from typing import NamedTuple


class Message(NamedTuple):
    topic: str
    payload: bytes
    arrival_ms: int
    retained: bool = False
    """The broker sent it from its store because of a new subscription, so it may be old."""
    waiting_since_ms: int = 0
    """If it may have waited at the broker: when this client last kept up. Otherwise 0."""
