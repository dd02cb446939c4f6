"""What is known about some rows: which belong together, and which apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from firedamp.analysis.arrays import Floats, Integers, Mask
from firedamp.domain.errors import FiredampError

FREE = -1
Pair = tuple[int, int]


@dataclass(frozen=True)
class Constraints:
    groups: Integers
    """For each row, the group of rows that must share its cluster, or FREE."""
    apart: tuple[Pair, ...] = ()
    """Groups that must not share a cluster."""

    @classmethod
    def of(
        cls,
        rows: int,
        names: Mapping[int, str] | None = None,
        must: Sequence[Pair] = (),
        cannot: Sequence[Pair] = (),
    ) -> Self:
        """From rows' names and pairs of rows. One name means together, and two mean apart."""
        first_with: dict[str, int] = {}
        named = [(row, first_with.setdefault(name, row)) for row, name in (names or {}).items()]
        together = np.array([*must, *named], np.int64).reshape(-1, 2)
        apart = [*cannot, *combinations(first_with.values(), 2)]
        graph = coo_array((np.ones(len(together)), together.T), shape=(rows, rows))
        groups = np.full(rows, FREE)
        bound = np.union1d(together, np.array(apart, np.int64))
        groups[bound] = connected_components(graph, directed=False)[1][bound]
        for one, other in apart:
            if groups[one] == groups[other]:
                raise FiredampError(
                    f"the constraints put rows {one + 1} and {other + 1} both together and apart"
                )
        pairs = tuple((int(groups[one]), int(groups[other])) for one, other in apart)
        return cls(groups, pairs).of_rows(np.arange(rows))

    @property
    def bound(self) -> Mask:
        return np.not_equal(self.groups, FREE)

    @property
    def count(self) -> int:
        return int(self.groups.max(initial=FREE)) + 1

    def __bool__(self) -> bool:
        return self.count > 0

    def of_rows(self, rows: Integers) -> Self:
        """The constraints among these rows, with groups numbered as they now appear."""
        groups = self.groups[rows]
        bound = np.flatnonzero(groups != FREE)
        numbers = {old: new for new, old in enumerate(dict.fromkeys(groups[bound].tolist()))}
        groups[bound] = [numbers[old] for old in groups[bound].tolist()]
        kept = ([numbers[a], numbers[b]] for a, b in self.apart if a in numbers and b in numbers)
        return type(self)(groups, tuple(sorted({(min(pair), max(pair)) for pair in kept})))

    def rivals(self) -> list[set[int]]:
        """For each group, the groups that it must avoid."""
        rivals: list[set[int]] = [set() for _ in range(self.count)]
        for one, other in self.apart:
            rivals[one].add(other)
            rivals[other].add(one)
        return rivals

    def distinct_groups(self) -> list[int]:
        """Groups that are all apart from one another, the largest first."""
        rivals, chosen = self.rivals(), list[int]()
        for group in np.argsort(-np.bincount(self.groups[self.bound]), kind="stable").tolist():
            if rivals[group].issuperset(chosen) and (rivals[group] or not self.apart):
                chosen.append(group)
        return chosen

    def place(self, costs: Floats) -> Integers:
        """A cheap cluster for each bound row that breaks no constraint, from rows by clusters."""
        totals = np.zeros((self.count, costs.shape[1]))
        np.add.at(totals, self.groups[self.bound], costs[self.bound])
        if len(self.apart) == self.count * (self.count - 1) // 2 and self.count <= costs.shape[1]:
            clusters: Integers = linear_sum_assignment(totals)[1]
        else:
            clusters = self._colour(totals)
        return clusters[self.groups[self.bound]]

    def _colour(self, totals: Floats) -> Integers:
        """Greedily, always taking next the group with the fewest clusters left (DSatur)."""
        rivals, clusters = self.rivals(), totals.argmin(axis=1)
        waiting = np.array([bool(each) for each in rivals])
        barred = np.zeros(len(totals), np.int64)
        while waiting.any():
            group = int(np.where(waiting, barred, -1).argmax())
            if barred[group] == totals.shape[1]:
                raise FiredampError(
                    f"found no way to keep every constraint with {totals.shape[1]} clusters"
                )
            clusters[group], waiting[group] = totals[group].argmin(), False
            others = list(rivals[group])
            barred[others] += np.isfinite(totals[others, clusters[group]])
            totals[others, clusters[group]] = np.inf
        return np.asarray(clusters)

    def pairs(self) -> tuple[Integers, Integers]:
        """Pairs of rows that must and cannot link: a few for each row, instead of all there are."""
        members = [np.flatnonzero(self.groups == group) for group in range(self.count)]
        must = [np.column_stack([rows, np.roll(rows, 1)]) for rows in members if len(rows) > 1]
        cannot = []
        for one, other in self.apart:
            length = max(len(members[one]), len(members[other]))
            cannot.append(np.column_stack([np.resize(members[g], length) for g in (one, other)]))
        none = np.empty((0, 2), np.int64)
        return np.concatenate([none, *must]), np.concatenate([none, *cannot])
