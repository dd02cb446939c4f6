"""The few facts about its surroundings that the worker must still know after a restart."""

from pydantic import BaseModel

from firedamp.state.database import Database


class Surroundings(BaseModel):
    broker_drops: int | None = None
    """The broker's last count of dropped messages. Most drops happen while the worker is away."""
    ingests: set[str] = set()
    """The ingest instances that should be running. One that is down leaves no other trace."""


def load_surroundings(database: Database) -> Surroundings:
    database.define("CREATE TABLE IF NOT EXISTS notes AS SELECT '{}' AS body")
    return Surroundings.model_validate_json(database.query("SELECT body FROM notes")[0][0])


def save_surroundings(database: Database, surroundings: Surroundings) -> None:
    with database.transaction() as connection:
        connection.execute(
            "UPDATE notes SET body = ?1 WHERE body != ?1", (surroundings.model_dump_json(),)
        )
