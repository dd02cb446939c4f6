"""Groups sensors that move together, and finds each group's representative and odd ones out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from firedamp.analysis.arrays import Floats, Integers
from firedamp.analysis.history.reading import DeviceHistory

TOGETHER = 0.5
"""The least mean correlation within a group."""
_LEAST_SHARED_STEPS = 30
_STEPS = 500
_ODD_BY = 0.2
_MOST_AT_ONCE = 2_000


@dataclass(frozen=True)
class Group:
    representative: str
    """The device that follows the others most closely."""
    correlations: dict[str, float]
    """For each device, its mean correlation with the rest."""
    odd: list[str]
    """Those that follow the group much less than the rest do, or than their zone suggests."""


def find_groups(histories: Sequence[DeviceHistory]) -> list[Group]:
    """Of devices of one type. Very many are compared in blocks, zone by zone."""
    ordered = sorted(histories, key=lambda each: (each.zone or "", each.study.device))
    blocks = range(0, len(ordered), _MOST_AT_ONCE)
    return [group for at in blocks for group in _groups_of(ordered[at : at + _MOST_AT_ONCE])]


def _groups_of(histories: Sequence[DeviceHistory]) -> list[Group]:
    if len(histories) < 2:
        return []
    correlations = _correlations(histories)
    distances = squareform(1 - np.nan_to_num(correlations), checks=False)
    labels = fcluster(linkage(distances, "average"), 1 - TOGETHER, "distance")
    sizes = np.bincount(labels)
    strays = _strays([each.zone for each in histories], labels, sizes)
    names = [each.study.device.device for each in histories]
    groups = []
    for label in np.flatnonzero(sizes > 1).tolist():
        members = np.flatnonzero(labels == label)
        means = {
            row: float(known.mean())
            for row in [*members.tolist(), *strays.get(label, [])]
            if len(known := (every := correlations[row, members])[~np.isnan(every)])
        }
        usual = np.median([means[row] for row in members.tolist() if row in means])
        odd = [row for row, mean in means.items() if mean < usual - _ODD_BY]
        groups.append(
            Group(
                names[max(means, key=means.__getitem__)],
                {names[row]: mean for row, mean in means.items()},
                [names[row] for row in odd],
            )
        )
    return sorted(groups, key=lambda group: (-len(group.correlations), group.representative))


def _strays(zones: Sequence[str | None], labels: Integers, sizes: Integers) -> dict[int, list[int]]:
    """By group, the devices that follow nobody although most of their zone is in that group."""
    by_zone: dict[str | None, list[int]] = {}
    for row, zone in enumerate(zones):
        by_zone.setdefault(zone, []).append(row)
    strays: dict[int, list[int]] = {}
    for rows in by_zone.values():
        ((label, count),) = Counter(labels[rows].tolist()).most_common(1)
        if count > max(1, len(rows) / 2):
            strays.setdefault(label, []).extend(row for row in rows if sizes[labels[row]] == 1)
    return strays


def _correlations(histories: Sequence[DeviceHistory]) -> Floats:
    """Over the times that both devices have. NaN for too few, and for a device with itself."""
    studies = [each.study for each in histories]
    start = min(study.series_times[0] for study in studies)
    length = max(study.series_times[-1] for study in studies) - start + 1
    intervals = [np.median(np.diff(study.series_times)) for study in studies]
    step = int(max(length // _STEPS + 1, np.median(intervals)))
    sums, counts = np.zeros((2, len(studies), length // step + 1))
    for row, study in enumerate(studies):
        np.add.at(sums[row], (study.series_times - start) // step, study.series)
        np.add.at(counts[row], (study.series_times - start) // step, 1)
    seen, values = np.minimum(counts, 1), sums / np.maximum(counts, 1)

    shared = seen @ seen.T
    means = values @ seen.T / np.maximum(shared, 1)
    variances = np.maximum(values**2 @ seen.T / np.maximum(shared, 1) - means**2, 1e-12)
    covariances = values @ values.T / np.maximum(shared, 1) - means * means.T
    correlations = np.clip(covariances / np.sqrt(variances * variances.T), -1, 1)
    np.fill_diagonal(shared, 0)
    return np.where(shared >= _LEAST_SHARED_STEPS, correlations, np.nan)
