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
        self._limits: dict[str, tuple[float, float]] = {}
        for channel in options.names():
            if channel not in channels:
                raise options.error(channel, "is not one of the channels: " + ", ".join(channels))
            limits = options.table(channel)
            if "below" not in limits and "above" not in limits:
                raise options.error(channel, "needs `above` or `below`")
            self._limits[channel] = limits.number("below", -1e30), limits.number("above", 1e30)

    def are_passed(self, channels: list[str], values: list[float | None]) -> bool:
        for channel, value in zip(channels, values):
            if value is not None and channel in self._limits:
                below, above = self._limits[channel]
                if not below < value < above:
                    return True
        return False


class Agent:
    """Serves one device or, as a gateway, several. Each has its own sampler and delivery."""

    def __init__(
        self,
        config: Config,
        clock: Clock,
        set_points: SetPoints,
        devices: list[tuple[Sampler, Delivery]],
    ) -> None:
        self._interval_ms = config.interval_ms
        # A batch leaves with its last reading, and does not wait for the next batch's first.
        self._hold_ms = max(0, config.batch_ms - config.interval_ms)
        self._clock = clock
        self._set_points = set_points
        self._devices = devices
        self._due_ms = clock.uptime_ms()

    def step(self) -> int:
        """Do what is due, and return the milliseconds until there may be more."""
        self._clock.update()
        for sampler, _ in self._devices:
            sampler.poll()
        now_ms = self._clock.uptime_ms()
        if now_ms >= self._due_ms:
            self._take_turn(now_ms)
        else:
            for _, delivery in self._devices:
                delivery.step()
        return max(0, min(self._due_ms - self._clock.uptime_ms(), _LONGEST_SLEEP_MS))

    def _take_turn(self, now_ms: int) -> None:
        # Turns that were missed are skipped, not made up in a burst.
        turn_ms = now_ms - (now_ms - self._due_ms) % self._interval_ms
        self._due_ms = turn_ms + self._interval_ms
        # Those that failed last time go last, so that no other waits for their time-outs.
        devices = sorted(self._devices, key=lambda device: bool(device[0].problems()))
        for sampler, _ in devices:
            sampler.prepare()
        for sampler, delivery in devices:
            values = sampler.sample(now_ms)
            if all(value is None for value in values):
                delivery.report_faults()
            elif self._set_points.are_passed(sampler.channels, values):
                delivery.add(now_ms, values, turn_ms)
            else:
                delivery.add(now_ms, values, turn_ms + self._hold_ms)
            delivery.step()

    def close(self) -> None:
        for _, delivery in self._devices:
            delivery.close()
