"""The records that the kernels work on."""

from enum import IntFlag
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from firedamp.clustering.kernels import centroid, denstream, mcod, mewma
from firedamp.clustering.kernels.summary import CENTRE

Record: TypeAlias = Any
"""One row of a table. Compiled code reads its fields as attributes."""
Table: TypeAlias = NDArray[np.void]

MINUTE = 60.0
HOUR = 3600.0
DAY = 86_400.0
NONE = -1
EPOCH = 125_000 * DAY
"""Added to every time, so that 0 can mean "never" even for a recording dated 1970."""
REVIEW_EVERY = 3 * HOUR


class Condition(IntFlag):
    """What can hold for a channel, or from `SILENT` on for a device."""

    GAS = 1 << 0
    LOW = 1 << 1
    HIGH = 1 << 2
    TWA = 1 << 3
    STEL = 1 << 4
    FROZEN = 1 << 5
    SATURATED = 1 << 6
    IMPOSSIBLE = 1 << 7
    MISSING = 1 << 8
    SILENT = 1 << 9
    CUT_OFF = 1 << 10
    """Silent together with all the others behind its gateway."""
    AWAITED = 1 << 11
    """Its gateway is back, and it has yet to report."""
    CLOCK = 1 << 12


(
    GAS,
    LOW,
    HIGH,
    TWA,
    STEL,
    FROZEN,
    SATURATED,
    IMPOSSIBLE,
    MISSING,
    SILENT,
    CUT_OFF,
    AWAITED,
    CLOCK,
) = (condition.value for condition in Condition)

# What a finding can carry besides a change of condition.
PROGRESS, REVIEW = 1, 2

# A channel's role.
OTHER, TEMPERATURE, HUMIDITY, RISING, RESISTANCE, OXYGEN, AIR_QUALITY = range(7)

# A point of clean air has a level, then the two axes of the weather that it was seen in.
LEVEL, HEAT, DAMP = range(3)

RECENT = 9
BINS = 32
NEIGHBOURHOOD = mcod.settings(radius=0.3, neighbours=2, window=6)
"""MCOD's rules, for departures from the baseline in units of the threshold."""


def _record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def _floats(*shape: int) -> tuple[type, tuple[int, ...]]:
    return float, shape


def _with_view(
    record: np.dtype[np.void], name: str, form: Any, of: str, first: np.intp
) -> np.dtype[np.void]:
    """Give part of an array field a name of its own, as compiled code cannot return a slice."""
    fields = dict(record.fields or {})
    fields[name] = form, fields[of][1] + 8 * int(first)
    formats, offsets = zip(*(field[:2] for field in fields.values()), strict=True)
    layout: Any = {"names": list(fields), "formats": formats, "offsets": offsets}
    viewed: np.dtype[np.void] = np.dtype(layout, align=True)
    return viewed


RULES = _record(
    sensitivity=float,
    warm_up=float,
    clear_after=float,
    silent_after=float,
    frozen_after=float,
    recorded=bool,  # Silence is measured by the readings' own times.
    clock=float,  # The clock that silence is measured by.
    next_roll_call=float,
    mcod=bool,  # These four are switched off only to measure what each adds.
    cluscta=bool,
    mewma=bool,
    denstream=bool,
)

DEVICE = _record(
    first_gauge=np.int32,
    gateway=np.int32,
    conditions=np.int32,
    expected=bool,  # Its silence matters.
    offline=bool,
    paused=bool,  # Nothing is learned.
    fingerprinted=bool,  # The scan stops at each finding, so that all channels can be read.
    shift=float,  # Added to its times: `EPOCH`, and every step back that its clock has made.
    stepped_at=float,
    behind_clock=float,  # Where a run of old times began, by the silence clock and by its own.
    behind_time=float,
    behind_arrivals=np.int64,
    time=float,
    resumed=float,  # When its readings last began after a gap.
    inspected=float,
    heard=float,  # By the silence clock, as is `pace`.
    pace=float,
    interval=float,
    listed_interval=float,
    weather=_floats(3),
    weather_time=_floats(3),
    late_weather=_floats(3),
)

GATEWAY = _record(down=bool, quorum=np.int32, overdue=np.int32, heard=float)

_TRIP = _record(low_seen=float, high_seen=float)

GAUGE = _record(
    next_gauge=np.int32,
    track=np.int32,
    dose=np.int32,
    role=np.int32,
    conditions=np.int32,
    late_conditions=np.int32,
    to_learn=bool,  # Its newest value is a sample of clean air.
    in_array=bool,  # One of several elements of one kind on its device.
    time=float,
    value=float,
    interval=float,
    longest_gap=float,
    late_time=float,
    late_arrival=float,  # The channel's own time when the last late reading came.
    least=float,  # Values outside `least` to `most` are impossible.
    most=float,
    full_scale=float,  # The end of the range that gas drives it to; NaN if unknown.
    impossible_count=float,
    impossible_seen=float,
    unsaturated_seen=float,
    low=float,  # Set points; NaN where there is none.
    high=float,
    low_sign=float,
    high_sign=float,
    live=_TRIP,
    late=_TRIP,
)

_AVERAGE = _record(
    limit=float,
    newest=np.int64,
    total=float,
    covered=float,
    mean=float,
    coverage=float,
    totals=_floats(BINS),
    seconds=_floats(BINS),
)
DOSE = _record(started=float, twa=_AVERAGE, stel=_AVERAGE)

_CHART = _record(
    evidence=_floats(*mewma.shape(1)),
    leaking=bool,
    gradual=bool,  # The leak was found against the anchor.
    recurring=bool,
    run=np.int32,  # How many readings in a row have been raised.
    began=float,
    gas_seen=float,
    puffed_at=float,
    expected=float,  # The baseline in the latest weather.
    excess=float,
    peak=float,  # The greatest excess that two readings in a row have shown.
    threshold=float,
    reported_peak=float,
    reported_at=float,
    rewarming_until=float,
    rewarming_excess=float,
    rewarming_checked=float,
)

_FIT = _record(
    heat_heat=float,  # Faded sums of products.
    heat_damp=float,
    damp_damp=float,
    heat_level=float,
    damp_level=float,
    per_heat=float,
    per_damp=float,
    heat_variance=float,  # Of the two slopes.
    covariance=float,
    damp_variance=float,
    known=(np.uint8, (3,)),
    followed=(np.uint8, (3,)),
)

_TRACK = _record(
    role=np.int32,
    ready=bool,
    had_to_settle=bool,
    started=float,
    seeded=float,
    born=float,  # When the history behind the baseline begins.
    sampled_at=float,
    samples=np.int64,
    level=float,  # The latest.
    threshold=float,
    own_threshold=float,  # From its own noise alone.
    array_threshold=float,
    doubt=float,  # Widens the threshold until the baseline has caught up.
    span=float,  # The size of the signal, which relative rules refer to.
    spread=float,  # Mean distance of clean readings from the baseline.
    step=float,  # The size of a change between readings, weighted by size.
    mean_step=float,
    jump=float,  # The largest recent fall from a value that had been held.
    spikes=float,  # A fading count of lone readings far from the baseline.
    moves=float,  # Changes of value since the level last stood near the baseline.
    steps=float,
    grain=float,  # The smallest change ever seen.
    changed_at=float,
    hold=float,  # Mean time between changes.
    changes=float,
    long_changes=float,  # The share of them that spans more than the grain.
    lowest=float,
    visits_to_lowest=float,
    spread_before_rise=float,  # From when the centroid last stood as low as the anchor.
    sunk_for=float,
    fell_at=float,
    swing=float,  # Mean distance of the baseline from the anchor.
    reference_weight=float,
    reviewed_at=float,
    drift_margin=float,
    habit_peak=float,
    habit_since=float,
    habit_ceiling=float,
    live=_CHART,
    late=_CHART,
    fit=_FIT,
    drift=_floats(*mewma.shape(1)),
    anchor=_floats(3),
    reference=_floats(3),
    scalar=_floats(1),  # Scratch space, as is `point`.
    point=_floats(3),
    recent=_floats(RECENT),
    centroid=_floats(*centroid.shape(3)),
    window=_floats(*mcod.shape(NEIGHBOURHOOD, 1)),
    regimes=_floats(*denstream.shape(4, 1)),
)
TRACK = _with_view(
    _TRACK,
    "centre",
    _floats(3),
    "centroid",
    np.ravel_multi_index((centroid.MEAN, CENTRE), centroid.shape(3)),
)
"""Its `centre` is the centroid's position: a level, and the weather that it holds for."""

FINDING = _record(
    row=np.int64,
    time=float,
    device=np.int32,
    gauge=np.int32,
    before=np.int32,
    after=np.int32,
    news=np.int32,
    late=bool,
    gradual=bool,
    saturated=bool,
    heard=bool,  # The device has reported at some time.
    value=float,
    excess=float,
    late_time=float,
    expected=float,
    threshold=float,
    peak=float,
    gas_seen=float,
    lasted=float,  # Of a freeze or a silence.
    twa=float,
    twa_coverage=float,
    stel=float,
    stel_coverage=float,
    span=float,
    reference=float,
    drift_span=float,
    drift=float,
    drift_now=float,
    drift_margin=float,
    age=float,
)
