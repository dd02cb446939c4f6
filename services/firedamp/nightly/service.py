"""The nightly service, on its schedule or once."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from filelock import Timeout

from firedamp.bus.requests import publish_retained
from firedamp.domain.errors import FiredampError
from firedamp.domain.time import Span, now_ms
from firedamp.nightly import windows
from firedamp.runtime.health import Monitor, keep_recording_health
from firedamp.runtime.link import ServiceLink
from firedamp.runtime.service import ServiceContext, background, lock_on
from firedamp.settings import Settings
from firedamp.settings.watching import as_edited
from firedamp.store import open_store
from firedamp.store.base import Store, StoreLoginError
from firedamp_schemas import topics
from firedamp_schemas.signatures import Signatures

if TYPE_CHECKING:
    from firedamp.nightly.job import NightlyPass

log = logging.getLogger(__name__)

_FIRST_RETRY_S, _LONGEST_RETRY_S = 5, 3_600


def run(settings: Settings, stop: threading.Event) -> None:
    """Analyse at the start and then every night, and keep the signatures published."""
    with (
        ServiceContext("nightly", settings) as context,
        closing(open_store(settings)) as store,
        ServiceLink(context, settings, [], persistent=False) as link,
    ):
        found: SimpleQueue[Signatures] = SimpleQueue()
        latest: dict[str, Signatures] = {}
        with (
            background(partial(_keep_schedule, settings, store, context, found), stop),
            background(partial(keep_recording_health, context.monitor, store), stop),
        ):
            while not stop.is_set():
                link.session.pump(0.2)
                # A broker may have lost its retained messages while we were away.
                due = set(latest) if link.newly_connected() else set()
                while not found.empty():
                    signatures = found.get()
                    latest[signatures.site] = signatures
                    due.add(signatures.site)
                for site in due:
                    _publish(link, context.monitor, latest[site])
                link.heartbeat()


def run_once(settings: Settings, span: Span | None) -> list[str]:
    """Analyse a span, or all that is due up to now. Return a line for each site."""
    from firedamp.nightly.job import Job
    from firedamp.nightly.report import folder_of

    # The folder is not locked, since the service may be running.
    context = ServiceContext("nightly", settings)
    with (
        _turn_to_analyse(context.directory, threading.Event()),
        closing(open_store(settings)) as store,
    ):
        job = Job(settings, store, context.directory, now_ms())
        outcome = job.over(span) if span else job.up_to_now()
    _publish_once(settings, outcome)
    if outcome.failures:
        raise FiredampError(_failures(outcome))
    return [
        f"{run.site}, {run.window.describe()}: {run.summary}"
        + (f". Report: {folder_of(context.directory, run.site) / run.report}" if run.report else "")
        for run in {run.site: run for run in outcome.runs}.values()
    ] or ["The store holds no readings to analyse."]


def _publish_once(settings: Settings, outcome: "NightlyPass") -> None:
    for signatures in outcome.signatures:
        topic = topics.signatures(signatures.site)
        try:
            publish_retained(settings.broker_address(), topic, signatures.model_dump_json())
        except FiredampError as error:
            problem = f"the signatures are stored, but not published: {error}"
            if settings.broker:
                outcome.failures.setdefault(signatures.site, problem)
            else:  # With no broker named, the user may only want the figures.
                log.warning("nightly: %s: %s", signatures.site, problem)


def _publish(link: ServiceLink, monitor: Monitor, signatures: Signatures) -> None:
    def confirm(refusal: str | None) -> None:
        problem = refusal and f"the broker refuses the signatures of {signatures.site}: {refusal}"
        monitor.problem("signatures", problem)

    topic = topics.signatures(signatures.site)
    link.session.publish(topic, signatures.model_dump_json(), retain=True, confirm=confirm)


def _keep_schedule(
    settings: Settings,
    store: Store,
    context: ServiceContext,
    found: SimpleQueue[Signatures],
    stop: threading.Event,
) -> None:
    """A pass that fails is tried again, less and less often, until it works or the next is due."""
    done_ms, retry_s, store_has_answered = None, _FIRST_RETRY_S, False
    while not stop.is_set():
        due_ms = windows.last_due(now_ms(), settings.nightly.at)
        if due_ms == done_ms:
            stop.wait(1)
            continue
        problem = None
        try:
            # An empty store is the usual case at a first start, and needs no slow imports.
            has_readings, store_has_answered = bool(store.devices()), True
            if has_readings:
                problem = _one_pass(settings, store, context, found, stop)
        except FiredampError as error:
            if isinstance(error, StoreLoginError) and not store_has_answered:
                raise
            problem = str(error)
        if stop.is_set():
            return
        context.monitor.problem("analysis", problem)
        if problem:
            stop.wait(retry_s)
            retry_s = min(2 * retry_s, _LONGEST_RETRY_S)
        else:
            done_ms, retry_s = due_ms, _FIRST_RETRY_S


def _one_pass(
    settings: Settings,
    store: Store,
    context: ServiceContext,
    found: SimpleQueue[Signatures],
    stop: threading.Event,
) -> str | None:
    from firedamp.nightly.job import Job

    settings = as_edited(settings)
    with _turn_to_analyse(context.directory, stop):
        outcome = Job(settings, store, context.directory, now_ms(), stop).scheduled()
    context.monitor.count("runs", outcome.analysed)
    for signatures in outcome.signatures:
        found.put(signatures)
    return _failures(outcome) or None


@contextmanager
def _turn_to_analyse(folder: Path, stop: threading.Event) -> Iterator[None]:
    """The service and `--once` write the same reports, so one waits for the other."""
    lock = lock_on(folder / "analysis")
    for attempt in count():
        try:
            lock.acquire()
            break
        except Timeout:
            if not attempt:
                log.info("nightly: waiting for the analysis that is under way")
            if stop.wait(0.5):
                raise FiredampError("nightly was stopped before it had begun") from None
        except OSError as error:
            raise FiredampError(f"cannot use {folder}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


def _failures(outcome: "NightlyPass") -> str:
    return "; ".join(f"site {site} failed: {cause}" for site, cause in outcome.failures.items())
