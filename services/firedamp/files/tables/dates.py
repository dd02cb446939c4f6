"""Written dates and times, as columns. Results are epoch milliseconds, NaN where unreadable."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

Parsed = tuple[NDArray[np.float64], NDArray[np.bool_]]
"""The times, and which of them had no offset and were read as if in UTC."""

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WRITTEN = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s)?"
    r"(?P<first>[0-9]{1,4}|[a-z]{3,9})(?P<mark>[-/. ])\s?"
    r"(?P<middle>[0-9]{1,2}|[a-z]{3,9})[-/., ]+(?P<last>[0-9]{1,4})"
    r"(?:(?:t|[,_\s]+)(?P<hour>[0-9]{1,2})(?P<clock_mark>[:.])(?P<minute>[0-9]{1,2})"
    r"(?:[:.](?P<second>[0-9]{1,2})(?:[.,:](?P<fraction>[0-9]+))?)?"
    r"\s?(?P<half>[ap]m)?\s?(?P<utc>z|utc|gmt)?"
    r"(?:(?P<sign>[-+])(?P<offset_hour>[01][0-9]):?(?P<offset_minute>[0-5][0-9])?)?(?:\sutc)?)?$"
)
_STATED_FORM = re.compile(r"(?<![a-z])" + r"[-/._ ]?".join([r"(dd?|mm?|yyyy|yy)"] * 3))


def _milliseconds(moments: pl.Series) -> NDArray[np.float64]:
    return moments.dt.epoch("ms").cast(pl.Float64).to_numpy(writable=True)


def by_pattern(cells: pl.Series, pattern: str) -> Parsed:
    moments = cells.str.to_datetime(
        pattern.replace(".%f", "%.f"), time_unit="ms", strict=False, cache=False
    )
    is_local = moments.dtype == pl.Datetime("ms") and not pattern.endswith("Z")
    return _milliseconds(moments), np.full(len(cells), is_local)


def as_iso(cells: pl.Series) -> Parsed | None:
    """A short cut for columns that are wholly in one of the commonest forms."""
    for pattern in ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S%.3fZ", "%Y-%m-%dT%H:%M:%S%.f%#z"):
        if np.isfinite(by_pattern(cells[:1], pattern)[0]).all():
            times, local = by_pattern(cells, pattern)
            if np.isfinite(times).all():
                return times, local
    return None


def split(cells: pl.Series) -> pl.DataFrame:
    """The parts of each cell, as text; all null where it is no date."""
    return cells.str.to_lowercase().str.extract_groups(_WRITTEN).struct.unnest()


def _number(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int64, strict=False)


def _month(part: str) -> pl.Expr:
    named = pl.col(part).str.head(3).replace_strict(_MONTHS, range(1, 13), default=None)
    return pl.coalesce(_number(part), named)


_YEAR_FIRST = _number("first") > 999
_ORDER_UNSAID = ~_YEAR_FIRST & _number("middle").is_not_null()


def stated_order(heading: str) -> str | None:
    """`dmy`, `mdy` or `ymd`, where a heading holds a form such as `dd/mm/yyyy`."""
    found = _STATED_FORM.search(heading.lower())
    order = "".join(part[0] for part in found.groups()) if found else None
    return order if order in {"dmy", "mdy", "ymd"} else None


def needs_order(parts: pl.DataFrame) -> bool:
    """Whether any date is like 05/01/2027, with neither a leading year nor a month's name."""
    return bool(parts.select(_ORDER_UNSAID.any()).item())


def day_comes_first(parts: pl.DataFrame) -> bool | None:
    """None if these dates can be read either way. Dates with dots have the day first."""
    unsaid = parts.filter(_ORDER_UNSAID)
    if unsaid.select((_number("middle") > 12).any()).item():
        return False
    if unsaid.select(((_number("first") > 12) | (pl.col("mark") == ".")).any()).item():
        return True
    return None


def combine(parts: pl.DataFrame, *, day_first: bool, year_last: bool = False) -> Parsed:
    month_first = _number("first").is_null() | (_ORDER_UNSAID & (not day_first))
    # 27-01-05 could begin or end with its year, so a short year is not read between dashes.
    in_doubt = _ORDER_UNSAID & (pl.col("mark") == "-") & (not year_last)
    short_year = pl.when(~in_doubt).then(_number("last") + 2000)
    last_as_year = pl.when(_number("last") < 100).then(short_year).otherwise(_number("last"))
    year = pl.when(_YEAR_FIRST).then(_number("first")).otherwise(last_as_year)
    month = pl.when(month_first).then(_month("first")).otherwise(_month("middle"))
    day = (
        pl.when(_YEAR_FIRST)
        .then(_number("last"))
        .when(month_first)
        .then(_number("middle"))
        .otherwise(_number("first"))
    )
    date = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)

    hour = (
        pl.when(pl.col("half").is_null())
        .then(_number("hour").fill_null(0))
        .otherwise(_number("hour") % 12 + 12 * (pl.col("half") == "pm"))
    )
    minute, second = _number("minute").fill_null(0), _number("second").fill_null(0)
    fraction = pl.col("fraction").str.pad_end(3, "0").str.head(3).cast(pl.Int64).fill_null(0)
    offset = _number("offset_hour").fill_null(0) * 60 + _number("offset_minute").fill_null(0)
    offset = pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset)
    clock = ((hour * 60 + minute - offset) * 60 + second) * 1000 + fraction
    could_be_a_fraction = (pl.col("clock_mark") == ".") & (pl.col("minute").str.len_bytes() == 1)
    is_sound = (hour <= 24) & (minute < 60) & (second <= 60) & ~could_be_a_fraction.fill_null(False)
    clock = pl.when(is_sound).then(clock)

    times, local = parts.select(
        time=(date.dt.epoch("ms") + clock).cast(pl.Float64),
        local=pl.col("utc").is_null() & pl.col("sign").is_null(),
    )
    return times.to_numpy(writable=True), local.to_numpy()


def in_zone(local: NDArray[np.float64], zone: str) -> list[NDArray[np.float64]]:
    """The first and the last moment at which a zone's clocks showed each time."""
    shown = pl.Series(np.rint(local).astype(np.int64)).cast(pl.Datetime("ms"))
    return [
        _milliseconds(shown.dt.replace_time_zone(zone, ambiguous=which, non_existent="null"))
        for which in ("earliest", "latest")
    ]
