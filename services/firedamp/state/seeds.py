"""What `import` has learned of devices, left for a stream service that is running."""

from collections.abc import Iterable

from firedamp.state.database import Database
from firedamp_schemas.names import DeviceKey

_AT_ONCE = 50


class Seeds:
    def __init__(self, database: Database) -> None:
        database.require("seed")
        self._database = database
        self._taken = self._dropped = 0

    def leave(self, records: Iterable[tuple[DeviceKey, bytes]]) -> None:
        # Each is committed by itself, so that the service never waits for long.
        for key, record in records:
            with self._database.transaction() as connection:
                connection.execute("INSERT INTO seed VALUES (NULL, ?, ?, ?)", (*key, record))

    def take(self) -> list[tuple[DeviceKey, bytes]]:
        statement = "SELECT * FROM seed WHERE number > ? ORDER BY number LIMIT ?"
        rows = self._database.query(statement, self._taken, _AT_ONCE)
        self._taken = rows[-1][0] if rows else self._taken
        return [(DeviceKey(site, device), record) for _, site, device, record in rows]

    def drop_taken(self) -> None:
        """Call this in the transaction that journals them."""
        if self._dropped < self._taken:
            with self._database.transaction() as connection:
                connection.execute("DELETE FROM seed WHERE number <= ?", (self._taken,))
            self._dropped = self._taken
