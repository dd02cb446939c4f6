"""Finds incidents in the store, for `firedamp incidents`."""

import time

from firedamp.domain.errors import FiredampError
from firedamp.domain.text import quoted
from firedamp.domain.time import ALL_TIME, Span
from firedamp.settings import Settings
from firedamp.store import open_existing_store
from firedamp.store.incidents import find_incident, read_incidents
from firedamp_schemas.incidents import IncidentRecord

_STORE_CATCHES_UP_S = 5


def read(settings: Settings, span: Span) -> list[IncidentRecord]:
    with open_existing_store(settings) as store:
        return read_incidents(store, span, settings.sites)


def find(settings: Settings, id_start: str) -> IncidentRecord:
    found = [record for record in read(settings, ALL_TIME) if record.id.startswith(id_start)]
    if not found:
        raise FiredampError(f"the store has no incident {quoted(id_start)}")
    if len(found) > 1:
        raise FiredampError(f"{len(found):,} incidents begin with {quoted(id_start)}: give more")
    return found[0]


def wait_for_review(settings: Settings, before: IncidentRecord) -> None:
    """Give stream's write a moment to reach the store, so that the next command shows it."""
    deadline = time.monotonic() + _STORE_CATCHES_UP_S
    with open_existing_store(settings) as store:
        while time.monotonic() < deadline:
            stored = find_incident(store, before.id)
            if stored and stored.reviews != before.reviews:
                return
            time.sleep(0.1)
