"""Teaches the detector from history, so that it starts with baselines."""

from collections.abc import Iterable

from firedamp.alarms.panel import AlarmPanel
from firedamp.domain.errors import FiredampError
from firedamp.domain.readings import Readings
from firedamp.runtime.service import ServiceContext
from firedamp.settings import Settings
from firedamp.state.files import STREAM_FILE
from firedamp.stream.engine import Engine, open_journal


def seed(settings: Settings, batches: Iterable[Readings]) -> int:
    """Learn the devices that have not reported live, tell nobody, and return how many they were."""
    panel = AlarmPanel(settings.detection, settings.load_inventory())
    with ServiceContext("stream", settings) as context, context.database(STREAM_FILE) as database:
        engine = Engine(panel, open_journal(context, database), context.monitor)
        engine.recover()
        if engine.backlog:
            raise FiredampError("stream has readings left to judge; run it for a moment first")
        studied = panel.study(batches)
        with engine.transaction(snapshot=True):
            return studied
