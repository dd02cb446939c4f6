"""How well each night's readings fell into clusters."""

from grafana_foundation_sdk.builders import timeseries
from grafana_foundation_sdk.models.common import VisibilityMode

from .dashboard import Page, any_site
from .influxql import SITE, Query, latest
from .panels import SITE_COLUMN, Column, chart, listing

_SENSOR_TYPE = Column("sensor_type", "Sensor type")


def _index(title: str, field: str, meaning: str) -> timeseries.Panel:
    query = Query(
        f'SELECT "{field}" FROM "nightly_quality" WHERE {SITE} AND $timeFilter '
        'GROUP BY "site", "sensor_type", "basis"',
        alias="$tag_site $tag_sensor_type $tag_basis",
    )
    return chart(title, query, width=8).description(meaning).show_points(VisibilityMode.ALWAYS)


PAGE = Page(
    "nightly",
    "Nightly cluster quality",
    span="30d",
    refresh="15m",
    variables=[any_site()],
    panels=[
        listing(
            "Latest run",
            latest("nightly_run", "devices exposures signatures summary", "site", SITE),
            [
                SITE_COLUMN,
                Column("devices", "Devices"),
                Column("exposures", "Exposures"),
                Column("signatures", "Gas signatures"),
                Column("summary", "Summary", "sentence"),
            ],
            time="Readings up to",
            sort="Site",
            descending=False,
        ).height(6),
        _index("Silhouette", "silhouette", "From -1 to 1. Higher is better separated."),
        _index("Davies-Bouldin", "davies_bouldin", "Lower is better separated."),
        _index("Calinski-Harabasz", "calinski_harabasz", "Higher is better separated."),
        _index("Dunn", "dunn", "Higher is better separated."),
        _index(
            "Agreement with the live alarms",
            "live_agreement",
            "Adjusted Rand index: 1 is the same grouping, and 0 is chance.",
        ),
        _index("Clusters", "clusters", "With only one, the other figures are undefined."),
        listing(
            "Latest clustering",
            latest(
                "nightly_quality",
                "clusters samples silhouette method note",
                "site sensor_type basis",
                SITE,
            ),
            [
                SITE_COLUMN,
                _SENSOR_TYPE,
                Column("basis", "Of"),
                Column("clusters", "Clusters"),
                Column("samples", "Samples"),
                Column("silhouette", "Silhouette"),
                Column("method", "Method"),
                Column("note", "Note", "sentence"),
            ],
            time="Night",
            sort="Silhouette",
            descending=False,
        ),
        listing(
            "Gas signatures",
            latest("signature", "exposures sensor_type retired", "site signature", SITE),
            [
                SITE_COLUMN,
                Column("signature", "Signature"),
                _SENSOR_TYPE,
                Column("exposures", "Exposures"),
                Column("retired", "Retired", "boolean"),
            ],
            time="Night",
            sort="Exposures",
        ).description("Only sensor arrays give these. Name them in the console."),
    ],
)
