"""Which spans of history to analyse. Days run from midnight to midnight in UTC."""

from collections.abc import Collection, Sequence
from datetime import time

from firedamp.domain.errors import FiredampError
from firedamp.domain.time import ALL_TIME, Span, short_iso
from firedamp.settings.nightly import NightlySettings
from firedamp.store.base import Store
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import DAY_MS

MOST_DAYS = 400


def midnight_before(time_ms: int) -> int:
    return time_ms - time_ms % DAY_MS


def last_due(now_ms: int, at: time) -> int:
    """The midnight at which the latest scheduled window ends."""
    return midnight_before(now_ms - ((at.hour * 60 + at.minute) * 60 + at.second) * 1000)


def ending_at(end_ms: int, settings: NightlySettings) -> Span:
    return Span(end_ms - settings.window_days * DAY_MS, end_ms)


def nights(last_ms: int, done: Collection[Span], settings: NightlySettings) -> list[Span]:
    """The windows to check, oldest first: since the first that was done, up to this midnight."""
    ends = [
        span.end_ms for span in done if span == ending_at(midnight_before(span.end_ms), settings)
    ]
    first_ms = max(min([*ends, last_ms]), last_ms - settings.catch_up_days * DAY_MS)
    return [ending_at(end_ms, settings) for end_ms in range(first_ms, last_ms + 1, DAY_MS)]


def days_of(span: Span) -> list[Span]:
    """The span, cut at each midnight."""
    return [
        Span(max(start_ms, span.start_ms), min(start_ms + DAY_MS, span.end_ms))
        for start_ms in range(midnight_before(span.start_ms), span.end_ms, DAY_MS)
    ]


def days_with_readings(store: Store, devices: Sequence[DeviceKey], span: Span) -> Span | None:
    """The part of a span from its first day with a reading to its last."""
    days = {day for each in devices for day in store.summarise(each, span, DAY_MS).times.tolist()}
    if not days:
        return None
    return Span(max(min(days), span.start_ms), min(max(days) + DAY_MS, span.end_ms))


def asked_for(
    store: Store, devices: Sequence[DeviceKey], span: Span, settings: NightlySettings
) -> Span | None:
    """The window that `--from` and `--to` mean. None if it is long and holds no readings."""
    if span.start_ms == ALL_TIME.start_ms:
        return ending_at(span.end_ms, settings)
    if span.end_ms - span.start_ms <= MOST_DAYS * DAY_MS:
        return span
    found = days_with_readings(store, devices, span)
    if found and found.end_ms - found.start_ms > MOST_DAYS * DAY_MS:
        raise FiredampError(f"{found.describe()} is longer than the limit of {MOST_DAYS} days")
    return found


def file_name(span: Span) -> str:
    return "_".join(short_iso(time_ms).replace(":", "") for time_ms in span) + ".html"
