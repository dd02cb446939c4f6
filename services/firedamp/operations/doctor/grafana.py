"""Grafana: its login, and what should have been provisioned in it."""

from collections.abc import Iterator
from typing import Any

import httpx

from firedamp.operations.doctor.diagnosis import ClockOffsets, Diagnosis, fail, note_clock, ok, warn
from firedamp.settings.nightly import NightlySettings

DATA_SOURCE = "firedamp"
DASHBOARD_TAG = "firedamp"
LEAK_RULE = "firedamp-leak"
_PROVISION = "provision it from deploy/grafana; Grafana's log names any file that it refused"


def check_grafana(settings: NightlySettings, clocks: ClockOffsets) -> Iterator[Diagnosis]:
    if not settings.grafana_url:
        yield ok("grafana", "not checked, since nightly.grafana_url is not set")
        return
    try:
        with _client(settings.grafana_url, settings) as grafana:
            search = grafana.get("/api/search", params={"tag": DASHBOARD_TAG})
            note_clock(clocks, "Grafana", search)
            if search.status_code == httpx.codes.UNAUTHORIZED:
                yield fail(
                    "grafana",
                    "it refused the login, so nightly runs are not marked",
                    "correct nightly.grafana_password or nightly.grafana_token",
                )
                return
            yield _dashboards(search.raise_for_status().json())
            yield _data_source(grafana.get(f"/api/datasources/uid/{DATA_SOURCE}/health"))
            yield _rules(grafana.get(f"/api/v1/provisioning/alert-rules/{LEAK_RULE}"))
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        cause = str(error).partition("\n")[0]
        yield fail(
            "grafana",
            f"cannot use {settings.grafana_url}: {cause}",
            "start it, or correct nightly.grafana_url",
        )


def _client(url: str, settings: NightlySettings) -> httpx.Client:
    client = httpx.Client(base_url=url, timeout=15, trust_env=False)
    if token := settings.grafana_token:
        client.headers["Authorization"] = f"Bearer {token.get_secret_value()}"
    elif password := settings.grafana_password:
        client.auth = (settings.grafana_username or "admin", password.get_secret_value())
    return client


def _dashboards(found: list[Any]) -> Diagnosis:
    if not found:
        return fail("grafana", "it has none of Firedamp's dashboards", _PROVISION)
    return ok("grafana", f"it has {len(found)} of Firedamp's dashboards")


def _data_source(response: httpx.Response) -> Diagnosis:
    if response.is_success:
        return ok("grafana", "its data source reaches the store")
    if response.status_code in (httpx.codes.NOT_FOUND, httpx.codes.FORBIDDEN):
        return warn(
            "grafana",
            f"this login sees no data source with the uid {DATA_SOURCE}",
            "if yours has another uid, generate the alert rules for that one",
        )
    return fail(
        "grafana",
        f"its data source does not work: {response.json().get('message', response.status_code)}",
        "start the store, or correct the data source's address and login",
    )


def _rules(response: httpx.Response) -> Diagnosis:
    if response.is_success:
        return ok("grafana", "it has the alert rules")
    if response.status_code == httpx.codes.NOT_FOUND:
        return fail("grafana", "it has no leak rule", _PROVISION)
    return warn(
        "grafana",
        f"it would not show its alert rules (status {response.status_code})",
        "look under Alerting in Grafana, or check with an administrator's login",
    )
