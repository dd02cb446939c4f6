"""The stream service's loop: judge, commit, announce, acknowledge."""

import logging
import threading
import time
from contextlib import suppress

from firedamp.alarms.inputs import CommandAnswer, CommandRequest, Orphan, PanelOutput, Seed, Tick
from firedamp.bus.session import BATCH_MESSAGES
from firedamp.domain.messages import Message
from firedamp.domain.points import Point
from firedamp.domain.time import now_ms
from firedamp.notices.notifier import Notifier
from firedamp.payloads.decoder import Decoder
from firedamp.runtime.health import health_point
from firedamp.runtime.judging.engine import Engine
from firedamp.runtime.judging.first_watch import FirstWatch
from firedamp.runtime.link import ServiceLink
from firedamp.runtime.listening import Lap, ListeningClock
from firedamp.runtime.service import ServiceContext
from firedamp.runtime.sparkplug import SparkplugLink
from firedamp.settings import Settings
from firedamp.state.database import DiskError
from firedamp.state.decoder_memory import StoredDecoderMemory
from firedamp.state.outbox import Outbox
from firedamp.state.seeds import Seeds
from firedamp.state.surroundings import load_surroundings, save_surroundings
from firedamp.store import alarm_points
from firedamp.store.base import Store
from firedamp.store.incidents import incident_point
from firedamp.stream.announcer import Announcer
from firedamp.stream.delistings import Delistings
from firedamp.stream.ledger import Ledger
from firedamp.stream.reloading import Reloader
from firedamp.stream.renaming import Renamings
from firedamp.stream.router import Router
from firedamp.stream.states import StateMirror
from firedamp.stream.watch import PipelineWatch
from firedamp_schemas import topics
from firedamp_schemas.commands import Action
from firedamp_schemas.names import DeviceKey

log = logging.getLogger(__name__)
alarm_log = logging.getLogger("firedamp.alarms")

POLL_S = 0.1
LINGER_S = 0.04
"""Lets a batch grow, since each has a fixed cost. It is most of an alarm's delay."""
ENOUGH_MESSAGES = 700
"""Beside this many, the fixed cost is too small to be worth any more delay."""
DISK_RETRY_S = 5.0
RETAINED_ARRIVE_S = 1.0
ROUTINE_POINTS_BYTES = 32_000_000
"""While more than this waits for the store, only events are added, not routine state."""


class Worker:
    def __init__(
        self,
        settings: Settings,
        context: ServiceContext,
        engine: Engine,
        notifier: Notifier,
        store: Store,
        reloader: Reloader,
        *,
        broker_keeps_sessions: bool,
    ) -> None:
        self._monitor = context.monitor
        self._monitor.alarm_topics = None
        self._engine = engine
        self._notifier = notifier
        self._outbox = Outbox(engine.database)
        self._memory = StoredDecoderMemory(engine.database)
        self._surroundings = load_surroundings(engine.database)
        decoder = Decoder(
            settings.sources,
            settings.sites,
            self._memory,
            max_channels=settings.detection.max_channels,
        )
        self._router = Router(decoder, self._monitor, self._surroundings)
        self._link = ServiceLink(context, settings, self._router.filters, self._router.qos0_filters)
        self._session = self._link.session
        self._sparkplug = SparkplugLink(decoder.sparkplug, self._session, engine.database)
        self._announcer = Announcer(engine.database, self._session, self._monitor)
        self._ledger = Ledger(engine.database, self._session, store)
        self._states = StateMirror(
            engine.panel,
            self._announcer,
            self._session,
            self._monitor.instance if settings.home_assistant else None,
        )
        self._pipeline = PipelineWatch(self._monitor, self._surroundings)
        self._reloads = reloader.ready
        self._delistings = Delistings(engine.database, reloader.inventory)
        self._seeds = Seeds(engine.database)
        self.renamings = Renamings(engine.database, store)
        self._expects_session = broker_keeps_sessions and engine.has_run_before
        self._first_watch: FirstWatch | None = FirstWatch(engine, reloader.new_panel)
        self._watching = False
        self._unsaved_points: list[Point] = []
        self._disk_retry_at = 0.0
        self._clock = ListeningClock()

    def run(self, stop: threading.Event) -> None:
        with self._link:
            while not stop.is_set():
                self._step(self._next_messages())
            while messages := self._session.held():
                self._step(messages)
            # Wait for the broker's acknowledgements, or the next start would send those events
            # again.
            self._session.settle(1)
            self._commit(snapshot=True)

    def _next_messages(self) -> list[Message]:
        # Judge the backlog first. New messages wait at the broker meanwhile.
        if self._watching and self._engine.backlog:
            self._session.pump(0)
            return []
        return self._session.poll(POLL_S, LINGER_S, ENOUGH_MESSAGES)

    def _step(self, messages: list[Message]) -> None:
        if self._link.newly_connected():
            self._on_connect()
        if self._engine.ready and not self._watching:
            self._start_watching()
        self._keep_time()
        has_input = self._sparkplug.attend() or bool(messages)
        if has_input:
            self._take_in(messages)
        output = self._engine.judge() if self._watching else PanelOutput([], [])
        self._record(output)
        if has_input or self._has_news():
            self._commit()
        self._announcer.send()
        for event in self._first_watch.look() if self._first_watch else ():
            self._announcer.tell_ahead(event)
            self._notifier.submit([event])
        self._ledger.send()
        for answer in output.answers:
            self._answer(answer)
        self._session.acknowledge()
        self._session.flush()
        # The alarms have gone out. The rest takes time that the next batch needs anyway to gather.
        self._mirror_routine_state()
        self._engine.prepare_snapshot()
        if self._engine.snapshot_is_due:
            self._commit(snapshot_step=True)
        if self._watching and not (self._reloads.empty() or self._engine.backlog):
            self._reload()

    def _reload(self) -> None:
        """An edit waits while the disk is failing, since the new panel is filled from there."""
        if time.monotonic() < self._disk_retry_at or not self._commit(snapshot=True):
            return
        inventory, panel, routes = self._reloads.get()
        if panel:
            self._engine.replace_panel(panel)
            self._states.follow(panel)
            self._delistings.follow(inventory)
        if routes:
            self._notifier.reroute(*routes)
        self._notifier.catch_up(self._engine.panel.alarms())
        log.info("%s: the edited settings are in force", self._monitor.instance)

    def _on_connect(self) -> None:
        if self._expects_session and not self._session.resumed:
            self._monitor.mishap(
                "gap", "the broker lost this session, so readings may have gone unjudged"
            )
        self._expects_session = True
        self._clock.since_connect_s = 0.0
        self._announcer.on_connect()
        self._states.on_connect()
        self._ledger.on_connect()

    def _start_watching(self) -> None:
        self._watching, self._first_watch = True, None
        self._announcer.remember(alarms := self._engine.panel.alarms())
        self._notifier.catch_up(alarms)
        self._monitor.alarm_topics = self._announcer.topics_by_site()
        self._ledger.adopt(self._engine.recalled_incidents)
        self._ledger.end_abandoned(self._engine.panel.incidents.open_ids(), now_ms())
        log.info("%s: watching", self._monitor.instance)

    def _keep_time(self) -> None:
        is_behind = self._session.backlog or self._engine.backlog
        is_listening = self._watching and self._session.connected and not is_behind
        if (lap := self._clock.step(is_listening=is_listening)) and self._watching:
            self._tick(lap)

    def _tick(self, lap: Lap) -> None:
        wall_ms, alarms = now_ms(), self._announcer.latest
        if not self._engine.backlog:
            self._engine.submit(self._delistings.review(self._engine.panel, alarms, wall_ms))
        with suppress(DiskError):
            self._engine.submit(Seed(device=key, record=data) for key, data in self._seeds.take())
        self._engine.submit([Tick(wall_ms=wall_ms, listened_s=lap.listened_s)])
        self._engine.submit(self._pipeline.faults(alarms, wall_ms, lap))
        if self._clock.since_connect_s >= RETAINED_ARRIVE_S and self._session.connected:
            self._engine.submit(Orphan(event=event) for event in self._announcer.reconcile())
        self._notifier.escalate(wall_ms)
        if self._session.connected:
            self._notifier.vouch()
        self._monitor.gauge("devices", self._states.take_roll())
        self._monitor.alarm_topics = self._announcer.topics_by_site()
        behind = self._session.backlog >= BATCH_MESSAGES
        self._monitor.problem(
            "behind", "readings come faster than they are judged" if behind else None
        )

    def _take_in(self, messages: list[Message]) -> None:
        routed = self._router.route(messages)
        for item in routed.inputs:
            if isinstance(item, CommandRequest):
                self._take_command(item)
            else:
                self._engine.submit([item])
        self._pipeline.hear(routed, self._announcer.latest, now_ms())
        for message in routed.retained_alarms:
            self._announcer.on_retained(message.topic, message.payload)
        for key, refusal in routed.refusals:
            self._session.publish(topics.results(key), refusal.model_dump_json())
        self._monitor.count("messages", len(messages))
        self._monitor.count("readings", sum(map(len, routed.decoded.batches)))

    def _take_command(self, request: CommandRequest) -> None:
        if self._pipeline.is_for_another_worker(request, self._announcer.latest):
            return
        if request.command.action is Action.REVIEW:
            self._ledger.request_review(request)
        else:
            self._engine.submit([request])

    def _keep_incidents(self, output: PanelOutput) -> None:
        if self._watching:
            found = self._engine.panel.incidents.take_changes()
            self._ledger.note(found, output.events)
            self._notifier.name_sources(found)
        output.answers.extend(self._ledger.answer_reviews())
        self._unsaved_points += map(incident_point, self._ledger.take_changes())

    def _record(self, output: PanelOutput) -> None:
        if output.events:
            self._announcer.add(output.events)
            self._notifier.submit(output.events)
            self._states.mark_changed(event.key for event in output.events)
            self._unsaved_points += map(alarm_points.alarm_event, output.events)
            self._monitor.count("alarm_events", len(output.events))
        for event in output.events:
            alarm_log.info("%s %s on %s: %s", event.kind, event.event, event.key, event.summary)
        self._keep_incidents(output)
        self.renamings.note(output.answers)
        self._unsaved_points += [
            alarm_points.command(answer) for answer in output.answers if not answer.is_repeat
        ]

    def _has_news(self) -> bool:
        return self._announcer.changed or self._ledger.has_unsaved or bool(self._unsaved_points)

    def _commit(self, *, snapshot: bool = False, snapshot_step: bool = False) -> bool:
        if time.monotonic() < self._disk_retry_at and not snapshot:
            return False
        try:
            progress = self._engine.transaction(snapshot=snapshot, has_news=self._has_news())
            with progress, self._memory.transaction():
                save_surroundings(self._engine.database, self._surroundings)
                self._announcer.save()
                self._ledger.save()
                self._notifier.save()
                self.renamings.save()
                self._seeds.drop_taken()
                self._outbox.add_points(self._unsaved_points)
                if snapshot_step:
                    self._engine.snapshot_step()
        except DiskError as error:
            self._disk_retry_at = time.monotonic() + DISK_RETRY_S
            self._monitor.problem("disk", f"{error}; alarms go on, but would not survive a restart")
            return False
        self._unsaved_points.clear()
        self._announcer.changed = False
        self._ledger.saved()
        self.renamings.saved()
        self._monitor.problem("disk", None)
        return True

    def _answer(self, answer: CommandAnswer) -> None:
        request, result = answer.request, answer.result
        carried_out = result.ok and not answer.is_repeat
        if carried_out and request.command.action in {Action.FORGET, Action.RENAME}:
            self._forget(request.device)
            self._states.mark_changed(filter(None, [answer.renamed_to]))
        elif carried_out and request.command.action not in {Action.NAME, Action.REVIEW}:
            self._states.mark_changed([request.device])
        self._session.publish(topics.results(request.device), result.model_dump_json())

    def _forget(self, key: DeviceKey) -> None:
        last_events = self._announcer.latest.get(key, {}).values()
        self._unsaved_points += [alarm_points.alarm_state(event, now_ms()) for event in last_events]
        for keeper in (self._announcer, self._states, self._pipeline):
            keeper.forget(key)

    def _mirror_routine_state(self) -> None:
        routine = self._states.step() if self._watching else []
        if health := self._link.heartbeat():
            routine.append(health_point(health))
        if routine and time.monotonic() >= self._disk_retry_at:
            self._monitor.gauge("outbox_bytes", size := self._outbox.size_bytes)
            if size < ROUTINE_POINTS_BYTES:
                self._unsaved_points += routine
