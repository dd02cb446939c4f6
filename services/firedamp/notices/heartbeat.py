"""Tells an outside watchdog that alarms would get through. The watchdog warns if that stops."""

import threading
import time

import httpx

from firedamp.runtime.health import Monitor
from firedamp.settings.notifications import NotificationSettings

FAILURES_BEFORE_PROBLEM = 3
_TIMEOUT_S = 10


def keep_beating(
    settings: NotificationSettings,
    vouched: threading.Event,
    monitor: Monitor,
    stop: threading.Event,
) -> None:
    """Each beat waits until `vouched` is set anew, so a worker that hangs sends none."""
    monitor.problem("heartbeat", None)
    if settings.heartbeat_url is None:
        return
    url, failures, due = settings.heartbeat_url.get_secret_value(), 0, 0.0
    with httpx.Client(timeout=_TIMEOUT_S, follow_redirects=True) as client:
        while not stop.wait(max(due - time.monotonic(), 0)):
            vouched.clear()
            if not vouched.wait(min(settings.heartbeat_s, 2)):
                continue
            due = time.monotonic() + settings.heartbeat_s
            trouble = _beat(client, url)
            failures = failures + 1 if trouble else 0
            is_lasting = failures >= FAILURES_BEFORE_PROBLEM
            sentence = f"the heartbeat is not getting through: {trouble}"
            monitor.problem("heartbeat", sentence if is_lasting else None)


def _beat(client: httpx.Client, url: str) -> str | None:
    """What went wrong, in words that do not quote the URL, which is a secret."""
    try:
        with client.stream("GET", url) as response:
            return None if response.is_success else f"the answer is {response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return type(error).__name__
