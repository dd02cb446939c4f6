"""Helpers for giving messages to a decoder and looking at what comes out."""

import json
import math

from firedamp.domain.messages import Message
from firedamp.payloads.decoder import Decoder
from firedamp.payloads.memory import NoMemory
from firedamp.payloads.sources import Source
from firedamp_schemas.names import DeviceKey

NOW = 1_798_890_000_000  # 2027-01-02T11:40:00Z
BOILER = DeviceKey("plant", "boiler")
TOPIC = "firedamp/plant/boiler/readings"


class Memory(dict, NoMemory):
    def recall(self, device, message_id):
        return self.get((device, message_id))

    def remember(self, device, message_id, time_ms):
        self[device, message_id] = time_ms

    def recall_pace(self, topic):
        return self.get(topic)

    def remember_pace(self, topic, last_ms, interval_ms):
        self[topic] = last_ms, interval_ms


def message(payload, topic=TOPIC, arrival=NOW, retained=False):
    if not isinstance(payload, bytes):
        payload = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
    return Message(topic, payload, arrival, retained)


def decoder(*sources, sites=(), memory=None):
    memory = Memory() if memory is None else memory
    return Decoder([Source(**source) for source in sources], sites, memory)


def rows_of(batches):
    """Each reading as its device, its time and the values that it has."""
    return [
        (
            str(batch.devices[device]),
            time,
            {
                channel: value
                for channel, value in zip(batch.channels, values, strict=True)
                if not math.isnan(value)
            },
        )
        for batch in batches
        for device, time, values in zip(
            batch.device_index, batch.times.tolist(), batch.values.tolist(), strict=True
        )
    ]


def times_of(decoded):
    return [time for _, time, _ in rows_of(decoded.batches)]


def reasons_of(decoded):
    return [reason for _, reason in decoded.rejected]
