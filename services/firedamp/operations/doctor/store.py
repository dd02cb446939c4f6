"""The store: its login, and a point written and read back."""

import ssl
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import httpx

from firedamp.domain.errors import FiredampError
from firedamp.domain.points import Point
from firedamp.domain.time import Span, now_ms
from firedamp.operations.doctor.diagnosis import ClockOffsets, Diagnosis, fail, note_clock, ok, warn
from firedamp.settings import Settings
from firedamp.store import open_store
from firedamp.store.base import StoreLoginError


def check_store(settings: Settings, clocks: ClockOffsets) -> Iterator[Diagnosis]:
    if settings.store is None and not settings.data_dir.is_dir():
        yield warn(
            "store",
            f"there is no data folder at {settings.data_dir.absolute()}",
            "give --store or --data-dir as the services have it",
        )
        return
    yield _round_trip(settings)
    if settings.store:
        _read_clock(settings.store, settings.store_ca_file, clocks)


def _round_trip(settings: Settings) -> Diagnosis:
    probe = Point("doctor", {}, now_ms(), {"ok": 1.0})
    place = settings.store or f"SQLite in {settings.data_dir}"
    try:
        with closing(open_store(settings)) as store:
            store.write_points([probe])
            found = store.read_points(probe.measurement, Span(probe.time_ms, probe.time_ms + 1))
            devices = len(store.devices())
    except StoreLoginError as error:
        return fail("store", str(error), "correct store_username and store_password")
    except FiredampError as error:
        return fail(
            "store",
            str(error),
            "start it, create the database, and let this login read and write there",
        )
    if found != [probe]:
        return fail(
            "store",
            f"{place} took a point and did not give it back",
            "see that its default retention policy is the one that is written to",
        )
    return ok("store", f"{place} kept a point; devices with readings: {devices:,}")


def _read_clock(url: str, ca_file: Path | None, clocks: ClockOffsets) -> None:
    server = url.rstrip("/").rpartition("/")[0]
    # The check that writes and reads a point has already reported a store that cannot be reached.
    with suppress(httpx.HTTPError, OSError):
        tls = ssl.create_default_context(cafile=ca_file)
        note_clock(clocks, "the store", httpx.get(f"{server}/ping", verify=tls, trust_env=False))
