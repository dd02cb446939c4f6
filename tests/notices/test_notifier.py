import logging
import subprocess
import sys
import threading
from contextlib import closing, suppress

import pytest

from firedamp.domain.errors import FiredampError
from firedamp.notices import courier
from firedamp.notices import notifier as notifier_module
from firedamp.notices.notifier import Notifier
from firedamp.runtime.health import Monitor
from firedamp.runtime.service import background
from firedamp.settings import load_settings
from firedamp.settings.notifications import NotificationSettings
from firedamp.state.database import Database
from support.incidents import incident
from support.processes import run_firedamp
from support.samples import MARKUP, alarm
from support.waiting import wait_until
from support.webhook import TOKEN, Webhook

LEAK = "Leak at plant, boiler (high)"
LAST = "Leak at plant, last (critical)"


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(courier, "FIRST_RETRY_S", 0.01)
    monkeypatch.setattr(courier, "LONGEST_RETRY_S", 0.05)


@pytest.fixture
def hook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "stream.db")) as opened:
        yield opened


@pytest.fixture
def monitor():
    return Monitor("stream")


@pytest.fixture
def make(hook, database, monitor):
    def notifier(**settings):
        chosen = NotificationSettings(**{"url": hook.url, "gather_s": 0} | settings)
        return Notifier(chosen, database, monitor)

    return notifier


def running(notifier):
    return background(notifier.run, threading.Event())


def everything_sent(notifier, hook):
    """Notices go in order, so once a last one has arrived no earlier one is still to come."""
    notifier.submit([alarm("last", zone="last", severity="critical")])
    with running(notifier):
        wait_until(lambda: LAST in hook.titles())
    return hook.titles()[:-1]


def test_a_notice_says_where_what_and_when(make, hook):
    incident = {"id": "i", "first": "boiler-2", "strongest": "boiler-1", "size": 5}
    event = alarm(name="North wall", time=1_800_000_000_000, resembles="methane", late=True)
    notifier = make(console_url="http://127.0.0.1:8470")
    notifier.submit([event.model_validate(event.model_dump() | {"incident": incident})])
    assert everything_sent(notifier, hook) == [LEAK]
    assert hook.received[0]["type"] == "failure"
    assert hook.received[0]["message"].splitlines()[:7] == [
        "North wall (boiler-1): ch4_ppm is 40, 38 above its baseline",
        "Time: 2027-01-15 08:00:00 UTC",
        "Seen by 5 sensors: first by boiler-2, most by boiler-1.",
        "Resembles: methane",
        "This was found in readings that arrived late.",
        "",
        "http://127.0.0.1:8470",
    ]


def test_a_source_is_named_once_when_it_is_likely_and_again_in_later_notices(make, hook):
    def found(probability, **fields):
        rates = {"rate_kg_h": 2.13, "rate_low_kg_h": 1.1, "rate_high_kg_h": 4.4}
        known = {"id": "i", "source": "tank", "source_probability": probability, **rates}
        return incident(end=None, **known | fields)

    notifier = make()
    notifier.submit([alarm(incident="i"), alarm("b", incident="quiet", shelved_until=2**41)])
    notifier.name_sources([found(0.6, source="pump"), found(0.9), found(0.99, id="quiet")])
    with running(notifier):
        wait_until(lambda: len(hook.received) == 2)
    notifier = make()
    notifier.name_sources([found(0.95), found(0.9, id="second", source="well")])
    notifier.submit([alarm(event="escalated", incident="i", severity="critical")])
    assert everything_sent(notifier, hook) == [
        LEAK,
        "Leak at plant, boiler probably comes from tank",
        "Leak at plant, boiler probably comes from well",
        "Leak at plant, boiler is now critical",
    ]
    bodies = [letter["message"] for letter in hook.received]
    assert bodies[1].startswith("Source: tank (90% likely)\nRate: 2.1 kg/h (1.1 to 4.4)\n")
    assert "Likely source: tank" in bodies[3]


def test_an_incident_that_grows_within_a_batch_makes_one_notice(make, hook):
    notifier = make()
    notifier.submit([alarm("a", incident="i", severity="medium"), alarm("b", incident="i")])
    assert everything_sent(notifier, hook) == [LEAK]


@pytest.mark.parametrize(
    ("route", "expected"),
    [
        ({}, ["Leak at plant, boiler (medium)", "Leak at plant, boiler is now high"]),
        ({"min_severity": "high"}, ["Leak at plant, boiler is now high"]),
        ({"min_severity": "high", "endings": True}, ["is now high", "has ended"]),
        ({"zones": ["last"]}, []),
    ],
)
def test_routing_by_severity_and_zone(make, hook, route, expected):
    notifier = make(**route)
    for event in alarm(severity="medium"), alarm(event="escalated"), alarm(event="cleared"):
        notifier.submit([event])
    sent = everything_sent(notifier, hook)
    assert len(sent) == len(expected)
    assert all(map(str.endswith, sent, expected))


def test_each_target_gets_its_own_kinds_and_sites(make, hook):
    with Webhook() as workshop:
        notifier = make(
            targets={"workshop": {"url": workshop.url, "kinds": ["drift"], "sites": ["b"]}}
        )
        notifier.submit([alarm(site, "drift", site=site, severity="low") for site in "ab"])
        notifier.submit([alarm(kind="fault")])
        with running(notifier):
            assert workshop.titles(1) == ["Drift at b, b (low)"]
            assert hook.titles(1) == ["Fault at plant, boiler-1 (high)"]


def test_a_zones_target_hears_that_its_sites_gateway_is_down(make, hook):
    notifier = make(zones=["boiler"], sites=["plant"])
    down = {"zone": None, "causes": [{"code": "gateway", "summary": "None is reporting"}]}
    notifier.submit([alarm(site, "fault", site=site, **down) for site in ("yard", "plant")])
    with running(notifier):
        assert hook.titles(1) == ["Fault at plant, plant (high)"]


def test_a_flood_is_one_short_digest_and_gas_goes_first(make, hook):
    notifier = make()
    notifier.submit([*(alarm(f"d{number}", "fault") for number in range(200)), alarm()])
    with running(notifier):
        assert hook.titles(2) == [LEAK, "200 notices (200 fault)"]
    assert len(hook.received[1]["message"]) < 2000
    assert " more." in hook.received[1]["message"]


def test_faults_wait_to_be_gathered_but_gas_does_not(make, hook):
    notifier = make(gather_s=3600)
    notifier.submit([alarm(kind="fault")])
    assert everything_sent(notifier, hook) == []


@pytest.mark.parametrize(("author", "notices"), [("inventory", 0), (None, 2)])
def test_nobody_is_told_of_a_fault_that_is_dealt_with_at_once(make, hook, author, notices):
    gathering, fault = make(gather_s=3600, endings=True), alarm(kind="fault")
    gathering.submit([fault])
    ending = {"event": "cleared", "active": False, "raised_at": fault.time, "author": author}
    gathering.submit([alarm(kind="fault", **ending)])
    gathering.save()
    later = make(endings=True)
    with running(later):
        hook.titles(notices)
    assert len(everything_sent(later, hook)) == notices


def test_a_notice_is_retried_across_a_restart_and_sent_once(make, hook, monitor):
    hook.status = 503
    first = make()
    first.submit([event := alarm()])
    with running(first):
        wait_until(lambda: "'default'" in monitor.report().problems.get("notifications", ""))
    hook.status = 200
    with running(make()):
        hook.titles(1)
        wait_until(lambda: not monitor.report().problems)
    third = make()
    third.submit([event])
    assert everything_sent(third, hook) == [LEAK]


@pytest.mark.parametrize("others", [1, 2, 30])
def test_a_refused_notice_holds_up_no_other_and_arrives_as_a_stub(
    make, hook, monitor, monkeypatch, others
):
    hook.refuses = "cursed"
    notifier = make()
    names = [f"d{number}" for number in range(others)]
    notifier.submit([alarm(name, zone=name) for name in ["cursed", *names]])
    with running(notifier):
        wait_until(lambda: "notifications" in monitor.report().problems)
        assert len(hook.received) <= 8
        monkeypatch.setattr(courier, "REFUSED_AFTER_S", 0)
        wait_until(lambda: not monitor.report().problems)
    assert hook.titles()[-1] == "1 leak (high)"
    text = " ".join(notice["message"] for notice in hook.received)
    assert [text.count(f"{name}: ") for name in names] == [1] * others


def test_a_renamed_target_gets_the_queue_and_no_other_target_a_repeat(make, hook):
    with Webhook() as steady:
        hook.status = 503
        ended = [alarm("yard-1", zone="yard", event=event) for event in ("raised", "cleared")]
        first = make(targets={"steady": {"url": steady.url}})
        first.submit([standing := alarm(), *ended])
        with running(first):
            told = steady.titles(2)
        hook.status = 200
        second = make(url=None, targets={"steady": {"url": steady.url}, "new": {"url": hook.url}})
        second.catch_up([standing, ended[-1]])
        second.submit([alarm("last", zone="last", severity="critical")])
        with running(second):
            assert hook.titles(3) == steady.titles(3) == [*told, LAST]


@pytest.mark.parametrize("before", [{"url": None}, {"kinds": ["fault"]}])
def test_a_new_or_widened_target_hears_once_of_what_stands(make, hook, before):
    alarms = [alarm(), alarm("yard-1", zone="yard", shelved_until=5)]
    first = make(**before)
    first.submit(alarms)
    first.save()
    second = make()
    second.catch_up(alarms)
    second.save()
    third = make()
    third.catch_up(alarms)
    assert everything_sent(third, hook) == [LEAK]


@pytest.mark.parametrize(("saves_again", "expected"), [(True, [LEAK]), (False, [])])
def test_saving_is_part_of_the_callers_transaction(make, hook, database, saves_again, expected):
    crashing = make()
    crashing.submit([alarm()])
    with suppress(ZeroDivisionError), database.transaction():
        crashing.save()
        raise ZeroDivisionError
    if saves_again:
        with database.transaction():
            crashing.save()
    assert everything_sent(make(), hook) == expected


def test_notices_go_out_while_the_disk_takes_nothing(make, hook, database):
    notifier = make()
    database.query("PRAGMA query_only = ON")
    notifier.submit([alarm()])
    assert everything_sent(notifier, hook) == [LEAK]
    database.query("PRAGMA query_only = OFF")
    notifier.save()
    saved = {row[0] for row in database.query("SELECT type FROM notification")}
    assert saved == {"incident", "call"}


def test_a_hanging_target_delays_no_other(make, hook):
    with Webhook() as other:
        hook.answering.clear()
        notifier = make(targets={"other": {"url": other.url}})
        with running(notifier):
            notifier.submit([alarm()])
            wait_until(lambda: hook.attempts)
            notifier.submit([alarm("yard-1", zone="yard")])
            assert len(other.titles(2)) == 2
            assert not hook.received
            hook.answering.set()


def test_a_full_queue_drops_faults_before_gas(make, hook, monitor, monkeypatch):
    monkeypatch.setattr(notifier_module, "MAX_WAITING", 2)
    notifier = make()
    notifier.submit([alarm(), alarm("a", "fault"), alarm("b", "fault")])
    with running(notifier):
        assert hook.titles(2) == [LEAK, "Fault at plant, b (high)"]
    assert monitor.report().counters["notices_dropped"] == 1
    assert "is full" in monitor.report().problems["notice_queue"]


def test_the_url_reaches_neither_the_log_nor_the_disk(make, hook, monitor, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    hook.status = 500
    notifier = make()
    notifier.submit([alarm()])
    with running(notifier):
        wait_until(lambda: monitor.report().problems)
    with pytest.raises(FiredampError, match="'default'") as refusal:
        make(url=f"nonsense://{TOKEN}")
    assert "not getting through" in caplog.text
    assert TOKEN not in caplog.text + str(refusal.value)
    assert not any(TOKEN.encode() in path.read_bytes() for path in tmp_path.iterdir())


def test_names_stay_text(make, hook):
    notifier = make(url=hook.url + "?format=html")
    notifier.submit([alarm(name=MARKUP + " @everyone", zone="a\r\nBcc: b")])
    with running(notifier):
        (title,) = hook.titles(1)
    assert "\n" not in title
    assert "&lt;img" in (message := hook.received[0]["message"])
    assert "<img" not in message
    assert "@everyone" not in message


def test_apprise_is_not_loaded_without_a_target(tmp_path):
    program = """
import pathlib, sys
from firedamp.notices.notifier import *
Notifier(NotificationSettings(), Database(pathlib.Path("stream.db")), Monitor("stream"))
sys.exit("apprise" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_settings_from_variables(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FIREDAMP_NOTIFICATIONS__URL", "")
    monkeypatch.setenv("FIREDAMP_NOTIFICATIONS__TARGETS__PAGER__URL", "json://127.0.0.1")
    monkeypatch.setenv("FIREDAMP_NOTIFICATIONS__TARGETS__PAGER__KINDS", "leak, limit")
    (name, route), *others = load_settings().notifications.routes().items()
    assert (name, route.kinds, others) == ("pager", ["leak", "limit"], [])


def test_the_notify_command_tries_every_target(hook, tmp_path):
    with Webhook() as broken:
        broken.status = 404
        (tmp_path / "url").write_text(hook.url + "\n")
        (tmp_path / "firedamp.toml").write_text(
            f'[notifications]\nurl = "{broken.url}"\n'
            f'[notifications.targets.pager]\nurl_file = "{tmp_path}/url"\n'
        )
        result = run_firedamp("notify", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "Sent to pager.\n")
    assert result.stderr.startswith("firedamp: could not send to default")
    assert hook.titles() == ["a test"]
