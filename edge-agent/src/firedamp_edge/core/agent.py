"""The agent's loop, one step at a time. The platform sleeps between steps."""

from firedamp_edge.core.clock import Clock
from firedamp_edge.core.config import Config
from firedamp_edge.core.delivery import Delivery
from firedamp_edge.core.options import Options
from firedamp_edge.core.sampling import Sampler

_LONGEST_SLEEP_MS = 100


class SetPoints:
    """Levels beyond which every reading is published at once."""

    def __init__(self, options: Options, channels: list[str]) -> None:
        self._limits: list[tuple[int, float, float]] = []
        for channel in options.names():
            if channel not in channels:
                raise options.error(channel, "is not one of the channels: " + ", ".join(channels))
            limits = options.table(channel)
            if "below" not in limits and "above" not in limits:
                raise options.error(channel, "needs `above` or `below`")
            below, above = limits.number("below", -1e30), limits.number("above", 1e30)
            self._limits.append((channels.index(channel), below, above))

    def are_passed(self, values: list[float | None]) -> bool:
        for column, below, above in self._limits:
            value = values[column]
            if value is not None and not below < value < above:
                return True
        return False


class Agent:
    def __init__(
        self,
        config: Config,
        clock: Clock,
        sampler: Sampler,
        set_points: SetPoints,
        delivery: Delivery,
    ) -> None:
        self._interval_ms = config.interval_ms
        # A batch leaves with its last reading, and does not wait for the next batch's first.
        self._hold_ms = max(0, config.batch_ms - config.interval_ms)
        self._clock = clock
        self._sampler = sampler
        self._set_points = set_points
        self._delivery = delivery
        self._due_ms = clock.uptime_ms()

    def step(self) -> int:
        """Do what is due, and return the milliseconds until there may be more."""
        self._clock.update()
        self._sampler.poll()
        now_ms = self._clock.uptime_ms()
        if now_ms >= self._due_ms:
            # Turns that were missed are skipped, not made up in a burst.
            turn_ms = now_ms - (now_ms - self._due_ms) % self._interval_ms
            self._due_ms = turn_ms + self._interval_ms
            values = self._sampler.sample(now_ms)
            if any(value is not None for value in values):
                hold_ms = 0 if self._set_points.are_passed(values) else self._hold_ms
                self._delivery.add(now_ms, values, turn_ms + hold_ms)
        self._delivery.step()
        return max(0, min(self._due_ms - self._clock.uptime_ms(), _LONGEST_SLEEP_MS))

    def close(self) -> None:
        self._delivery.close()
