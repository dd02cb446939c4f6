"""One self-contained HTML page for each nightly run."""

from firedamp.analysis.analyse import versions
from firedamp.analysis.history.result import Result, drifts
from firedamp.domain.phrases import counted, listed
from firedamp.reports.nightly import charts
from firedamp.reports.pages import chart_script, templates


def render_report(result: Result) -> str:
    page = templates("firedamp.reports.nightly").get_template("report.html")
    return page.render(
        result=result,
        window=result.window.describe(),
        charts=charts,
        drifts=drifts,
        listed=listed,
        counted=counted,
        versions=versions(),
        chart_script=chart_script(),
    )
