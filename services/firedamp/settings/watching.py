"""Notices edits to the settings file and the files that it names, and reads them again."""

from pathlib import Path
from typing import NamedTuple

from firedamp.domain.errors import FiredampError
from firedamp.domain.inventory import Inventory
from firedamp.settings.loading import load_settings
from firedamp.settings.model import Settings

RELOADED = ("inventory", "equipment", "channels", "zones", "notifications")
"""The settings that take effect without a restart."""

Stamp = tuple[int, int, int] | None


class Edit(NamedTuple):
    settings: Settings
    inventory: Inventory
    needs_restart: list[str]
    """The other settings that are no longer as they were at the start."""


class SettingsWatch:
    def __init__(self, settings: Settings) -> None:
        self._running = settings
        self._named = _files_of(settings)
        self._seen: list[Stamp] = []
        # The first check also covers edits that were made during the start.
        self._read: list[Stamp] | None = None

    def is_edited(self) -> bool:
        """Return True once for each edit, as soon as the files have stopped changing."""
        before, self._seen = self._seen, [_stamp(path) for path in self._named]
        if self._seen != before or self._seen == self._read:
            return False
        self._read = self._seen
        return True

    def read(self) -> Edit:
        """Raise if any file is at fault."""
        running, origin = self._running, self._running.origin
        if origin is None:
            return Edit(running, running.load_inventory(), [])
        fresh = load_settings(origin.file if origin.had_file else None, **origin.flags)
        self._named = _files_of(fresh)
        # An editor that fails to save may leave an empty file, which is valid.
        if running.inventory and not fresh.inventory:
            raise FiredampError("it no longer names an inventory; restart if you mean that")
        if running.notifications.routes() and not fresh.notifications.routes():
            raise FiredampError("it leaves no notification target; restart if you mean that")
        settings = running.model_copy(update={name: getattr(fresh, name) for name in RELOADED})
        others = [
            name
            for name, value in origin.values.items()
            if name not in RELOADED and getattr(fresh, name) != value
        ]
        return Edit(settings, settings.load_inventory(), others)

    def accept(self, edit: Edit) -> None:
        self._running = edit.settings


def as_edited(settings: Settings) -> Settings:
    """The latest settings, for work that begins now.

    A bad edit is ignored, since the stream service reports it.
    """
    try:
        return SettingsWatch(settings).read().settings
    except FiredampError:
        return settings


def _files_of(settings: Settings) -> list[Path]:
    urls = [target.url_file for target in settings.notifications.targets.values()]
    own = settings.origin.file if settings.origin else None
    return [path for path in (own, settings.inventory, settings.equipment, *urls) if path]


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size, status.st_ino
