"""What every dashboard has: its variables, links and annotations."""

from collections.abc import Sequence
from dataclasses import dataclass

from grafana_foundation_sdk.builders import dashboard as build
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.variants import Dataquery
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.common import DataSourceRef

from firedamp.operations.doctor.grafana import DASHBOARD_TAG

from .influxql import DATA_SOURCE_VARIABLE


@dataclass(frozen=True)
class Page:
    name: str
    title: str
    span: str
    """How far back it looks at first."""
    refresh: str
    panels: Sequence[Builder[model.Panel]]
    variables: Sequence[build.QueryVariable] = ()
    annotations: Sequence[build.AnnotationQuery] = ()

    def build(self, data_source: str) -> model.Dashboard:
        dashboard = (
            build.Dashboard(self.title)
            .uid(f"firedamp-{self.name}")
            .tags([DASHBOARD_TAG])
            .time(f"now-{self.span}", "now")
            .refresh(self.refresh)
            .tooltip(model.DashboardCursorSync.CROSSHAIR)
            .link(_other_dashboards())
            .variables([_data_source(data_source), *self.variables])
            .annotations([_nightly_runs(), *self.annotations])
        )
        for number, panel in enumerate(self.panels, start=1):
            panel.build().id_val = number
            panel.build().datasource = DATA_SOURCE_VARIABLE
            dashboard.with_panel(panel)
        return dashboard.build()


def choice(tag: str, measurement: str, where: str = "") -> build.QueryVariable:
    """A variable that takes one of a tag's values."""
    query = f'SHOW TAG VALUES FROM "{measurement}" WITH KEY = "{tag}"'
    return (
        build.QueryVariable(tag)
        .label(tag.capitalize())
        .datasource(DATA_SOURCE_VARIABLE)
        .query(f"{query} WHERE {where}" if where else query)
        .refresh(model.VariableRefresh.ON_DASHBOARD_LOAD)
        .sort(model.VariableSort.NATURAL_ASC)
    )


def any_of(variable: build.QueryVariable) -> build.QueryVariable:
    """Let a variable take several values, and start with all."""
    everything = model.VariableOption(text="All", value="$__all")
    return variable.multi(True).include_all(True).current(everything)


def any_site() -> build.QueryVariable:
    # A wildcard also covers a site that first reports while the page is open.
    return any_of(choice("site", "device_state")).all_value(".*")


@dataclass
class Target(Dataquery, Builder[Dataquery]):
    """An annotation's query, whose fields depend on its data source."""

    fields: dict[str, object]

    def build(self) -> "Target":
        return self

    def to_json(self) -> dict[str, object]:
        return self.fields


def _data_source(uid: str) -> build.DatasourceVariable:
    return (
        build.DatasourceVariable("datasource")
        .label("Data source")
        .type("influxdb")
        .current(model.VariableOption(text="Firedamp", value=uid))
    )


def _other_dashboards() -> build.DashboardLink:
    return (
        build.DashboardLink("Firedamp")
        .type(model.DashboardLinkType.DASHBOARDS)
        .tags([DASHBOARD_TAG])
        .icon("external link")
        .tooltip("Firedamp's other dashboards")
    )


def _nightly_runs() -> build.AnnotationQuery:
    """The nightly service marks each of its runs through Grafana's API."""
    marks = {"type": "tags", "tags": [DASHBOARD_TAG, "nightly"], "matchAny": False, "limit": 500}
    return (
        build.AnnotationQuery()
        .name("Nightly runs")
        .datasource(DataSourceRef(type_val="grafana", uid="-- Grafana --"))
        .icon_color("purple")
        .target(Target(marks))
    )
