"""The interface that every store implements. Time spans include their start but not their end."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from firedamp.domain.errors import FiredampError
from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.domain.time import ALL_TIME, Span
from firedamp_schemas.names import DeviceKey

ROUTINE_MEASUREMENTS = (
    "baseline", "device_state", "alarm_state", "health", "nightly_report", "nightly_page",
    "reading_hour", "late_hour",
)  # fmt: skip
"""These are written as often as readings, so the retention deletes them too."""


class StoreUnavailableError(FiredampError):
    """The store cannot be used now. The same request may succeed later."""


class StoreSetupError(StoreUnavailableError):
    """The store cannot be used until somebody changes it or the settings."""


class StoreLoginError(StoreSetupError):
    """The store does not accept the credentials."""


class StoreRefusedError(FiredampError):
    """The store will never take some of this data, and may or may not have kept the rest."""

    def __init__(self, reason: str, channel: str | None = None, dropped: int | None = None) -> None:
        super().__init__(reason)
        self.channel = channel
        """The channel that the store objects to, if it says."""
        self.dropped = dropped
        """How many rows it left out, if it says."""


class Store(Protocol):
    """The database of readings and results. Threads may share it, and writes are idempotent."""

    def check(self) -> None:
        """Raise unless the store answers and accepts the login."""

    def write_readings(self, *batches: Readings) -> None: ...

    def write_points(self, points: Sequence[Point]) -> None: ...

    def devices(self) -> list[DeviceKey]:
        """Every device that has stored a reading, sorted."""

    def read_readings(self, device: DeviceKey, span: Span = ALL_TIME) -> Iterator[Readings]:
        """Yield a device's readings in time order, in chunks whose channels may differ."""

    def summarise(self, device: DeviceKey, span: Span, step_ms: int) -> Readings:
        """The means of each epoch-aligned step that holds readings, timed at the step's start."""

    def extremes(self, device: DeviceKey, span: Span, step_ms: int) -> tuple[Readings, Readings]:
        """The least and the greatest values of the same steps."""

    def steps_with_readings(self, device: DeviceKey, span: Span, step_ms: int) -> NDArray[np.int64]:
        """Only the starts of those steps, which costs far less than their values."""

    def count_values(self, site: str, span: Span = ALL_TIME) -> dict[str, int]:
        """How many values each channel has at a site. A change shows that late readings came."""

    def read_points(
        self, measurement: str, span: Span = ALL_TIME, tags: Mapping[str, str] | None = None
    ) -> list[Point]:
        """The points that have all the given tags, in time order."""

    def points_of(self, device: DeviceKey, span: Span) -> Iterator[list[Point]]:
        """Yield a device's points of every measurement, in chunks and in no order."""

    def delete_device(self, device: DeviceKey, span: Span) -> None:
        """Delete a device's readings and points."""

    def sample_points(
        self,
        measurement: str,
        fields: Sequence[str],
        span: Span,
        tags: Mapping[str, str],
        step_ms: int,
    ) -> list[Point]:
        """Some fields of each series' first point in each step, timed at the step's start."""

    def delete_before(self, time_ms: int) -> None:
        """Delete the readings and routine points older than this. Events and results are kept."""

    def close(self) -> None: ...
