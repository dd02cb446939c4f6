"""Starts the stream worker and the threads that serve it."""

import threading
from contextlib import ExitStack, closing
from functools import partial

from firedamp.notices.notifier import Notifier
from firedamp.runtime.drain import LAST_DRAIN_S, Drain
from firedamp.runtime.judging.engine import Engine, open_journal
from firedamp.runtime.judging.relearning import keep_relearning
from firedamp.runtime.service import ServiceContext, background
from firedamp.settings import Settings
from firedamp.state.files import STREAM_FILE
from firedamp.store import open_store
from firedamp.store.recall import recall_in_time
from firedamp.stream.reloading import Reloader
from firedamp.stream.worker import Worker


def run(settings: Settings, stop: threading.Event, *, broker_keeps_sessions: bool = True) -> None:
    """The embedded broker starts empty along with this service, which is then no sign of a gap."""
    inventory = settings.load_inventory()
    with ExitStack() as stack:
        context = stack.enter_context(ServiceContext("stream", settings))
        database = stack.enter_context(context.database(STREAM_FILE))
        store = stack.enter_context(closing(open_store(settings)))
        reloader = Reloader(settings, inventory, context.monitor)
        engine = Engine(reloader.new_panel(), open_journal(context, database), context.monitor)
        drain = Drain(database, store, context.monitor)
        notifier = Notifier(settings.notifications, database, context.monitor)
        worker = Worker(
            settings,
            context,
            engine,
            notifier,
            store,
            reloader,
            broker_keeps_sessions=broker_keeps_sessions,
        )
        stack.enter_context(background(worker.renamings.run, stop, patience_s=1))
        stack.enter_context(background(reloader.run, stop, patience_s=0))
        stack.enter_context(background(drain.run, stop, patience_s=LAST_DRAIN_S + 1))
        stack.enter_context(background(notifier.run, stop, patience_s=2))
        recall = partial(recall_in_time, settings, store, drain.outbox)
        stack.enter_context(background(lambda _: engine.recover(recall), stop, patience_s=0))
        relearning = partial(keep_relearning, reloader.new_panel, store, engine)
        stack.enter_context(background(relearning, stop, patience_s=1))
        worker.run(stop)
