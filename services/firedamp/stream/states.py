"""Publishes sites' plans and devices' states, a few at a time so that alarms never wait for it."""

import math
import time
from collections import deque
from collections.abc import Iterable
from itertools import islice

from firedamp.alarms.devices import is_real
from firedamp.alarms.panel import AlarmPanel
from firedamp.bus.session import Session
from firedamp.domain.points import Point
from firedamp.domain.time import now_ms
from firedamp.notices import home_assistant
from firedamp.runtime.service import Every
from firedamp.store import alarm_points
from firedamp.store.baselines import baseline_points
from firedamp.stream.announcer import Announcer
from firedamp_schemas import topics
from firedamp_schemas.alarms import GAS_KINDS
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.plans import SitePlan
from firedamp_schemas.state import DeviceState, Phase

# A device is visited once a round and refreshed if due, which comes to at least once a minute.
ROUND_S = 55
REFRESH_S = 29
IN_GAS_S = 1.0
"""How often the values of devices in a gas alarm are published. People are watching those."""
SLOWEST_VISITS_PER_S = 20
MOST_PER_STEP = 50
PLAN_S = 5
ROLL_PER_S = 1_000
"""A larger fleet has its roll taken less often than once a second."""
GATHER_S = 0.5
"""Visits that come together cost half as much, since their code stays in the processor's cache."""


class StateMirror:
    def __init__(
        self,
        panel: AlarmPanel,
        announcer: Announcer,
        session: Session,
        home_assistant_instance: str | None,
    ) -> None:
        """With `home_assistant_instance`, that service's alarms are also shown there."""
        self._home_assistant_instance = home_assistant_instance
        self._panel = panel
        self._announcer = announcer
        self._session = session
        self._shown: dict[DeviceKey, tuple[Phase | None, float]] = {}
        self._changed: dict[DeviceKey, None] = {}
        self._round: deque[DeviceKey] = deque()
        self._known: set[DeviceKey] = set()
        self._in_gas: dict[DeviceKey, int | None] = {}
        """The time of the reading that each last showed, least recently looked at first."""
        self._in_gas_due = Every(IN_GAS_S)
        self._plans_due = Every(PLAN_S)
        self._plans: dict[str, SitePlan] = {}
        self._visits_due = self._roll_due = 0.0
        self._device_count = 0
        self._stepped_at = time.monotonic()

    def mark_changed(self, keys: Iterable[DeviceKey]) -> None:
        self._changed.update(dict.fromkeys(keys))

    def follow(self, panel: AlarmPanel) -> None:
        """Show every device anew, as this panel has it."""
        self._panel = panel
        self.mark_changed(self._known)

    def on_connect(self) -> None:
        self._shown.clear()
        self._plans.clear()
        self.mark_changed(self._known)

    def forget(self, key: DeviceKey) -> None:
        self._known.discard(key)
        self._shown.pop(key, None)
        self._changed.pop(key, None)
        self._in_gas.pop(key, None)
        self._session.publish(topics.state(key), b"", retain=True)
        if self._home_assistant_instance:
            self._retain(home_assistant.withdraw(key))

    def take_roll(self) -> int:
        """Show new devices, and withdraw those that are gone and have no alarm. Count the rest."""
        if (now := time.monotonic()) < self._roll_due:
            return self._device_count
        known = set(self._panel.devices)
        self._device_count, self._roll_due = len(known), now + len(known) / ROLL_PER_S
        known |= {
            key
            for key, alarms in self._announcer.latest.items()
            if key not in known
            and (not is_real(key) or any(one.needs_attention for one in alarms.values()))
        }
        for key in sorted(self._known - known):
            self.forget(key)
        self.mark_changed(sorted(known - self._known))
        self._known = known
        return self._device_count

    def step(self) -> list[Point]:
        """Publish the states whose turn it is, and return their points for the store."""
        now = time.monotonic()
        rate = max(len(self._known) / ROUND_S, min(len(self._known), SLOWEST_VISITS_PER_S))
        self._visits_due = min(self._visits_due + rate * (now - self._stepped_at), MOST_PER_STEP)
        self._stepped_at = now
        if self._plans_due():
            self._publish_plans()
        written = []
        for key in list(islice(self._changed, MOST_PER_STEP)):
            del self._changed[key]
            self._shown.pop(key, None)
            written += self._visit(key, now)
            self._tell_home_assistant(key)
        if self._in_gas and self._in_gas_due():
            for key in list(islice(self._in_gas, MOST_PER_STEP)):
                self._publish(self._panel.state(key), unless_as_of=self._in_gas[key])
        if self._visits_due < min(rate * GATHER_S, MOST_PER_STEP):
            return written
        while self._visits_due >= 1 and self._known:
            self._visits_due -= 1
            self._round = self._round or deque(self._known)
            if (key := self._round.popleft()) in self._known:
                written += self._visit(key, now)
        return written

    def _publish_plans(self) -> None:
        plans = {plan.site: plan for plan in self._panel.incidents.estimates.plans()}
        for site in sorted(self._plans.keys() - plans.keys()):
            self._session.publish(topics.plan(site), b"", retain=True)
        for site, plan in plans.items():
            if plan != self._plans.get(site):
                self._session.publish(topics.plan(site), plan.model_dump_json(), retain=True)
        self._plans = plans

    def _tell_home_assistant(self, key: DeviceKey) -> None:
        if instance := self._home_assistant_instance:
            name, alarms = self._panel.state(key).name, self._announcer.latest.get(key, {})
            self._retain(home_assistant.announce(key, name, alarms, instance))

    def _retain(self, messages: Iterable[tuple[str, bytes]]) -> None:
        for topic, payload in messages:
            self._session.publish(topic, payload, retain=True)

    def _visit(self, key: DeviceKey, now: float) -> list[Point]:
        shown_phase, shown_at = self._shown.get(key, (None, -math.inf))
        if now - shown_at < REFRESH_S and shown_phase in {None, self._panel.phase(key)}:
            return []
        state = self._panel.state(key) if is_real(key) else None
        self._shown[key] = state.phase if state else None, now
        wall_ms = now_ms()
        alarms = self._announcer.latest.get(key, {}).values()
        written = [alarm_points.alarm_state(event, wall_ms) for event in alarms]
        if state:
            self._publish(state)
            written += [alarm_points.device_state(state, wall_ms), *baseline_points(state)]
        return written

    def _publish(self, state: DeviceState, *, unless_as_of: int | None = None) -> None:
        key = state.key
        self._in_gas.pop(key, None)
        if not GAS_KINDS.isdisjoint(state.alarms):
            self._in_gas[key] = state.last_reading
        if unless_as_of is None or unless_as_of != state.last_reading:
            self._session.publish(topics.state(key), state.model_dump_json(), qos=0, retain=True)
