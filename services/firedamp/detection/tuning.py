"""Every value that tunes the detector, with its unit and its reason.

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
    recent_fault: float = 5 * MINUTE
    """How close together they must be, and how long the fault outlasts them."""
    longest_settling: float = 20 * MINUTE
    """A new sensor may run one way for this long before its baseline is taken anyway."""
    gap_intervals: float = 2.5
    """A pause of more reading intervals than this is a gap, in which the power may have failed."""
    rewarming_fall: float = 0.03
    """After a gap, a heater is still warming while each check finds the excess this much lower."""
    longest_rewarming: float = HOUR
    stuck_holds: float = 6
    """A value that lasts this many times as long as usual is neither learned nor clears a leak."""
    frozen_holds: float = 15
    """One that lasts this many times as long is a fault."""

    # Level
    weather_prior: float = 3.0
    """Degree-squared hours of evidence at which half of a fitted weather slope is believed."""
    weather_memory: float = 7 * DAY

    # Departures
    short_horizon: float = 10 * MINUTE
    """Slower than a plume, and quicker than the weather."""
    middle_horizon: float = 4 * HOUR
    long_horizon: float = 3 * DAY
    """It spans the daily cycle, so it stands for the place's ordinary level."""
    horizon_readings: float = 4
    """No horizon is shorter than this many readings."""
    sample_period: float = 30.0
    """Learning takes a sample this often at most, so that its pace is the same at any rate."""
    neighbour_steps: float = 3.0
    """MCOD's radius, in usual steps between samples. A sample with no neighbours is a puff."""
    stale_caution: float = 1.5
    """The threshold is this much wider against a baseline from another time, as after a gap."""
    sunk_share: float = 0.25
    """A fall that lasts this share of a baseline's age shows that it was learned in gas."""

    # Envelope
    margin: float = 1.45
    """The threshold, in envelopes."""
    gradual_margin: float = 1.55
    """The same over hours and days, where there are fewer excursions to learn from."""
    tail: float = 0.002
    """The share of clean hours whose peak may pass the envelope: one hour in three weeks."""
    envelope_memory: float = 30 * DAY
    noise_steps: float = 2.0
    """The least envelope, in usual steps. Few samples would understate it."""
    sudden_share: float = 0.2
    """A sudden rise under this share of the signal needs more evidence."""
    gradual_share: float = 0.3
    """The same for a rise over hours or days, since sensors wander."""
    largest_share: float = 0.7
    """Youth widens both shares, but no further than this."""
    sudden_caution: float = 2.0
    """How many times more evidence, at most, and `gradual_caution` for a gradual rise."""
    gradual_caution: float = 5.0
    offset_envelopes: float = 1000
    """A signal of more envelopes than this is mostly offset, and says little about a rise."""
    first_minutes: float = 6 * MINUTE
    """Thresholds are doubled at this age, and far wider before it: only plain gas counts."""
    first_day: float = 18 * HOUR
    """They start doubled and narrow over this time, in which air shows its daily cycle."""
    restless_width: float = 13.0
    """Air that swings by much of its signal has a long tail, and gets more room meanwhile."""
    proving_changes: float = 10
    """A value that has changed fewer times than this has not shown its noise."""
    flat_share: float = 0.5
    """Until then the threshold is at least this share of the signal, and `flat_units`."""
    flat_units: float = 2.0

    # Roles
    oxygen_signal: float = 0.05
    """Oxygen moves by a small part of its reading, even in an emergency."""
    oxygen_least_percent: float = 0.5
    """Air pressure alone moves an oxygen cell by a few tenths."""
    plain_ratio: float = 3.0
    """A resistance that falls to a third shows much gas, however young its baseline."""
    falling_signal: float = 0.25
    """A raw VOC signal is mostly offset."""
    air_quality_least: float = 1.5
    """In signals. People more than double what they breathe out."""
    co2_least_ppm: float = 1500
    """A full room adds about this much."""
    voc_least_ppm: float = 0.6
    """Common indoor guidelines call the air poor from about here."""

    # Joint evidence
    joint_most: float = 0.8
    """In thresholds: the most that one member counts for, so that none convinces alone."""
    joint_least: float = 0.25
    """In thresholds: a member under this has no part in a shared rise."""
    joint_limit: float = 1.1
    """The least length of the members' scores, taken together, that is gas."""

    # Habits
    episode_from: float = 0.4
    """In thresholds: a rise past this is an episode, whether or not it alarms."""
    mild: float = 2.0
    """In thresholds: no habit covers more. Air quality is allowed twice as much."""
    habit_radius: float = 0.5
    """DenStream's radius, and a habit's margin: a ratio of 1.65 in size, or 3 hours of the day."""
    habit_days: float = 3
    habit_memory: float = 10 * DAY
    """The half-life of an episode's weight."""

    # Decide
    lone_thresholds: float = 5.0
    """One reading this high is gas, on a channel with `sample_period` or more between readings."""
    spike_readings: float = 5000
    """Lone readings over the threshold are counted over about this many readings."""
    common_spikes: float = 8
    """With more than this, two would meet by chance every other month at a reading a minute."""
    clear_share: float = 0.6
    """In thresholds: gas is still there above this."""
    doubt_after: float = 6 * HOUR
    """A mild alarm that stands this long says more about the sensor than about gas."""
    doubt_ebbs: float = 8.0
    """Against a baseline of a few hours, a rise is mild up to this many times its own swings."""
    doubt_signals: float = 4.0
    """However young the baseline, a rise of more signals than this is not mild."""

    # Drift
    drift_days: float = 14
    """The cleanest air is taken over this many days, which outlast a spell of pollution."""
    drift_scatters: float = 2.0
    """Drift must pass this many times the day-to-day scatter of the cleanest air."""
    slow_leak_pace: float = 0.5
    """In signals a month: a rise faster than this is not ageing."""
