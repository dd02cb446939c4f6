"""Gets one target's notices to it, in order where it can, and past any that it refuses.

Apprise does not say why a message failed. A target that is down takes nothing, whereas one that
refuses a message takes others, so trying the others tells the two apart.
"""

import time
from collections.abc import Callable, Iterator

from firedamp.notices.wording import Letter, Notice, write_letter, write_stub

MAX_SINGLE_LETTERS = 3
FIRST_RETRY_S = 1.0
LONGEST_RETRY_S = 60.0
REFUSED_AFTER_S = 30.0
"""A notice that has failed for this long is also tried as a stub, without its text."""

Batch = dict[str, Notice]


class Courier:
    def __init__(
        self,
        send: Callable[[Letter], bool],
        on_sent: Callable[[Batch], None],
        console_url: str | None,
    ) -> None:
        self.failed_rounds = 0
        self._send, self._on_sent, self._console_url = send, on_sent, console_url
        self._failing_since: dict[str, float] = {}
        self._tried_at = 0.0

    def is_due(self, waiting: Batch) -> bool:
        """Whether it is time to try.

        A new notice does not wait out the pause after older ones failed.
        """
        if not (waiting and self.failed_rounds):
            return bool(waiting)
        doublings = min(self.failed_rounds - 1, 16) * (waiting.keys() <= self._failing_since.keys())
        pause_s = min(FIRST_RETRY_S * 2**doublings, LONGEST_RETRY_S)
        return time.monotonic() >= self._tried_at + pause_s

    def deliver(self, waiting: Batch) -> None:
        """Try everything that waits, once."""
        failed: Batch = {}
        for batch in list(self._batches(waiting)):
            failed |= self._deliver_batch(batch)
        self._tried_at = now = time.monotonic()
        self._failing_since = {key: self._failing_since.get(key, now) for key in failed}
        self.failed_rounds = self.failed_rounds + 1 if failed else 0

    def _batches(self, waiting: Batch) -> Iterator[Batch]:
        """Gas goes first, and a flood becomes one digest."""
        for urgent in (True, False):
            alike = {key: notice for key, notice in waiting.items() if notice.urgent is urgent}
            if len(alike) <= MAX_SINGLE_LETTERS:
                yield from ({key: notice} for key, notice in alike.items())
            else:
                yield alike

    def _deliver_batch(self, batch: Batch) -> Batch:
        """Return the notices that did not get through."""
        if self._try(batch):
            return {}
        keys = list(batch)
        # If the target takes one notice of a digest, it objects to another: find that by halving.
        fresh = [key for key in keys if key not in self._failing_since] or keys
        probe = fresh[-1 - self.failed_rounds % len(fresh)]
        if len(keys) > 1 and self._try({probe: batch[probe]}):
            return self._halve({key: notice for key, notice in batch.items() if key != probe})
        return self._try_stub(batch)

    def _halve(self, batch: Batch) -> Batch:
        if self._try(batch):
            return {}
        if len(batch) == 1:
            return self._try_stub(batch)
        items, middle = list(batch.items()), len(batch) // 2
        return self._halve(dict(items[:middle])) | self._halve(dict(items[middle:]))

    def _try_stub(self, batch: Batch) -> Batch:
        now = time.monotonic()
        if any(now - self._failing_since.get(key, now) <= REFUSED_AFTER_S for key in batch):
            return batch
        if not self._send(write_stub(list(batch.values()), self._console_url)):
            return batch
        if not self._try(batch):  # The target may only just have come back.
            self._on_sent(batch)
        return {}

    def _try(self, batch: Batch) -> bool:
        if sent := self._send(write_letter(list(batch.values()), self._console_url)):
            self._on_sent(batch)
        return sent
