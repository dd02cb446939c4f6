"""InfluxDB's readings and points in a backup, read and written through its ordinary interface.

That needs only the services' login, and lets a backup of one version go into another.
"""

from itertools import count
from zipfile import ZipFile

import orjson

from firedamp.domain.phrases import counted
from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.store.base import Store, StoreUnavailableError
from firedamp.store.influx import InfluxStore

_READINGS, _POINTS = "store/readings/", "store/points.jsonl"
_BYTES_PER_WRITE = 1_000_000


def save(archive: ZipFile, store: InfluxStore) -> str:
    readings, numbers = 0, count()
    for device in store.devices():
        for batch in store.read_readings(device):
            archive.writestr(f"{_READINGS}{next(numbers)}", batch.to_bytes())
            readings += len(batch)
    with archive.open(_POINTS, "w", force_zip64=True) as file:
        file.writelines(orjson.dumps(list(point)) + b"\n" for point in store.all_points())
    return _describe(readings)


def load(archive: ZipFile, store: Store) -> str:
    """Writes are idempotent, so a load that was cut short can be run again."""
    readings = 0
    for name in archive.namelist():
        if name.startswith(_READINGS):
            store.write_readings(batch := Readings.from_bytes(archive.read(name)))
            readings += len(batch)
    with archive.open(_POINTS) as file:
        while lines := file.readlines(_BYTES_PER_WRITE):
            store.write_points([Point(*orjson.loads(line)) for line in lines])
    return _describe(readings)


def has_readings(store: Store) -> bool:
    try:
        return bool(store.devices())
    except StoreUnavailableError as error:
        if "database not found" in str(error):  # The first write creates it.
            return False
        raise


def _describe(readings: int) -> str:
    return f"InfluxDB's records and {counted(readings, 'reading')}"
