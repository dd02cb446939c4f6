"""Each sensor on a thread of its own, so that one that hangs holds up no other."""

import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from queue import Empty, SimpleQueue

from firedamp_edge.core.sampling import NoValueError, Sensor

_POLL_S = 0.1


class ThreadedSensor(Sensor):
    """Waits `patience_s` for a value. A slower one joins the next reading, up to `timeout_s`."""

    def __init__(self, sensor: Sensor, patience_s: float, timeout_s: float) -> None:
        super().__init__(sensor.channels, sensor.ranges)
        self._sensor = sensor
        self._patience_s = patience_s
        self._timeout_s = timeout_s
        self._requests: SimpleQueue[Future[dict[str, float]]] = SimpleQueue()
        self._answer: Future[dict[str, float]] | None = None
        self._asked_at = 0.0
        self._thread = threading.Thread(target=self._serve, name=self.channels[0], daemon=True)

    def prepare(self) -> None:
        if self._thread.ident is None:
            self._thread.start()
        if self._answer is None:
            self._answer, self._asked_at = Future(), time.monotonic()
            self._requests.put(self._answer)

    def read(self) -> dict[str, float]:
        answer = self._answer
        assert answer, "prepare comes first"
        wait([answer], max(0, self._asked_at + self._patience_s - time.monotonic()))
        if answer.done():
            self._answer = None
            return answer.result()
        if time.monotonic() - self._asked_at >= self._timeout_s:
            raise self._no_answer()
        return {}

    def _no_answer(self) -> NoValueError:
        return NoValueError(f"no answer within {self._timeout_s:g} s")

    def _serve(self) -> None:
        while True:
            try:
                answer = self._requests.get(timeout=_POLL_S)
            except Empty:
                self._poll()
                continue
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
