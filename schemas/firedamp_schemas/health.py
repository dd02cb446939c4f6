"""What each service says about itself."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pydantic import Field

from firedamp_schemas.times import Timestamp
from firedamp_schemas.versions import RetainedMessage


class Health(RetainedMessage):
    """A service's heartbeat, published retained every few seconds."""

    service: str
    instance: str = Field(description="The service's name, with its sites if it has only some.")
    sites: list[str] = Field(description="The sites that it serves; empty for all.")
    time: Timestamp
    problems: dict[str, str] = Field(description="A sentence for each cause; empty if healthy.")
    counters: dict[str, float] = Field(description="Totals since the process started.")
    gauges: dict[str, float]
    alarm_topics: dict[str, int] | None = Field(
        default={},
        description="How many alarm topics it retains for each site. Null while it is starting.",
    )

    def undelivered(self, alarm_topics: Iterable[str], sites: Sequence[str] = ()) -> int:
        """How many of its alarm topics, of these `sites` or of all, are not among those given."""
        have = Counter(topic.split("/")[1] for topic in alarm_topics)
        return sum(
            max(count - have[site], 0)
            for site, count in (self.alarm_topics or {}).items()
            if not sites or site in sites
        )
