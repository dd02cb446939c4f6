"""One self-contained HTML page for each nightly run, and for `firedamp cluster --report`."""

from collections.abc import Mapping, Sequence

from firedamp.analysis.analyse import Analysis, versions
from firedamp.analysis.history.result import Result, drifts
from firedamp.domain.phrases import counted, listed
from firedamp.reports.nightly import charts
from firedamp.reports.pages import chart_script, templates


def render_report(result: Result, *, from_files: bool = False) -> str:
    """Files come with no store, so their page has nothing to say about live alarms."""
    return _render(
        "report.html",
        result=result,
        window=result.window.describe(),
        drifts=drifts,
        seed=result.seed,
        from_files=from_files,
    )


def render_samples(
    title: str,
    analysis: Analysis,
    clusters: Sequence[tuple[int, int, str]],
    scores: Mapping[str, float],
    seed: int,
) -> str:
    """A table of samples has no devices or times, so its page has only the gases.

    `clusters` gives each one's number, size and commonest labels.
    """
    return _render(
        "samples.html", title=title, analysis=analysis, clusters=clusters, scores=scores, seed=seed
    )


def _render(name: str, **values: object) -> str:
    page = templates("firedamp.reports.nightly").get_template(name)
    return page.render(
        charts=charts,
        listed=listed,
        counted=counted,
        versions=versions(),
        chart_script=chart_script(),
        **values,
    )
