"""The calibration register and the records behind it, as CSV."""

from collections.abc import Iterable

from firedamp.files.spreadsheets import Cell, as_csv
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.state import DeviceState, Maintenance
from firedamp_schemas.times import to_iso

_REGISTER = (
    *("site", "device", "name", "zone", "channel", "serial", "fitted", "calibration_due"),
    *("calibrated", "calibration_outcome", "calibrated_by"),
    *("bump_tested", "bump_test_outcome", "bump_tested_by"),
)
_RECORD = (
    *("channel", "time", "action", "outcome", "serial", "test_gas", "tolerance_percent"),
    *("as_found", "as_left", "gas_lot", "author", "entered", "reason"),
)


def register_as_csv(sensors: Iterable[tuple[DeviceState, str]]) -> str:
    """A row for each device's channel."""
    return as_csv(_REGISTER, (_register_row(*sensor) for sensor in sensors))


def records_as_csv(records: Iterable[tuple[DeviceKey, Maintenance]]) -> str:
    return as_csv(("site", "device", *_RECORD), (_record_row(*record) for record in records))


def _register_row(device: DeviceState, channel: str) -> list[Cell]:
    entry = device.sensors[channel]
    dates = (None if time is None else to_iso(time) for time in (entry.fitted, entry.due))
    row: list[Cell] = [*device.key, device.name, device.zone, channel, entry.serial, *dates]
    for one in (entry.calibration, entry.bump_test):
        row += [to_iso(one.time), one.outcome, one.author] if one else [None] * 3
    return row


def _record_row(key: DeviceKey, record: Maintenance) -> list[Cell]:
    cells = record.model_dump(mode="json") | {"outcome": record.outcome}
    return [*key, *(cells[column] for column in _RECORD)]
