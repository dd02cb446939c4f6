"""A channel's habits, as operators see and revoke them."""

import math
from collections.abc import Iterator

from firedamp.clustering.kernels import denstream
from firedamp.clustering.kernels.denstream import COUNT, ID, LABEL, POTENTIAL_COUNT
from firedamp.clustering.kernels.summary import CENTRE, UPDATED, Floats
from firedamp.detection.findings import Habit
from firedamp.detection.kernels import departures, habits
from firedamp.detection.kernels.layout import HOUR_X, HOUR_Y, LENGTH, LEVEL, LONG, SIZE
from firedamp.detection.tables import Channel, Tables
from firedamp.domain.levels import to_value

_NEVER_FADES = 1e15
"""A weight fades only from the time to which it has been brought."""


def _clusters(tables: Tables, channel: Channel) -> Iterator[Floats]:
    model, time = tables.tracks[channel.track]["habits"], tables.gauges[channel.gauge]["time"]
    for cluster in model[1 : 1 + int(model[0, POTENTIAL_COUNT])]:
        if habits.is_habit(cluster, tables.rules["tuning"], time):
            yield cluster


def habits_of(tables: Tables, channel: Channel) -> list[Habit]:
    if not tables.tracks.read((channel.track, 0, POTENTIAL_COUNT), "habits"):
        return []
    return sorted(_describe(tables, channel, each) for each in _clusters(tables, channel))


def _describe(tables: Tables, channel: Channel, cluster: Floats) -> Habit:
    track, tuning = tables.tracks[channel.track], tables.rules["tuning"]
    centre, reach = cluster[CENTRE:], habits.reach_of(cluster, tuning)
    ordinary, profile = track["departures"]["centres"][LONG, LEVEL], track["profile"]
    if not track["validate"]["ready"]:  # A revoked habit is listed while a new baseline is taken.
        ordinary = track["validate"]["level"]
    threshold = departures.threshold_of(track, LONG) / min(profile["dullness"], 1.0)
    mild = min(profile["mild"] * threshold, (profile["set_point"] - ordinary) / 2)
    rises = math.exp(centre[SIZE]), min(math.exp(centre[SIZE] + reach), mild)
    usual, most = to_value(channel.description.role, [ordinary + rise for rise in rises]).tolist()
    return Habit(
        number=int(cluster[ID]),
        days=int(abs(cluster[LABEL])),
        hour=math.atan2(centre[HOUR_Y], centre[HOUR_X]) / math.tau * 24 % 24,
        lasts=math.exp(centre[LENGTH] / habits.PER_LENGTH + reach) - tuning["short_horizon"],
        usual=usual,
        most=most,
        revoked=bool(cluster[LABEL] < 0),
    )


def revoke(tables: Tables, channel: Channel, number: int) -> None:
    """The cluster stays for good and goes on taking its episodes, so they form no new habit."""
    for cluster in _clusters(tables, channel):
        if cluster[ID] == number:
            cluster[LABEL], cluster[UPDATED] = -abs(cluster[LABEL]), _NEVER_FADES


def keep_only_revoked(model: Floats) -> None:
    """An operator's decision outlasts a new baseline. What was merely learned does not."""
    for row in range(int(model[0, COUNT]), 0, -1):
        if model[row, LABEL] >= 0:
            denstream.remove(model, row)
