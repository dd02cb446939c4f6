from contextlib import closing

from firedamp.domain.points import Point
from firedamp.domain.time import ALL_TIME
from firedamp.store.journal import read_journal
from firedamp.store.sqlite import SqliteStore
from firedamp_schemas.commands import Command


def test_a_damaged_row_hides_no_other(tmp_path):
    tags = {"site": "plant", "device": "boiler"}
    command = Command(id="1", action="acknowledge", author="shift", expires=9000)
    with closing(SqliteStore(tmp_path / "store.db")) as store:
        store.write_points(
            [
                Point("command", tags, 1000, {"ok": True, "json": "{"}),
                Point("alarm_event", tags, 2000, {"summary": "no document"}),
                Point("command", tags, 3000, {"ok": False, "json": command.model_dump_json()}),
            ]
        )
        (entry,) = read_journal(store, ALL_TIME)
    assert (entry.time, entry.what, entry.author, entry.refused) == (
        3000,
        "acknowledge",
        "shift",
        True,
    )
