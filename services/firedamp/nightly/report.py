"""Where each run's page is kept, and for how long."""

import hashlib
from pathlib import Path
from urllib.parse import quote

from firedamp.analysis.history.result import Result
from firedamp.domain.errors import FiredampError
from firedamp.reports.nightly.page import render_report
from firedamp.reports.pages import without_chart_script
from firedamp.store import nightly_reports
from firedamp.store.base import Store

LATEST = "latest.html"
_REPORTS = "*_*.html"
_LONGEST_NAME = 200


def folder_of(directory: Path, site: str) -> Path:
    """The site's name, percent-encoded so that it is one harmless part of a path."""
    name = quote(site, safe="")
    if name.startswith("."):
        name = name.replace(".", "%2E")
    if len(name) > _LONGEST_NAME:
        name = hashlib.sha256(site.encode()).hexdigest()[:16]
    return directory / "reports" / name


def write_report(result: Result, path: Path, *, is_latest: bool) -> None:
    """A reader sees either the old page or the new one, never half of one."""
    page = render_report(result)
    unfinished = path.with_name("unfinished.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for target in [path, path.with_name(LATEST)] if is_latest else [path]:
            unfinished.write_text(page, encoding="utf-8")
            unfinished.replace(target)
    except OSError as error:
        raise FiredampError(f"cannot write {path}: {error.strerror}") from error


def delete_reports(folder: Path, written_before_ms: int) -> None:
    for path in folder.glob(_REPORTS):
        if path.stat().st_mtime_ns < written_before_ms * 1_000_000:
            path.unlink()


def share_reports(folder: Path, store: Store, site: str) -> None:
    """Copy to the store each report that it lacks, or holds in an older version."""
    stored = {each.name: each.written for each in nightly_reports.list_reports(store, site)}
    for path in folder.glob(_REPORTS):
        written = path.stat().st_mtime_ns // 1_000_000
        if written > stored.get(path.stem, 0):
            report = nightly_reports.NightlyReport(site=site, name=path.stem, written=written)
            page = without_chart_script(path.read_text(encoding="utf-8", errors="replace"))
            nightly_reports.write_report(store, report, page)
