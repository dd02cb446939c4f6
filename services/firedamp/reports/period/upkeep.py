"""Every calibration, bump test and new baseline of the period."""

from operator import itemgetter

from firedamp.reports.period.history import PeriodHistory
from firedamp.reports.period.tables import DEVICE, SITE, Column, Table

_WORK = {
    "calibrate": "calibration",
    "bump_test": "bump test",
    "rebaseline": "new baseline",
    "swap_sensor": "new sensor",
}
_COLUMNS = (
    Column("time", "Time", "time"),
    SITE,
    DEVICE,
    Column("work", "Work"),
    Column("outcome", "Outcome"),
    Column("channel", "Channel"),
    Column("serial", "Serial"),
    Column("test_gas", "Test gas", "number"),
    Column("as_found", "As found", "number"),
    Column("as_left", "As left", "number"),
    Column("gas_lot", "Gas lot"),
    Column("author", "By"),
    Column("reason", "Remark"),
)
_AS_RECORDED = _COLUMNS[5:]


def table(history: PeriodHistory) -> Table:
    span = history.span
    rows = [
        (
            record.time,
            *key,
            _WORK[record.action],
            record.outcome,
            *(getattr(record, column.name) for column in _AS_RECORDED),
        )
        for _, key, _, record in history.deeds
        if record and span.start_ms <= record.time < span.end_ms
    ]
    return Table(_COLUMNS, sorted(rows, key=itemgetter(0)))
