"""Tiers of targets, repeated reminders, and the heartbeat."""

import threading
from contextlib import ExitStack, closing

import pytest

from firedamp.domain.errors import FiredampError
from firedamp.domain.time import now_ms
from firedamp.notices import courier
from firedamp.notices.notifier import Notifier
from firedamp.notices.targets import destinations_of
from firedamp.runtime.health import Monitor
from firedamp.runtime.service import background
from firedamp.settings import load_settings
from firedamp.settings.notifications import NotificationSettings
from firedamp.state.database import Database
from support.detection import MINUTE, Bench
from support.samples import alarm
from support.waiting import wait_until
from support.webhook import TOKEN, Webhook

LEAK = "Leak at plant, boiler (high)"
TIERS = {"shift": 0, "supervisor": 600, "manager": 1800}


class Site:
    def __init__(self, stack, database):
        self.stack, self.database, self.monitor = stack, database, Monitor("stream")
        self.hook = stack.enter_context(Webhook())

    def start(self, **settings):
        targets = {name: {"url": self.hook.url, "after_s": wait} for name, wait in TIERS.items()}
        chosen = NotificationSettings(**{"targets": targets, "gather_s": 0} | settings)
        self.notifier = Notifier(chosen, self.database, self.monitor)
        return self.notifier

    def run(self):
        self.stack.enter_context(background(self.notifier.run, threading.Event()))

    def queued(self, after_minutes):
        """The titles that wait for each target."""
        self.notifier.escalate(now_ms() + 60_000 * after_minutes)
        self.notifier.save()
        found = {}
        for target, title in self.database.query(
            "SELECT json_extract(record, '$.target'), json_extract(record, '$.title') "
            "FROM notification WHERE type = 'notice' ORDER BY rowid"
        ):
            found.setdefault(target, []).append(title)
        return found


@pytest.fixture
def site(tmp_path):
    with ExitStack() as stack:
        yield Site(stack, stack.enter_context(closing(Database(tmp_path / "stream.db"))))


def test_each_tier_is_told_once_in_its_time_across_a_restart(site):
    alarms = [alarm(f"boiler-{number}", incident="i") for number in (1, 2)]
    site.start().submit(alarms)
    assert site.queued(9) == {"shift": [LEAK]}
    assert site.queued(10)["supervisor"] == [f"Unanswered for 10 min: {LEAK}"]
    site.start().catch_up(alarms)
    assert "manager" not in site.queued(29)
    assert [len(titles) for titles in site.queued(30).values()] == [1, 1, 1]
    assert site.queued(300) == site.queued(30)


@pytest.mark.parametrize(
    ("answer", "is_passed_on"),
    [
        ({"event": "acknowledged"}, False),
        ({"event": "shelved", "shelved_until": 2_000_000_000_000}, False),
        ({"event": "cleared"}, False),
        ({"event": "cleared", "latched": True}, True),
    ],
)
def test_only_what_still_waits_for_an_answer_is_passed_on(site, answer, is_passed_on):
    site.start().submit([alarm(), alarm(**answer)])
    assert ("supervisor" in site.queued(60)) is is_passed_on


def test_the_clock_runs_through_puffs_and_starts_again_after_an_answer(site, monkeypatch):
    began = now_ms()
    site.start().submit([alarm(incident="i"), alarm(event="cleared", incident="i")])
    monkeypatch.setattr("firedamp.notices.notifier.now_ms", lambda: began + 540_000)
    site.notifier.submit([alarm(id="again", incident="i")])
    assert len(site.queued(10)["supervisor"]) == 1
    site.notifier.submit([alarm(id="again", incident="i", event="acknowledged")])
    site.notifier.submit([alarm(id="again", incident="i", event="escalated", severity="critical")])
    queued = site.queued(35)
    assert queued["supervisor"][1] == "Leak at plant, boiler is now critical"
    assert "manager" not in queued
    assert "manager" in site.queued(40)


@pytest.mark.parametrize(("ppm", "reminders"), [(50, 1), (900, 4)])
def test_a_critical_alarm_is_repeated_until_it_is_acknowledged(site, ppm, reminders):
    bench = Bench(silent_after_s=86_400)
    bench.feed(co_ppm=[ppm] * 5)
    bench.wait(1)
    for _ in range(4):
        bench.wait(15 * MINUTE)
    bench.command("acknowledge")
    bench.wait(60 * MINUTE)
    site.start()
    for event in bench.events:
        site.notifier.submit([event])
    assert sum("still needs attention" in title for title in site.queued(0)["shift"]) == reminders


def test_new_targets_take_over_while_running(site):
    site.start(targets={}).submit([alarm()])
    site.run()
    settings = NotificationSettings(url=site.hook.url)
    site.notifier.reroute(settings, destinations_of(settings))
    site.notifier.catch_up([alarm()])
    assert site.hook.titles(1) == [LEAK]


def test_the_heartbeat_needs_a_worker_that_judges_and_targets_that_answer(site, monkeypatch):
    monkeypatch.setattr(courier, "FIRST_RETRY_S", 0.01)
    watchdog = site.stack.enter_context(Webhook())
    url = f"http://127.0.0.1:{watchdog.port}/{TOKEN}"
    notifier = site.start(heartbeat_url=url, heartbeat_s=0.01)
    site.run()
    notifier.submit([alarm()])
    site.hook.titles(1)
    assert watchdog.fetched == []
    wait_until(lambda: notifier.vouch() or len(watchdog.fetched) > 1)
    assert watchdog.fetched[0] == f"/{TOKEN}"

    watchdog.status = 404
    problem = wait_until(lambda: notifier.vouch() or site.monitor.report().problems)
    assert problem == {"heartbeat": "the heartbeat is not getting through: the answer is 404"}

    site.hook.status = 500
    notifier.submit([alarm("other", zone="yard")])
    wait_until(lambda: "notifications" in site.monitor.report().problems)
    beats, attempts = len(watchdog.fetched), site.hook.attempts
    wait_until(lambda: notifier.vouch() or site.hook.attempts > attempts + 1)
    assert len(watchdog.fetched) == beats


def test_a_heartbeat_address_is_checked_and_not_repeated():
    with pytest.raises(FiredampError, match="http://") as refusal:
        load_settings(notifications={"heartbeat_url": f"json://host/{TOKEN}"})
    assert TOKEN not in str(refusal.value)
