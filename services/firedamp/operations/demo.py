"""The demo: the whole product in a temporary folder, watching a simulated site."""

import csv
import logging
import socket
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.text import Text

from firedamp import ADVISORY
from firedamp.alarms.panel import warm_up
from firedamp.bus.session import Session
from firedamp.domain.inventory import Inventory
from firedamp.domain.time import now_ms
from firedamp.operations.live_simulation import play
from firedamp.runtime.one_process import Service, run_in_one_process
from firedamp.runtime.service import background, stop_on_signals
from firedamp.settings import Settings
from firedamp.settings.console import ConsoleSettings
from firedamp.simulator.demo import FIRST_LEAK_S, demo_site
from firedamp_schemas import topics
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.times import to_iso

_terminal = Console(highlight=False, soft_wrap=True)


def run_demo(services: Sequence[Service], duration_s: float | None, seed: int) -> None:
    stop = stop_on_signals()
    logging.getLogger("firedamp").setLevel(logging.WARNING)
    logging.getLogger("firedamp.console").setLevel(logging.INFO)  # It announces its address.
    _terminal.print(ADVISORY, style="dim")

    def show(settings: Settings, ending: threading.Event) -> None:
        with _terminal.status("Loading the detector (the first run compiles it)"):
            warm_up()
        site = demo_site(now_ms(), seed=seed)
        _terminal.print(
            f"Watching {len(site.devices)} simulated sensors. Methane will leak in the boiler room "
            f"in {FIRST_LEAK_S:g} seconds. Ctrl-C stops."
        )
        with background(partial(_print_alarms, settings), stop):
            play(site, settings.broker_address(), ending, duration_s)
        stop.set()

    with TemporaryDirectory(prefix="firedamp-demo-") as folder:
        # The user's own settings are not read: a simulated leak must never notify real people.
        settings = Settings(
            data_dir=Path(folder),
            inventory=_write_inventory(demo_site(0, seed=seed).inventory, Path(folder)),
            console=_console_on_a_free_port(),
        )
        run_in_one_process(services, settings, 0, stop, then=show)


def _write_inventory(inventory: Inventory, folder: Path) -> Path:
    columns = ["site", "device", "zone", "model"]
    path = folder / "inventory.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(profile.model_dump() for profile in inventory.devices.values())
    return path


def _console_on_a_free_port() -> ConsoleSettings:
    usual = ConsoleSettings()
    with socket.socket() as probe:
        taken = probe.connect_ex((usual.host, usual.port)) == 0
    return ConsoleSettings(port=0) if taken else usual


def _print_alarms(settings: Settings, stop: threading.Event) -> None:
    with Session(settings.broker_address(), [topics.alarm(topics.ANY_DEVICE, topics.ANY)]) as bus:
        while not stop.is_set():
            for message in bus.receive(0.1):
                if message.payload:
                    _terminal.print(_line(AlarmEvent.model_validate_json(message.payload)))


def _line(event: AlarmEvent) -> Text:
    return Text.assemble(
        (f"{to_iso(event.time)}  ", "dim"),
        (f"{event.kind} {event.event}", "bold red" if event.active else "green"),
        f"  {event.key}  {event.summary}",
    )
