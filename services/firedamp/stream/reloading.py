"""Reads edited settings on a thread of its own, and offers the worker what it can use at once."""

import logging
import threading
from queue import SimpleQueue
from typing import NamedTuple

from firedamp.alarms.panel import AlarmPanel
from firedamp.domain.errors import FiredampError
from firedamp.domain.inventory import Inventory
from firedamp.notices.routes import unmatched_zones
from firedamp.notices.targets import Destination, destinations_of
from firedamp.runtime.health import Monitor
from firedamp.settings import Settings
from firedamp.settings.notifications import NotificationSettings
from firedamp.settings.watching import SettingsWatch

log = logging.getLogger(__name__)

POLL_S = 1.0


class Reload(NamedTuple):
    """Whatever is None stays as it is."""

    inventory: Inventory
    panel: AlarmPanel | None
    """Empty, and set up for that inventory."""
    routes: tuple[NotificationSettings, list[Destination]] | None


class Reloader:
    def __init__(self, settings: Settings, inventory: Inventory, monitor: Monitor) -> None:
        self.inventory = inventory
        self.ready: SimpleQueue[Reload] = SimpleQueue()
        self._settings, self._monitor = settings, monitor
        self._urls = _urls_of(destinations_of(settings.notifications))
        self._watch = SettingsWatch(settings)
        self._check_routes()

    def new_panel(self) -> AlarmPanel:
        return AlarmPanel(self._settings.detection, self.inventory)

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(POLL_S):
            if self._watch.is_edited():
                self.reload()

    def reload(self) -> None:
        """Take an edit whole, or refuse it whole."""
        try:
            self._prepare()
        except Exception as error:  # Not even a bug may let an edit end the watching.
            if not isinstance(error, FiredampError):
                log.exception("the settings could not be read")
            self._monitor.problem(
                "settings", f"an edit was refused, and the settings from before it hold: {error}"
            )
        else:
            self._monitor.problem("settings", None)

    def _prepare(self) -> None:
        edit = self._watch.read()
        notifications = edit.settings.notifications
        destinations = destinations_of(notifications)
        urls = _urls_of(destinations)
        is_rerouted = (notifications, urls) != (self._settings.notifications, self._urls)
        is_relisted = not edit.inventory.is_like(self.inventory)
        panel = AlarmPanel(edit.settings.detection, edit.inventory) if is_relisted else None
        self._watch.accept(edit)
        self._settings, self.inventory, self._urls = edit.settings, edit.inventory, urls
        if is_rerouted or is_relisted:
            routes = (notifications, destinations) if is_rerouted else None
            self.ready.put(Reload(edit.inventory, panel, routes))
        self._check_routes()
        waiting = f"the edit to {', '.join(edit.needs_restart)} takes effect only at a restart"
        self._monitor.problem("restart", waiting if edit.needs_restart else None)

    def _check_routes(self) -> None:
        if not self._settings.sites:  # Or a target's zone may be in another worker's sites.
            unmatched = unmatched_zones(self._settings.notifications.routes(), self.inventory)
            self._monitor.problem("routes", "; ".join(unmatched) or None)


def _urls_of(destinations: list[Destination]) -> list[str]:
    return [destination.url for destination in destinations]
