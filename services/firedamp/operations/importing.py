"""The work behind `firedamp import`."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

import numpy as np

from firedamp.domain.errors import FiredampError
from firedamp.domain.phrases import counted
from firedamp.domain.readings import Readings
from firedamp.domain.time import ALL_TIME, Span, days_ago_ms, now_ms
from firedamp.files.influx_history import read_series
from firedamp.files.options import RecordingOptions
from firedamp.files.recording import read_recording
from firedamp.payloads.clock import MAX_AHEAD_MS
from firedamp.settings import Settings
from firedamp.store import open_store
from firedamp.store.base import Store
from firedamp.store.influx import InfluxStore
from firedamp.store.influxql import quote_name
from firedamp.store.outline import fill_hours
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import to_iso

if TYPE_CHECKING:
    from firedamp.operations.incident_history import IncidentHistory


class Seeding(NamedTuple):
    devices: int
    is_handed_over: bool = False
    """Whether the baselines were handed to a stream service that is running."""


Seeder = Callable[[Settings, Iterator[Readings]], Seeding]
"""Teaches the detector from history."""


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
        loader = _Loader(store, settings.retention_days, advance)
        stored = loader.store_each(chain([first], batches))
        stored = incidents.passing(stored, store) if incidents else stored
        seeding = [_seed(seed, settings, stored, loader)] if seed else []
        # Batches are stored as they are iterated, so finish those that seeding did not read.
        for _ in stored:
            pass
        recorded = [incidents.record(store)] if incidents else []
        loader.summarise()

    report = loader.report()
    inventory = settings.load_inventory()
    if not any(
        inventory.role(key, name).watched for key in loader.devices for name in first.channels
    ):
        report.append("No channel is named like a gas, so none is watched; see --rename.")
    return report + seeding + recorded


class _Loader:
    def __init__(
        self, store: Store, retention_days: float | None, advance: Callable[[int], None]
    ) -> None:
        self._store = store
        self._advance = advance
        self.started = False
        self.devices: set[DeviceKey] = set()
        self._retention_days = retention_days
        self._kept_from_ms = days_ago_ms(retention_days) if retention_days else ALL_TIME.start_ms
        self._stored = self._expired = 0
        self._first_ms, self._last_ms = ALL_TIME.end_ms, ALL_TIME.start_ms

    def store_each(self, batches: Iterator[Readings]) -> Iterator[Readings]:
        """Store the batches and pass them on.

        What the retention would soon delete is passed on without being stored.
        """
        self.started = True
        for batch in batches:
            if len(kept := batch[batch.times >= self._kept_from_ms]):
                self._store.write_readings(kept)
                self._first_ms = min(self._first_ms, int(kept.times.min()))
                self._last_ms = max(self._last_ms, int(kept.times.max()))
            self._stored += len(kept)
            self._expired += len(batch) - len(kept)
            self.devices.update(batch.devices[index] for index in np.unique(batch.device_index))
            self._advance(len(batch))
            yield batch

    def summarise(self) -> None:
        """Renew the hours that long charts are drawn from."""
        for device in sorted(self.devices) if self._stored else ():
            fill_hours(self._store, device, Span(self._first_ms, self._last_ms + 1), afresh=True)

    def report(self) -> list[str]:
        amount = f"{counted(self._stored, 'reading')} of {counted(len(self.devices), 'device')}"
        lines = []
        if self._stored:
            lines.append(
                f"Stored {amount}, from {to_iso(self._first_ms)} to {to_iso(self._last_ms)}."
            )
        if self._expired:
            lines.append(
                f"Left out {counted(self._expired, 'reading')} from before "
                f"{to_iso(self._kept_from_ms)}, because retention_days = {self._retention_days:g} "
                "would delete them. To keep them, raise or remove that setting and import again."
            )
        return lines


def _seed(seed: Seeder, settings: Settings, stored: Iterator[Readings], loader: _Loader) -> str:
    # A detector that had learnt from the future would take every live reading for a late one.
    latest_ms = now_ms() + MAX_AHEAD_MS
    try:
        seeded, is_handed_over = seed(
            settings, (batch[batch.times <= latest_ms] for batch in stored)
        )
    except FiredampError as error:
        if loader.started:
            raise
        return f"Baselines were not seeded: {error}. Import again once that is put right."
    if is_handed_over:
        return (
            f"Handed the baselines of {counted(seeded, 'device')} to the running stream service. "
            "A device that has reported to it keeps its own."
        )
    others = len(loader.devices) - seeded
    return f"Seeded the baselines of {counted(seeded, 'device')}." + (
        f" The other {others:,} had one, or only readings in the future." if others else ""
    )
