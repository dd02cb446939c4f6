"""Sensors on threads of their own, so that one that hangs holds up no other."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from firedamp_edge.core.sampling import NoValueError, Sensor

_POLL_S = 0.1
_Answer = Future[dict[str, float]]


class SensorThread:
    """Serves one sensor, or those that share a wire, in the order in which they are asked."""

    def __init__(self) -> None:
        self.polls: list[Callable[[], None]] = []
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="sensor", daemon=True)

    def submit(self, job: Callable[[], None]) -> None:
        if self._thread.ident is None:
            self._thread.start()
        self._jobs.put(job)

    def _serve(self) -> None:
        while True:
            try:
                jobs = [self._jobs.get(timeout=_POLL_S)]
            except Empty:
                jobs = self.polls
            for job in jobs:
                job()


class ThreadedSensor(Sensor):
    """Waits `patience_s` for a value. A slower one joins the next reading, up to `timeout_s`."""

    def __init__(
        self, sensor: Sensor, thread: SensorThread, patience_s: float, timeout_s: float
    ) -> None:
        super().__init__(sensor.channels, sensor.ranges)
        self._sensor = sensor
        self._thread = thread
        self._patience_s = patience_s
        self._timeout_s = timeout_s
        self._answer: _Answer | None = None
        self._late_answer: _Answer | None = None
        self._asked_at = 0.0
        thread.polls.append(self._poll)

    def prepare(self) -> None:
        if self._sensor.wire and self._answer and self._answer.done():
            # Asking again at once keeps the far end of a slow line at the full rate.
            self._late_answer, self._answer = self._answer, None
        if self._answer is None:
            self._answer, self._asked_at = Future(), time.monotonic()
            self._thread.submit(partial(self._fill, self._answer))

    def read(self) -> dict[str, float]:
        answer, late, self._late_answer = self._answer, self._late_answer, None
        assert answer, "prepare comes first"
        wait([answer], max(0, self._asked_at + self._patience_s - time.monotonic()))
        if answer.done():
            self._answer = None
            return answer.result()
        if late:
            return late.result()
        if time.monotonic() - self._asked_at >= self._timeout_s:
            raise self._no_answer()
        return {}

    def _no_answer(self) -> NoValueError:
        return NoValueError(f"no answer within {self._timeout_s:g} s")

    def _fill(self, answer: _Answer) -> None:
        try:
            answer.set_result(self._read_in_time())
        except Exception as error:  # noqa: BLE001  It is raised again on the agent's thread.
            self._recover(error)
            answer.set_exception(error)

    def _read_in_time(self) -> dict[str, float]:
        values = self._sensor.read()
        if time.monotonic() - self._asked_at > self._timeout_s:
            raise self._no_answer()  # Nobody knows when these were measured.
        return values

    def _poll(self) -> None:
        try:
            self._sensor.poll()
        except Exception as error:  # noqa: BLE001  The next read meets it again, and reports it.
            self._recover(error)

    def _recover(self, error: Exception) -> None:
        if not isinstance(error, NoValueError):
            with suppress(Exception):
                self._sensor.reset()
