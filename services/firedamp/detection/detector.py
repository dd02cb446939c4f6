"""The detector: readings in, findings out. Callers never see its tables or kernels."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import asdict
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from firedamp.detection import profiles, routines
from firedamp.detection.config import DetectionConfig
from firedamp.detection.findings import (
    NONE,
    ChannelPhase,
    ChannelSummary,
    Condition,
    DeviceSummary,
    Finding,
    Habit,
)
from firedamp.detection.kernels import decide, layout, scan
from firedamp.detection.tables import Channel, Tables
from firedamp.detection.tuning import Tuning
from firedamp.domain.levels import to_value
from firedamp.domain.readings import Readings
from firedamp.domain.setpoints import Description


class Part(StrEnum):
    """The algorithms that an ablation can leave out."""

    MCOD = "mcod"
    CLUSCTA = "cluscta"
    MEWMA = "mewma"
    DENSTREAM = "denstream"


class Detector:
    """Devices are known to it by the numbers that `add_device` gives them."""

    def __init__(
        self,
        config: DetectionConfig,
        *,
        recorded: bool = False,
        without: Part | None = None,
        tuning: Tuning | None = None,
    ) -> None:
        self.channels: dict[int, Channel] = {}
        """By the number that findings give as `gauge`."""
        self.tuning = tuning or Tuning()
        self.tables = Tables()
        self._config = config
        self._findings = np.zeros(0, layout.FINDING)
        self._gateways: dict[Hashable, int] = {}
        self._zones: dict[Hashable, int] = {}
        self._seats_taken: dict[int, int] = {}
        rules = self.tables.rules
        rules["recorded"] = recorded
        for name in ("warm_up", "clear_after", "silent_after", "frozen_after"):
            rules[name] = getattr(config, f"{name}_s")
        for part in Part:
            rules[part.value] = part is not without
        for name, value in asdict(self.tuning).items():
            rules["tuning"][name] = value

    @property
    def clock(self) -> float:
        """The clock that silence is measured by."""
        return float(self.tables.rules["clock"])

    def add_device(self) -> int:
        device = self.tables.devices.take()
        row = self.tables.devices[device]
        row["first_gauge"] = row["array"] = row["zone"] = NONE
        row["shift"] = layout.EPOCH
        self._seats_taken[device] = 0
        return device

    def remove_device(self, device: int, channels: list[Channel]) -> None:
        for channel in channels:
            del self.channels[channel.gauge]
            for pool, row in self.tables.rows_of(channel).values():
                pool.give_back(row)
        if (array := self.tables.devices[device]["array"]) != NONE:
            self.tables.groups.give_back(array)
        self.tables.devices.give_back(device)

    def put_behind(self, device: int, gateway: Hashable, quorum: int) -> None:
        """`quorum` devices must fall silent together before their gateway is blamed."""
        if gateway not in self._gateways:
            self._gateways[gateway] = self.tables.gateways.take()
        row, shared = self.tables.devices[device], self.tables.gateways[self._gateways[gateway]]
        row["gateway"], shared["quorum"] = self._gateways[gateway], quorum
        shared["down"] |= row["conditions"] == Condition.CUT_OFF

    def put_in_zone(self, device: int, zone: Hashable, place: int) -> None:
        """Chart it with the devices that share its air. `place` counts them from 0."""
        number, seat = divmod(place, layout.MOST_MEMBERS)
        if (zone, number) not in self._zones:
            self._zones[zone, number] = self.tables.groups.take()
        row, group = self.tables.devices[device], self.tables.groups[self._zones[zone, number]]
        row["zone"], row["seat"] = self._zones[zone, number], seat
        group["members"] = max(group["members"], seat + 1)

    def list_interval(self, device: int, seconds: float) -> None:
        self.tables.devices[device]["listed_interval"] = seconds

    def expect(self, device: int) -> None:
        """Count its silence from now, unless it is counted already."""
        row = self.tables.devices[device]
        if not row["expected"]:
            row["expected"], row["heard"], row["conditions"] = True, self.clock, 0

    def stop_expecting(self, device: int) -> None:
        self.tables.devices[device]["expected"] = False

    def set_offline(self, device: int, offline: bool) -> None:
        self.tables.devices[device]["offline"] = offline

    def set_paused(self, device: int, paused: bool) -> None:
        """A paused device is judged, but teaches nothing and adds nothing to its averages."""
        self.tables.devices[device]["paused"] = paused

    def stop_at_findings(self, device: int, stop: bool = True) -> None:
        """Make `scan` yield at each of its findings, so that all its channels can be read then."""
        self.tables.devices[device]["fingerprinted"] = stop

    def add_channel(self, device: int, name: str, description: Description) -> Channel:
        """The channel is judged once it has been configured."""
        tables, limits = self.tables, description.limits
        has_dose = limits is not None and (limits.twa is not None or limits.stel is not None)
        track = tables.tracks.take() if description.role.learned else NONE
        dose = tables.doses.take() if has_dose else NONE
        channel = Channel(name, description, device, tables.gauges.take(), track, dose)
        self.channels[channel.gauge] = channel
        row = tables.devices[device]
        tables.gauges[channel.gauge]["next_gauge"] = row["first_gauge"]
        row["first_gauge"] = channel.gauge
        if track != NONE:
            self._seat(channel)
        return channel

    def _seat(self, channel: Channel) -> None:
        """Chart a gas channel with the others of its device."""
        row, seat = self.tables.devices[channel.device], self._seats_taken[channel.device]
        has_room = seat < layout.MOST_MEMBERS
        self.tables.tracks[channel.track]["profile"]["seat"] = seat if has_room else NONE
        self._seats_taken[channel.device] += has_room
        if seat == 1:
            row["array"] = self.tables.groups.take()
        if seat and has_room:
            self.tables.groups[row["array"]]["members"] = seat + 1

    def configure(
        self, channel: Channel, reported_range: tuple[float, float] | None, compensates: bool
    ) -> None:
        """Write what the settings say of a channel into its rows."""
        tables = self.tables
        profiles.write_gauge(tables.gauges[channel.gauge], channel, reported_range, compensates)
        if channel.track != NONE:
            track = tables.tracks[channel.track]
            profiles.write_track(track, channel, self.tuning, self._config.sensitivity)
        if channel.dose != NONE:
            profiles.write_dose(tables.doses[channel.dose], channel)

    def restart(self, channel: Channel) -> None:
        """Forget all that has been learned of a channel, but not which habits were revoked."""
        track = self.tables.tracks[channel.track]
        routines.keep_only_revoked(track["habits"])
        profile, revoked = track["profile"].copy(), track["habits"].copy()
        self.tables.tracks.bytes[channel.track] = 0
        track["profile"], track["habits"] = profile, revoked
        self.dismiss(channel, Condition.GAS)

    def dismiss(self, channel: Channel, conditions: Condition) -> None:
        """Drop standing conditions but not the baseline: the next reading is judged afresh."""
        gauge = self.tables.gauges[channel.gauge]
        gauge["conditions"] &= ~conditions.value
        gauge["late_conditions"] &= ~conditions.value
        if channel.track != NONE and conditions & Condition.GAS:
            track = self.tables.tracks[channel.track]
            for chart in ("live", "late"):
                decide.dismiss(track[chart], track["validate"]["ready"])

    def device_summary(self, device: int) -> DeviceSummary:
        read = self.tables.devices.read
        return DeviceSummary(
            newest_ms=self.newest_ms(device),
            interval=read(device, "interval") or read(device, "listed_interval"),
            expected=read(device, "expected"),
            offline=read(device, "offline"),
            conditions=Condition(read(device, "conditions")),
        )

    def newest_ms(self, device: int) -> int | None:
        """The time of a device's newest reading, by its own clock."""
        time, shift = (self.tables.devices.read(device, name) for name in ("time", "shift"))
        return round(1000 * (time - shift)) if time else None

    def summary(self, channel: Channel) -> ChannelSummary:
        gauges, tracks, doses = self.tables.gauges, self.tables.tracks, self.tables.doses
        phase, edges, averages = ChannelPhase.WATCHING, [math.nan] * 2, [math.nan] * 2
        if (track := channel.track) != NONE:
            phase = self._phase(track)
            if tracks.read(track, "validate.ready"):
                baseline = tracks.read(track, "live.baseline")
                levels = baseline, baseline + tracks.read(track, "live.threshold")
                edges = to_value(channel.description.role, levels).tolist()
        if channel.dose != NONE:
            averages = [doses.read(channel.dose, path) for path in ("twa.mean", "stel.mean")]
        is_heard = gauges.read(channel.gauge, "time")
        value = gauges.read(channel.gauge, "value") if is_heard else math.nan
        return ChannelSummary(phase, value, edges[0], edges[1], averages[0], averages[1])

    def _phase(self, track: int) -> ChannelPhase:
        read = self.tables.tracks.read
        if read(track, "validate.rewarming.began"):
            return ChannelPhase.STARTING
        phase = ChannelPhase(read(track, "live.phase"))
        is_excused = phase is ChannelPhase.IN_GAS and read(track, "live.episode.excused")
        return ChannelPhase.WATCHING if is_excused else phase

    def habits(self, channel: Channel) -> list[Habit]:
        return routines.habits_of(self.tables, channel) if channel.track != NONE else []

    def revoke_habit(self, channel: Channel, number: int) -> None:
        routines.revoke(self.tables, channel, number)

    def scan(
        self,
        readings: Readings,
        members: NDArray[np.int32],
        slots: NDArray[np.int32],
        member_of_row: NDArray[np.int32],
    ) -> Iterator[list[Finding]]:
        """Run the kernels over a batch, and yield the findings whenever they pause."""
        times = np.require(readings.times, np.int64, ["C", "W"])
        values = np.require(readings.values, np.float64, ["C", "W"])
        reserve, tables, row = self._make_room(), self.tables, 0
        while row < len(times):
            row, count = scan.scan(
                tables.settings, tables.devices.used, tables.gateways.used, tables.gauges.table,
                tables.tracks.table, tables.doses.table, tables.groups.table, members, slots,
                member_of_row, times, values, row, self._findings, reserve,
            )  # fmt: skip
            yield self._read(count)

    def call_roll(self, listened_s: float) -> list[Finding]:
        """Advance the silence clock, and find the devices that are newly silent."""
        tables = self.tables
        tables.rules["clock"] += listened_s
        self._make_room()
        used = tables.settings, tables.devices.used, tables.gateways.used, self._findings
        return self._read(scan.call_roll(*used))

    def _make_room(self) -> int:
        """Return the most findings that one row can give, and have room for many more."""
        reserve = self.tables.devices.size + 3 * self._config.max_channels + 2
        if len(self._findings) < reserve + 1024:
            self._findings = np.zeros(2 * reserve + 1024, layout.FINDING)
        return reserve

    def _read(self, count: int) -> list[Finding]:
        return list(map(Finding._make, self._findings[:count].tolist())) if count else []
