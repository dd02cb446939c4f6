"""The few facts about its surroundings that the worker must still know after a restart."""

from pydantic import BaseModel

from firedamp.state.database import Database


class Surroundings(BaseModel):
    broker_drops: int | None = None
    """The broker's last count of dropped messages. Most drops happen while the worker is away."""
    ingests: set[str] = set()
    """The ingest instances that should be running. One that is down leaves no other trace."""


def load_surroundings(database: Database) -> Surroundings:
    database.require("notes")
    notes = database.read("notes", "rowid", "body", Surroundings.model_validate_json)
    return notes.get(1, Surroundings())


def save_surroundings(database: Database, surroundings: Surroundings) -> None:
    with database.transaction() as connection:
        connection.execute(
            "REPLACE INTO notes (rowid, body) SELECT 1, ?1 "
            "WHERE NOT EXISTS (SELECT * FROM notes WHERE body = ?1)",
            (surroundings.model_dump_json(),),
        )
