"""The options for reading files, declared once for every command that takes one."""

from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING, Annotated, Any
from zoneinfo import ZoneInfo

from typer import Option

from firedamp.cli.option_groups import option_group
from firedamp.cli.options import parse_seconds
from firedamp.domain.errors import FiredampError

if TYPE_CHECKING:
    from firedamp.domain.time import Span
    from firedamp.files.options import RecordingOptions, TableOptions

FromOption = Annotated[
    str | None,
    Option("--from", metavar="TIME", help="Start here: ISO 8601, in UTC unless it has an offset."),
]
ToOption = Annotated[str | None, Option("--to", metavar="TIME", help="Stop just before this.")]
OnlySitesOption = Annotated[
    list[str] | None, Option(metavar="NAME", help="Only this site. Repeatable.")
]
OnlyDevicesOption = Annotated[
    list[str] | None, Option(metavar="NAME", help="Only this DEVICE or SITE/DEVICE. Repeatable.")
]


def _option(name: str, metavar: str | None, help_text: str) -> Any:
    return Option(
        name, metavar=metavar, help=help_text, rich_help_panel="File options", show_default=False
    )


def _table_options(
    missing: Annotated[
        list[str] | None,
        _option("--missing", "TEXT", "What stands for no value, such as -200. Repeatable."),
    ] = None,
    decimal: Annotated[
        str | None, _option("--decimal", "MARK", "The decimal mark, if 1,234 leaves it open.")
    ] = None,
    encoding: Annotated[
        str | None, _option("--encoding", "NAME", "Such as cp1252 or utf-16. Default: UTF-8.")
    ] = None,
    skip_bad_rows: Annotated[
        bool, _option("--skip-bad-rows", None, "Leave out what cannot be read, and say so.")
    ] = False,
    sheet: Annotated[
        str | None, _option("--sheet", "NAME", "Of a workbook. Default: the first.")
    ] = None,
) -> "TableOptions":
    from firedamp.files.options import TableOptions

    return TableOptions(
        missing=tuple(missing or ()),
        decimal=decimal,
        encoding=encoding,
        skip_bad_rows=skip_bad_rows,
        sheet=sheet,
    )


def _recording_options(
    table: "TableOptions",
    time_column: Annotated[
        list[str] | None,
        _option("--time-column", "NAME", "The time. Give it twice for a date and a time of day."),
    ] = None,
    time_format: Annotated[
        str | None,
        _option("--time-format", "FORM", "s, ms, us, ns, excel, or a pattern like '%Y%m%d %H%M'."),
    ] = None,
    timezone: Annotated[
        str | None,
        _option("--timezone", "ZONE", "For times with no offset: Europe/Rome, +01:00."),
    ] = None,
    day_first: Annotated[
        bool | None, _option("--day-first/--month-first", None, "How to read 05/01/2027.")
    ] = None,
    start: Annotated[
        str | None,
        _option("--start", "TIME", "The moment from which elapsed times, or rows, count."),
    ] = None,
    interval: Annotated[
        str | None,
        _option("--interval", "DURATION", "Between the rows of a log with no times: 60s."),
    ] = None,
    site: Annotated[str | None, _option("--site", "NAME", "The site of every row.")] = None,
    device: Annotated[str | None, _option("--device", "NAME", "The device of every row.")] = None,
    site_column: Annotated[
        str | None, _option("--site-column", "NAME", "The column or tag that names the site.")
    ] = None,
    device_column: Annotated[
        str | None, _option("--device-column", "NAME", "The column or tag that names the device.")
    ] = None,
    role: Annotated[
        list[str] | None,
        _option(
            "--role",
            "CHANNEL=ROLE",
            "gas, resistance, oxygen, air_quality, temperature, humidity or unwatched. Repeatable.",
        ),
    ] = None,
    rename: Annotated[
        list[str] | None,
        _option("--rename", "COLUMN=CHANNEL", "Such as field3=ch4_ppm. Repeatable."),
    ] = None,
) -> "RecordingOptions":
    from firedamp.domain.channels import Role
    from firedamp.files.options import RecordingOptions

    roles = _pairs("--role", role)
    if unknown := set(roles.values()) - set(Role):
        raise FiredampError(f"--role: {unknown.pop()!r} is not one of {', '.join(Role)}")
    return RecordingOptions(
        **vars(table),
        time_columns=tuple(time_column or ()),
        time_format=time_format,
        timezone=zone_named(timezone) if timezone else None,
        day_first=day_first,
        start=_moment("--start", start) if start else None,
        interval_s=parse_seconds(interval) if interval else None,
        site=site,
        device=device,
        site_column=site_column,
        device_column=device_column,
        roles={channel: Role(name) for channel, name in roles.items()},
        rename=_pairs("--rename", rename),
    )


def zone_named(name: str) -> tzinfo | None:
    try:
        return datetime.strptime(name, "%z").tzinfo if name[0] in "+-" else ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        raise FiredampError(
            f"--timezone takes a zone such as Europe/Rome, UTC or +01:00, not {name!r}"
        ) from None


def _moment(option: str, text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise FiredampError(
            f"{option} takes a time such as 2027-01-05 or 2027-01-05T14:00Z, not {text!r}"
        ) from None


def time_of(option: str, text: str, zone: tzinfo = UTC) -> int:
    """The time that an option gives. One with no offset is in `zone`."""
    from firedamp.domain.time import ALL_TIME
    from firedamp_schemas.times import to_ms

    moment = _moment(option, text)
    time_ms = to_ms(moment.replace(tzinfo=moment.tzinfo or zone))
    return min(max(time_ms, ALL_TIME.start_ms), ALL_TIME.end_ms)


def span_between(start: str | None, end: str | None, zone: tzinfo = UTC) -> "Span":
    """The span that `--from` and `--to` give."""
    from firedamp.domain.time import ALL_TIME, Span

    span = Span(
        time_of("--from", start, zone) if start else ALL_TIME.start_ms,
        time_of("--to", end, zone) if end else ALL_TIME.end_ms,
    )
    if span.start_ms >= span.end_ms:
        raise FiredampError("--from must come before --to")
    return span


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    pairs = {}
    for text in given or []:
        key, _, value = text.rpartition("=")
        if not (key and value):
            raise FiredampError(f"{option} takes NAME=VALUE, not {text!r}")
        pairs[key] = value
    return pairs


_with_table_options = option_group("table", _table_options)
with_recording_options = option_group("recording", _with_table_options(_recording_options))
