"""What the agent needs of an MQTT connection."""

from firedamp_edge.core.log import Condition

KEEPALIVE_S = 30
FIRST_RETRY_MS = 500
LONGEST_RETRY_MS = 15_000

BAD_LOGIN = "the broker refuses this username, password or client id"
NO_RECEIPTS = "the broker does not let this device subscribe to its receipts"


class Transport:
    """Connects and reconnects by itself, keeps the status topic, and never blocks for long.

    It holds no message from one connection to the next: resending is the spool's job.
    """

    connection = 0
    """0 while offline; otherwise a number that differs for each connection."""
    condition: Condition
    fault: str | None = None
    """Trouble that the sink should hear of through this device."""

    def poll(self) -> list[bytes]:
        """Keep the connection going, and return the receipts that have arrived."""
        raise NotImplementedError

    def publish(self, payload: bytes, is_backlog: bool = False) -> None:
        """Send readings at QoS 1, or drop them if offline or congested."""
        raise NotImplementedError

    def is_sending_backlog(self) -> bool:
        """Whether the broker has yet to acknowledge the latest message of backlog."""
        raise NotImplementedError
