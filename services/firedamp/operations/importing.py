"""The work behind `firedamp import`."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import numpy as np

from firedamp.domain.errors import FiredampError
from firedamp.domain.phrases import counted
from firedamp.domain.readings import Readings
from firedamp.domain.time import Span, now_ms
from firedamp.files.influx_history import read_series
from firedamp.files.options import RecordingOptions
from firedamp.files.recording import read_recording
from firedamp.payloads.clock import MAX_AHEAD_MS
from firedamp.settings import Settings
from firedamp.store import open_store
from firedamp.store.base import Store
from firedamp.store.influx import InfluxStore, quote_name
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import to_iso

if TYPE_CHECKING:
    from firedamp.operations.incident_history import IncidentHistory

Seeder = Callable[[Settings, Iterator[Readings]], int]
"""Teaches the detector from history, and returns how many devices it has learned."""


def read_history(
    source: str, measurement: str | None, options: RecordingOptions, span: Span
) -> Iterator[Readings]:
    if options.roles:
        raise FiredampError(
            "a role given here would not last: use --rename COLUMN=ch4_ppm, or set the role "
            "under [channels] in firedamp.toml"
        )
    if source.startswith(("http://", "https://")):
        yield from _read_influx(source, measurement, options, span)
        return
    for batch in read_recording(Path(source), options, needs_gas=False, needs_zone=True):
        yield batch[(batch.times >= span.start_ms) & (batch.times < span.end_ms)]


def _read_influx(
    url: str, measurement: str | None, options: RecordingOptions, span: Span
) -> Iterator[Readings]:
    """The store's own login is for another server, and is never sent to this one."""
    if "@" in url or "?" in url:
        raise FiredampError("give the login as INFLUX_USERNAME and INFLUX_PASSWORD, not in the URL")
    try:
        parts = urlsplit(url)
        is_whole = parts.hostname and parts.port != 0 and parts.path.strip("/")
    except ValueError:
        is_whole = False
    if not is_whole:
        raise FiredampError(f"expected http://HOST:PORT/DATABASE, not {url}")
    password = os.environ.get("INFLUX_PASSWORD") or os.environ.get("INFLUX_TOKEN")
    with closing(InfluxStore(url, os.environ.get("INFLUX_USERNAME"), password)) as server:
        if measurement is None:
            found = [row[0] for one in server.query("SHOW MEASUREMENTS") for row in one["values"]]
            raise FiredampError(f"choose a --measurement among {found[:30]}")
        statement = (
            f"SELECT *::field FROM {quote_name(measurement)} "
            f"WHERE time >= {span.start_ms:d}ms AND time < {span.end_ms:d}ms GROUP BY *"
        )
        yield from read_series(server.query(statement), options)


def load(
    batches: Iterator[Readings],
    settings: Settings,
    seed: Seeder | None,
    incidents: "IncidentHistory | None",
    advance: Callable[[int], None],
) -> list[str]:
    """Store the batches and learn from them in one pass. Return a report."""
    batches = (batch for batch in batches if len(batch))
    if (first := next(batches, None)) is None:
        raise FiredampError("there are no readings between --from and --to")
    with closing(open_store(settings)) as store:
        loader = _Loader(store, advance)
        stored = loader.store_each(chain([first], batches))
        stored = incidents.passing(stored) if incidents else stored
        seeding = [_seed(seed, settings, stored, loader)] if seed else []
        for _ in stored:  # Whatever seeding has not drawn through.
            pass
        recorded = [incidents.record(store)] if incidents else []

    span = f"from {to_iso(first.times[0])} to {to_iso(loader.last_ms)}"
    amount = f"{counted(loader.count, 'reading')} of {counted(len(loader.devices), 'device')}"
    report = [f"Stored {amount}, {span}."]
    inventory = settings.load_inventory()
    if not any(
        inventory.role(key, name).watched for key in loader.devices for name in first.channels
    ):
        report.append("No channel is named like a gas, so none is watched; see --rename.")
    return report + seeding + recorded


class _Loader:
    def __init__(self, store: Store, advance: Callable[[int], None]) -> None:
        self._store = store
        self._advance = advance
        self.started = False
        self.count = 0
        self.last_ms = 0
        self.devices: set[DeviceKey] = set()

    def store_each(self, batches: Iterator[Readings]) -> Iterator[Readings]:
        self.started = True
        for batch in batches:
            self._store.write_readings(batch)
            self.count += len(batch)
            self.last_ms = int(batch.times[-1])
            self.devices.update(batch.devices[index] for index in np.unique(batch.device_index))
            self._advance(len(batch))
            yield batch


def _seed(seed: Seeder, settings: Settings, stored: Iterator[Readings], loader: _Loader) -> str:
    # A detector that had learnt from the future would take every live reading for a late one.
    latest_ms = now_ms() + MAX_AHEAD_MS
    try:
        seeded = seed(settings, (batch[batch.times <= latest_ms] for batch in stored))
    except FiredampError as error:
        if loader.started:
            raise
        return f"Baselines were not seeded: {error}. Import again once that is put right."
    others = len(loader.devices) - seeded
    return f"Seeded the baselines of {counted(seeded, 'device')}." + (
        f" The other {others:,} had one, or only readings in the future." if others else ""
    )
