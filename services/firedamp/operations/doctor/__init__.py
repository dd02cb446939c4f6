"""Checks each part of a deployment from where the command runs, and says what to fix."""

from collections.abc import Iterator

from firedamp.operations.doctor.broker import check_broker
from firedamp.operations.doctor.clock import check_clock
from firedamp.operations.doctor.diagnosis import ClockOffsets, Diagnosis
from firedamp.operations.doctor.grafana import check_grafana
from firedamp.operations.doctor.notices import check_notices
from firedamp.operations.doctor.store import check_store
from firedamp.settings import Settings


def examine(settings: Settings) -> Iterator[Diagnosis]:
    """A part that fails does not keep the others from being checked."""
    clocks: ClockOffsets = {}
    yield from check_broker(settings.broker_address(), clocks)
    yield from check_store(settings, clocks)
    yield from check_grafana(settings.nightly, clocks)
    yield from check_clock(clocks)
    yield from check_notices(settings)
