"""Decode, commit to disk, and only then acknowledge."""

import logging
import math
import shutil
import threading
import time
from contextlib import ExitStack, closing, suppress
from functools import partial

from firedamp.domain.messages import Message
from firedamp.domain.time import now_ms
from firedamp.ingest.receipts import Receipts, receipt_payload
from firedamp.ingest.retention import enforce_retention, expiry_warning
from firedamp.ingest.strays import keep_rescuing
from firedamp.payloads.decoder import Decoded, Decoder
from firedamp.runtime.drain import LAST_DRAIN_S, Drain
from firedamp.runtime.health import health_point
from firedamp.runtime.link import ServiceLink
from firedamp.runtime.service import Every, ServiceContext, background
from firedamp.runtime.sparkplug import SparkplugLink
from firedamp.settings import Settings
from firedamp.state.database import Database, DiskError
from firedamp.state.decoder_memory import StoredDecoderMemory
from firedamp.state.files import INGEST_FILE
from firedamp.store import open_store
from firedamp.store.base import Store, StoreSetupError, StoreUnavailableError
from firedamp_schemas import topics

log = logging.getLogger(__name__)


POLL_S = 0.1
LINGER_S = 0.15
"""Lets a batch grow, since each commit costs a flush of the disk."""
BACKLOG_LINGER_S = 0.01
DISK_LEFT_FREE_BYTES = 500_000_000
"""A growing outbox leaves this much, or a quarter of a small disk, to stream and the store."""
_FLOWING_BYTES = 1_000_000


def run(settings: Settings, stop: threading.Event) -> None:
    with ExitStack() as stack:
        context = stack.enter_context(ServiceContext("ingest", settings))
        database = stack.enter_context(context.database(INGEST_FILE))
        store = stack.enter_context(closing(open_store(settings)))
        _refuse_wrong_setup(store)
        drain = Drain(database, store, context.monitor)
        stack.enter_context(background(drain.run, stop, patience_s=LAST_DRAIN_S + 2))
        others = partial(context.siblings, INGEST_FILE)
        rescuing = partial(keep_rescuing, others, settings.sites, drain.outbox)
        stack.enter_context(background(rescuing, stop, patience_s=1))
        if days := settings.retention_days:
            retention = partial(enforce_retention, store, days, context.monitor)
            stack.enter_context(background(retention, stop, patience_s=1))
        Intake(settings, context, database, drain).run(stop)


def _refuse_wrong_setup(store: Store) -> None:
    """A store that is down may come back, but a wrong password or version will not mend itself."""
    try:
        store.check()
    except StoreUnavailableError as error:
        if isinstance(error, StoreSetupError):
            raise


class Intake:
    def __init__(
        self, settings: Settings, context: ServiceContext, database: Database, drain: Drain
    ) -> None:
        self._monitor = context.monitor
        self._outbox, self._rejects = drain.outbox, drain.rejects
        self._folder = context.directory
        self._retention_days = settings.retention_days
        self._limit_mb = settings.outbox_limit_mb
        self._memory = StoredDecoderMemory(database)
        self._decoder = Decoder(
            settings.sources,
            settings.sites,
            self._memory,
            stores=True,
            max_channels=settings.detection.max_channels,
        )
        self._link = ServiceLink(context, settings, self._decoder.filters)
        self._session = self._link.session
        self._sparkplug = SparkplugLink(self._decoder.sparkplug, self._session, database)
        self._receipts = Receipts()
        self._may_log_reject = Every(60)
        self._full = False

    def run(self, stop: threading.Event) -> None:
        with self._link:
            linger_s = LINGER_S
            while not stop.is_set():
                messages = self._session.poll(POLL_S, linger_s)
                has_repeats = self._sparkplug.attend()
                if (messages or has_repeats) and not self._accept(messages):
                    self._session.pump(POLL_S)
                    stop.wait(POLL_S)
                linger_s = BACKLOG_LINGER_S if self._receipts.are_awaited else LINGER_S
                self._send_receipts(time.monotonic())
                self._report()
            # The broker will not send QoS 0 messages again, so finish what has arrived.
            while (messages := self._session.held()) and self._accept(messages):
                pass
            self._send_receipts(math.inf)

    def _accept(self, messages: list[Message]) -> bool:
        """Commit and acknowledge a batch, or else leave it with the session for another try."""
        if self._outbox_is_full():
            return False
        decoded = self._decoder.decode(messages)
        try:
            with self._memory.transaction():
                for batch in decoded.batches:
                    self._outbox.add_readings(batch)
                discarded = self._rejects.add(decoded.rejected)
        except DiskError as error:
            self._monitor.problem("disk", f"{error}; readings wait at the broker and the devices")
            return False
        self._session.acknowledge()
        self._receipts.add(decoded.receipts, time.monotonic())
        self._monitor.problem("disk", None)
        self._count(len(messages), decoded, discarded)
        return True

    def _outbox_is_full(self) -> bool:
        size = self._outbox.size_bytes
        disk = shutil.disk_usage(self._folder)
        room = disk.free - min(DISK_LEFT_FREE_BYTES, disk.total // 4)
        limit = min(self._limit_mb * 1e6, max(size + room, _FLOWING_BYTES))
        # Once full, it stays so until a tenth has drained, lest the fault chatter.
        self._full = size >= limit * (0.9 if self._full else 1)
        extent = "all that its disk can spare" if limit < self._limit_mb * 1e6 else "its limit"
        warning = f"the outbox holds {size / 1e6:.1f} MB, {extent}; no more is acknowledged"
        self._monitor.gauge("outbox_bytes", size)
        self._monitor.problem("outbox", warning if self._full else None)
        return self._full

    def _count(self, messages: int, decoded: Decoded, discarded: int) -> None:
        self._monitor.count("messages", messages)
        self._monitor.count("readings", sum(map(len, decoded.batches)))
        self._monitor.count("rejected", len(decoded.rejected))
        if decoded.rejected and self._may_log_reject():
            message, reason = decoded.rejected[0]
            log.warning("rejected %r: %s (`firedamp rejected` lists all)", message.topic, reason)
        if self._retention_days and (
            warning := expiry_warning(decoded.batches, self._retention_days)
        ):
            self._monitor.mishap("expired", warning)
        if discarded:
            self._monitor.count("rejected_discarded", discarded)
            self._monitor.mishap("rejects", "so much is rejected that the oldest is discarded")

    def _send_receipts(self, now_s: float) -> None:
        # QoS 0 will do: a device that misses a receipt sends the message again.
        for device, ids in self._receipts.take_due(now_s):
            self._session.publish(topics.receipt(device), receipt_payload(ids, now_ms()), qos=0)

    def _report(self) -> None:
        if (health := self._link.heartbeat()) and not self._outbox_is_full():
            # A disk in trouble is reported when the next batch of readings fails.
            with suppress(DiskError):
                self._outbox.add_points([health_point(health)])
