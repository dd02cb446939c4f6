"""What is remembered of the releases of one gas at one site. Times are minutes from the epoch."""

import math
from dataclasses import dataclass, field

import numpy as np

from firedamp.plume import presence, vane
from firedamp.plume.arrays import Floats
from firedamp.plume.history import MinuteLog, Window
from firedamp.plume.locating import Whereabouts
from firedamp.plume.presence import Claim
from firedamp.plume.rates import Rate

_KEPT_ENDED = 4


@dataclass(slots=True, eq=False)
class Release:
    number: int
    start: int
    first_seen: int
    seen: int
    """The minute after the last one that showed it."""
    earliest: int
    """It cannot have begun before this, since the release before it had not ended."""
    found: int
    told: bool = False
    """Whether it has been reported.

    One that is found beside another must first prove to be separate.
    """
    proof: float = 0.0
    """The log odds that it has been on."""
    end: int | None = None
    place: Whereabouts | None = None
    rate: Rate | None = None
    best_kmol_h: float | None = None
    """The rate if the source is at the likeliest point. Its gas is predicted from this."""
    fitted: int = 0
    """The minute up to which the place and the rate were worked out."""
    sensors: list[int] = field(default_factory=list)
    """The sensors that its gas has reached, those with most gas first."""
    peaks: list[float] = field(default_factory=list)
    """The highest minute at each of those sensors, above the background."""

    def claim(self, window: Window) -> Claim | None:
        if not (self.place and self.best_kmol_h):
            return None
        return presence.claim(window, self.place.best, self.best_kmol_h)

    def claim_while_on(self, window: Window) -> Claim | None:
        on = (self.start <= window.minutes) & (window.minutes < (self.end or math.inf))
        claim = self.claim(window) if on.any() else None
        return Claim(*(on[:, None] * part for part in claim)) if claim else None


@dataclass(slots=True)
class Releases:
    history: MinuteLog
    under_way: list[Release] = field(default_factory=list)
    lately: list[Release] = field(default_factory=list)
    """Those that ended last, whose gas is still in the history."""
    count: int = 0
    settled: int = 0
    """Gas before this minute is accounted for."""
    last_end: int = 0
    vane_evidence: Floats = field(default_factory=lambda: np.zeros(len(vane.TURNS)))

    def keep_apart(self, release: Release) -> None:
        """Two releases from one source never overlap, and one that has ended is not changed."""
        for ended in self.lately:
            if ended.end and ended.place and release.place and ended.place.meets(release.place):
                if release.seen > ended.end:
                    release.earliest = max(release.earliest, ended.end)
                    release.start = max(release.start, ended.end)
                    release.first_seen = max(release.first_seen, ended.end)
                elif release.start < ended.end and (release.end or release.seen) > ended.start:
                    # The other has the same gas on record, so this one's place was mistaken.
                    release.place = release.rate = None

    def close(self, release: Release) -> None:
        self.under_way.remove(release)
        if release.told:
            self.lately = [*self.lately, release][-_KEPT_ENDED:]
            self.last_end = max(self.last_end, release.end or 0)
            self.settled = max(self.settled, self.last_end)
