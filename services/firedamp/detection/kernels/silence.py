"""Devices that have stopped reporting, singly or all at once behind a gateway."""

import math

from firedamp.clustering.compiled import compiled
from firedamp.detection.findings import NONE
from firedamp.detection.kernels.layout import (
    AWAITED,
    CUT_OFF,
    EPOCH,
    SILENT,
    Record,
    Table,
)
from firedamp.detection.tuning import MINUTE

_INTERVALS = 3.0
_SLOWEST_INTERVAL = 30 * MINUTE
_AFTER_LAST_WILL = 30.0


@compiled(allocates=False, inline=True)
def _period(device: Record) -> float:
    """A device that sends its readings in batches is heard less often than it measures."""
    interval = device.listed_interval or device.interval or _SLOWEST_INTERVAL
    return float(max(interval, device.pace))


@compiled(allocates=False, inline=True)
def deadline(device: Record, rules: Record) -> float:
    if device.offline:
        return float(device.heard + max(_AFTER_LAST_WILL, 1.5 * _period(device)))
    return float(device.heard + max(rules.silent_after, _INTERVALS * _period(device)))


@compiled(allocates=False, inline=True)
def hear(device: Record, devices: Table, gateways: Table, rules: Record) -> int:
    """Note an arrival, and return the condition that it ends, if any."""
    gap = rules.clock - device.heard if device.time else 0.0
    if gap > device.pace:  # The pace rises quickly, though not to the length of an outage.
        device.pace = min(gap, max(2 * device.pace, rules.silent_after / 2))
    elif gap > 0:
        device.pace += 0.02 * (gap - device.pace)
    if rules.recorded and device.listed_interval:  # A recording's gaps are never batches.
        device.pace = min(device.pace, device.listed_interval)
    device.heard, device.offline, device.expected = rules.clock, False, True
    rules.next_roll_call = min(rules.next_roll_call, rules.clock + rules.silent_after)
    ended: int = device.conditions
    gateway: Record = gateways[device.gateway]
    if gateway.down:
        gateway.down, ended = False, CUT_OFF
        _await_all(devices, device.gateway, rules.clock)
    device.conditions = 0
    return ended


@compiled(allocates=False)
def _await_all(devices: Table, gateway: int, clock: float) -> None:
    """A gateway is back: give its devices their usual time to report."""
    for index in range(len(devices)):
        device: Record = devices[index]
        if device.gateway == gateway and device.conditions == CUT_OFF:
            device.conditions, device.heard = AWAITED, clock


@compiled(allocates=False)
def _count_overdue(devices: Table, gateways: Table, clock: float) -> None:
    for index in range(len(gateways)):
        gateway: Record = gateways[index]
        gateway.overdue, gateway.heard = 0, -math.inf
    for index in range(len(devices)):
        device: Record = devices[index]
        if device.expected:
            gateway = gateways[device.gateway]
            gateway.heard = max(gateway.heard, device.heard)
            overdue = clock - device.heard > min(1.2 * _period(device), 2 * device.pace or math.inf)
            gateway.overdue += (overdue or device.time == 0) and not device.conditions & SILENT


@compiled(allocates=False)
def roll_call(
    devices: Table, gateways: Table, rules: Record, findings: Table, count: int, row: int
) -> int:
    """Add a finding for each device that is newly silent, and return the new count."""
    rules.next_roll_call, counted = math.inf, False
    for index in range(len(devices)):
        device: Record = devices[index]
        if not device.expected or device.conditions & (SILENT | CUT_OFF):
            continue
        due = deadline(device, rules)
        if due >= rules.clock:
            rules.next_roll_call = min(rules.next_roll_call, due)
            continue
        if not counted:
            _count_overdue(devices, gateways, rules.clock)
            counted = True
        gateway: Record = gateways[device.gateway]
        others_stopped = gateway.heard < device.heard + 0.6 * (due - device.heard)
        gateway.down |= others_stopped and gateway.overdue >= gateway.quorum
        device.conditions = CUT_OFF if gateway.down else SILENT
        finding: Record = findings[count]
        finding.row, finding.time, finding.device, finding.gauge = row, due - EPOCH, index, NONE
        finding.before, finding.after = 0, device.conditions
        finding.lasted, finding.heard = due - device.heard, device.time > 0
        count += 1
    return count
