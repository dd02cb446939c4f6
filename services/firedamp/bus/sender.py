"""Sends readings as their devices would, and is not done until each message has its receipt."""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count, pairwise
from typing import NamedTuple, Self
from uuid import uuid4

import numpy as np
from pydantic import ValidationError

from firedamp.bus.address import Broker
from firedamp.bus.session import Session
from firedamp.domain.errors import FiredampError
from firedamp.domain.readings import Readings
from firedamp_schemas import topics
from firedamp_schemas.readings import Receipt
from firedamp_schemas.times import DAY_MS

WINDOW = 800
"""Messages that may await a receipt. Mosquitto, as installed, drops all past 1,000 in a queue."""
VALUES_PER_MESSAGE = 4_000
MESSAGE_SPAN_MS = 200 * DAY_MS
"""Well within the number of weeks that the sink takes in one message."""
RESEND_S = 10.0
PATIENCE_S = 60.0


class _Pending(NamedTuple):
    topic: str
    payload: bytes
    rows: int
    sent_at: float


class Sender:
    def __init__(
        self,
        broker: Broker,
        sites: Sequence[str] = (),
        *,
        window: int = WINDOW,
        patience_s: float = PATIENCE_S,
        on_receipt: Callable[[int], None] = lambda rows: None,
    ) -> None:
        self._session = Session(broker, [topics.receipt(key) for key in topics.devices_of(sites)])
        self._window = window
        self._patience_s = patience_s
        self._on_receipt = on_receipt
        run = uuid4().hex[:12]
        self._ids = (f"{run}-{number}" for number in count())
        self._pending: OrderedDict[str, _Pending] = OrderedDict()  # Least recently sent first.
        self._heard_at = time.monotonic()

    def __enter__(self) -> Self:
        self._session.connect()
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def send(self, readings: Readings) -> None:
        """Send in the batch's order, across devices too, so that live alarms equal a replay's."""
        topic_of = [topics.readings(key) for key in readings.devices]
        for run in _runs_of_one_device(readings):
            while len(self._pending) >= self._window:
                self.wait(0.05)
            if not self._pending:
                self._heard_at = time.monotonic()
            message_id = next(self._ids)
            topic = topic_of[readings.device_index.item(run.start)]
            payload = readings.to_payload(message_id, run)
            self._transmit(message_id, topic, payload, run.stop - run.start)
        self.wait(0)

    def finish(self) -> None:
        while self._pending:
            self.wait(0.05)

    def wait(self, timeout_s: float) -> None:
        """Take in receipts, and send again the messages whose receipt is overdue."""
        for message in self._session.receive(timeout_s):
            with suppress(ValidationError):
                self._settle(Receipt.model_validate_json(message.payload))
        now = time.monotonic()
        if self._pending and now - self._heard_at > self._patience_s:
            raise FiredampError(
                self._session.problem
                or f"no receipt came in {self._patience_s:g} s: is `firedamp ingest` running, "
                "and may this login publish these devices' readings?"
            )
        while self._pending and self._session.connected:
            message_id, oldest = next(iter(self._pending.items()))
            if now - oldest.sent_at < RESEND_S:
                break
            self._transmit(message_id, oldest.topic, oldest.payload, oldest.rows)

    def _transmit(self, message_id: str, topic: str, payload: bytes, rows: int) -> None:
        self._pending[message_id] = _Pending(topic, payload, rows, time.monotonic())
        self._pending.move_to_end(message_id)
        self._session.publish(topic, payload)

    def _settle(self, receipt: Receipt) -> None:
        settled = [self._pending.pop(key) for key in receipt.ids if key in self._pending]
        if settled:
            self._heard_at = time.monotonic()
            self._on_receipt(sum([pending.rows for pending in settled]))


def _runs_of_one_device(readings: Readings) -> Iterator[slice]:
    rows_per_message = max(1, VALUES_PER_MESSAGE // (len(readings.channels) + 1))
    changes = (
        np.flatnonzero(np.diff(readings.device_index) | np.diff(readings.times // MESSAGE_SPAN_MS))
        + 1
    )
    for start, end in pairwise([0, *changes.tolist(), len(readings)]):
        for first in range(start, end, rows_per_message):
            yield slice(first, min(first + rows_per_message, end))
