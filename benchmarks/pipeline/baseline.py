"""The ingest service that a competent engineer would write from the usual parts.

It speaks MQTT 3.1.1, its faster protocol, and writes in batches. It acknowledges a message before
storing it, and sends no receipts. Usage: `python baseline.py BROKER_PORT INFLUXDB_URL`.
"""

import asyncio
import sys

import aiomqtt
import httpx
from influxdb_client import Point, WritePrecision
from pydantic import BaseModel

BATCH_LINES = 5_000
FLUSH_S = 0.25


class Reading(BaseModel):
    time: int
    values: dict[str, float]


def encode(message: aiomqtt.Message) -> str:
    _, site, device, _ = message.topic.value.split("/")
    reading = Reading.model_validate_json(message.payload)
    point = Point("reading").tag("site", site).tag("device", device)
    for channel, value in reading.values.items():
        point.field(channel, value)
    return point.time(reading.time, WritePrecision.MS).to_line_protocol()


async def write_batches(lines: list[str], server: str) -> None:
    async with httpx.AsyncClient(base_url=server, trust_env=False, timeout=60) as http:
        while True:
            if len(lines) < BATCH_LINES:
                await asyncio.sleep(FLUSH_S)
            if batch := lines[:BATCH_LINES]:
                del lines[:BATCH_LINES]
                body = "\n".join(batch)
                (
                    await http.post("/write?db=firedamp&precision=ms", content=body)
                ).raise_for_status()


async def main(port: int, server: str) -> None:
    lines: list[str] = []
    async with (
        aiomqtt.Client("127.0.0.1", port, identifier="baseline", clean_session=False) as client,
        asyncio.TaskGroup() as tasks,
    ):
        tasks.create_task(write_batches(lines, server))
        await client.subscribe("firedamp/+/+/readings", qos=1)
        print("listening", flush=True)
        async for message in client.messages:
            lines.append(encode(message))  # noqa: PERF401 - the loop never ends


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), sys.argv[2]))
