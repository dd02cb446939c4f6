"""The least that a sink does, for tests that need no services: it keeps rows and sends receipts."""

import json
import time

from support.listener import Listener

READINGS = "firedamp/plant/boiler/readings"
STATUS = "firedamp/plant/boiler/status"


class Sink(Listener):
    def __init__(self, port, login=None):
        super().__init__(port, READINGS, STATUS, login=login)
        self.rows = {}
        self.statuses = []
        self.count = 0
        self.latest = None
        self._client.on_message = self._take

    def _take(self, client, _, message):
        if message.topic == STATUS:
            self.statuses.append(message.payload.decode())
            return
        body = json.loads(message.payload)
        now_ms = time.time_ns() // 1_000_000
        for time_ms, *values in [] if body.get("provisional") else body["rows"]:
            self.rows[time_ms] = dict(zip(body["channels"], values, strict=True))
        self.count += 1
        self.latest = body
        receipt = {"ids": [body["id"]], "time": now_ms}
        client.publish("firedamp/plant/boiler/receipt", json.dumps(receipt))

    def values(self, channel):
        """One channel's values, in time order."""
        rows = sorted(self.rows.copy().items())
        return [row[channel] for _, row in rows if row[channel] is not None]

    def unbroken(self, channel):
        """The values of a counter, from 1 up to the first that is missing, repeated or misdated."""
        values = self.values(channel)
        breaks = (n for n, value in enumerate(values, 1) if value != n)
        return range(1, next(breaks, len(values) + 1))
