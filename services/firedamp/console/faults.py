"""A fault as it stands now: how long it has lasted, and what may lie behind a silence."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any, NamedTuple

from firedamp.console.formatting import Clock, elapsed
from firedamp.domain.phrases import duration
from firedamp.domain.text import plain_spelling
from firedamp_schemas.alarms import AlarmEvent, Cause
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.state import DeviceState, Phase
from firedamp_schemas.times import DAY_MS, HOUR_MS, to_ms

MISSED = frozenset({Phase.SILENT, Phase.WAITING})
_MOST_SUSPECTS = 3
_MOST_NEWCOMERS = 50
_ALIKE = 0.8
_LABELS = {
    "bump_test": "failed bump test",
    "calibration": "failed calibration",
    "clock_step": "clock went back",
    "flood": "floods the broker",
    "impossible": "impossible values",
    "inventory": "limits not in force",
    "reported": "reports a fault",
    "unread": "readings rejected",
    "channels": "too many channels",
}


def sentences(alarm: AlarmEvent, device: DeviceState | None, clock: Clock) -> list[str]:
    """The fault's causes as they stand now.

    An event says only how long each had lasted when it was found.
    """
    if not (alarm.active and alarm.causes):
        return [clock.localised(alarm.summary)]
    return [clock.localised(_up_to_now(alarm, cause, device, clock)) for cause in alarm.causes]


def in_brief(alarm: AlarmEvent) -> str:
    """The causes in a few words each, such as `co_ppm frozen`."""
    named = (
        f"{cause.channel or ''} {_LABELS.get(cause.code, cause.code)}".strip()
        for cause in alarm.causes
    )
    return ", ".join(dict.fromkeys(named))


def _up_to_now(alarm: AlarmEvent, cause: Cause, device: DeviceState | None, clock: Clock) -> str:
    others: Any = alarm.evidence.get("others", {})
    is_lead = cause is alarm.causes[0]
    evidence = (
        alarm.evidence if is_lead else others.get(f"{cause.channel or 'device'}: {cause.code}")
    )
    seconds, since = (evidence.get(name) if evidence else None for name in ("seconds", "since"))
    if not isinstance(seconds, int | float):
        return cause.summary
    if cause.code == "silent" and device and device.last_reading:
        since_ms = device.last_reading
    elif isinstance(since, str):
        since_ms = to_ms(datetime.fromisoformat(since))
    else:
        since_ms = (alarm.raised_at or alarm.time) - round(1000 * seconds)
    lasted = elapsed(max(seconds, (clock.now_ms - since_ms) / 1000))
    return cause.summary.replace(
        f" for {duration(seconds)}", f" for {lasted}, since {clock.time(since_ms)}"
    )


class Suspect(NamedTuple):
    """A device that may be the missing one under another name."""

    device: DeviceState
    why: str


class Lookalikes:
    """Finds the devices that report, are in no inventory, and could be a missing one."""

    def __init__(self, devices: Mapping[DeviceKey, DeviceState]) -> None:
        self._devices = devices

    @cached_property
    def _strangers(self) -> list[DeviceState]:
        found = [
            one
            for one in self._devices.values()
            if not one.listed and one.last_reading and one.phase not in MISSED
        ]
        return sorted(found, key=lambda one: -(one.first_reading or 0))

    @cached_property
    def _by_spelling(self) -> dict[tuple[str, str], DeviceState]:
        return {_spelling(one.key): one for one in self._strangers}

    def of(self, missed: DeviceState, now_ms: int) -> list[Suspect]:
        if missed.phase not in MISSED:
            return []
        if twin := self._by_spelling.get(_spelling(missed.key)):
            return [Suspect(twin, "differs only in letter case or punctuation, and is reporting")]
        ranked = sorted(self._newcomers(missed, now_ms), key=lambda pair: -pair[0])
        return [suspect for _, suspect in ranked[:_MOST_SUSPECTS]]

    def _newcomers(self, missed: DeviceState, now_ms: int) -> Iterator[tuple[float, Suspect]]:
        # One that reported beside the missing device cannot be that device.
        after_ms = missed.last_reading or 0
        name = plain_spelling(missed.device)
        for one in self._strangers[:_MOST_NEWCOMERS]:
            if one.first_reading is None or one.first_reading < after_ms:
                return
            likeness = SequenceMatcher(None, name, plain_spelling(one.device)).quick_ratio()
            is_timely = (
                one.first_reading < after_ms + HOUR_MS or now_ms - one.first_reading < DAY_MS
            )
            if likeness >= _ALIKE and (one.site == missed.site or likeness == 1):
                yield likeness, Suspect(one, "has nearly the same name, and is in no inventory")
            elif one.site == missed.site and is_timely:
                yield 0.0, Suspect(one, "is new at this site, and in no inventory")


def _spelling(key: DeviceKey) -> tuple[str, str]:
    return plain_spelling(key.site), plain_spelling(key.device)
