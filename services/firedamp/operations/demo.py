"""The demo: the whole product in a temporary folder, watching a simulated site."""

import csv
import logging
import socket
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel
from rich.console import Console
from rich.text import Text

from firedamp import ADVISORY
from firedamp.alarms.incidents import wording
from firedamp.bus.session import Session
from firedamp.domain.time import now_ms
from firedamp.operations.live_simulation import play
from firedamp.runtime.compiling import load_detector
from firedamp.runtime.one_process import Service, run_in_one_process
from firedamp.runtime.service import background, stop_on_signals
from firedamp.settings import Settings
from firedamp.settings.console import ConsoleSettings
from firedamp.simulator.demo import FIRST_LEAK_S, YARD_LEAK_KG_H, demo_site, demo_yard
from firedamp_schemas import topics
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.times import to_iso

_SOURCE_COLUMNS = ("source", "latitude", "longitude", "height_m")
_DEVICE_COLUMNS = ("site", "device", "zone", "model", "latitude", "longitude", "height_m")
_terminal = Console(highlight=False, soft_wrap=True)


def run_demo(
    services: Sequence[Service], duration_s: float | None, seed: int, console_port: int | None
) -> None:
    stop = stop_on_signals()
    logging.getLogger("firedamp").setLevel(logging.WARNING)
    # The console logs its address, which the user needs to see.
    logging.getLogger("firedamp.console").setLevel(logging.INFO)
    _terminal.print(ADVISORY, style="dim")

    def show(settings: Settings, ending: threading.Event) -> None:
        site, yard = demo_site(now_ms(), seed=seed), demo_yard(now_ms(), seed=seed)
        _terminal.print(
            f"Watching {len(site.devices) + len(yard.sensors)} simulated sensors. Methane will "
            f"leak in the boiler room in {FIRST_LEAK_S:g} seconds. In the yard, the compressor is "
            f"already leaking {YARD_LEAK_KG_H:g} kg/h. Ctrl-C stops."
        )
        with ExitStack() as stack:
            stack.enter_context(background(partial(_print_news, settings), stop))
            for place in (site, yard):
                playing = partial(play, place, settings.broker_address(), duration_s=None)
                stack.enter_context(background(playing, stop))
            with _terminal.status("Loading the detector (the first run compiles it)"):
                load_detector()
            ending.wait(duration_s)
        stop.set()

    with TemporaryDirectory(prefix="firedamp-demo-") as folder:
        # The user's own settings are not read: a simulated leak must never notify real people.
        indoors, outdoors = demo_site(0, seed=seed).inventory, demo_yard(0, seed=seed).inventory
        devices = [*indoors.devices.values(), *outdoors.devices.values()]
        settings = Settings(
            data_dir=Path(folder),
            inventory=_write_table(Path(folder, "inventory.csv"), devices, _DEVICE_COLUMNS),
            equipment=_write_table(
                Path(folder, "sources.csv"), outdoors.equipment, _SOURCE_COLUMNS
            ),
            console=_console_on(console_port),
        )
        run_in_one_process(services, settings, 0, stop, then=show)


def _write_table(path: Path, rows: Sequence[BaseModel], columns: Sequence[str]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(row.model_dump() for row in rows)
    return path


def _console_on(port: int | None) -> ConsoleSettings:
    """With no port given, it takes the usual one if that is free."""
    if port is not None:
        return ConsoleSettings(port=port)
    usual = ConsoleSettings()
    with socket.socket() as probe:
        taken = probe.connect_ex((usual.host, usual.port)) == 0
    return ConsoleSettings(port=0) if taken else usual


def _print_news(settings: Settings, stop: threading.Event) -> None:
    filters = [topics.alarm(topics.ANY_DEVICE, topics.ANY), topics.incident(topics.ANY, topics.ANY)]
    told_kg_h: dict[tuple[str, str | None], float] = {}
    with Session(settings.broker_address(), filters) as bus:
        while not stop.is_set():
            for message in (each for each in bus.receive(0.1) if each.payload):
                if "/alarms/" in message.topic:
                    _terminal.print(_line(AlarmEvent.model_validate_json(message.payload)))
                    continue
                record = IncidentRecord.model_validate_json(message.payload)
                key, rate = (record.id, record.source), record.rate_kg_h
                # The first estimate rests on a few minutes of wind, so later ones may correct it.
                if rate and not 2 / 3 < told_kg_h.get(key, 0.0) / rate < 3 / 2:
                    told_kg_h[key] = rate
                    found = f"{wording.source(record)}, {wording.rate(record)}"
                    _terminal.print(f"Source of the gas at {wording.place(record)}: {found}")


def _line(event: AlarmEvent) -> Text:
    return Text.assemble(
        (f"{to_iso(event.time)}  ", "dim"),
        (f"{event.kind} {event.event}", "bold red" if event.active else "green"),
        f"  {event.key}  {event.summary}",
    )
