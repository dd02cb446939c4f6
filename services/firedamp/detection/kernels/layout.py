"""The records that the kernels work on."""

from dataclasses import fields
from typing import Any, NamedTuple, TypeAlias, get_type_hints

import numpy as np
from numpy.typing import NDArray

from firedamp.clustering.kernels import centroid, denstream, mcod, mewma
from firedamp.detection.findings import ChannelPhase, Condition, Finding
from firedamp.detection.kernels import histogram
from firedamp.detection.tuning import DAY, Tuning

Record: TypeAlias = Any
"""One row of a table. Compiled code reads its fields as attributes."""
Table: TypeAlias = NDArray[np.void]

EPOCH = 125_000 * DAY
"""Added to every time, so that 0 can mean "never" even for a recording dated 1970."""

# Compiled code takes plain numbers.
GAS = Condition.GAS.value
LOW = Condition.LOW.value
HIGH = Condition.HIGH.value
TWA = Condition.TWA.value
STEL = Condition.STEL.value
FROZEN = Condition.FROZEN.value
SATURATED = Condition.SATURATED.value
IMPOSSIBLE = Condition.IMPOSSIBLE.value
MISSING = Condition.MISSING.value
SILENT = Condition.SILENT.value
CUT_OFF = Condition.CUT_OFF.value
AWAITED = Condition.AWAITED.value
CLOCK = Condition.CLOCK.value
CHECK = Condition.CHECK.value
STARTING, WATCHING, IN_GAS, IN_DOUBT = map(int, ChannelPhase)

HORIZONS = 3
SHORT, MIDDLE, LONG = range(HORIZONS)
# A point of clean air has a level, then the two axes of the weather that it was seen in.
LEVEL, HEAT, DAMP = range(3)
# An envelope's open excursion: its height, and the level at its top. Then the greatest height of
# those that have ended since the histogram was last added to.
HEIGHT, TOP, ENDED = range(3)
# An episode as a point: see `habits`.
SIZE, SUDDEN, LENGTH, HOUR_X, HOUR_Y = range(5)

FIRST_SAMPLES = 9
CONFIRMING = 4
"""A reading is borne out by any of this many before it."""
NEIGHBOURS, NEIGHBOURHOOD = 2, 7
MOST_HABITS = 6
MOST_MEMBERS = 32
BINS = 32


class Reading(NamedTuple):
    """One value of one channel, on its way through the stages."""

    level: float
    time: float
    elapsed: float
    interval: float
    follows_gap: bool
    saturated: bool


class Horizons(NamedTuple):
    """The baseline and threshold that a rise will pass first, and the short and long baselines."""

    baseline: float
    threshold: float
    short: float
    long: float
    short_threshold: float


class Departure(NamedTuple):
    """A level against the horizons."""

    level: float
    score: float
    """In thresholds."""
    baseline: float
    threshold: float
    sudden: float
    """The score against the short horizon alone."""
    gradual: bool
    """Most of the rise came too slowly to show against the short horizon."""
    lasting: float
    """The excess over the long horizon."""


def _record(**parts: Any) -> np.dtype[np.void]:
    return np.dtype(list(parts.items()), align=True)


def _floats(*shape: int) -> tuple[type, tuple[int, ...]]:
    return float, shape


FINDING = _record(**get_type_hints(Finding))

RULES = _record(
    warm_up=float,
    clear_after=float,
    silent_after=float,
    frozen_after=float,
    recorded=bool,  # Silence is measured by the readings' own times.
    clock=float,  # The clock that silence is measured by.
    next_roll_call=float,
    mcod=bool,  # These are switched off only to measure what each adds.
    cluscta=bool,
    mewma=bool,
    denstream=bool,
    tuning=_record(**{each.name: float for each in fields(Tuning)}),
)

DEVICE = _record(
    first_gauge=np.int32,
    gateway=np.int32,
    array=np.int32,  # The group of its own channels, and `zone` that of its zone's devices.
    zone=np.int32,
    seat=np.int32,  # Its place in the zone's group.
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
    charted=float,  # The time of its last reading that its zone's group took.
    heard=float,  # By the silence clock, as is `pace`.
    pace=float,
    interval=float,
    listed_interval=float,
    weather=_floats(3),
    weather_time=_floats(3),
    late_weather=_floats(3),
)

GATEWAY = _record(down=bool, quorum=np.int32, overdue=np.int32, heard=float)

_TRIP = _record(
    low_seen=float,
    high_seen=float,
    highest=float,
    lowest=float,
    reported=float,
    reported_at=float,
)

GAUGE = _record(
    next_gauge=np.int32,
    track=np.int32,
    dose=np.int32,
    axis=np.int32,  # `HEAT` or `DAMP` if it gives the device's weather.
    conditions=np.int32,
    late_conditions=np.int32,
    measures=bool,  # It is a sensor, and no counter or setting.
    falls=bool,
    time=float,
    value=float,
    previous=float,
    interval=float,
    longest_gap=float,
    late_time=float,
    late_arrival=float,  # The channel's own time when the last late reading came.
    least=float,  # Values outside `least` to `most` are impossible.
    most=float,
    full_scale=float,  # The end of the range that gas drives it to; NaN if unknown.
    impossible_count=float,
    impossible_seen=float,
    impossible_value=float,
    swings=float,  # Different impossible values, on the side away from gas.
    unsaturated_seen=float,
    low=float,  # Set points; NaN where there is none.
    high=float,
    low_sign=float,
    high_sign=float,
    deadband=float,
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

_PROFILE = _record(
    sign=float,
    logarithmic=bool,
    concentration=bool,  # It cannot be far below zero.
    indoors=bool,  # People move it, and its lowest value may be a floor that firmware sets.
    seat=np.int32,  # Its place in the device's group.
    dullness=float,  # One over the sensitivity.
    least_rise=float,
    least_signals=float,
    signal_share=float,  # Of the clean reading.
    flat_rise=float,  # The least threshold while the value has hardly changed.
    mild=float,
    set_point=float,  # The first, as a level; infinite if there is none.
    rests_at=float,  # The level that firmware gives for all clean air; NaN if none.
)

_REWARMING = _record(
    began=float,
    checked=float,
    excess=float,
    unpowered=float,  # The length of the gap before it.
)

_VALIDATE = _record(
    ready=bool,
    started=float,
    born=float,
    seeded=float,
    level=float,
    changed_at=float,
    moves=float,  # Every change of value, and `changes` those in clean air.
    changes=float,
    grain=float,  # The smallest of them.
    hold=float,  # Mean time between changes, and `holds` the fading count behind it.
    holds=float,
    long_changes=float,  # The share of them that spans more than the grain.
    lowest=float,
    visits_to_lowest=float,
    rewarming=_REWARMING,
    late_rewarming=_REWARMING,
    largest_fall=float,  # Between two of the first readings.
    samples=np.int64,
    sampled_at=float,
)

_WEATHER = _record(
    per_heat=float,
    per_damp=float,
    heat_heat=float,  # Faded sums of products.
    heat_damp=float,
    damp_damp=float,
    heat_level=float,
    damp_level=float,
)

_DEPARTURES = _record(
    sampled_at=float,
    followed_at=float,
    trend=float,  # How far the short centroid's track has risen from its mean.
    sunk_for=float,
    sunk_to=float,
    dropped=bool,  # It fell suddenly, and has not come back.
    centres=_floats(HORIZONS, 3),
)

_ENVELOPE = _record(
    thresholds=_floats(HORIZONS),
    top=float,  # The extremes that two readings have shown since the last sample.
    bottom=float,
    age=float,  # Time spent in clean air.
    familiar=float,  # The same, less what the sensor lost while it had no power.
    added_at=float,  # The age when the histograms were last added to.
    samples=float,
    level=float,
    step=float,  # The mean fall from one sample to the next.
    steps=float,
    signal=float,
    sizes=_floats(HORIZONS),
    excursions=_floats(HORIZONS, 3),
)

_EPISODE = _record(
    mild=bool,
    excused=bool,  # A habit covers it so far, so it is not reported.
    made_habit=bool,
    strong_at=float,  # When an episode was last too strong to be mild.
)

_CHART = _record(
    phase=np.int32,
    count=np.int32,
    recent=_floats(CONFIRMING),
    was_saturated=bool,
    gradual=bool,
    shared=bool,
    recurring=bool,
    placeholder=bool,  # Its baseline had hardly ever changed.
    baseline=float,
    threshold=float,
    began=float,
    gas_seen=float,
    mild_for=float,
    smoothed=float,  # The excess over the last minutes, and `crest` the highest that it has been.
    crest=float,
    grown_to=float,
    ebb=float,  # The furthest that it has fallen from there.
    moves=float,
    peak=float,
    rise=float,
    reported_rise=float,
    reported_at=float,
    spikes=float,  # A fading count of lone readings over the threshold.
    spiked_at=float,
    doubted_since=float,
    doubted_baseline=float,
    doubt_ends_below=float,
    episode=_EPISODE,
)

_CLEANEST = _record(day=float, watched=float, today=_floats(3), yesterday=_floats(3))

# What every reading touches comes first, so that it shares few lines of the processor's cache.
TRACK = _record(
    profile=_PROFILE,
    validate=_VALIDATE,
    live=_CHART,
    weather=_WEATHER,
    departures=_DEPARTURES,
    envelope=_ENVELOPE,
    late=_CHART,
    cleanest=_CLEANEST,
    point=_floats(HOUR_Y + 1),  # Scratch space.
    first_samples=_floats(FIRST_SAMPLES),
    centroid=_floats(*centroid.shape(3)),
    summaries=_floats(HORIZONS - 1, centroid.shape(3)[1]),
    window=_floats(*mcod.shape(mcod.Settings(0.0, NEIGHBOURS, NEIGHBOURHOOD, 0.0), 1)),
    histograms=(np.float32, (HORIZONS, histogram.SIZE)),
    habits=_floats(*denstream.shape(MOST_HABITS, HOUR_Y + 1)),
)

GROUP = _record(
    members=np.int64,
    reported=np.int64,  # A bit for each member that has reported in this round.
    time=float,  # Its own clock, which the rounds advance: members' clocks may disagree.
    gas_seen=float,
    limit=float,
    added_at=float,
    excursion=_floats(3),
    scores=_floats(MOST_MEMBERS),
    expire=_floats(MOST_MEMBERS),
    chart=_floats(*mewma.shape(MOST_MEMBERS)),
    histogram=(np.float32, (histogram.SIZE,)),
)
