"""How far what was decided live, one reading at a time, agrees with hindsight."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import adjusted_rand_score

from firedamp.analysis.history.conclusions import Conclusions
from firedamp.analysis.history.device import Exposure
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.names import DeviceKey

_FOR_EVER = 2**62


@dataclass
class _Alarm:
    start_ms: int
    end_ms: int = _FOR_EVER


class LiveAlarms:
    """The leak alarms of a site, from their events in order of time."""

    def __init__(self, events: Iterable[AlarmEvent]) -> None:
        self._alarms: dict[DeviceKey, dict[str, _Alarm]] = {}
        self._matches: dict[DeviceKey, list[tuple[int, str]]] = {}
        for event in events:
            alarms = self._alarms.setdefault(event.key, {})
            alarm = alarms.setdefault(event.id, _Alarm(event.raised_at or event.time))
            if not event.active:
                alarm.end_ms = min(alarm.end_ms, event.time)
            elif isinstance(signature := event.evidence.get("signature"), str):
                self._matches.setdefault(event.key, []).append((event.time, signature))

    def __bool__(self) -> bool:
        return bool(self._alarms)

    def during(self, device: DeviceKey, start_ms: int, end_ms: int) -> bool:
        alarms = self._alarms.get(device, {}).values()
        return any(each.start_ms < end_ms and start_ms < each.end_ms for each in alarms)

    def signature_of(self, exposure: Exposure) -> str | None:
        """The last match that was made while the exposure lasted."""
        matches = reversed(self._matches.get(exposure.device, []))
        return next(
            (s for time, s in matches if exposure.start_ms <= time <= exposure.end_ms), None
        )


def regime_agreement(conclusions: Conclusions, live: LiveAlarms) -> float | None:
    """The adjusted Rand index between being in a live alarm and being in a regime of gas.

    None where the live service raised nothing at the whole site, as it may not have been running.
    """
    if not live:
        return None
    in_alarm = [
        live.during(study.device, time, time + study.interval_ms)
        for study in (history.study for history in conclusions.histories)
        for time in study.sample_times.tolist()
    ]
    return float(adjusted_rand_score(conclusions.regimes.labels > 0, in_alarm))


def gas_agreement(conclusions: Conclusions, live: LiveAlarms) -> float | None:
    """The adjusted Rand index between live matches and tonight's gases, where there was a match."""
    if conclusions.gases is None:
        return None
    measured = conclusions.gases.exposures.measured
    matches = np.array([live.signature_of(each.exposure) or "" for each in measured])
    if (matched := matches != "").sum() < 2:
        return None
    return float(adjusted_rand_score(conclusions.gases.labels[matched], matches[matched]))
