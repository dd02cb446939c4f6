"""The decoder and the recording reader, beside the plain ways of doing their jobs.

FIREDAMP_TEST_DATA=FOLDER python -m benchmarks.formats
"""

import csv
import os
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson

from firedamp.domain.messages import Message
from firedamp.files.recording import read_recording
from firedamp.payloads.decoder import Decoder
from firedamp.payloads.memory import NoMemory
from firedamp_schemas.readings import Reading, ReadingRows

NOW_MS = 1_798_890_000_000
CHANNELS = [f"gas{number}_ppm" for number in range(8)]
DEVICES = 500


def cpu_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    timings = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        timings.append(time.process_time() - start)
    return min(timings)


def make_messages(count: int, rows: int, model: type[Reading | ReadingRows]) -> list[Message]:
    values = np.random.default_rng(0).uniform(0, 100, (count, rows, len(CHANNELS))).round(3)
    messages = []
    for number, table in enumerate(values.tolist()):
        now = NOW_MS + number * rows
        document = (
            {"time": now, "values": dict(zip(CHANNELS, table[0], strict=True))}
            if model is Reading
            else {
                "channels": CHANNELS,
                "rows": [[now - age, *row] for age, row in enumerate(table)],
            }
        )
        topic = f"firedamp/plant/{number % DEVICES}/readings"
        messages.append(Message(topic, orjson.dumps(document), now))
    return messages


def without_time(message: Message) -> Message:
    values = orjson.loads(message.payload)["values"]
    return message._replace(payload=orjson.dumps({"values": values}))


def decode(decoder: Decoder, messages: list[Message]) -> None:
    for start in range(0, len(messages), DEVICES):
        assert not decoder.decode(messages[start : start + DEVICES]).rejected


def validate(model: type[Reading | ReadingRows], messages: list[Message]) -> None:
    for message in messages:
        model.model_validate_json(message.payload)


def report_decoding() -> None:
    print("CPU microseconds a reading of 8 channels   Firedamp   pydantic alone   ratio")
    singles = make_messages(50_000, 1, Reading)
    cases: list[tuple[str, int, type[Reading | ReadingRows], list[Message]]] = [
        ("values", 1, Reading, singles),
        ("values with no time", 1, Reading, list(map(without_time, singles))),
        ("1 row", 1, ReadingRows, make_messages(50_000, 1, ReadingRows)),
        ("100 rows", 100, ReadingRows, make_messages(1_000, 100, ReadingRows)),
    ]
    for title, rows, model, messages in cases:
        ours = cpu_seconds(partial(decode, Decoder([], [], NoMemory()), messages))
        peer = cpu_seconds(partial(validate, model, messages))
        each = 1e6 / len(messages) / rows
        print(f"{title:<20} {ours * each:30.2f} {peer * each:16.2f} {peer / ours:7.1f}")


def read_with_firedamp(path: Path) -> int:
    return sum(map(len, read_recording(path)))


def read_with_csv(path: Path) -> int:
    with path.open() as file:
        reader = csv.reader(file)
        next(reader)
        rows = [
            (datetime.fromisoformat(moment).timestamp(), device, *map(float, values))
            for moment, device, *values in reader
        ]
    rows.sort(key=lambda row: row[0])
    return len(rows)


def measure_reading(read: Callable[[Path], int], path: Path) -> tuple[int, float, float]:
    """Runs in a process of its own, so that the peak memory is this reader's."""
    count = read(path)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return count, cpu_seconds(partial(read, path), repeats=3), peak_mb


def repeat_weekly(source: Path, target: Path, weeks: int) -> None:
    header, *lines = source.read_text().splitlines(keepends=True)
    with target.open("w") as file:
        file.write(header)
        for week in range(weeks):
            days = {
                day: str(datetime.fromisoformat(day).date() + timedelta(weeks=week))
                for day in {line[:10] for line in lines}
            }
            file.writelines(days[line[:10]] + line[10:] for line in lines)


def report_reading(metec: Path) -> None:
    print("Readings in a file   Firedamp s    MB   csv module s    MB   ratio")
    with TemporaryDirectory() as folder:
        for weeks in (1, 10, 30):
            repeat_weekly(metec, path := Path(folder, "readings.csv"), weeks)
            results = []
            for read in (read_with_firedamp, read_with_csv):
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    results.append(process.submit(measure_reading, read, path).result())
            (count, ours, our_mb), (_, peer, peer_mb) = results
            print(
                f"{count:18,} {ours:12.3f} {our_mb:5.0f} {peer:14.3f} {peer_mb:5.0f} "
                f"{peer / ours:7.1f}"
            )


if __name__ == "__main__":
    # A child starts with its parent's peak memory, so this comes while the parent is small.
    report_reading(Path(os.environ["FIREDAMP_TEST_DATA"], "metec", "readings.csv"))
    report_decoding()
