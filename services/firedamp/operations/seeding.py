"""Teaches the detector from history, so that it starts with baselines."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from filelock import Timeout

from firedamp.alarms.panel import AlarmPanel
from firedamp.domain.errors import FiredampError
from firedamp.domain.readings import Readings
from firedamp.operations.importing import Seeding
from firedamp.runtime.judging.engine import Engine, open_journal
from firedamp.runtime.service import ServiceContext, lock_on
from firedamp.settings import Settings
from firedamp.state.database import Database
from firedamp.state.files import STREAM_FILE
from firedamp.state.seeds import Seeds


def seed(settings: Settings, batches: Iterable[Readings]) -> Seeding:
    """Learn the devices that have not reported live, and tell nobody."""
    panel = AlarmPanel(settings.detection, settings.load_inventory())
    context = ServiceContext("stream", settings)
    if _is_running(context):
        return _leave_seeds(panel, batches, context.directory / STREAM_FILE)
    with context, context.database(STREAM_FILE) as database:
        engine = Engine(panel, open_journal(context, database), context.monitor)
        engine.recover()
        if engine.backlog:
            raise FiredampError("stream has readings left to judge; run it for a moment first")
        studied = panel.study(batches)
        with engine.transaction(snapshot=True):
            return Seeding(studied)


def _is_running(context: ServiceContext) -> bool:
    try:
        with lock_on(context.directory):
            return False
    except Timeout:
        return True
    except OSError:  # Entering the context says what is wrong.
        return False


def _leave_seeds(panel: AlarmPanel, batches: Iterable[Readings], file: Path) -> Seeding:
    """Only the running service knows which of the devices have reported, so it gets them all."""
    studied = panel.study(batches)
    with closing(Database(file)) as database:
        records = ((key, panel.recovery.hand_over(key)) for key in panel.devices)
        Seeds(database).leave((key, record) for key, record in records if record)
    return Seeding(studied, is_handed_over=True)
