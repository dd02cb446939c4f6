"""Scores leak alarms against the truth. The site is in alarm while any device is."""

import csv
import statistics
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from firedamp_schemas.alarms import AlarmEvent, Change, Kind

Span = tuple[float, float]
"""Epoch seconds."""

_GRACE_S = 5 * 60
_SETTLE_S = 30 * 60


class Truth(NamedTuple):
    recording: Span
    releases: list[Span]
    unscored: list[Span]


class Score(NamedTuple):
    releases: int
    caught: int
    median_delay_s: float | None
    covered: float
    """The share of release time spent in alarm."""
    false_alarms: int
    """Raised in quiet time. Those within 30 minutes of the one before count once."""
    quiet_in_alarm: float


def read_truth(path: Path) -> Truth:
    spans: dict[str, list[Span]] = {"recording": [], "release": [], "unknown": []}
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            start, end = (
                datetime.fromisoformat(row[edge]).timestamp() for edge in ("start", "end")
            )
            spans[row["kind"]].append((start, end))
    return Truth(spans["recording"][0], spans["release"], spans["unknown"])


def alarm_spans(events: Iterable[AlarmEvent], until: float, kind: Kind = Kind.LEAK) -> list[Span]:
    spans: dict[str, Span] = {}
    for event in events:
        if event.kind is kind and event.event is Change.RAISED:
            spans[event.id] = event.time / 1000, until
        elif event.kind is kind and event.event is Change.CLEARED:
            spans[event.id] = spans[event.id][0], event.time / 1000
    return list(spans.values())


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _share(whole: list[Span], within: list[Span]) -> float:
    shared = sum(max(min(b, d) - max(a, c), 0) for a, b in whole for c, d in within)
    return round(shared / (sum(end - start for start, end in whole) or 1), 3)


def _quiet(truth: Truth) -> list[Span]:
    """All time outside releases, unscored spans and the half hour after either."""
    free, last = truth.recording
    quiet = []
    for start, end in _merged((a, b + _SETTLE_S) for a, b in truth.releases + truth.unscored):
        quiet.append((free, min(start, last)))
        free = max(free, end)
    return [(start, end) for start, end in [*quiet, (free, last)] if end > start]


def score(alarms: list[Span], truth: Truth) -> Score:
    in_alarm, quiet = _merged(alarms), _quiet(truth)
    delays = []
    for start, end in truth.releases:
        during = [raised for raised, over in in_alarm if raised <= end + _GRACE_S and over >= start]
        if during:
            delays.append(max(during[0] - start, 0))
    strays = [raised for raised, _ in alarms if any(a <= raised < b for a, b in quiet)]
    return Score(
        releases=len(truth.releases),
        caught=len(delays),
        median_delay_s=round(statistics.median(delays), 1) if delays else None,
        covered=_share(_merged(truth.releases), in_alarm),
        false_alarms=len(_merged((raised, raised + _SETTLE_S) for raised in strays)),
        quiet_in_alarm=_share(quiet, in_alarm),
    )
