"""Rescues the outbox of an ingest that was stopped for good when `--sites` changed."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from filelock import Timeout

from firedamp.runtime.service import lock_on
from firedamp.state.database import Database, DiskError
from firedamp.state.outbox import Outbox

log = logging.getLogger(__name__)

PERIOD_S = 30


def keep_rescuing(
    find_files: Callable[[], list[Path]],
    sites: Sequence[str],
    outbox: Outbox,
    stop: threading.Event,
) -> None:
    while not stop.is_set():
        for path in find_files():
            # If its owner is running, or a disk is in trouble, there is nothing to do for now.
            with suppress(Timeout, DiskError):
                rescue(path, sites, outbox)
        stop.wait(PERIOD_S)


def rescue(path: Path, sites: Sequence[str], outbox: Outbox) -> None:
    """Take over only outboxes that hold our own sites. Another ingest will drain the others."""
    with closing(Database(path)) as database:
        stray = Outbox(database)
        load = stray.oldest()
        held = {key.site for batch in load.batches for key in batch.devices} if load else set()
        if not held.intersection(sites or held):
            return
        with lock_on(path.parent):
            log.info("taking over %.1f MB of readings from %s", stray.size_bytes / 1e6, path)
            while load := stray.oldest():
                for batch in load.batches:
                    outbox.add_readings(batch)
                outbox.add_points(load.points)
                stray.remove(through=load.end)
