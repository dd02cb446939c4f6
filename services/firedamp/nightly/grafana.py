"""Marks each run on Grafana's dashboards, once."""

import hashlib
import html
import logging
from collections.abc import Sequence

from firedamp.nightly.points import Run
from firedamp.settings.nightly import NightlySettings

log = logging.getLogger(__name__)

_TIMEOUT_S = 5


def mark_runs(settings: NightlySettings, runs: Sequence[Run]) -> None:
    """Add the marks that are missing, and update the rest. A failure is only logged."""
    if not (settings.grafana_url and runs):
        return
    from grafana_client import GrafanaApi
    from grafana_client.client import GrafanaException

    annotations = GrafanaApi.from_url(
        settings.grafana_url, _login(settings), _TIMEOUT_S
    ).annotations
    try:
        for run in runs:
            # The client does not quote the tags that it searches for, so this one needs no quoting.
            key = "run:" + hashlib.sha256(f"{run.site} {run.window}".encode()).hexdigest()[:12]
            text = html.escape(f"Nightly, {run.site}, {run.window.describe()}: {run.summary}")
            tags = ["firedamp", "nightly", f"site:{run.site}", key]
            mark = {"time_from": run.time_ms, "time_to": run.time_ms, "tags": tags, "text": text}
            match annotations.find_annotations(tags=[key], ann_type="annotation"):
                case []:
                    annotations.add_annotation(**mark)
                case [{"id": found, "text": said, "time": time_ms}, *_]:
                    if (said, time_ms) != (text, run.time_ms):
                        annotations.update_annotation(found, **mark)
                case _:
                    raise ValueError("its answer is not a list of annotations")
    except (GrafanaException, OSError, ValueError) as error:
        cause = " ".join(str(error).split())[:200]
        log.warning(
            "nightly: cannot mark the run in Grafana at %s: %s", settings.grafana_url, cause
        )


def _login(settings: NightlySettings) -> str | tuple[str, str] | None:
    if settings.grafana_token:
        return settings.grafana_token.get_secret_value()
    if settings.grafana_username and settings.grafana_password:
        return settings.grafana_username, settings.grafana_password.get_secret_value()
    return None
