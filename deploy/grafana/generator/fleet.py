"""Every device at a glance, alarms first."""

from .dashboard import Page, any_site
from .influxql import SITE, SITE_OR_SERVICES, Query, latest
from .panels import (
    DEVICE_COLUMN,
    SITE_COLUMN,
    Column,
    chart,
    figure,
    listing,
    tally,
)

KIND = Column("kind", "Kind")
SEVERITY = Column("severity", "Severity", "state")
SUMMARY = Column("summary", "Summary", "sentence")

_ALARMS = latest(
    "alarm_state", "annunciated severity acknowledged summary", "site device kind", SITE_OR_SERVICES
)
# A device that is forgotten leaves no last word, so these look back only a little.
_DEVICES = latest(
    "device_state", "phase name zone alarms silent_s", "site device", SITE, "time > now() - 5m"
)
_HEARTBEAT = latest("health", "ok", "instance", "\"service\" = 'stream'", "time > now() - 1m")


def _standing(kind: str) -> str:
    where = f"{SITE_OR_SERVICES} AND \"kind\" = '{kind}'"
    states = latest("alarm_state", "annunciated", "site device", where)
    return f'SELECT sum("annunciated") FROM {states}'


PAGE = Page(
    "fleet",
    "Fleet",
    span="6h",
    refresh="10s",
    variables=[any_site()],
    panels=[
        tally("Leaks", _standing("leak"), "red"),
        tally("Limits", _standing("limit"), "red"),
        tally("Faults", _standing("fault"), "orange"),
        tally("Drifting", _standing("drift"), "blue"),
        figure("Devices known", f'SELECT count("phase") FROM {_DEVICES}', width=3).no_value("0"),
        figure(
            "Watching",
            f'SELECT count("phase") FROM {_DEVICES} WHERE "phase" = \'watching\'',
            width=3,
        ).no_value("0"),
        figure("Stream services running", f'SELECT count("ok") FROM {_HEARTBEAT}', width=6)
        .no_value("NONE: this page is stale")
        .description("Without one, the alarms here are only the last that were known."),
        listing(
            "Standing alarms",
            f'{_ALARMS} WHERE "annunciated" = 1',
            [
                SITE_COLUMN,
                DEVICE_COLUMN,
                KIND,
                SEVERITY,
                Column("acknowledged", "Acknowledged", "boolean"),
                SUMMARY,
            ],
            time="Last confirmed",
            sort="Severity",
            descending=False,  # critical and high come first in the alphabet too
        )
        .no_value("None")
        .description("Shelved alarms and devices out of service are left out."),
        chart(
            "Alarms over time",
            Query(
                'SELECT sum("standing") FROM (SELECT max("annunciated") AS "standing" '
                f'FROM "alarm_state" WHERE {SITE_OR_SERVICES} AND $timeFilter '
                'GROUP BY time($__interval), "site", "device", "kind" fill(none)) '
                'WHERE $timeFilter GROUP BY time($__interval), "kind" fill(null)',
                alias="$tag_kind",
            ),
            step="2m",
        ).min(0),
        chart(
            "Nearest to a leak alarm",
            Query(
                'SELECT max("share") FROM (SELECT ("value" - "baseline") / ("threshold" - '
                f'"baseline") AS "share" FROM "baseline" WHERE {SITE} AND $timeFilter GROUP BY *) '
                'WHERE $timeFilter GROUP BY time($__interval), "site" fill(null)',
                alias="$tag_site",
            ),
            unit="percentunit",
            step="2m",
        ).description("Each site's highest signal, from baseline (0%) to leak threshold (100%)."),
        listing(
            "Devices",
            _DEVICES,
            [
                SITE_COLUMN,
                DEVICE_COLUMN,
                Column("name", "Name"),
                Column("zone", "Zone"),
                Column("phase", "State", "state"),
                Column("alarms", "Alarms"),
                Column("silent_s", "Since its reading (s)"),
            ],
            time="As of",
            sort="Alarms",
        ).height(12),
        listing(
            "Alarm events",
            f'"alarm_event" WHERE {SITE_OR_SERVICES} AND $timeFilter ORDER BY time DESC LIMIT 500',
            [SITE_COLUMN, DEVICE_COLUMN, KIND, Column("event", "Event"), SEVERITY, SUMMARY],
            time="Time",
            sort="Time",
        ),
    ],
)
