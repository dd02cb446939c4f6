"""One self-contained HTML page for each nightly run."""

from firedamp.analysis.analyse import versions
from firedamp.analysis.history.result import Result, drifts
from firedamp.reports.nightly import charts
from firedamp.reports.pages import chart_script, templates
from firedamp_schemas.times import to_iso


def render_report(result: Result) -> str:
    page = templates("firedamp.reports.nightly").get_template("report.html")
    return page.render(
        result=result,
        window=result.window.describe(),
        charts=charts,
        drifts=drifts,
        minute=lambda time_ms: to_iso(time_ms)[:16].replace("T", " "),
        versions=versions(),
        chart_script=chart_script(),
    )
