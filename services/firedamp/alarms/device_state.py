"""A device's state as operators see it."""

from typing import Any

import numpy as np

from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import DeviceMemory
from firedamp.alarms.wording import figure
from firedamp.clustering.kernels import denstream
from firedamp.clustering.kernels.summary import CENTRE, SPREAD
from firedamp.detection.detector import Channel, Detector
from firedamp.detection.kernels.layout import CUT_OFF, LEVEL, NONE, SILENT, Record
from firedamp.domain.channels import Role
from firedamp_schemas.state import ChannelState, DeviceState, OutOfService, Phase

_SHOWN_RECORDS = 20


def describe(device: WatchedDevice, detector: Detector) -> DeviceState:
    row, memory, profile = detector.devices[device.row], device.memory, device.profile
    alarms = memory.alarms.items()
    return DeviceState(
        site=device.key.site,
        device=device.key.device,
        phase=_phase(device, detector, row),
        name=profile.name if profile else None,
        zone=device.zone_name,
        model=profile.model if profile else None,
        listed=profile is not None and profile.key == device.key,
        first_reading=memory.first_reading,
        last_reading=detector.newest_ms(device.row),
        interval_s=figure(row["interval"] or row["listed_interval"]) or None,
        channels={name: of_channel(device, detector, one) for name, one in device.channels.items()},
        alarms=[kind for kind, alarm in alarms if alarm.latest and alarm.latest.standing],
        shelved={kind: alarm.shelved_until for kind, alarm in alarms if alarm.shelved_until},
        out_of_service=_out_of_service(memory),
        calibration_due=memory.calibration_due,
        maintenance=memory.maintenance[-_SHOWN_RECORDS:],
        marks=[mark.listed for mark in memory.marks],
    )


def regimes(channel: Channel, detector: Detector) -> list[tuple[float, float]]:
    if channel.track == NONE:
        return []
    track = detector.tracks[channel.track]
    model = track["regimes"]
    clusters = model[1 : 1 + int(model[0, denstream.POTENTIAL_COUNT])]
    edges = clusters[:, [CENTRE]] + np.sqrt(clusters[:, [SPREAD]]) * [-1, 1]
    if channel.description.role is Role.AIR_QUALITY:
        edges = track["centre"][LEVEL] + np.exp(edges)
    return [(channel.to_value(low), channel.to_value(high)) for low, high in edges.tolist()]


def is_silent(row: Record) -> bool:
    return bool(row["conditions"] & (SILENT | CUT_OFF))


def _out_of_service(memory: DeviceMemory) -> OutOfService | None:
    if (reason := memory.out_of_service) is None:
        return None
    return OutOfService(reason=reason, author=memory.taken_out_by, time=memory.taken_out_at)


def _phase(device: WatchedDevice, detector: Detector, row: Record) -> Phase:
    if device.set_aside:
        return Phase.OUT_OF_SERVICE if device.memory.out_of_service else Phase.TESTING
    if not row["time"]:
        return Phase.WAITING if device.profile else Phase.UNWATCHED
    if not row["expected"]:
        return Phase.WAITING
    if is_silent(row):
        return Phase.SILENT
    tracks = [
        detector.tracks[each.track] for each in device.channels.values() if each.track != NONE
    ]
    if not tracks:
        return Phase.UNWATCHED
    warm = all(each["ready"] and each["live"]["rewarming_until"] < row["time"] for each in tracks)
    return Phase.WATCHING if warm else Phase.WARMING_UP


def of_channel(device: WatchedDevice, detector: Detector, channel: Channel) -> ChannelState:
    description, gauge = channel.description, detector.gauges[channel.gauge]
    learned: dict[str, Any] = {}
    if channel.track != NONE:
        learned["direction"] = "falls" if description.falls else "rises"
        track = detector.tracks[channel.track]
        if track["ready"]:
            chart = track["live"]
            expected, threshold = chart["expected"], max(chart["threshold"], track["threshold"])
            learned["baseline"] = figure(channel.to_value(expected))
            learned["threshold"] = figure(channel.to_value(expected + threshold))
    if history := device.memory.drift.get(channel.name):
        learned |= {"drift": history.percent, "drift_per_month": history.percent_per_month}
    if channel.dose != NONE:
        dose = detector.doses[channel.dose]
        learned |= {name: figure(dose[name]["mean"]) for name in ("twa", "stel")}
    return ChannelState(
        role=description.role,
        gas=description.gas,
        unit=description.unit,
        value=float(gauge["value"]) if gauge["time"] else None,
        limits=description.limits,
        range=description.range or device.memory.ranges.get(channel.name),
        **learned,
    )
