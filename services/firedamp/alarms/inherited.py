"""Keeps an alarm standing that the detector does not know of, until the readings end it.

A detector that has lost what it learned takes standing gas for clean air, and a new one may judge
it otherwise. Such an alarm's reasons are inherited: each is held against the readings by its own
evidence, until it ends or the detector finds it again and replaces it.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import Reason
from firedamp.domain.readings import Readings
from firedamp_schemas.alarms import AlarmEvent, Kind

ENDED_BY_PEOPLE = frozenset({"bump_test", "calibration"})


def inherit(told: dict[str, Reason], found: dict[str, Reason]) -> dict[str, Reason]:
    """The reasons that the detector found, and any others that people have been told of."""
    known = {(reason.code, reason.channel) for reason in found.values()}
    return found | {
        name: replace(reason, inherited=reason.inherited or 0)
        for name, reason in told.items()
        if (reason.code, reason.channel) not in known
    }


def reasons_of(device: WatchedDevice) -> list[tuple[Kind, str, Reason]]:
    """The inherited reasons that readings can end. Drift lasts until a calibration."""
    return [
        (kind, name, reason)
        for kind, alarm in device.memory.alarms.items()
        for name, reason in alarm.reasons.items()
        if reason.inherited is not None
        and kind is not Kind.DRIFT
        and reason.code not in ENDED_BY_PEOPLE
    ]


def is_dead_gateway(device: WatchedDevice) -> bool:
    return any(reason.code == "gateway" for _, _, reason in reasons_of(device))


def review(device: WatchedDevice, readings: Readings) -> list[AlarmEvent]:
    """End each reason that the device's readings have not borne out for the clearing time."""
    events = []
    for kind, name, reason in reasons_of(device):
        times, borne_out = _bears_out(device, kind, reason, readings)
        if not len(times):
            continue
        since = reason.inherited or int(times.min())
        reason.inherited = int(times[borne_out].max(initial=since))
        if (newest_ms := int(times.max())) - reason.inherited >= 1000 * device.config.clear_after_s:
            device.end_reason(kind, name)
            events += device.settle(kind, newest_ms)
    return events


def _bears_out(
    device: WatchedDevice, kind: Kind, reason: Reason, readings: Readings
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """The times of the readings that concern a reason, and which of them show gas."""
    if reason.channel is None:
        return readings.times, np.zeros(len(readings), np.bool_)
    if reason.channel not in readings.channels:
        return readings.times[:0], np.zeros(0, np.bool_)
    values = readings.values[:, readings.channels.index(reason.channel)]
    times, values = readings.times[~np.isnan(values)], values[~np.isnan(values)]
    channel = device.channels.get(reason.channel)
    # Set points and faults need no history, so the detector would have found them again.
    if kind is not Kind.LEAK or (channel and not channel.description.role.watched):
        return times, np.zeros(len(times), np.bool_)
    baseline, threshold = reason.evidence.get("baseline"), reason.evidence.get("threshold")
    if not (isinstance(baseline, int | float) and isinstance(threshold, int | float)):
        return times, np.ones(len(times), np.bool_)  # Only an operator can say that it is over.
    return times, values <= threshold if threshold < baseline else values >= threshold
