"""The four kinds of panel that the dashboards use, in one style."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple

from grafana_foundation_sdk.builders import common as build
from grafana_foundation_sdk.builders import stat, statetimeline, table, timeseries
from grafana_foundation_sdk.builders.dashboard import DashboardLink, FieldColor, ThresholdsConfig
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model

from .influxql import Query

FULL = 24

Words = Mapping[str, tuple[str, str]]
"""The text and the colour for each stored value. Colour never stands alone."""

PHASES: Words = {
    "waiting": ("never heard", "orange"),
    "warming_up": ("warming up", "blue"),
    "watching": ("watching", "green"),
    "unwatched": ("no gas channel", "orange"),
    "silent": ("silent", "red"),
    "testing": ("under test", "blue"),
    "out_of_service": ("out of service", "purple"),
}
SEVERITIES: Words = {
    "low": ("low", "blue"),
    "medium": ("medium", "yellow"),
    "high": ("high", "orange"),
    "critical": ("critical", "red"),
}
_CELL_WORDS: Words = {**PHASES, **SEVERITIES, "true": ("yes", "text"), "false": ("no", "text")}
_CELL_STYLES: dict[str, dict[str, Any]] = {
    "sentence": {"type": "auto", "wrapText": True},
    "state": {"type": "color-text"},
}
_DEVICE_LINK = (
    "/d/firedamp-device?var-site=${__data.fields.site:percentencode}"
    "&var-device=${__data.fields.device:percentencode}"
    "&${datasource:queryparam}&${__url_time_range}"
)


class Column(NamedTuple):
    name: str
    heading: str
    holds: Literal["value", "boolean", "sentence", "state"] = "value"
    formula: str | None = None

    @property
    def selection(self) -> str:
        return f'{self.formula} AS "{self.name}"' if self.formula else f'"{self.name}"'


SITE_COLUMN, DEVICE_COLUMN = Column("site", "Site"), Column("device", "Device")


def mapping(words: Words) -> model.ValueMap:
    return model.ValueMap(
        options={
            value: model.ValueMappingResult(text=text, color=colour, index=index)
            for index, (value, (text, colour)) in enumerate(words.items())
        }
    )


def restyle(
    names: Sequence[str], settings: Mapping[str, Mapping[str, Any]]
) -> tuple[model.MatcherConfig, list[model.DynamicConfigValue]]:
    """An override for some fields. Grafana's schema admits only objects as its values."""
    return (
        model.MatcherConfig(id_val="byNames", options={"mode": "include", "names": list(names)}),
        [model.DynamicConfigValue(id_val=name, value=value) for name, value in settings.items()],
    )


def _colours(base: str, *above: tuple[float, str]) -> ThresholdsConfig:
    steps = [model.Threshold(value=value, color=colour) for value, colour in [(None, base), *above]]
    return ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps)


def figure(title: str, query: str, *, width: int = 4, unit: str = "none") -> stat.Panel:
    """The newest value of a query's one field, be it a number or text."""
    return (
        stat.Panel()
        .title(title)
        .span(width)
        .height(4)
        .with_target(Query(query))
        .unit(unit)
        .thresholds(_colours("text"))
        .graph_mode(common.BigValueGraphMode.NONE)
        .reduce_options(build.ReduceDataOptions().calcs(["lastNotNull"]).fields("/^(?!Time$)/"))
    )


def tally(title: str, query: str, colour: str, *, width: int = 3) -> stat.Panel:
    """A count that should be zero, and takes a colour when it is not."""
    return figure(title, query, width=width).no_value("0").thresholds(_colours("text", (1, colour)))


def chart(
    title: str, *queries: Query, width: int = 12, unit: str = "none", step: str = "1s"
) -> timeseries.Panel:
    """`step` is the least `$__interval`, which should not be shorter than the data's own."""
    return (
        timeseries.Panel()
        .title(title)
        .span(width)
        .height(9)
        .targets([replace(one, ref_id=ascii_uppercase[at]) for at, one in enumerate(queries)])
        .unit(unit)
        .interval(step)
        .color_scheme(FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .show_points(common.VisibilityMode.AUTO)
        .legend(_legend())
        .tooltip(
            build.VizTooltipOptions()
            .mode(common.TooltipDisplayMode.MULTI)
            .sort(common.SortOrder.DESCENDING)
        )
    )


def timeline(title: str, query: Query, words: Words, *, step: str) -> statetimeline.Panel:
    return (
        statetimeline.Panel()
        .title(title)
        .span(FULL)
        .height(6)
        .with_target(query)
        .interval(step)
        .mappings([mapping(words)])
        # Under the default scheme, values are replaced by thresholds and the words are lost.
        .color_scheme(FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color("gray"))
        .merge_values(True)
        .show_value(common.VisibilityMode.AUTO)
        .legend(_legend())
    )


def listing(
    title: str,
    source: str,
    columns: Sequence[Column],
    *,
    time: str,
    sort: str,
    descending: bool = True,
    width: int = FULL,
) -> table.Panel:
    """A table of `SELECT columns FROM source`. `time` heads the time, and `sort` is a heading."""
    selected = ", ".join(column.selection for column in columns)
    panel = (
        table.Panel()
        .title(title)
        .span(width)
        .height(9)
        .with_target(Query(f"SELECT {selected} FROM {source}", table=True))
        .transformations(_presentation(columns, time))
        .filterable(True)
        .thresholds(_colours("text"))
        .mappings([mapping(_CELL_WORDS)])
        .no_value("-")
        .sort_by([build.TableSortByFieldState().display_name(sort).desc(descending)])
    )
    for content, style in _CELL_STYLES.items():
        if headings := [column.heading for column in columns if column.holds == content]:
            panel.with_override(*restyle(headings, {"custom.cellOptions": style}))
    if DEVICE_COLUMN in columns:
        panel.data_links([DashboardLink("Open the device").url(_DEVICE_LINK)])
    return panel


def _presentation(columns: Sequence[Column], time: str) -> list[model.DataTransformerConfig]:
    """The store holds flags as plain numbers."""
    conversions = [
        {"targetField": column.name, "destinationType": column.holds}
        for column in columns
        if column.holds == "boolean"
    ]
    headings = {"Time": time} | {column.name: column.heading for column in columns}
    return [
        model.DataTransformerConfig("convertFieldType", options={"conversions": conversions}),
        model.DataTransformerConfig("organize", options={"renameByName": headings}),
    ]


def _legend() -> build.VizLegendOptions:
    return (
        build.VizLegendOptions()
        .show_legend(True)
        .display_mode(common.LegendDisplayMode.LIST)
        .placement(common.LegendPlacement.BOTTOM)
    )
