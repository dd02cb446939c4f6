"""Converts what the first release's detector learned, which had one track and no envelopes."""

import numpy as np

from firedamp.detection.findings import ChannelPhase
from firedamp.detection.kernels import departures, histogram, layout
from firedamp.detection.layouts import Row
from firedamp.detection.learned import Learned
from firedamp.detection.tuning import DAY, HOUR

_SAME_IN_VALIDATE = (
    *("ready", "started", "born", "seeded", "level", "changed_at", "grain", "hold"),
    *("long_changes", "lowest", "visits_to_lowest"),
)
_SAME_IN_CHART = ("gradual", "recurring", "began", "gas_seen", "threshold", "reported_at")
_ENVELOPES_IN_THRESHOLD = 2.5
"""Its threshold was 7 standard deviations of white noise, and an envelope is nearly 3."""
_SWINGS_IN_ENVELOPE = 3.0


def convert(learned: Learned) -> None:
    for channel in learned.channels.values():
        if "track" in channel.parts:
            channel.parts["track"] = _track(channel.parts["track"], channel.parts["gauge"])


def _track(saved: Row, gauge: Row) -> Row:
    row = np.zeros(1, layout.TRACK)
    old, new, time = saved[0], row[0], float(gauge["time"][0])
    for name in _SAME_IN_VALIDATE:
        new["validate"][name] = old[name]
    new["validate"]["changes"] = new["validate"]["moves"] = max(old["changes"], old["steps"])
    new["validate"]["holds"] = old["changes"]
    for name in ("live", "late"):
        _chart(old, name, new[name])
    if not old["ready"]:
        return row

    # It is given at most a day's trust, since the envelopes are only estimated.
    age = min(max(time - old["born"], 1.0), DAY)
    centre = old["centre"].copy()
    departures.move_to(new, centre[layout.LEVEL], centre, time, min(age, HOUR))
    envelope = new["envelope"]
    envelope["age"] = envelope["familiar"] = envelope["added_at"] = age
    envelope["samples"], envelope["level"] = max(old["samples"], 1), old["level"]
    envelope["step"], envelope["steps"] = old["mean_step"], old["steps"]
    envelope["top"], envelope["bottom"] = -np.inf, np.inf
    envelope["signal"], envelope["thresholds"] = old["span"], old["threshold"]
    noise = old["own_threshold"] / _ENVELOPES_IN_THRESHOLD
    envelope["sizes"] = noise, noise, max(noise, _SWINGS_IN_ENVELOPE * old["swing"])
    for heights, size in zip(new["histograms"], envelope["sizes"], strict=True):
        histogram.add(heights, size, age, 1.0)
    return row


def _chart(old: layout.Record, name: str, chart: layout.Record) -> None:
    resting = ChannelPhase.WATCHING if old["ready"] else ChannelPhase.STARTING
    chart["phase"] = ChannelPhase.IN_GAS if old[f"{name}.leaking"] else resting
    for field in _SAME_IN_CHART:
        chart[field] = old[f"{name}.{field}"]
    chart["threshold"] = chart["threshold"] or old["threshold"]
    chart["baseline"] = old[f"{name}.expected"]
    chart["rise"] = chart["reported_rise"] = old[f"{name}.peak"]
    chart["peak"] = chart["baseline"] + chart["rise"]
