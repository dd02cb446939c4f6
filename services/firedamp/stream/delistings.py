"""Forgets or renames the devices that have left the inventory, so that their faults go too."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from firedamp.alarms.inputs import CommandRequest
from firedamp.alarms.panel import AlarmPanel
from firedamp.alarms.renaming import is_held_back
from firedamp.domain.inventory import DeviceProfile, Inventory
from firedamp.state.database import Database, DiskError
from firedamp.stream.watch import Alarms
from firedamp_schemas.alarms import GAS_KINDS
from firedamp_schemas.commands import Action, Command
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.state import Phase

AUTHOR = "inventory"
_GONE = frozenset({Phase.SILENT, Phase.WAITING, Phase.OUT_OF_SERVICE})


class Delistings:
    """One that goes on reporting stays watched, like any device that is not listed."""

    def __init__(self, database: Database, inventory: Inventory) -> None:
        database.require("listed")
        self._database = database
        self._saved = set(map(DeviceKey._make, database.query("SELECT * FROM listed")))
        self._listed = set(self._saved)
        self._leaving: dict[DeviceKey, int | None] = {}
        """The newest reading that each had when it was first looked at."""
        self.follow(inventory)

    def follow(self, inventory: Inventory) -> None:
        self._inventory, self._is_edited = inventory, True

    def review(self, panel: AlarmPanel, alarms: Alarms, wall_ms: int) -> Iterator[CommandRequest]:
        if self._is_edited:
            self._take_stock(panel)
        for key, newest_ms in list(self._leaving.items()):
            state, heir = panel.state(key), self._inventory.heirs.get(key)
            is_gone = state.last_reading is None or state.phase in _GONE
            if key not in panel.recovery.keys or (state.last_reading != newest_ms and not heir):
                del self._leaving[key]
            elif heir:
                has_moved = (panel.state(heir.key).last_reading or 0) > (state.last_reading or 0)
                latest = (alarms.get(each, {}).values() for each in (key, heir.key))
                if (is_gone or has_moved) and not is_held_back(*latest, has_moved=has_moved):
                    del self._leaving[key]
                    yield _request(key, wall_ms, action=Action.RENAME, name=heir.device)
            elif is_gone and not _in_gas(alarms, key):
                del self._leaving[key]
                yield _request(key, wall_ms, action=Action.FORGET, reason="It is no longer listed")
        self._save(self._listed | self._leaving.keys())

    def _take_stock(self, panel: AlarmPanel) -> None:
        """A device counts as listed under the name that it reports by, too."""
        inventory, self._is_edited = self._inventory, False
        former = Inventory([_bare(key) for key in {*self._listed, *self._leaving}])
        self._listed = set(inventory.devices)
        self._leaving = {
            key: panel.state(key).last_reading
            for key in panel.devices
            if former.device(key) and (key in inventory.heirs or not inventory.device(key))
        }

    def _save(self, keys: set[DeviceKey]) -> None:
        if keys == self._saved:
            return
        with suppress(DiskError), self._database.transaction() as connection:
            connection.execute("DELETE FROM listed")
            connection.executemany("INSERT INTO listed VALUES (?, ?)", keys)
            self._saved = keys


def _bare(key: DeviceKey) -> DeviceProfile:
    return DeviceProfile(site=key.site, device=key.device)


def _in_gas(alarms: Alarms, key: DeviceKey) -> bool:
    return any(
        one.kind in GAS_KINDS and one.needs_attention for one in alarms.get(key, {}).values()
    )


def _request(key: DeviceKey, wall_ms: int, **fields: Any) -> CommandRequest:
    command = Command(id=f"left-{wall_ms}", author=AUTHOR, expires=wall_ms, **fields)
    return CommandRequest(device=key, command=command, wall_ms=wall_ms)
