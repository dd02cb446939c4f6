"""The share of time in which the sensors could have seen a leak from each source."""

from dataclasses import dataclass, field

import numpy as np

from firedamp.plume.arrays import Floats
from firedamp.plume.history import Window

REFERENCE_KG_H = 1.0
KEPT_DAYS = 30
_MINUTES_A_DAY = 24 * 60


@dataclass(slots=True)
class Coverage:
    days: dict[int, Floats] = field(default_factory=dict)
    """For each day, the minutes in which each source could be seen, and then all the minutes."""
    counted_until: int = 0

    def count(self, window: Window, sources: Floats, molar_mass: float, now: int) -> None:
        """Take in the minutes since the last call. Those with no reading count as blind."""
        expected = REFERENCE_KG_H / molar_mass * window.response(sources)
        plain = (expected > 2 * window.threshold) & ~np.isnan(window.excess)
        seen = (plain.any(axis=2) & (window.trust > 0)).sum(axis=1)
        today = now // _MINUTES_A_DAY
        passed = min(now - self.counted_until, KEPT_DAYS * _MINUTES_A_DAY)
        counts = np.append(seen, passed if self.counted_until else len(window))
        self.days = {day: each for day, each in self.days.items() if day > today - KEPT_DAYS}
        self.days[today] = self.days.get(today, 0.0) + counts
        self.counted_until = now

    def shares(self) -> list[float]:
        """One for each source, or none before anything has been counted."""
        if not self.days:
            return []
        *seen, minutes = np.sum(list(self.days.values()), axis=0).tolist()
        return [round(each / max(minutes, 1), 3) for each in seen]
