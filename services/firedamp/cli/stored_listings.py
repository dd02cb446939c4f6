"""The journal and the upkeep records, read from the store and printed."""

import time
from contextlib import closing

import orjson
import typer

from firedamp.cli.listings import print_json, print_upkeep
from firedamp.cli.terminal import moment, print_table
from firedamp.domain.errors import FiredampError
from firedamp.domain.time import Span
from firedamp.settings import Settings
from firedamp.store import open_existing_store, open_store
from firedamp.store.journal import JournalEntry, read_journal
from firedamp.store.upkeep import read_upkeep
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import to_iso


def _journal_row(entry: JournalEntry) -> dict[str, object]:
    what = entry.what if entry.is_command else f"{entry.kind} {entry.what}"
    return {
        "time": to_iso(entry.time),
        "device": f"{entry.site}/{entry.device}",
        "what": what + (" (refused)" if entry.refused else ""),
        "author": entry.author,
        "reason": entry.reason,
        "summary": entry.summary,
    }


def print_records(settings: Settings, key: DeviceKey, as_json: bool) -> None:
    with open_existing_store(settings) as store:
        records = read_upkeep(store, key)
    if as_json:
        print_json(records)
    elif records:
        print_upkeep(records)
    else:
        typer.echo(f"Nothing has been recorded for {key}.")


def print_journal(settings: Settings, key: DeviceKey | None, last_s: float, as_json: bool) -> None:
    if settings.store is None and not (settings.data_dir / "store").exists():
        raise FiredampError(f"there is no store in {settings.data_dir}: give --data-dir or --store")
    start_ms = max(round(1000 * (time.time() - last_s)), Span().start_ms)
    span, tags = Span(start_ms), key._asdict() if key else None
    with closing(open_store(settings)) as store:
        entries = list(map(_journal_row, read_journal(store, span, tags)))
    if as_json:
        for entry in entries:
            typer.echo(orjson.dumps(entry))
    elif entries:
        print_table([name.upper() for name in entries[0]], [list(one.values()) for one in entries])
    else:
        typer.echo(f"Nothing has happened since {moment(start_ms)}.")
