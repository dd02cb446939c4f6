"""Random gas, faults, operator actions, restarts and settings, against a small model.

Gas over a high limit, on a device that is in service and not being tested, is always announced, or
was announced at that severity already.
"""

import random
from contextlib import closing
from dataclasses import dataclass

import pytest

from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import ChannelProfile, DeviceProfile, Inventory
from firedamp.notices.news import SAME_NEWS_MS
from firedamp.notices.notifier import Notifier
from firedamp.notices.wording import Notice
from firedamp.runtime.health import Monitor
from firedamp.settings.notifications import NotificationSettings
from firedamp.state.database import Database
from firedamp_schemas.names import DeviceKey
from support.detection import HOUR, MINUTE, Bench, noisy

ZONES = {"north": "hall", "south": "hall", "pit": "yard"}
LEVELS = 2, 2, 2, 20, 45, 90, 200, 2000
IMPOSSIBLE = -9999
ACTIONS = (
    *("acknowledge", "reset", "shelve", "shelve", "unshelve", "mark_harmless", "rebaseline"),
    *("out_of_service", "in_service", "in_service", "start_test", "bump_test", "calibrate"),
)
SETTLES_S = 5 * MINUTE


@dataclass
class Model:
    """What anyone who watched the sensor and the operators would know."""

    level: float = 2
    out_of_service: bool = False
    test_until: float = 0
    test_ended: bool = False
    told: bool = False
    """A critical notice has gone out since the alarm was last reset."""


class Plant(Bench):
    def __init__(self, seed, database):
        self.random, self.database = random.Random(seed), database
        self.high, self.target, self.read, self.checked = 70, "first", set(), 0
        self.models = {name: Model() for name in ZONES}
        self.critical_notices = []
        profiles = [DeviceProfile(site="plant", device=name, zone=ZONES[name]) for name in ZONES]
        super().__init__(*profiles, interval=self.random.choice([5, 30, 60]))
        self.start_notifier()
        self.air(self.random.choice([MINUTE, HOUR]))

    def start_notifier(self):
        # Nothing is delivered: the queue is read from the disk.
        settings = NotificationSettings(targets={self.target: {"url": "json://127.0.0.1"}})
        self.notifier = Notifier(settings, self.database, Monitor("stream"))
        self.notifier.catch_up(self.panel.alarms())

    def keep(self, events):
        self.notifier.submit(events)
        return super().keep(events)

    def air(self, duration):
        for _ in range(round(duration / MINUTE)):
            for name, model in self.models.items():
                if model.level is not None:
                    signal = noisy(MINUTE, model.level, 0.05, self.interval, next(self._numbers))
                    readings = self.readings(self.now, DeviceKey("plant", name), co_ppm=signal)
                    self.keep(self.panel.observe(readings))
            self.wait(MINUTE)
        for model in self.models.values():
            is_steady = duration >= SETTLES_S and model.level not in {None, IMPOSSIBLE}
            if is_steady and model.test_ended:
                model.test_until = 0
        self.read_notices()
        for name, model in self.models.items():
            is_watched = not model.out_of_service and self.now - MINUTE > model.test_until
            if is_watched and (model.level or 0) > self.high:
                self.check(name, model)

    def read_notices(self):
        self.notifier.save()
        rows = self.database.query("SELECT key, record FROM notification WHERE type = 'notice'")
        for key, record in rows:
            notice = Notice.model_validate_json(record)
            if key not in self.read and (notice.kind, notice.severity) == ("limit", "critical"):
                self.critical_notices.append(notice)
                self.models[notice.body.partition(":")[0]].told = True
            self.read.add(key)

    def check(self, name, model):
        self.checked += 1
        alarm = self.latest("limit", DeviceKey("plant", name))
        assert (alarm.active, alarm.severity, alarm.out_of_service) == (True, "critical", False)
        calls = [
            event
            for event in self.events
            if (event.kind, event.severity, event.annunciated) == ("limit", "critical", True)
        ]
        own = [event for event in calls if event.id == alarm.id]
        assert own, "it was shelved unseen"
        # One notice may speak for the neighbours that the same gas reaches with it.
        spoken_for = any(
            other.device != name
            and other.zone == alarm.zone
            and abs(event.time - other.time) <= SAME_NEWS_MS
            for event in own
            for other in calls
        )
        in_zone = [notice for notice in self.critical_notices if notice.zone == alarm.zone]
        assert model.told or (spoken_for and in_zone)
        if alarm.annunciated:
            assert self.target in {notice.target for notice in in_zone}

    def step(self):
        name, roll = self.random.choice(list(ZONES)), self.random.random()
        if roll < 0.3:
            self.models[name].level = self.random.choice(LEVELS)
        elif roll < 0.35:
            self.models[name].level = self.random.choice([None, IMPOSSIBLE])
        elif roll < 0.88:
            self.operate(name, self.random.choice(ACTIONS))
        else:
            self.restart_with_new_settings()
        self.air(self.random.choice([1, 1, 1, 2, 6, 20]) * MINUTE)

    def operate(self, name, action):
        pick, model = self.random.choice, self.models[name]
        details = {
            "reason": "why",
            "passed": pick([True, False]),
            "air_is_clean": pick([True, None]),
        }
        if action in {"shelve", "unshelve"}:
            details["kind"] = pick(["limit", "limit", "leak", "fault"])
        duration_s = pick([10 * MINUTE, HOUR, 4 * HOUR])
        if not self.command(action, DeviceKey("plant", name), duration_s=duration_s, **details).ok:
            return
        self.read_notices()
        if action == "start_test":
            model.test_until, model.test_ended = self.now + duration_s, False
        elif action == "out_of_service":
            model.out_of_service = True
        elif action == "in_service":
            model.out_of_service, model.test_ended = False, True
        elif action == "reset":
            model.told = False

    def restart_with_new_settings(self):
        pick = self.random.choice
        self.high, self.target = pick([self.high, 40, 70, 150]), pick([self.target, "a", "b"])
        self.config = DetectionConfig(latching=pick([[], ["limit"]]), sensitivity=pick([0.5, 1, 2]))
        profiles = list(self.inventory.devices.values())
        self.inventory = Inventory(profiles, {"co_ppm": ChannelProfile(high=self.high)})
        self.read_notices()
        self.restart()
        self.start_notifier()


@pytest.mark.parametrize("seed", range(6))
def test_gas_over_a_high_limit_is_always_announced(seed, tmp_path):
    with closing(Database(tmp_path / "stream.db")) as database:
        plant = Plant(seed, database)
        while plant.checked < 80:
            plant.step()
