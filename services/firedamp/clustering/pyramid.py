"""CluStream's pyramidal time frame: snapshots that thin out with age."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from firedamp.clustering.kernels import clustream
from firedamp.clustering.kernels.summary import Floats, Integers

# Every step divides tick 0, so without this bound it would belong to endlessly many orders.
_LONGEST_STEP = 2**53


@dataclass(slots=True)
class Snapshot:
    """The micro-clusters at a tick, and the row of the next snapshot that holds each."""

    tick: float
    expiry: float
    model: Floats
    heirs: Integers


@dataclass(slots=True)
class Pyramid:
    """Keeps the last `base ** precision + 1` snapshots at ticks divisible by each power of `base`.

    The newest snapshot's heirs point into the live model, whose kernel keeps them current.
    """

    base: int
    precision: int
    snapshots: list[Snapshot] = field(default_factory=list)

    def take(self, model: Floats, first: int, last: int) -> None:
        """Record a model that stayed the same from one tick to another."""
        heirs = np.arange(len(model), dtype=np.int64)
        heirs[1 + int(model[0, clustream.COUNT]) :] = 0
        kept: list[Snapshot] = []
        for snapshot in self.snapshots:
            if snapshot.expiry > last:
                kept.append(snapshot)
            elif kept:
                kept[-1].heirs = snapshot.heirs[kept[-1].heirs]
        kept.append(Snapshot(float(first), float(self._expiry(first, last)), model.copy(), heirs))
        self.snapshots = kept

    def _expiry(self, first: int, last: int) -> int:
        """Return the tick at which every order that these ticks belong to has moved on."""
        expiry, step = last, 1
        while step <= _LONGEST_STEP and (multiple := last - last % step) >= first:
            expiry = multiple + (self.base**self.precision + 1) * step
            step *= self.base
        return expiry

    def since(self, model: Floats, tick: float) -> Floats:
        """Return what the live model has gained since the last snapshot at or before a tick."""
        gained = model.copy()
        earlier = sum(snapshot.tick <= tick for snapshot in self.snapshots)
        if earlier:
            start, *later = self.snapshots[earlier - 1 :]
            heirs = start.heirs
            for snapshot in later:
                heirs = snapshot.heirs[heirs]
            clustream.subtract(gained, start.model, heirs)
        return gained
