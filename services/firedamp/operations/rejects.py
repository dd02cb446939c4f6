"""The work behind `firedamp rejected`, which is safe while ingest runs."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import orjson

from firedamp.domain.errors import FiredampError
from firedamp.domain.phrases import counted
from firedamp.domain.readings import Readings
from firedamp.domain.text import printable
from firedamp.payloads.decoder import Decoder
from firedamp.payloads.memory import NoMemory
from firedamp.payloads.patterns import TopicPattern
from firedamp.settings import Settings
from firedamp.state.database import Database
from firedamp.state.files import INGEST_FILE
from firedamp.state.rejects import Reject, Rejects
from firedamp.store import open_store
from firedamp.store.base import Store, StoreRefusedError
from firedamp.store.late_hours import mark_late_hours
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import to_iso

_GROUPS_SHOWN = 50
_PAYLOAD_SHOWN = 200
_MESSAGES_PER_WRITE = 200


def read(settings: Settings, topic_filter: str) -> Iterator[Reject]:
    for _, matching in _by_instance(settings, topic_filter):
        yield from matching


def summarise(kept: Iterable[Reject]) -> Iterator[str]:
    """The commonest pairs of topic and reason, each with its latest message."""
    counts: Counter[tuple[str, str]] = Counter()
    latest = {}
    for _, message, reason in kept:
        counts[message.topic, reason] += 1
        latest[message.topic, reason] = message.arrival_ms, message.payload[:_PAYLOAD_SHOWN]
    for (topic, reason), count in counts.most_common(_GROUPS_SHOWN):
        arrival_ms, payload = latest[topic, reason]
        yield printable(f"{count:>7,}  {topic}: {reason}")
        yield printable(f"{'':>7}  last at {to_iso(arrival_ms)}: {_text(payload)}")
    if len(counts) > _GROUPS_SHOWN:
        yield f"{len(counts) - _GROUPS_SHOWN:,} rarer kinds are not shown; use --topic or --json."
    yield f"{counted(counts.total(), 'rejected message')}."


def as_json_lines(kept: Iterable[Reject]) -> Iterator[str]:
    for _, message, reason in kept:
        entry = {
            "time": to_iso(message.arrival_ms),
            "topic": message.topic,
            "reason": reason,
            "payload": _text(message.payload),
        }
        yield orjson.dumps(entry).decode()


def retry(settings: Settings, topic_filter: str) -> tuple[int, Counter[str]]:
    """Return how many messages were stored, and the reasons for the rest, which stay."""
    _databases(settings)  # Fail before a store is created in a mistyped folder.
    decoder = Decoder(
        settings.sources, [], _Resends(), stores=True, max_channels=settings.detection.max_channels
    )
    stored, failures = 0, Counter[str]()
    with closing(open_store(settings)) as store:
        for rejects, matching in _by_instance(settings, topic_filter):
            while some := list(islice(matching, _MESSAGES_PER_WRITE)):
                mended = {}
                for key, message, _ in some:
                    decoded = decoder.decode([message])
                    if decoded.rejected or not decoded.batches:
                        reasons = (reason for _, reason in decoded.rejected)
                        failures[next(reasons, "no source finds a reading in it")] += 1
                    else:
                        mended[key] = decoded.batches
                keys = _write(store, mended, failures)
                rejects.remove(keys)
                stored += len(keys)
    return stored, failures


def discard(settings: Settings, topic_filter: str) -> int:
    count = 0
    for rejects, matching in _by_instance(settings, topic_filter):
        keys = [reject.key for reject in matching]
        rejects.remove(keys)
        count += len(keys)
    return count


def _by_instance(
    settings: Settings, topic_filter: str
) -> Iterator[tuple[Rejects, Iterator[Reject]]]:
    try:
        pattern = TopicPattern(topic_filter)
    except ValueError as error:
        raise FiredampError(f"--topic: {error}") from None
    for path in _databases(settings):
        with closing(Database(path)) as database:
            rejects = Rejects(database)
            yield rejects, (one for one in rejects if pattern.match(one.message.topic) is not None)


def _databases(settings: Settings) -> list[Path]:
    if paths := sorted(settings.data_dir.glob(f"ingest*/{INGEST_FILE}")):
        return paths
    raise FiredampError(f"ingest has never run on {settings.data_dir}; give its --data-dir")


def _write(store: Store, mended: dict[int, list[Readings]], failures: Counter[str]) -> list[int]:
    """Return the keys of what the store took. One refused message must not hold up the others."""
    batches = [batch for of_message in mended.values() for batch in of_message]
    try:
        store.write_readings(*batches)
    except StoreRefusedError as error:
        if len(mended) > 1:
            return [key for key in mended if _write(store, {key: mended[key]}, failures)]
        failures[str(error)] += 1
        return []
    mark_late_hours(store, batches)
    return list(mended)


def _text(payload: bytes) -> str:
    return payload.decode(errors="backslashreplace")


class _Resends(NoMemory):
    """A message that was rejected each time that it was resent is still one reading."""

    def __init__(self) -> None:
        self._times: dict[tuple[DeviceKey, str], int] = {}

    def recall(self, device: DeviceKey, message_id: str) -> int | None:
        return self._times.get((device, message_id))

    def remember(self, device: DeviceKey, message_id: str, time_ms: int) -> None:
        self._times[device, message_id] = time_ms
