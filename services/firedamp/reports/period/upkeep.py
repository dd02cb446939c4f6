"""Every calibration, bump test and new baseline of the period."""

from firedamp.reports.period.history import History
from firedamp.reports.period.tables import DEVICE, SITE, Column, Table
from firedamp_schemas.commands import Action

_WORK = {
    Action.CALIBRATE: "calibration",
    Action.BUMP_TEST: "bump test",
    Action.REBASELINE: "new baseline",
}
_COLUMNS = (
    Column("time", "Time", "time"),
    SITE,
    DEVICE,
    Column("work", "Work"),
    Column("channel", "Channel"),
    Column("test_gas", "Test gas", "number"),
    Column("as_found", "As found", "number"),
    Column("as_left", "As left", "number"),
    Column("gas_lot", "Gas lot"),
    Column("author", "By"),
    Column("outcome", "Outcome"),
    Column("reason", "Remark"),
)


def table(history: History) -> Table:
    rows = [
        (
            time_ms,
            *key,
            _WORK[command.action],
            command.channel,
            command.test_gas,
            command.as_found,
            command.as_left,
            command.gas_lot,
            command.author,
            answer.removeprefix("recorded").lstrip("; "),
            command.reason,
        )
        for time_ms, key, command, answer in history.deeds
        if command.action in _WORK and time_ms >= history.span.start_ms
    ]
    return Table(_COLUMNS, rows)
