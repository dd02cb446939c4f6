"""One device: its signal against its baseline, and its alarms."""

from grafana_foundation_sdk.builders.dashboard import AnnotationQuery

from firedamp_schemas.alarms import Severity

from .dashboard import Page, Target, any_of, choice
from .fleet import KIND, SEVERITY, SUMMARY
from .influxql import (
    DATA_SOURCE_VARIABLE,
    DEVICE,
    LAST_KNOWN,
    SITE,
    Query,
    matching,
)
from .panels import (
    FULL,
    PHASES,
    SEVERITIES,
    Column,
    chart,
    figure,
    listing,
    mapping,
    restyle,
    timeline,
)

COMMAND_COLUMNS = [
    Column("action", "Action"),
    Column("author", "By"),
    Column("ok", "Done", "boolean"),
    Column("message", "Result", "sentence"),
]
# fill(none), since most steps are empty for a sensor that reports slowly.
_IN_STEPS = "AND $timeFilter GROUP BY time($__interval) fill(none)"


def _state(field: str) -> str:
    return f'SELECT last("{field}") FROM "device_state" WHERE {DEVICE} AND {LAST_KNOWN}'


def _signal(statistic: str, alias: str) -> Query:
    return Query(
        f'SELECT {statistic}({matching("channel")}) FROM "reading" WHERE {DEVICE} {_IN_STEPS}',
        alias,
    )


def _learnt(field: str, alias: str) -> Query:
    where = f'{DEVICE} AND "channel" =~ {matching("channel")}'
    return Query(f'SELECT mean("{field}") FROM "baseline" WHERE {where} {_IN_STEPS}', alias)


def _line(colour: str, style: str = "solid") -> dict[str, dict[str, object]]:
    return {
        "color": {"mode": "fixed", "fixedColor": colour},
        "custom.lineStyle": {"fill": style, "dash": [10, 10]},
    }


_LEVELS = {"0": ("clear", "green")} | {str(level.rank): SEVERITIES[level] for level in Severity}
_ALARM_MARKS = (
    AnnotationQuery()
    .name("Alarm events")
    .datasource(DATA_SOURCE_VARIABLE)
    .icon_color("red")
    .target(
        Target(
            {
                "refId": "Anno",
                "fromAnnotations": True,
                "rawQuery": True,
                # Grafana takes as a tag any column whose name, such as alarm_event.summary,
                # contains one of the words in tagsColumn.
                "query": 'SELECT "summary", "kind" AS "tag_kind", "event" AS "tag_event" '
                f'FROM "alarm_event" WHERE {DEVICE} AND $timeFilter ORDER BY time DESC LIMIT 500',
                "textColumn": "summary",
                "tagsColumn": "tag_kind,tag_event",
            }
        )
    )
)

PAGE = Page(
    "device",
    "Device",
    span="3h",
    refresh="10s",
    variables=[
        choice("site", "device_state"),
        choice("device", "device_state", SITE),
        any_of(choice("channel", "baseline", DEVICE)),
    ],
    annotations=[_ALARM_MARKS],
    panels=[
        figure("State", _state("phase"), width=6).mappings([mapping(PHASES)]),
        figure("Zone", _state("zone"), width=6),
        figure("Since its last reading", _state("silent_s"), width=6, unit="s"),
        figure("Days to calibration", _state("calibration_days"), width=6)
        .decimals(0)
        .no_value("None recorded"),
        timeline(
            "Alarms",
            Query(
                'SELECT max("shown") FROM (SELECT "annunciated" * "level" AS "shown" '
                f'FROM "alarm_state" WHERE {DEVICE} AND $timeFilter GROUP BY "kind") '
                'WHERE $timeFilter GROUP BY time($__interval), "kind" fill(none)',
                alias="$tag_kind",
            ),
            _LEVELS,
            step="1s",
        ),
        # The highest and lowest of each step, since a mean would hide a short plume.
        chart(
            "$channel",
            _signal("max", "highest"),
            _signal("min", "lowest"),
            _learnt("baseline", "baseline"),
            _learnt("threshold", "leak threshold"),
            width=FULL,
        )
        .repeat("channel")
        .repeat_direction("v")
        .with_override(*restyle(["highest"], _line("blue")))
        .with_override(*restyle(["lowest"], _line("light-blue")))
        .with_override(*restyle(["baseline"], _line("green", "dash")))
        .with_override(*restyle(["leak threshold"], _line("red", "dash"))),
        chart(
            "Every channel",
            Query(f'SELECT mean(*) FROM "reading" WHERE {DEVICE} {_IN_STEPS}', alias="$col"),
        ).description("Watched or not. Click a name in the legend to see that one alone."),
        chart(
            "Drift since calibration",
            Query(
                f'SELECT mean("drift") FROM "baseline" WHERE {DEVICE} AND $timeFilter '
                'GROUP BY time($__interval), "channel" fill(none)',
                alias="$tag_channel",
            ),
            unit="percent",
        ),
        listing(
            "Alarm events",
            f'"alarm_event" WHERE {DEVICE} AND $timeFilter ORDER BY time DESC LIMIT 500',
            [KIND, Column("event", "Event"), SEVERITY, SUMMARY],
            time="Time",
            sort="Time",
        ),
        listing(
            "Operators' actions",
            f'"command" WHERE {DEVICE} AND $timeFilter ORDER BY time DESC LIMIT 500',
            COMMAND_COLUMNS,
            time="Time",
            sort="Time",
        ),
    ],
)
