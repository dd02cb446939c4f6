"""When a message was sent, for readings whose own time is missing or of no use.

Usually that is when it arrived. Messages that waited somewhere arrive all at once, though, and
would turn half a minute of gas into a few milliseconds. They are spread out again at the pace
that their topic usually keeps.
"""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Sequence

from firedamp.domain.messages import Message
from firedamp.payloads.memory import DecoderMemory
from firedamp_schemas.times import MINUTE_MS

_ASSUMED_INTERVAL_MS = 1_000
_GAPS_KEPT = 9
_SHORTEST_RUSH = 3
_TOPICS_KEPT = 200_000


class Pace:
    """The rhythm of one topic."""

    def __init__(self, last_ms: int = 0, interval_ms: int = 0) -> None:
        self.last_ms = last_ms
        self.interval_ms = interval_ms
        """0 until two messages have come in their own time."""
        self._gaps = deque([interval_ms] if interval_ms else [], _GAPS_KEPT)
        self._last_was_prompt = False

    def sent_times(self, messages: Sequence[Message]) -> list[int]:
        """Estimate the times of the topic's next messages. None lies after its arrival."""
        end_ms = messages[-1].arrival_ms
        rushed = self._came_in_a_rush(len(messages), end_ms)
        times = []
        for position, message in enumerate(messages):
            left = len(messages) - position
            if message.waiting_since_ms:
                sent_ms = self._next_in_queue(message.waiting_since_ms, end_ms, left)
            elif rushed:
                sent_ms = end_ms - (left - 1) * self._step(self.last_ms, end_ms, left)
            else:
                sent_ms = message.arrival_ms
            is_prompt = not (message.waiting_since_ms or rushed)
            times.append(self.note(min(sent_ms, message.arrival_ms), is_prompt))
        return times

    def note(self, sent_ms: int, is_prompt: bool) -> int:
        """Only a gap between two messages that did not wait shows the topic's interval."""
        if is_prompt and self._last_was_prompt and sent_ms > self.last_ms:
            self._gaps.append(sent_ms - self.last_ms)
            self.interval_ms = sorted(self._gaps)[(len(self._gaps) - 1) // 2]
        self.last_ms, self._last_was_prompt = sent_ms, is_prompt
        return sent_ms

    def _came_in_a_rush(self, count: int, end_ms: int) -> bool:
        """Whether a steady topic fell silent, and then sent about as much as it had missed.

        That is a link that stalled. A device that reports only changes has bursts of its own.
        """
        if count < _SHORTEST_RUSH or end_ms - self.last_ms < 0.75 * count * self.interval_ms:
            return False
        if len(self._gaps) < _SHORTEST_RUSH:  # As after a restart. A short pace cannot be far out.
            return 0 < self.interval_ms <= MINUTE_MS
        gaps, quarter = sorted(self._gaps), len(self._gaps) // 4
        return gaps[-1 - quarter] <= 2 * gaps[quarter]

    def _next_in_queue(self, waiting_since_ms: int, end_ms: int, left: int) -> int:
        """Count on from the last message, because more of the queue may follow in other batches."""
        if not self.interval_ms:
            start_ms = max(self.last_ms, waiting_since_ms)
            return end_ms - (left - 1) * self._step(start_ms, end_ms, left)
        start_ms = max(self.last_ms, waiting_since_ms - self.interval_ms)
        return start_ms + self._step(start_ms, end_ms, left)

    def _step(self, start_ms: int, end_ms: int, count: int) -> int:
        return max(0, min(self.interval_ms or _ASSUMED_INTERVAL_MS, (end_ms - start_ms) // count))


class Pacer:
    """Follows only the topics that it is asked about, so devices with good clocks cost nothing."""

    def __init__(self, memory: DecoderMemory) -> None:
        self._memory = memory
        self._paces: OrderedDict[str, Pace] = OrderedDict()
        self.begin([])

    def begin(self, batch: Sequence[Message]) -> None:
        self._batch = batch
        self._by_topic: defaultdict[str, list[Message]] = defaultdict(list)
        self._sent_ms: dict[int, int] = {}

    def sent_ms(self, message: Message) -> int:
        """The likely time of a message of the present batch."""
        if (sent_ms := self._sent_ms.get(id(message))) is not None:
            return sent_ms
        if not self._by_topic:
            for each in self._batch:
                self._by_topic[each.topic].append(each)
        topic = message.topic
        pace, messages = self._paces.get(topic) or self._new_pace(topic), self._by_topic[topic]
        if len(messages) == 1 and not message.waiting_since_ms:  # As nearly all are.
            self._sent_ms[id(message)] = pace.note(message.arrival_ms, is_prompt=True)
        else:
            self._sent_ms.update(zip(map(id, messages), pace.sent_times(messages), strict=True))
        self._memory.remember_pace(topic, pace.last_ms, pace.interval_ms)
        return self._sent_ms[id(message)]

    def _new_pace(self, topic: str) -> Pace:
        if len(self._paces) >= _TOPICS_KEPT:
            self._paces.popitem(last=False)
        pace = self._paces[topic] = Pace(*self._memory.recall_pace(topic) or ())
        return pace
