"""What the headings of an inventory mean. A limit is read or refused, and never passed over."""

import difflib
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from firedamp.domain.text import quoted, simplified
from firedamp.domain.units import Unit, unit_named

if TYPE_CHECKING:
    from firedamp.files.tables.table import TableFile

_LIMIT = "(?:alarm|alert|limit|setpoint|threshold|level|sp)*"
_CAL = "cal(?:ib|ibration)?"
_OTHER_HEADINGS = {
    "device": "deviceid",
    "interval_s": "interval(?:sec|seconds)?",
    "serial": "serial(?:no|nr|number)",
    "calibration_due": f"(?:(?:next)?{_CAL}due|next{_CAL})(?:date)?(?:ddmmy+|mmddy+|y+mmdd)?",
    "latitude": "lat",
    "longitude": "lon|lng|long",
    "height_m": "height",
    "unit": "units",
    "low": f"{_LIMIT}(?:low?|warn|warning|pre){_LIMIT}|(?:alarm|limit|setpoint|sp|al?)1{_LIMIT}",
    "high": f"{_LIMIT}(?:hi|high|danger|critical){_LIMIT}|(?:alarm|limit|setpoint|sp|al?)2{_LIMIT}",
    "twa": f"{_LIMIT}(?:8h(?:our|r)?)?(?:twa|ltel)(?:8h(?:our|r)?)?{_LIMIT}",
    "stel": f"{_LIMIT}(?:15min)?stel(?:15min)?{_LIMIT}",
}
_WITH_UNIT = re.compile(r"(.+?)[\s_]*(?:[(\[](.+)[)\]]|[\s_]([^\s_]+))")
_NAMED_LIKE_A_LIMIT = re.compile(r"low$|high$|twa$|stel$|limit|setpoint|threshold|interval")
_MAY_BE_A_LIMIT = re.compile(
    r"alarm|alert|warn|trip|danger|hihi|lolo|ceiling|^max|^a\d|^(?:hh|ll)$"
)
# A heading that resembles one of these is more likely another column than a misspelt limit.
_FREELY_NAMED = {"serial", "sensitivity", "latitude", "longitude", "height_m", "altitude_m"}
_FREELY_NAMED |= {"calibration_due", "formerly"}


class Column(NamedTuple):
    heading: str
    unit: Unit | None = None
    """As in `Low alarm (ppm)`."""


def known_columns(table: "TableFile", names: Sequence[str], required: str) -> dict[str, Column]:
    """The column for each of these names that the table has. The others are named in a note."""
    columns: dict[str, Column] = {}
    ignored = []
    # A heading that is the name itself goes before one that only means it.
    for heading in sorted(
        table.names, key=lambda one: simplified(one) not in map(simplified, names)
    ):
        name, column = _meaning(heading, names)
        if name in {"low", "high", "twa", "stel"} and name in columns:
            both = f"{quoted(columns[name].heading)} and {quoted(heading)}"
            raise table.error(f"the columns {both} both give the limit `{name}`")
        if name and name not in columns:
            columns[name] = column
        elif not name and _looks_like_a_slip(table, heading, names):
            raise table.error(f"the column {heading!r} is not known; use one of {', '.join(names)}")
        elif table.sample[heading].count():
            ignored.append(heading)
    if required not in columns:
        raise table.error(f"there is no `{required}` column among {table.listing}")
    if ignored:
        table.note(f"these columns are not used: {', '.join(map(quoted, ignored))}")
    return columns


def _meaning(heading: str, names: Sequence[str]) -> tuple[str | None, Column]:
    if name := _name_for(heading, names):
        return name, Column(heading)
    parts = _WITH_UNIT.fullmatch(heading[:200])
    unit = unit_named(parts[2] or parts[3]) if parts else None
    name = _name_for(parts[1], names) if parts and unit else None
    takes_unit = name in {"low", "high", "twa", "stel", "range_min", "range_max"}
    return (name, Column(heading, unit)) if takes_unit else (None, Column(heading))


def _name_for(heading: str, names: Sequence[str]) -> str | None:
    simple = simplified(heading)
    for name in names:
        others = _OTHER_HEADINGS.get(name)
        if simple == simplified(name) or (others and re.fullmatch(others, simple)):
            return name
    return None


def _looks_like_a_slip(table: "TableFile", heading: str, names: Sequence[str]) -> bool:
    simple, cells = simplified(heading), table.sample[heading]
    exact = [simplified(name) for name in names if name not in _FREELY_NAMED]
    if _NAMED_LIKE_A_LIMIT.search(simple) or difflib.get_close_matches(simple, exact, 1, 0.75):
        return True
    holds_amounts = cells.str.contains(r"^\s*\d+(?:[.,]\d+)?\s*(?:%.*|pp[mb]|mg.*)?$").any()
    return bool(holds_amounts and _MAY_BE_A_LIMIT.search(simple))
