"""The services themselves."""

from .dashboard import Page
from .influxql import Query, latest
from .panels import Column, Words, chart, listing, timeline

_HEALTH: Words = {"0": ("problem", "red"), "1": ("healthy", "green")}
_BY_INSTANCE = 'FROM "health" WHERE $timeFilter GROUP BY time($__interval), "instance"'
_STEP = "10s"  # Two heartbeats, so that an empty step means that one was missed.


def _gauge(field: str) -> Query:
    return Query(f'SELECT max("{field}") {_BY_INSTANCE} fill(null)', alias="$tag_instance")


def _rate(counter: str) -> Query:
    return Query(
        f'SELECT non_negative_derivative(last("{counter}"), 1s) {_BY_INSTANCE} fill(null)',
        alias="$tag_instance",
    )


PAGE = Page(
    "pipeline",
    "Pipeline health",
    span="6h",
    refresh="30s",
    panels=[
        listing(
            "Services",
            latest("health", "ok problems", "instance", "\"service\" != ''"),
            [
                Column("instance", "Service"),
                Column("ok", "Healthy then", "boolean"),
                Column("problems", "Problems", "sentence"),
            ],
            time="Last heard",
            sort="Last heard",
            descending=False,
        ).height(7),
        timeline(
            "Health",
            Query(f'SELECT min("ok") {_BY_INSTANCE} fill(-1)', alias="$tag_instance"),
            {"-1": ("not heard", "gray"), **_HEALTH},
            step="30s",
        ),
        chart("Readings a second", _rate("readings"), step=_STEP).min(0),
        chart("Rejected messages a second", _rate("rejected"), step=_STEP)
        .min(0)
        .description("`firedamp rejected list` shows them, each with its reason."),
        chart("Waiting for the store", _gauge("outbox_bytes"), unit="decbytes", step=_STEP).min(0),
        chart("Free disk", _gauge("disk_free_bytes"), unit="decbytes", step=_STEP).min(0),
    ],
)
