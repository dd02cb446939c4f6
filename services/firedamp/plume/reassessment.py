"""Follows the releases of one gas at one site: finds each, refines it, and sees it end."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np

from firedamp.plume import presence, vane
from firedamp.plume.arrays import Floats
from firedamp.plume.candidates import candidates
from firedamp.plume.history import KEPT_MINUTES, Window
from firedamp.plume.layout import Layout
from firedamp.plume.locating import Whereabouts, odds_of_one_source, place_of, two_sources
from firedamp.plume.presence import Claim
from firedamp.plume.rates import change_of_rate, is_in_sight, rate_of
from firedamp.plume.releases import Release, Releases
from firedamp.plume.rose import nearest_sensors, rose_of

_MOST_AT_ONCE = 3
_FIRST_HITS, _FIRST_MINUTES = 3, 20
"""A release begins when this many minutes have gas, among this many."""
_RIVAL_HITS, _RIVAL_MINUTES = 8, 60
"""The same for gas that the releases under way do not explain."""
_RIVAL_ODDS = 3.0
"""The log odds by which two places must beat one."""
_PROBATION_MINUTES, _PROOF = 20, 15.0
"""The age and the log odds at which a release beside another is believed."""
_SETTLING_MINUTES = 30
"""For this long, a new release's place and start are only first guesses."""
_END_ODDS, _LEAST_QUIET_MINUTES = 10.0, 30
"""The log odds, and the time without its gas, that end a release."""
_RETURN_ODDS = 2.5
"""The end is put off while the gas seems at least this likely to be coming back."""
_LEAST_BLIND_MINUTES, _MOST_BLIND_MINUTES = 150, 360
"""How long a release is assumed to go on while the wind points away from every sensor."""
_LOOK_BACK_MINUTES = 180
"""How much earlier than its first gas a release may prove to have begun."""
_GROWTH_BEFORE_REFIT, _MOST_MINUTES_BEFORE_REFIT = 1.25, 60
"""A fit is repeated only this often, since it is costly and a little more gas hardly changes it."""
_CHANGE_EVERY_MINUTES, _CHANGE_MINUTES = 15, 360
"""How often a change of rate is looked for, and how far back."""
_VANE_POINTS = 400
"""The vane's fit takes fewer points than others, since it is repeated for each turn."""


class Reassessment:
    """One look at the history, which brings the releases up to the minute `now`."""

    def __init__(self, releases: Releases, layout: Layout, now: int) -> None:
        self._all = releases
        self._layout = layout
        self._now = now
        self._vane_error = vane.vane_error(releases.vane_evidence)
        self._ended: list[Release] = []

    def run(self) -> list[Release]:
        """Return those that have just ended, and those under way that may be reported."""
        doubtful_from = self._look_for_another()
        for release in list(self._all.under_way):
            after = self._follow(release)
            if self._is_over(release, after):
                self._end(release)
                continue
            age = release.fitted - release.first_seen
            due = min(
                release.first_seen + _GROWTH_BEFORE_REFIT * age,
                release.fitted + _MOST_MINUTES_BEFORE_REFIT,
            )
            if (until := min(release.seen, doubtful_from)) > due:
                self._fit(release, until)
                self._split_if_two(release)
            if (
                self._now % _CHANGE_EVERY_MINUTES == 0
                and release.seen > self._now - _CHANGE_EVERY_MINUTES
            ):
                self._split_if_changed(release)
        self._reconcile()
        for release in self._all.under_way:
            self._all.keep_apart(release)
        for release in self._all.under_way:
            release.told |= self._has_proved_itself(release)
        return [each for each in self._ended + self._all.under_way if each.told]

    def finish(self) -> list[Release]:
        """End every release, since no more readings will come."""
        for release in list(self._all.under_way):
            self._follow(release)
            self._end(release)
        return [each for each in self._ended if each.told]

    def _has_proved_itself(self, release: Release) -> bool:
        others = [each for each in self._all.lately + self._all.under_way if each is not release]
        if all(each.end and each.seen <= release.first_seen for each in others):
            return True
        return self._now - release.found >= _PROBATION_MINUTES and release.proof > _PROOF

    def _is_over(self, release: Release, after: Floats) -> bool:
        """Whether a release has ended. The longer it has been seen, the longer it may go unseen."""
        quiet = self._now - release.seen
        if quiet > min(
            _LEAST_BLIND_MINUTES + release.seen - release.first_seen, _MOST_BLIND_MINUTES
        ):
            return True
        returning = after[::-1][:_LEAST_QUIET_MINUTES].cumsum().max(initial=0) > _RETURN_ODDS
        return quiet >= _LEAST_QUIET_MINUTES and after.sum() < -_END_ODDS and not returning

    def _window(self, start: int, end: int) -> Window:
        start = max(start, self._now - KEPT_MINUTES)
        return self._all.history.window(self._layout.device_points, start, end, self._vane_error)

    def _claims(self, window: Window, but: Release | None = None) -> list[Claim]:
        others = (each for each in self._all.lately + self._all.under_way if each is not but)
        return [claim for each in others if (claim := each.claim_while_on(window))]

    def _beside(self, release: Release | None, start: int, end: int) -> Window:
        """The minutes, with what every other release should have given in them."""
        window = self._window(start, end)
        claims = self._claims(window, but=release)
        return replace(window, others=sum((each.expected for each in claims), window.others))

    def _look_for_another(self) -> int:
        """Begin a release if gas calls for one. Return the minute from which that is in doubt."""
        under_way = self._all.under_way
        if any(release.best_kmol_h is None for release in under_way):
            return self._now
        needed, span = (_RIVAL_HITS, _RIVAL_MINUTES) if under_way else (_FIRST_HITS, _FIRST_MINUTES)
        if any(each.fitted - each.first_seen < _SETTLING_MINUTES for each in under_way):
            needed = _FIRST_HITS  # A first guess at a place is checked again soon.
        window = self._window(max(self._now - span, self._all.settled), self._now)
        if not window.hits.any():
            return self._now
        stray = window.minutes[presence.unexplained(window, self._claims(window))]
        if len(stray) < needed:
            return int(stray[0]) if len(stray) else self._now
        first, seen = int(stray[0]), int(stray[-1]) + 1
        since = self._beside(None, first, self._now)
        if under_way and not since.trust.any():
            return first
        self._all.settled = self._now
        self._account_for(since, first, seen)
        return self._now

    def _account_for(self, stray: Window, first: int, seen: int) -> None:
        """Give stray gas to a release whose place it corrects, or else to a new one."""
        swamped, is_taken = {}, False
        for release in self._all.under_way:
            past = self._beside(release, release.first_seen, min(release.seen, first))
            surge = stray.surge_over(past)
            # A young release may only just have swung its plume on to a sensor.
            if surge and self._now - release.found > _SETTLING_MINUTES:
                swamped[release] = surge
            elif surge or not self._are_apart(past, stray):
                self._fit(release, self._now)
                is_taken = True
        if is_taken or len(self._all.under_way) - len(swamped) >= _MOST_AT_ONCE:
            return
        # Beside so much gas, nothing can be estimated of this release.
        for release, surge in swamped.items():
            self._end(release, by=surge)
        earliest = self._all.last_end if swamped else min(self._all.last_end, first)
        self._fit(self._begin(max(first, earliest), seen, earliest), seen)
        # The older release may have been fitted to the new gas.
        for release in self._all.under_way[:-1]:
            self._date(release)

    def _begin(self, first: int, seen: int, earliest: int) -> Release:
        self._all.count += 1
        release = Release(self._all.count, first, first, seen, earliest, self._now)
        self._all.under_way.append(release)
        return release

    def _split_if_two(self, release: Release) -> None:
        """Split a release that two sources explain better.

        If they began together, they leave no stray gas, only a poor fit.
        """
        if len(self._all.under_way) > 1 or not release.place:
            return
        window = self._beside(release, release.first_seen, release.seen)
        if not (rose := rose_of(window, nearest_sensors(window))):
            return
        place = release.place
        found = two_sources(rose, candidates(self._layout, rose.sensors))
        if found:
            found.sort(key=lambda each: math.dist(each[0], place.centre))
            pair = release, self._begin(release.first_seen, release.seen, release.earliest)
            for each, (point, kmol_h) in zip(pair, found, strict=True):
                each.place = Whereabouts.at(point)
                each.best_kmol_h = kmol_h
            for each in pair * 2:
                self._fit(each, each.seen)

    def _split_if_changed(self, release: Release) -> None:
        if not (place := release.place):
            return
        start = max(release.first_seen, self._now - _CHANGE_MINUTES)
        window = self._beside(release, start, release.seen)
        if minute := change_of_rate(window, place.best):
            seen = release.seen
            self._end(release, by=minute)
            self._fit(self._begin(minute, seen, minute), seen)

    def _reconcile(self) -> None:
        """Two releases that have come to the same place are one, or else one followed the other."""
        for older, younger in combinations(self._all.under_way, 2):
            if older.place and younger.place and older.place.meets(younger.place):
                before = self._window(older.first_seen, younger.first_seen)
                since = self._window(younger.first_seen, younger.seen)
                if younger.told or self._are_apart(before, since):
                    self._end(older, by=younger.start)
                    younger.start = younger.earliest = older.end or younger.start
                    younger.first_seen = max(younger.first_seen, younger.start)
                else:
                    self._all.under_way.remove(younger)
                    older.seen = max(older.seen, younger.seen)
                    self._fit(older, older.seen)
                return

    def _are_apart(self, first: Window, second: Window) -> bool:
        """Whether their gas comes from different places, or at very different rates."""
        if not (first.hits.any() and second.hits.any()):
            return False
        sensors = sorted({*nearest_sensors(first), *nearest_sensors(second)})
        one, other = rose_of(first, sensors), rose_of(second, sensors)
        if one is None or other is None:
            return False
        among = candidates(self._layout, one.sensors)
        return odds_of_one_source(one, other, among) < math.exp(-_RIVAL_ODDS)

    def _evidence(self, release: Release, start: int, end: int) -> Floats:
        """The log odds that it was on, for every minute from `start` up to `end`."""
        window = self._window(start, end)
        odds = np.zeros(max(min(end - start, 2 * KEPT_MINUTES), 0))
        own = release.claim(window)
        shown = window.minutes - start < len(odds)
        odds[(window.minutes[shown] - start).astype(int)] = (
            presence.evidence(window, own, self._claims(window, but=release))
            if own
            else presence.evidence_in_calm(window)
        )[shown]
        return odds

    def _follow(self, release: Release) -> Floats:
        """Move `seen` on as far as the gas bears out, and return the evidence after it."""
        odds = self._evidence(release, release.seen, self._now)
        shown = presence.minutes_shown(odds)
        release.seen += shown
        release.proof += float(odds[:shown].sum())
        return odds[shown:]

    def _date(self, release: Release, until: int | None = None) -> None:
        """Find its first and last gas afresh, as long as the history reaches back to its start."""
        earliest = max(
            release.earliest, release.first_seen - _LOOK_BACK_MINUTES, self._all.history.begun
        )
        if earliest > self._now - KEPT_MINUTES:
            odds = self._evidence(release, earliest, until or self._now)
            # Once people have been told of a release, its start may not move on to some later gas.
            told = release.told and self._now > release.found + _SETTLING_MINUTES
            latest = release.first_seen - earliest + _SETTLING_MINUTES if told else len(odds)
            span = presence.likeliest_span(odds, latest)
            if span and not (told and earliest + span.stop <= release.first_seen):
                release.first_seen, release.seen = earliest + span.start, earliest + span.stop
                release.proof = float(odds[span].sum())
                release.start = release.first_seen - presence.minutes_unseen(
                    odds[: span.start][::-1]
                )

    def _fit(self, release: Release, until: int) -> None:
        window = self._beside(release, release.first_seen, until)
        release.fitted = until
        if rose := rose_of(window, nearest_sensors(window)):
            place = release.place = place_of(
                rose, candidates(self._layout, rose.sensors), self._layout
            )
            doubt, in_sight = (
                vane.vane_doubt(self._all.vane_evidence),
                is_in_sight(window, place.draws),
            )
            release.rate = rate_of(window, place.draws, doubt) if in_sight else None
            at_best = rate_of(window, place.best[None])
            release.best_kmol_h = at_best.kmol_h if at_best else None
            self._date(release, release.end)
        gas = window.gas_by_sensor()
        release.sensors = np.argsort(-gas, kind="stable")[: np.count_nonzero(gas)].tolist()
        release.peaks = window.peak_by_sensor()[release.sensors].tolist()

    def _end(self, release: Release, by: int | None = None) -> None:
        """Make the last estimate, with the vane corrected by all that the release has shown."""
        release.end = max(by or self._now, release.first_seen + 1)
        release.seen = min(release.seen, release.end)
        window = self._beside(release, release.first_seen, release.seen)
        if rose := rose_of(window, nearest_sensors(window)):
            among, evidence = candidates(self._layout, rose.sensors), self._all.vane_evidence
            self._all.vane_evidence = vane.with_release(
                evidence, rose, among.thinned(_VANE_POINTS), self._vane_error
            )
            self._vane_error = vane.vane_error(self._all.vane_evidence)
        self._fit(release, release.seen)
        after = self._evidence(release, release.seen, release.end)
        release.end = release.seen + presence.minutes_unseen(after)
        self._all.keep_apart(release)
        self._all.close(release)
        self._ended.append(release)
