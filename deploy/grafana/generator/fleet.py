"""Every device at a glance, alarms first.

It refreshes often, so no query here reads more than the newest point of a busy series.
"""

from grafana_foundation_sdk.builders.common import StackingConfig
from grafana_foundation_sdk.models.common import GraphDrawStyle, StackingMode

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
_SHARE_OF_THRESHOLD = '100 * ("value" - "baseline") / ("threshold" - "baseline")'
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
        listing(
            "Incidents",
            f'"incident" WHERE {SITE} AND time > now() - 90d ORDER BY time DESC LIMIT 500',
            [
                SITE_COLUMN,
                Column("zone", "Zone"),
                Column("lasted", "Lasted"),
                Column("strongest", "Most at"),
                Column("peak", "Peak"),
                Column("source", "Source"),
                Column("rate", "Rate"),
                Column("mass", "Mass"),
                Column("verdict", "Verdict"),
                Column("id", "Id"),
            ],
            time="First alarm",
            sort="First alarm",
        ).description("Those of the last 90 days. The console and `firedamp incidents` have all."),
        chart(
            "Alarms raised",
            Query(
                'SELECT count("level") FROM "alarm_event" '
                f"WHERE {SITE_OR_SERVICES} AND \"event\" = 'raised' AND $timeFilter "
                'GROUP BY time($__interval), "kind" fill(0)',
                alias="$tag_kind",
            ),
            step="5m",
        )
        .draw_style(GraphDrawStyle.BARS)
        .fill_opacity(80)
        .stacking(StackingConfig().mode(StackingMode.NORMAL))
        .min(0),
        listing(
            "Nearest to a leak alarm",
            latest(
                "baseline",
                "threshold baseline value",
                "site device channel",
                SITE,
                "time > now() - 1h",
            ),
            [
                SITE_COLUMN,
                DEVICE_COLUMN,
                Column("channel", "Channel"),
                Column("share", "Signal (%)", formula=_SHARE_OF_THRESHOLD),
            ],
            time="Reading",
            sort="Signal (%)",
            width=12,
        )
        .decimals(0)
        .description("From the baseline (0) to the leak threshold (100)."),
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
