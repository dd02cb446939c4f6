"""Fills in a finding with the numbers that later readings will overwrite."""

import math

from firedamp.clustering.compiled import compiled
from firedamp.detection.findings import NONE
from firedamp.detection.kernels import departures, validate
from firedamp.detection.kernels import level as levels
from firedamp.detection.kernels.layout import DAMP, FROZEN, HEAT, LEVEL, LONG, Record, Table

_NEAR_PEAK = 0.7


@compiled(allocates=False)
def describe(finding: Record, gauge: Record, tracks: Table, doses: Table, shift: float) -> None:
    """Levels become the channel's own values, and times go back to the device's own."""
    time, trip = finding.time, gauge.late if finding.late else gauge.live
    finding.time, finding.late_time = time - shift, gauge.late_time - shift
    finding.lasted = time - gauge.time
    finding.saturated = validate.is_saturated(gauge, finding.value)
    finding.highest, finding.lowest = trip.highest, trip.lowest
    if gauge.dose != NONE:
        dose: Record = doses[gauge.dose]
        finding.twa, finding.twa_coverage = dose.twa.mean, dose.twa.coverage
        finding.stel, finding.stel_coverage = dose.stel.mean, dose.stel.coverage
    if gauge.track == NONE:
        return
    track: Record = tracks[gauge.track]
    if finding.after & FROZEN:
        finding.lasted = time - track.validate.changed_at
    _describe_gas(finding, track, shift)
    cleanest = track.cleanest.yesterday
    finding.cleanest, finding.step = cleanest[LEVEL], track.envelope.step
    finding.cleanest_heat, finding.cleanest_damp = cleanest[HEAT], cleanest[DAMP]
    finding.per_heat, finding.per_damp = track.weather.per_heat, track.weather.per_damp
    finding.ordinary_rise = departures.threshold_of(track, LONG)


@compiled(allocates=False, inline=True)
def _describe_gas(finding: Record, track: Record, shift: float) -> None:
    chart, profile = track.late if finding.late else track.live, track.profile
    baseline = chart.baseline if track.validate.ready else math.nan
    finding.baseline = levels.to_value(profile, baseline)
    finding.threshold = levels.to_value(profile, baseline + chart.threshold)
    finding.peak = levels.to_value(profile, chart.peak)
    finding.doubted_baseline = levels.to_value(profile, track.live.doubted_baseline)
    known = not math.isnan(baseline)
    finding.rise = chart.rise if known else 0.0
    finding.strength = chart.rise / chart.threshold if known else 0.0
    excess = levels.of_value(profile, finding.value) - baseline
    finding.near_peak = not finding.late and excess >= _NEAR_PEAK * chart.rise
    finding.gas_seen, finding.gas_lasted = chart.gas_seen - shift, chart.gas_seen - chart.began
    finding.gradual, finding.shared = chart.gradual, chart.shared
    finding.made_habit = chart.episode.made_habit
