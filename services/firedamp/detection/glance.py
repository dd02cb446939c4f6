"""A look at the set points that needs no compiled code, for the seconds in which there is none.

It finds only what the kernels are sure to find, and leaves clearing and averages to them.
"""

import numpy as np
from numpy.typing import NDArray

from firedamp.detection.findings import NONE, Condition, Finding
from firedamp.detection.kernels import layout
from firedamp.detection.tables import Tables
from firedamp.domain.readings import Readings

_BLANK = Finding._make(np.zeros((), layout.FINDING).tolist())
_REGISTER_ENDS = 2**16 - 1, 2**15 - 1, -(2**15)
"""Whether these are gas or a fault depends on what came before."""


def passed_set_points(
    tables: Tables, readings: Readings, members: NDArray[np.int32], slots: NDArray[np.int32]
) -> list[Finding]:
    """The first value of each channel past each set point. `members` and `slots` go by row."""
    gauges, values = tables.gauges.table, readings.values
    is_sound = (slots != NONE) & ~np.isin(values, _REGISTER_ENDS)
    is_sound &= (gauges["least"][slots] <= values) & (values <= gauges["most"][slots])
    passed = np.zeros(values.shape, np.int64)
    for name, condition in (("low", Condition.LOW), ("high", Condition.HIGH)):
        beyond = gauges[f"{name}_sign"][slots] * (values - gauges[name][slots])
        passed[is_sound & (beyond >= 0)] |= condition.value

    findings = []
    for row, column in np.argwhere(passed & ~gauges["conditions"][slots]).tolist():
        gauge, value = gauges[slots[row, column]], values.item(row, column)
        before = int(gauge["conditions"])
        gauge["conditions"] = after = before | passed.item(row, column)
        if after != before:
            found = _BLANK._replace(
                row=row,
                time=readings.times.item(row) / 1000,
                device=members.item(row),
                gauge=slots.item(row, column),
                before=before,
                after=after,
                value=value,
                highest=value,
                lowest=value,
            )
            findings.append(found)
    return findings
