"""Reading all of a device's sensors, so that one sensor's failure costs only its own channels."""

from firedamp_edge.core.config import check_channel
from firedamp_edge.core.log import Condition, describe
from firedamp_edge.core.options import ConfigError, Options, is_number
from firedamp_edge.core.wind import WindCorrection

_MAX_CHANNELS = 64
_FAULT_AFTER_MS = 30_000
_MAX_PROBLEM_LENGTH = 160


class NoValueError(Exception):
    """The sensor answers, but with no measurement: it is starting, inhibited or faulty."""


class Sensor:
    """A driver. It is built from its settings alone, and first touches hardware when it is read."""

    wire: str | None = None
    """Sensors that name the same wire are read one after another, and never at once."""

    def __init__(
        self, channels: list[str], ranges: dict[str, tuple[float, float]] | None = None
    ) -> None:
        self.channels = channels
        self.ranges = ranges or {}
        """The lowest and highest value of those channels that can saturate."""

    def read(self) -> dict[str, float]:
        """The values that are new since the last call, which may be none."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Called on all sensors before any is read, so that slow ones can work side by side."""

    def poll(self) -> None:
        """Called several times a second, for a sensor that needs attention between readings."""

    def reset(self) -> None:
        """Called after an error: let go of the hardware, to open it afresh next time."""


def _tidy(value: float) -> float:
    """Round to seven digits, which is more than any sensor has.

    That keeps rows short, and lets a value equal the end of its range.
    """
    return value if isinstance(value, int) else float(f"{value:.7g}")


class _Source:
    """A sensor, the names under which it reports, and its health."""

    def __init__(self, sensor: Sensor, options: Options, log_prefix: str) -> None:
        rename = options.table("rename")
        self.sensor = sensor
        self.names = [check_channel(rename.text(each, each)) for each in sensor.channels]
        self._wind = WindCorrection(options, self.names)
        ranges = {
            name: sensor.ranges[own]
            for own, name in zip(sensor.channels, self.names)
            if own in sensor.ranges
        }
        self.ranges = self._wind.ranges(ranges)
        self.condition = Condition(log_prefix + self.names[0])
        self.heard_ms: int | None = None

    def fail(self, error: Exception) -> None:
        self.condition.set(describe(error)[:_MAX_PROBLEM_LENGTH])
        if not isinstance(error, NoValueError):
            self.sensor.reset()

    def read(self, now_ms: int) -> list[float | None]:
        try:
            read = self.sensor.read()
        except Exception as error:  # noqa: BLE001  Drivers raise anything.
            self.fail(error)
            read = {}
        values = [
            self._wind.value(name, read[own]) if is_number(read.get(own)) else None
            for own, name in zip(self.sensor.channels, self.names)
        ]
        values = [None if value is None else _tidy(value) for value in values]
        if any(value is not None for value in values):
            self.condition.set(None)
            self.heard_ms = now_ms
        elif self.heard_ms is None:
            self.heard_ms = now_ms
        return values


class Sampler:
    def __init__(
        self, sensors: list[tuple[Sensor, Options]], interval_ms: int, log_prefix: str = ""
    ) -> None:
        if not sensors:
            raise ConfigError("there is no [[sensor]]")
        self._sources = [_Source(sensor, options, log_prefix) for sensor, options in sensors]
        self._fault_after_ms = max(_FAULT_AFTER_MS, 2 * interval_ms)
        self.channels = [name for source in self._sources for name in source.names]
        self.ranges = {
            name: [_tidy(limit) for limit in ends]
            for source in self._sources
            for name, ends in source.ranges.items()
        }
        for name, (low, high) in self.ranges.items():
            if not (is_number(low) and is_number(high) and low < high):
                raise ConfigError(f"the settings of '{name}' leave it no range to measure in")
        if len(self.channels) > _MAX_CHANNELS:
            raise ConfigError(f"a device may have at most {_MAX_CHANNELS} channels")
        for name in self.channels:
            if self.channels.count(name) > 1:
                raise ConfigError(f"two sensors report '{name}': give one a `rename` table")

    def poll(self) -> None:
        for source in self._sources:
            try:
                source.sensor.poll()
            except Exception as error:  # noqa: BLE001  Drivers raise anything.
                source.fail(error)

    def prepare(self) -> None:
        for source in self._sources:
            source.sensor.prepare()

    def sample(self, now_ms: int) -> list[float | None]:
        """One value for each channel, or None. Call `prepare` first."""
        return [value for source in self._sources for value in source.read(now_ms)]

    def problems(self) -> dict[str, str]:
        """Each channel whose sensor has failed since its last value, with the reason."""
        return {
            name: source.condition.problem
            for source in self._sources
            for name in source.names
            if source.condition.problem
        }

    def faults(self, now_ms: int) -> dict[str, str]:
        """A sentence for each sensor that has given no value for too long to be a glitch."""
        return {
            source.names[0]: f"{source.names[0]}: {source.condition.problem or 'no new value'}"
            for source in self._sources
            if source.heard_ms is not None and now_ms - source.heard_ms >= self._fault_after_ms
        }
