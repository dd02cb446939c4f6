"""From a reading to its receipt: spool, batch, publish, resend.

Only the sink's receipt counts as delivery. The broker's acknowledgement does not, as a broker may
crash, overflow or have no subscriber.
"""

import json

from firedamp_edge.core.clock import Clock
from firedamp_edge.core.log import Condition, describe, log
from firedamp_edge.core.sampling import Sampler
from firedamp_edge.core.spool import Spool
from firedamp_edge.core.spool_format import to_json
from firedamp_edge.core.transport import Transport

ASK_TIME = "?time"
"""An id that ends in this asks for a receipt that carries the sink's time."""

BACKLOG_DELAY_MS = 5000
"""After a broker's restart, the service that raises alarms needs time to subscribe again."""
RESEND_MS = 15_000
_LONGEST_RESEND_MS = 600_000
_FAILURE_STANDS_MS = 300_000
_LOSS_STANDS_MS = 3_600_000
_REPEAT_FAULTS_MS = 10_000


class Delivery:
    """`window` is the number of segments that may await their receipts at once."""

    def __init__(
        self, spool: Spool, transport: Transport, clock: Clock, sampler: Sampler, window: int
    ) -> None:
        self._spool = spool
        self._transport = transport
        self._clock = clock
        self._sampler = sampler
        self._window = window

        self._batch: list[bytes] = []
        self._batch_place: tuple[str, int] | None = None
        """The segment and index of the batch's first row; None if it could not be spooled."""
        self._batch_due_ms = 0
        self._seal_after_batch = False

        self._faults_due_ms = 0
        self._connection = 0
        self._repaired = False
        self._backlog_from_ms = 0
        self._patience_ms = RESEND_MS
        self._sink_answers = False
        self._sink = Condition("sink")

        self._storage = Condition("spool")
        self._failure_stands_until_ms = 0
        self._loss = ""
        self._loss_stands_until_ms = 0

    def add(self, uptime_ms: int, values: list[float | None], send_by_ms: int) -> None:
        """Spool a reading, to be published by `send_by_ms` together with any that are waiting."""
        self._notice_connection(uptime_ms)
        dated = self._clock.offset_ms is not None
        boot = "" if dated else self._clock.boot_id
        row = to_json([self._clock.stamp(uptime_ms)] + values)
        if not self._spool.fits(row, boot):
            self._send_batch()
            self._spool.seal()
        try:
            place = self._spool.append(self._sampler.channels, row, boot)
        except OSError as error:
            self._storage_failed(error)
            self._send_batch()
            place = None
        if not self._batch:
            self._batch_place, self._batch_due_ms = place, send_by_ms
        self._batch_due_ms = min(self._batch_due_ms, send_by_ms)
        self._batch.append(row if dated else b"[null" + row[row.find(b",") :])
        if not dated or place is None:
            self._send_batch()

    def report_faults(self) -> None:
        """Say why there is no reading. Otherwise the sink would know only that it is silent."""
        now_ms = self._clock.uptime_ms()
        if self._connection and now_ms >= self._faults_due_ms and self._faults():
            self._faults_due_ms = now_ms + _REPEAT_FAULTS_MS
            self._publish(None, [], [], is_backlog=False)

    def step(self) -> None:
        receipts = self._transport.poll()
        now_ms = self._clock.uptime_ms()
        self._review_spool(now_ms)
        self._notice_connection(now_ms)
        if now_ms >= self._batch_due_ms:
            self._send_batch()
        try:
            for receipt in receipts:
                self._take_receipt(receipt)
            self._repair_dates()
            if self._connection and self._repaired and now_ms >= self._backlog_from_ms:
                self._send_backlog(now_ms)
            if not self._batch:
                self._spool.sync()
        except OSError as error:
            self._storage_failed(error)

    def close(self) -> None:
        self._send_batch()
        self._spool.sync(force=True)

    def _review_spool(self, now_ms: int) -> None:
        if now_ms >= self._failure_stands_until_ms:
            self._storage.set(None)
        loss = _describe_loss(self._spool)
        if loss != self._loss:
            self._loss, self._loss_stands_until_ms = loss, now_ms + _LOSS_STANDS_MS
            log(f"spool: {loss}")

    def _storage_failed(self, error: OSError) -> None:
        self._failure_stands_until_ms = self._clock.uptime_ms() + _FAILURE_STANDS_MS
        cause = getattr(error, "strerror", None) or describe(error)  # Without the segment's name.
        self._storage.set(f"readings cannot be kept for an outage: {cause}")

    def _notice_connection(self, now_ms: int) -> None:
        if self._transport.connection == self._connection:
            return
        self._connection = self._transport.connection
        self._send_batch()
        self._spool.seal()
        self._spool.sent_ms.clear()
        self._backlog_from_ms = now_ms + BACKLOG_DELAY_MS
        self._patience_ms = RESEND_MS
        self._sink_answers = False

    def _repair_dates(self) -> None:
        if not self._repaired and self._clock.offset_ms is not None:
            self._spool.repair(self._clock.boot_id, self._clock.offset_ms)
            self._repaired = True

    def _send_batch(self) -> None:
        rows, self._batch = self._batch, []
        if not rows:
            return
        if self._batch_place:
            try:
                self._spool.sync()
            except OSError as error:
                self._storage_failed(error)
        if self._connection:
            self._publish(self._batch_place, self._sampler.channels, rows, is_backlog=False)
        if self._seal_after_batch:
            self._seal_after_batch = False
            self._spool.seal()

    def _faults(self) -> dict[str, str]:
        now_ms = self._clock.uptime_ms()
        faults = self._sampler.faults(now_ms)
        if self._transport.fault:
            faults["broker"] = self._transport.fault
        if self._storage.problem:
            faults["spool"] = self._storage.problem
        elif now_ms < self._loss_stands_until_ms:
            faults["spool"] = self._loss
        return faults

    def _send_backlog(self, now_ms: int) -> None:
        """Send one segment once the last is through, so that live readings never queue for long.

        Waiting for an idle line would not do: live readings can keep it busy for good.

        While the sink is silent, one segment at ever longer intervals probes for it. More would
        only fill the broker's queue with copies.
        """
        if self._transport.is_sending_backlog():
            return
        for segment in self._spool.segments[: self._window if self._sink_answers else 1]:
            sent_ms = self._spool.sent_ms.get(segment)
            if sent_ms is not None and now_ms - sent_ms < self._patience_ms:
                continue
            if segment == self._spool.open_segment:
                if self._batch:
                    return
                self._spool.seal()
            if sent_ms is not None:
                self._patience_ms = min(2 * self._patience_ms, _LONGEST_RESEND_MS)
                self._sink_answers = False
                self._sink.set("a receipt is overdue; readings wait in the spool")
            channels, runs = self._spool.unsettled(segment)
            for first, rows in runs:
                self._publish((segment, first), channels, rows, is_backlog=True)
            return

    def _publish(
        self,
        place: tuple[str, int] | None,
        channels: list[str],
        rows: list[bytes],
        is_backlog: bool,
    ) -> None:
        message: dict[str, object] = {"channels": channels, "ranges": self._sampler.ranges}
        if not is_backlog:
            message["faults"] = self._faults()
        if place:
            segment, first = place
            if self._clock.offset_ms is None:
                # Gas cannot wait for a clock. The sink judges these rows now, at their time of
                # arrival, and stores them when they come again with their dates.
                message["provisional"] = True
                end = first
            else:
                self._spool.sent_ms[segment] = self._clock.uptime_ms()
                end = first + len(rows)
            # The id says which rows it delivers, so even a very late receipt is understood.
            question = ASK_TIME if self._clock.wants_time() else ""
            message["id"] = f"{segment}:{first}:{end}{question}"
        payload = to_json(message)[:-1] + b',"rows":[' + b",".join(rows) + b"]}"
        self._transport.publish(payload, is_backlog)

    def _take_receipt(self, payload: bytes) -> None:
        places, sink_ms = _read_receipt(payload)
        if not places:
            return
        if sink_ms:
            self._clock.hear(sink_ms)
        self._sink_answers = True
        self._sink.set(None)
        self._patience_ms = RESEND_MS
        # Short segments are deleted soon: flash is never written, and a restart repeats little.
        self._seal_after_batch |= any(first < end for _, first, end in places)
        for segment, first, end in places:
            self._spool.settle(segment, first, end)


def _describe_loss(spool: Spool) -> str:
    losses = []
    if spool.lost:
        losses.append(f"{spool.lost} readings were lost, as the spool was full or damaged")
    if spool.set_aside:
        losses.append(f"{spool.set_aside} spool files cannot be read, and are kept on the device")
    return "; ".join(losses)


def _read_receipt(payload: bytes) -> tuple[list[tuple[str, int, int]], int]:
    """The runs of rows that a receipt covers, and the sink's time or 0. Others' ids are ignored."""
    try:
        receipt = json.loads(payload)
        ids, sink_ms = list(receipt["ids"]), receipt.get("time")
    except (ValueError, TypeError, KeyError, RuntimeError):
        return [], 0
    places = []
    for message_id in ids:
        try:
            segment, first, end = str(message_id).partition(ASK_TIME)[0].split(":")
            places.append((segment, int(first), int(end)))
        except ValueError:
            continue
    return places, sink_ms if isinstance(sink_ms, int) else 0
