"""The few facts about its surroundings that the worker must still know after a restart."""

from pydantic import BaseModel

from firedamp.database import Database


class Notes(BaseModel):
    broker_drops: int | None = None
    """The broker's last count of dropped messages. Most drops happen while the worker is away."""
    ingests: set[str] = set()
    """The ingest instances that should be running. One that is down leaves no other trace."""


def load_notes(database: Database) -> Notes:
    database.define("CREATE TABLE IF NOT EXISTS notes AS SELECT '{}' AS body")
    return Notes.model_validate_json(database.query("SELECT body FROM notes")[0][0])


def save_notes(database: Database, notes: Notes) -> None:
    with database.transaction() as connection:
        connection.execute(
            "UPDATE notes SET body = ?1 WHERE body != ?1", (notes.model_dump_json(),)
        )
