"""Which sensors need a visit."""

from .dashboard import Page, any_site
from .device import COMMAND_COLUMNS
from .influxql import SITE, Query, latest
from .panels import (
    DEVICE_COLUMN,
    FULL,
    SITE_COLUMN,
    Column,
    chart,
    listing,
)

_CHANNEL = Column("channel", "Channel")

PAGE = Page(
    "maintenance",
    "Drift and maintenance",
    span="30d",
    refresh="15m",
    variables=[any_site()],
    panels=[
        listing(
            "Drift since calibration",
            latest("baseline", "baseline drift drift_per_month", "site device channel", SITE),
            [
                SITE_COLUMN,
                DEVICE_COLUMN,
                _CHANNEL,
                Column("baseline", "Baseline"),
                Column("drift", "Drift (%)"),
                Column("drift_per_month", "In a month (%)"),
            ],
            time="As of",
            sort="Drift (%)",
        ),
        # From the nightly figures: a month of every device's live baseline is millions of points.
        chart(
            "Fastest drift at each site, in a month",
            *(
                Query(
                    f'SELECT {statistic}("drift_percent_per_month") FROM "nightly_drift" '
                    f'WHERE {SITE} AND $timeFilter GROUP BY time(1d), "site" fill(none)',
                    alias=f"$tag_site {direction}",
                )
                for statistic, direction in (("max", "upward"), ("min", "downward"))
            ),
            width=FULL,
            unit="percent",
        ),
        listing(
            "Drift against similar sensors",
            latest(
                "nightly_drift",
                "baseline noise drift_percent_per_month drift_against_peers",
                "site device channel",
                SITE,
            ),
            [
                SITE_COLUMN,
                DEVICE_COLUMN,
                _CHANNEL,
                Column("noise", "Noise"),
                Column("drift_percent_per_month", "In a month (%)"),
                Column("drift_against_peers", "Against peers (%)"),
            ],
            time="Night",
            sort="Against peers (%)",
        ).description("Weather moves every sensor alike. What is left over is the sensor's own."),
        listing(
            "Calibration due",
            latest("device_state", "calibration_days", "site device", SITE, "time > now() - 1h"),
            [SITE_COLUMN, DEVICE_COLUMN, Column("calibration_days", "Days left")],
            time="As of",
            sort="Days left",
            descending=False,
            width=12,
        ).description("Only devices with a recorded calibration are listed."),
        listing(
            "Sensors unlike their neighbours",
            latest("nightly_sensor", "odd correlation", "site device", SITE),
            [
                SITE_COLUMN,
                DEVICE_COLUMN,
                Column("odd", "Odd", "boolean"),
                Column("correlation", "Correlation"),
            ],
            time="Night",
            sort="Odd",
            width=12,
        ),
        listing(
            "Tests and calibrations",
            f'"command" WHERE {SITE} AND "action" =~ /^'
            "(bump_test|calibrate|rebaseline|swap_sensor)$/ "
            "AND $timeFilter ORDER BY time DESC LIMIT 500",
            [SITE_COLUMN, DEVICE_COLUMN, *COMMAND_COLUMNS],
            time="Time",
            sort="Time",
        ),
    ],
)
