"""Finds where each exposure begins and ends. Heights are in spreads above the baseline."""

from typing import NamedTuple

import numpy as np

from firedamp.analysis.arrays import Floats, Integers, Mask
from firedamp.analysis.history.baseline import runs_of
from firedamp_schemas.times import HOUR_MS

EXPOSED_ABOVE = 6
"""For two readings in a row on one channel."""
_ENDS_BELOW = 2
_WEAK_BELOW = 30
_DEEP_TROUGH = 20
"""A signal that falls by this factor and rises by it again has met gas twice."""
_RECOVERY_MS = 30_000
"""Puffs that come faster than a sensor recovers are one exposure."""
_WEAK_JOINS_WITHIN_MS = 120_000
_SLOWEST_RISE_MS = 6 * HOUR_MS
"""What takes longer to reach half its height is drift."""


class _Piece(NamedTuple):
    start: int
    end: int
    latest_onset: int
    peak: float


def cut_exposures(times: Integers, heights: Floats, after_gap: Mask) -> list[tuple[int, int]]:
    """The first row of each exposure and the row after its last, from rows by channels."""
    high = heights > EXPOSED_ABOVE
    confirmed = np.r_[False, (high[1:] & high[:-1]).any(axis=1) & ~after_gap[1:]]
    top = heights.max(axis=1)
    # With more channels, the highest is higher by chance, so the bar rises with their number.
    raised = top > _ENDS_BELOW + np.log10(heights.shape[1])
    raised[1:-1] |= raised[:-2] & raised[2:]
    pieces = [
        _Piece(start, end, start, top[start:end].max())
        for first, last in runs_of(raised)
        if confirmed[first:last].any()
        for start, end in _split_at_troughs(top, first, last)
        if confirmed[start:end].any()
    ]
    joined = pieces[:1]
    for piece in pieces[1:]:
        if _belong_together(times, last := joined[-1], piece):
            joined[-1] = piece._replace(start=last.start, peak=max(last.peak, piece.peak))
        else:
            joined.append(piece)
    return [(each.start, each.end) for each in joined if _is_gas(times, top, after_gap, each)]


def _split_at_troughs(top: Floats, first: int, last: int) -> list[tuple[int, int]]:
    cuts, peak, lowest = [first], 0.0, first
    for row, height in enumerate(top[first:last].tolist(), first):
        if min(peak, height) > _DEEP_TROUGH * max(top[lowest], _ENDS_BELOW):
            cuts.append(lowest + 1)
            peak = 0.0
        if height > peak:
            peak, lowest = height, row
        elif height <= top[lowest]:
            lowest = row
    return list(zip(cuts, [*cuts[1:], last], strict=True))


def _belong_together(times: Integers, earlier: _Piece, later: _Piece) -> bool:
    if times[later.start] - times[earlier.latest_onset] < _RECOVERY_MS:
        return True
    is_near = times[later.start] - times[earlier.end - 1] <= _WEAK_JOINS_WITHIN_MS
    return bool(is_near and min(earlier.peak, later.peak) < _WEAK_BELOW)


def _is_gas(times: Integers, top: Floats, after_gap: Mask, piece: _Piece) -> bool:
    times, top = times[piece.start : piece.end], top[piece.start : piece.end]
    rise_ms = times[(top >= piece.peak / 2).argmax()] - times[(top > EXPOSED_ABOVE).argmax()]
    is_blip = piece.peak < _WEAK_BELOW and times[-1] - times[0] < _RECOVERY_MS
    is_warm_up = after_gap[piece.start + top.argmax()]
    return not (rise_ms > _SLOWEST_RISE_MS or is_blip or is_warm_up)
