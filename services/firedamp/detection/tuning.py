"""The values that tune how gas is told from air, each with its unit and its reason.

Times are in seconds. A *threshold* is the rise at which a channel alarms, and the *signal* is
the size of its clean-air reading. The kernels are given this record at run time.
"""

from dataclasses import dataclass

MINUTE, HOUR, DAY = 60.0, 3600.0, 86_400.0


@dataclass(frozen=True)
class Tuning:
    # Validate
    faulty_readings: float = 3
    """So many impossible values close together are a fault. One stray value is only dropped."""
    dead_share: float = 0.05
    """A raw signal that collapses to this share of itself has lost its sensor, or its power."""
    longest_settling: float = 20 * MINUTE
    """A new sensor may run one way for this long before its baseline is taken anyway."""
    one_way_share: float = 0.7
    """It runs one way while this share of its movement is in one direction."""
    gap_intervals: float = 2.5
    """A pause of more reading intervals than this is a gap, in which the power may have failed."""
    rewarming_fall: float = 0.03
    """After a gap, a heater is still warming while each check finds the excess this much lower."""
    longest_rewarming: float = HOUR
    """No heater takes longer, so what still falls after this time is gas."""
    stuck_holds: float = 6
    """A value that lasts this many times as long as usual is neither learned nor clears a leak."""
    frozen_holds: float = 15
    """One that lasts this many times as long is a fault."""

    # Level
    weather_prior: float = 3.0
    """Degree-squared hours of evidence at which half of a fitted weather slope is believed."""

    # Departures
    short_horizon: float = 10 * MINUTE
    """It is slower than a plume, and quicker than the weather."""
    middle_horizon: float = 4 * HOUR
    """It follows the daily cycle, which a leak that grows over hours outruns."""
    long_horizon: float = 7 * DAY
    """It spans many daily cycles, so it stands for the place's ordinary level."""
    sample_period: float = 30.0
    """Learning takes a sample this often at most, so that its pace is the same at any rate."""
    neighbour_steps: float = 3.0
    """MCOD's radius, in usual steps between samples. A sample with no neighbours is a puff."""
    sunk_share: float = 0.25
    """A fall that lasts this share of a baseline's age shows that it was learned in gas."""
    calm_share: float = 0.05
    """After gusts, air that moves by less than this share of its fall is clean."""
    raised: float = 0.35
    """In thresholds: a departure under this is no different from noise."""

    # Envelope
    margin: float = 1.45
    """The threshold, in envelopes."""
    gradual_margin: float = 1.55
    """The same over hours and days, where there are fewer excursions to learn from."""
    tail: float = 0.002
    """The share of clean hours whose peak may pass the envelope: one hour in three weeks."""
    envelope_memory: float = 30 * DAY
    """It holds several spells of pollution, and still follows the seasons."""
    noise_steps: float = 2.0
    """The least envelope, in usual steps. Few samples would understate it."""
    sudden_share: float = 0.2
    """A sudden rise under this share of the signal needs more evidence."""
    gradual_share: float = 0.25
    """The same for a rise over hours or days, since sensors wander."""
    sudden_caution: float = 2.0
    """How many times more evidence, at most, for a sudden rise."""
    gradual_caution: float = 5.0
    """The same for a rise over hours or days."""
    offset_envelopes: float = 1000
    """A signal of more envelopes than this is mostly offset, and says little about a rise."""
    first_minutes: float = 6 * MINUTE
    """Thresholds are doubled at this age, and far wider before it: only plain gas counts."""
    first_day: float = 18 * HOUR
    """Air is unfamiliar until it has shown its daily cycle. That fades over this time."""
    gradual_doubt: float = 2.0
    """In envelopes: what unfamiliar air adds over hours and days. To a sudden rise it adds one."""
    restless_width: float = 13.0
    """Air that swings by much of its signal has a long tail, and gets more room meanwhile."""
    proving_changes: float = 10
    """A value that has changed fewer times than this has not shown its noise."""
    flat_share: float = 0.5
    """Until then the threshold is at least this share of the signal."""
    flat_units: float = 2.0
    """It is also at least this many of the channel's units, since the value may be rounded."""

    # Roles
    oxygen_signal: float = 0.05
    """The share of oxygen's reading that is signal. It moves little, even in an emergency."""
    falling_signal: float = 0.25
    """The share of a raw VOC reading that is signal. The rest is offset."""
    air_quality_least: float = 1.5
    """In signals. People more than double what they breathe out."""
    co2_least_ppm: float = 1500
    """A full room adds about this much."""
    voc_least_ppm: float = 0.6
    """Common indoor guidelines call the air poor from about here."""

    # Joint evidence
    joint_most: float = 1.6
    """In thresholds: the most that a reading counts for, so that no lone spike convinces."""
    joint_limit: float = 1.1
    """The least length of the members' smoothed scores, taken together, that is gas."""
    joint_time: float = 3.0
    """MEWMA smooths over about this time, which is as long as a draught takes to cross an array."""

    # Habits
    mild: float = 2.0
    """In thresholds: no habit covers more. Air quality is allowed twice as much."""
    habit_radius: float = 0.5
    """DenStream's radius, and a habit's margin: a ratio of 1.65 in size, or 3 hours of the day."""
    habit_days: float = 3
    """Fewer days than this could be chance."""
    habit_memory: float = 10 * DAY
    """The half-life of an episode's weight. A habit outlasts a holiday, but not a season."""

    # Decide
    lone_thresholds: float = 5.0
    """One reading this high is gas, on a channel with `sample_period` or more between readings."""
    spike_readings: float = 5000
    """Lone readings over the threshold are counted over about this many readings."""
    common_spikes: float = 8
    """With more than this, two would meet by chance every other month at a reading a minute."""
    clear_share: float = 0.6
    """In thresholds: gas is still there above this."""
    growth: float = 1.1
    """Gas that has risen by this factor has grown, and so is news and no fault of the sensor."""
    doubt_after: float = 6 * HOUR
    """A mild alarm that stands this long says more about the sensor than about gas."""
    doubt_ebbs: float = 8.0
    """Against a baseline of a few hours, a rise is mild up to this many times its own swings."""
    doubt_signals: float = 4.0
    """However young the baseline, a rise of more signals than this is not mild."""
    set_point_share: float = 0.1
    """A rise of this share of the way to the first set point is never mild, nor mere rounding."""

    # Drift
    drift_days: float = 14
    """The cleanest air is taken over this many days, which outlast a spell of pollution."""
    cleanest_share: float = 0.2
    """The quantile of those days that stands for clean air."""
    drift_scatters: float = 2.0
    """Drift must pass this many times the day-to-day scatter of the cleanest air."""
    slow_leak_pace: float = 0.5
    """In signals a month: a rise faster than this is not ageing."""
