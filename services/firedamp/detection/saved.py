"""Takes what was learned out of the detector's tables, and puts it back after any upgrade."""

from collections.abc import Callable, Iterable

from firedamp.detection.detector import Channel, Detector
from firedamp.detection.kernels.layout import NONE
from firedamp.detection.layouts import copy_fields
from firedamp.detection.learned import Learned, LearnedChannel, Parts

STEPS: list[Callable[[Learned], None]] = []
"""The first turns version 1 into version 2, in place, and so on.

Fields are read by name, and a new one starts as in a new row. So only a field that is renamed,
changes its meaning, or must be worked out from others needs a step.
"""


def save(detector: Detector, device: int, channels: Iterable[Channel]) -> Learned:
    return Learned(
        version=len(STEPS) + 1,
        clock=float(detector.rules["clock"]),
        parts=_device_parts(detector, device),
        channels={
            each.name: LearnedChannel(each.description.role, _channel_parts(detector, each))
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
    """Fill the row of a device that has no channels yet. Its settings must be written again."""
    detector.rules["clock"] = max(detector.rules["clock"], learned.clock)
    _copy(learned.parts, _device_parts(detector, device))
    detector.devices[device]["first_gauge"] = NONE


def restore_channel(detector: Detector, channel: Channel, learned: LearnedChannel) -> None:
    """Fill the rows of a new channel. Its settings must be written again."""
    link = detector.gauges[channel.gauge]["next_gauge"]
    _copy(learned.parts, _channel_parts(detector, channel))
    detector.gauges[channel.gauge]["next_gauge"] = link


def _copy(saved: Parts, fresh: Parts) -> None:
    for name in saved.keys() & fresh.keys():
        copy_fields(saved[name], fresh[name])


def _device_parts(detector: Detector, device: int) -> Parts:
    return {"device": detector.devices.table[device : device + 1]}


def _channel_parts(detector: Detector, channel: Channel) -> Parts:
    rows = {
        "gauge": (detector.gauges, channel.gauge),
        "track": (detector.tracks, channel.track),
        "dose": (detector.doses, channel.dose),
    }
    return {name: pool.table[row : row + 1] for name, (pool, row) in rows.items() if row != NONE}
