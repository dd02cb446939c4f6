"""Counts the leak notices that a week of real outdoor methane sends to a target.

The readings are fed in minute by minute with the clock running, so reminders count too.
`FIREDAMP_TEST_DATA` names the folder of public recordings.
"""

import os
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.detection.recordings import load
from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import DeviceProfile, Inventory
from firedamp.domain.readings import Readings
from firedamp.notices.news import Occasion
from firedamp.notices.stories import Stories
from firedamp.settings.loading import load_settings
from firedamp_schemas.alarms import AlarmEvent, Kind
from firedamp_schemas.commands import Action, Command
from firedamp_schemas.times import MINUTE_MS

_ANSWERS_AFTER_MS = 5 * MINUTE_MS
_NOT_SENT_BY_DEFAULT = Occasion.ENDED, Occasion.RETURNED


def count(readings: Readings, inventory: Inventory, *, answered: bool) -> tuple[int, Counter[str]]:
    """Return the number of incidents, and the number of notices for each occasion.

    If `answered` is true, an operator acknowledges every leak alarm soon after each notice.
    """
    panel, stories = AlarmPanel(DetectionConfig(), inventory, recorded=True), Stories()
    incidents: set[str] = set()
    sent: Counter[str] = Counter()
    answer_ms: int | None = None
    times, starts = np.unique(readings.times, return_index=True)
    for now_ms, start, end in zip(times.tolist(), starts, [*starts[1:], None], strict=True):
        events = panel.observe(readings[start:end]) + panel.tick(now_ms, 0.0)
        if answer_ms is not None and now_ms >= answer_ms:
            events += _acknowledge_all(panel, now_ms)
            answer_ms = None
        before = sent.total()
        for event in (each for each in events if each.kind is Kind.LEAK):
            _, news = stories.note(event, now_ms)
            if news and news.occasion not in _NOT_SENT_BY_DEFAULT:
                sent[Occasion.REMINDER if event.reminder else news.occasion] += 1
        for incident in panel.incidents.take_changes():
            incidents.add(incident.id)
            sent["source"] += stories.name_source(incident, now_ms) is not None
        if answered and sent.total() > before:
            answer_ms = answer_ms or now_ms + _ANSWERS_AFTER_MS
    return len(incidents), sent


def _acknowledge_all(panel: AlarmPanel, now_ms: int) -> list[AlarmEvent]:
    command = Command(id=str(now_ms), author="operator", expires=now_ms, action=Action.ACKNOWLEDGE)
    waiting = [each for each in panel.alarms() if each.kind is Kind.LEAK and not each.acknowledged]
    return [event for alarm in waiting for event in panel.apply(alarm.key, command, now_ms)[1]]


def main() -> None:
    data = Path(os.environ["FIREDAMP_TEST_DATA"])
    week, windy_week = load(data / "metec"), load(data / "metec-wind")
    zoned = [DeviceProfile(site=site, device=device, zone="pad") for site, device in week.devices]
    placed = load_settings(data / "metec-wind" / "firedamp.toml").load_inventory()
    for name, readings, inventory in (
        ("No inventory", week, Inventory()),
        ("One zone", week, Inventory(zoned)),
        ("Wind and positions", windy_week, placed),
    ):
        for answered in True, False:
            incidents, sent = count(readings, inventory, answered=answered)
            who = "answered in 5 minutes" if answered else "never answered"
            parts = ", ".join(f"{number} {occasion}" for occasion, number in (+sent).most_common())
            print(f"{name}, {who}: {incidents} incidents, {sent.total()} notices ({parts})")


if __name__ == "__main__":
    main()
