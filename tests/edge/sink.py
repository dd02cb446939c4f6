"""The least that a sink does, for tests that need no services: it keeps rows and sends receipts."""

import json
import time

from support.listener import Listener

READINGS = "firedamp/plant/boiler/readings"
STATUS = "firedamp/plant/boiler/status"


class Sink(Listener):
    def __init__(self, port, login=None, ids_per_receipt=1):
        super().__init__(port, login=login)
        self.rows = {}
        self.statuses = []
        self.count = 0
        self.latest = None
        self._ids = []
        self._ids_per_receipt = ids_per_receipt
        self._client.on_message = self._take
        self._client.on_connect = lambda client, *_: client.subscribe([(READINGS, 0), (STATUS, 1)])

    def _take(self, client, _, message):
        if message.topic == STATUS:
            self.statuses.append(message.payload.decode())
            return
        body = json.loads(message.payload)
        for time_ms, *values in [] if body.get("provisional") else body["rows"]:
            self.rows[time_ms] = dict(zip(body["channels"], values, strict=True))
        self.count += 1
        self.latest = body
        self._ids.append(body["id"])
        if len(self._ids) >= self._ids_per_receipt:
            receipt = {"ids": self._ids, "time": time.time_ns() // 1_000_000}
            client.publish("firedamp/plant/boiler/receipt", json.dumps(receipt))
            self._ids = []

    def values(self, channel):
        """One channel's values, in time order."""
        rows = sorted(self.rows.copy().items())
        return [row[channel] for _, row in rows if row[channel] is not None]

    def unbroken(self, channel):
        """The values of a counter, from 1 up to the first that is missing, repeated or misdated."""
        values = self.values(channel)
        breaks = (n for n, value in enumerate(values, 1) if value != n)
        return range(1, next(breaks, len(values) + 1))
