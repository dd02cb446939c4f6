"""The services that `up` and `demo` run. No package below this one may name them all."""

import threading
from functools import partial

from firedamp.ingest import service as ingest
from firedamp.runtime.one_process import Service
from firedamp.settings import Settings
from firedamp.stream import service as stream


def all_services(*, embedded_broker: bool) -> list[Service]:
    watch = partial(stream.run, broker_keeps_sessions=not embedded_broker)
    return [watch, ingest.run, _console, _nightly]


# These two are slow to import, and readings should not wait for them.


def _console(settings: Settings, stop: threading.Event) -> None:
    from firedamp.console.service import run

    run(settings, stop)


def _nightly(settings: Settings, stop: threading.Event) -> None:
    from firedamp.nightly.service import run

    run(settings, stop)
