"""Turns trouble in the pipeline itself into faults: a service's problems, floods, lost input."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from firedamp.alarms.inputs import CommandRequest, ReportedFault
from firedamp.domain.settling import Settling
from firedamp.payloads.decoder import Decoded
from firedamp.runtime.health import Monitor
from firedamp.runtime.listening import Lap
from firedamp.state.surroundings import Surroundings
from firedamp.stream.router import Routed
from firedamp_schemas.alarms import AlarmEvent, Kind
from firedamp_schemas.health import Health
from firedamp_schemas.names import SERVICES_SITE, DeviceKey

Alarms = Mapping[DeviceKey, Mapping[Kind, AlarmEvent]]

PROBLEM_DELAY_S = 10
"""Services that start together briefly miss each other, which is not worth an alarm."""
_NEVER_PASSING = frozenset({"state"})
"""Stored state that was set aside does not come back, and the next restart would not tell of it."""
QUIET_INGEST_S = 60
FLOOD_WINDOW_S = 10
FLOOD_PER_S = 200
"""Twenty times the fastest sensor that the detector is meant for."""
UNREAD_HOLD_MS = 10_000
MOST_UNREAD_FAULTS = 1_000
"""Rubbish on ever new topics must not fill the alarm panel with devices."""
_LIVE_MS = 5_000


def _causes(alarms: Alarms, key: DeviceKey) -> set[str]:
    fault = alarms.get(key, {}).get(Kind.FAULT)
    return {cause.code for cause in fault.causes} if fault and fault.active else set()


class ServiceWatch:
    """Raises a fault, on a device named after the service, for each problem that lasts."""

    def __init__(self, sites: list[str], surroundings: Surroundings) -> None:
        self._sites = sites
        self._surroundings = surroundings
        self._problems: dict[str, dict[str, str]] = {}
        self._quiet_s = dict.fromkeys(surroundings.ingests, 0.0)
        self._problem_age_s: dict[tuple[str, str], float] = {}

    def hear(self, health: Health) -> None:
        # With several workers, only the one that has a service's first site reports its problems.
        if not self._sites or not health.sites or health.sites[0] in self._sites:
            self._problems[health.instance] = health.problems
            if health.service == "ingest":
                self._surroundings.ingests.add(health.instance)
                self._quiet_s[health.instance] = 0.0

    def forget(self, key: DeviceKey) -> None:
        if key.site == SERVICES_SITE:
            self._problems.pop(key.device, None)
            self._surroundings.ingests.discard(key.device)

    def faults(
        self, alarms: Alarms, wall_ms: int, elapsed_s: float, listened_s: float
    ) -> Iterator[ReportedFault]:
        """The changes that bring the standing faults in line with the latest reports."""
        ages, self._problem_age_s = self._problem_age_s, {}
        for instance in self._surroundings.ingests:
            self._quiet_s[instance] += listened_s
            if self._quiet_s[instance] > QUIET_INGEST_S:
                self._problems[instance] = {"stopped": "it has stopped, so nothing is being stored"}
        for instance, problems in self._problems.items():
            key = DeviceKey(SERVICES_SITE, instance)
            standing = _causes(alarms, key)
            for cause, sentence in problems.items():
                age_s = self._problem_age_s[instance, cause] = (
                    ages.get((instance, cause), 0.0) + elapsed_s
                )
                if (age_s >= PROBLEM_DELAY_S or cause in _NEVER_PASSING) and cause not in standing:
                    yield ReportedFault(
                        device=key, cause=cause, summary=f"{instance}: {sentence}", wall_ms=wall_ms
                    )
            for cause in sorted(standing - problems.keys()):
                yield ReportedFault(device=key, cause=cause, summary=None, wall_ms=wall_ms)


class FloodWatch:
    """Names a device that sends far more than a sensor could. Backlog is not a flood."""

    def __init__(self) -> None:
        self._counts: Counter[DeviceKey] = Counter()
        self._elapsed_s = 0.0

    def count(self, decoded: Decoded, wall_ms: int) -> None:
        for batch in decoded.batches:
            live = batch.device_index[batch.times > wall_ms - _LIVE_MS]
            counts = np.bincount(live, minlength=len(batch.devices))
            # A flooding device is in every batch several times over, so the rest can be skipped.
            for index in np.flatnonzero(counts > 1).tolist():
                self._counts[batch.devices[index]] += int(counts[index])

    def faults(self, alarms: Alarms, wall_ms: int, elapsed_s: float) -> Iterator[ReportedFault]:
        self._elapsed_s += elapsed_s
        if self._elapsed_s < FLOOD_WINDOW_S:
            return
        rates = {key: count / self._elapsed_s for key, count in self._counts.items()}
        flooding = {key for key, rate in rates.items() if rate > FLOOD_PER_S}
        standing = {key for key in alarms if "flood" in _causes(alarms, key)}
        self._counts.clear()
        self._elapsed_s = 0.0
        for key in sorted(flooding ^ standing):
            summary = (
                f"it floods the broker with {rates[key]:,.0f} readings a second"
                if key in flooding
                else None
            )
            yield ReportedFault(device=key, cause="flood", summary=summary, wall_ms=wall_ms)


class UnreadWatch:
    """Raises a fault on a device whose readings are rejected, until it is heard to send well."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._troubles: dict[DeviceKey, Settling] = {}
        self._reasons: dict[DeviceKey, str] = {}
        self._heard: set[DeviceKey] = set()
        self._standing: set[DeviceKey] | None = None

    def hear(self, decoded: Decoded, alarms: Alarms, wall_ms: int) -> None:
        for key, reason in decoded.unread.items():
            summary = f"readings were rejected: {reason} (see `firedamp rejected list`)"
            is_full = len(self._troubles) >= MOST_UNREAD_FAULTS and key not in self._troubles
            if key is None or (is_full and key not in alarms):
                self._monitor.mishap("unread", summary)
            else:
                self._troubles.setdefault(key, Settling(UNREAD_HOLD_MS)).occurs(wall_ms)
                self._reasons[key] = summary
        if self._standing:
            for batch in decoded.batches:
                self._heard |= self._standing.intersection(batch.devices)
            self._heard -= decoded.unread.keys()

    def faults(self, alarms: Alarms, wall_ms: int) -> Iterator[ReportedFault]:
        if self._standing is None:
            self._standing = {key for key in alarms if "unread" in _causes(alarms, key)}
        reasons, self._reasons = self._reasons, {}
        for key, summary in reasons.items():
            self._standing.add(key)
            if "unread" not in _causes(alarms, key):
                yield ReportedFault(device=key, cause="unread", summary=summary, wall_ms=wall_ms)
        for key in sorted(self._heard - reasons.keys()):
            if key not in self._troubles or self._troubles[key].is_over(wall_ms):
                self._standing.discard(key)
                self._heard.discard(key)
                yield ReportedFault(device=key, cause="unread", summary=None, wall_ms=wall_ms)


class PipelineWatch:
    """The three watches together, as the worker uses them."""

    def __init__(self, monitor: Monitor, surroundings: Surroundings) -> None:
        self._monitor = monitor
        self._services = ServiceWatch(monitor.sites, surroundings)
        self._floods = FloodWatch()
        self._unread = UnreadWatch(monitor)

    def hear(self, routed: Routed, alarms: Alarms, wall_ms: int) -> None:
        self._floods.count(routed.decoded, wall_ms)
        self._unread.hear(routed.decoded, alarms, wall_ms)
        for health in routed.reports:
            if health.instance != self._monitor.instance:  # Its own is taken first-hand.
                self._services.hear(health)

    def faults(self, alarms: Alarms, wall_ms: int, lap: Lap) -> Iterator[ReportedFault]:
        self._services.hear(self._monitor.report())
        yield from self._services.faults(alarms, wall_ms, lap.elapsed_s, lap.listened_s)
        yield from self._floods.faults(alarms, wall_ms, lap.elapsed_s)
        yield from self._unread.faults(alarms, wall_ms)

    def forget(self, key: DeviceKey) -> None:
        self._services.forget(key)

    def is_for_another_worker(self, request: CommandRequest, alarms: Alarms) -> bool:
        """All workers hear a command on a service's fault. Only the one that raised it answers."""
        is_shared = request.device.site == SERVICES_SITE and bool(self._monitor.sites)
        return is_shared and request.device not in alarms
