"""Takes what was learned out of the detector's tables, and puts it back after any upgrade."""

from collections.abc import Callable, Iterable

from firedamp.detection import version_1
from firedamp.detection.detector import Detector
from firedamp.detection.findings import NONE
from firedamp.detection.layouts import copy_fields
from firedamp.detection.learned import Learned, LearnedChannel, Parts
from firedamp.detection.tables import Channel, Tables

STEPS: list[Callable[[Learned], None]] = [version_1.convert]
"""The first turns version 1 into version 2, in place, and so on.

Fields are read by name, and a new one starts as in a new row. So only a field that is renamed,
changes its meaning, or must be worked out from others needs a step.
"""


def save(tables: Tables, device: int, channels: Iterable[Channel]) -> Learned:
    return Learned(
        version=len(STEPS) + 1,
        clock=float(tables.rules["clock"]),
        parts=_device_parts(tables, device),
        channels={
            each.name: LearnedChannel(each.description.role, _channel_parts(tables, each))
            for each in channels
        },
    )


def upgrade(learned: Learned) -> None:
    if learned.version > len(STEPS) + 1:
        raise ValueError(f"version {learned.version} needs a newer Firedamp")
    for step in STEPS[learned.version - 1 :]:
        step(learned)
        learned.version += 1


def restore_device(detector: Detector, device: int, learned: Learned) -> None:
    """Fill the rows of a device once its channels are added. Its settings must be written again."""
    tables = detector.tables
    tables.rules["clock"] = max(detector.clock, learned.clock)
    row, parts = tables.devices[device], _device_parts(tables, device)
    links = {name: row[name] for name in ("first_gauge", "array", "zone", "seat")}
    members = {name: part["members"].copy() for name, part in parts.items() if name != "device"}
    _copy(learned.parts, parts)
    for name, link in links.items():
        row[name] = link
    for name, count in members.items():
        parts[name]["members"] = count


def restore_channel(detector: Detector, channel: Channel, learned: LearnedChannel) -> None:
    """Fill the rows of a new channel. Its settings must be written again."""
    parts = _channel_parts(detector.tables, channel)
    link = parts["gauge"]["next_gauge"].copy()
    profile = parts["track"]["profile"].copy() if "track" in parts else None
    _copy(learned.parts, parts)
    parts["gauge"]["next_gauge"] = link
    if profile is not None:
        parts["track"]["profile"] = profile


def _copy(saved: Parts, fresh: Parts) -> None:
    for name in saved.keys() & fresh.keys():
        copy_fields(saved[name], fresh[name])


def _device_parts(tables: Tables, device: int) -> Parts:
    """A zone's group is saved with each of its devices, so that records load in any order."""
    groups = {name: tables.devices[device][name] for name in ("array", "zone")}
    return {"device": tables.devices.table[device : device + 1]} | {
        name: tables.groups.table[row : row + 1] for name, row in groups.items() if row != NONE
    }


def _channel_parts(tables: Tables, channel: Channel) -> Parts:
    rows = tables.rows_of(channel)
    return {name: pool.table[row : row + 1] for name, (pool, row) in rows.items()}
