"""The ledger on a real database, with a list in the broker's place."""

from contextlib import closing

import pytest

from firedamp.alarms.inputs import CommandRequest
from firedamp.state.database import Database
from firedamp.store.incidents import incident_point
from firedamp.store.sqlite import SqliteStore
from firedamp.stream.ledger import RETAINED, Ledger
from firedamp_schemas.commands import Command
from firedamp_schemas.names import DeviceKey
from support.incidents import at, incident
from support.samples import alarm
from support.waiting import wait_until


class Broker:
    def __init__(self):
        self.retained, self.reachable = {}, True

    def publish(self, topic, payload, *, retain, confirm=None):
        if self.reachable and retain:
            self.retained[topic.rpartition("/")[2]] = payload
            self.retained = {name: body for name, body in self.retained.items() if body}
            if confirm:
                confirm(None)


@pytest.fixture
def broker():
    return Broker()


@pytest.fixture
def store(tmp_path):
    with closing(SqliteStore(tmp_path / "store.db")) as opened:
        yield opened


@pytest.fixture
def start(tmp_path, broker, store):
    with closing(Database(tmp_path / "stream.db")) as database:
        yield lambda: Ledger(database, broker, store)


def commit(ledger):
    ledger.save()
    ledger.saved()
    ledger.send()
    return ledger.take_changes()


def review(ledger, incident_id, site="plant", **fields):
    fields = {"id": "c", "author": "shift", "expires": at(10**6), "note": "seen", **fields}
    command = Command(action="review", incident=incident_id, **fields)
    key = DeviceKey(site, "_site")
    ledger.request_review(CommandRequest(device=key, command=command, wall_ms=at(10**5)))
    (answer,) = wait_until(ledger.answer_reviews)
    return answer


def test_the_broker_retains_the_latest_and_the_open_even_after_an_outage(start, broker):
    ledger = start()
    ledger.note([incident(0, None), *(incident(n, n) for n in range(1, RETAINED))], [])
    commit(ledger)
    broker.reachable = False
    ledger.note([incident(n, n) for n in range(RETAINED, 3 * RETAINED)], [])
    commit(ledger)
    broker.reachable, ledger = True, start()
    ledger.on_connect()
    commit(ledger)
    kept = 0, *range(2 * RETAINED + 1, 3 * RETAINED)
    assert broker.retained.keys() == {f"incident-{n}" for n in kept}


def test_an_old_incident_takes_a_review_once_and_an_acknowledgement(start):
    ledger = start()
    ledger.note([incident(n, n) for n in range(2 * RETAINED)], [])
    commit(ledger)
    ledger = start()
    answers = [review(ledger, "incident-0", verdict="leak") for _ in range(2)]
    assert [(one.result.ok, one.is_repeat) for one in answers] == [(True, False), (True, True)]
    for author in ("first", "second"):
        ledger.note([], [alarm(event="acknowledged", incident="incident-0", author=author)])
    (record,) = commit(ledger)
    assert (record.verdict, len(record.reviews), record.acknowledged_by) == ("leak", 1, "first")


def test_an_imported_incident_is_fetched_from_the_store(start, store):
    store.write_points([incident_point(incident())])
    ledger = start()
    assert review(ledger, "other").result.message == "site plant has no incident other"
    assert not review(ledger, "incident-0", site="depot").result.ok
    assert review(ledger, "incident-0").result.ok
    assert [len(record.notes) for record in commit(ledger)] == [1]


def test_a_panel_that_lost_its_state_neither_cuts_a_record_short_nor_leaves_one_open(start):
    ledger = start()
    ledger.note([incident(0, None, alarms=5, gas="ch4", mass_kg=2), incident(1, None)], [])
    commit(ledger)
    ledger.end_abandoned({"incident-0"}, at(50))
    ledger.note([incident(40, 60, id="incident-0")], [])
    records = commit(ledger)
    found = {
        one.id: (one.start, one.raised_at, one.end, one.alarms, one.mass_kg) for one in records
    }
    assert found == {
        "incident-0": (at(0), at(0), at(60), 5, 2),
        "incident-1": (at(1), at(1), at(50), 1, None),
    }
