"""Topic patterns: MQTT filters whose wildcards can have names, such as `tele/{device}/SENSOR`."""

import re
from collections.abc import Iterable
from itertools import zip_longest

_PLACEHOLDER = re.compile(r"\{(site|device|channel)(\.\.\.)?\}")


class TopicPattern:
    """`{device}` stands for one level, and a final `{device...}` for all the remaining ones.

    >>> pattern = TopicPattern("{device}/sensor/{channel}/state")
    >>> pattern.filter
    '+/sensor/+/state'
    >>> pattern.match("attic/sensor/co2/state")
    {'device': 'attic', 'channel': 'co2'}
    """

    def __init__(self, text: str) -> None:
        self.names: list[str] = []
        filters, expressions = zip(*map(self._translate, text.split("/")), strict=True)
        if not text or "#" in filters[:-1]:
            raise ValueError(f"the topic {text!r} is empty, or goes on after its `#` or `...`")
        if len(set(self.names)) < len(self.names):
            raise ValueError(f"the topic {text!r} has the same placeholder twice")
        self.filter = "/".join(filters)
        self._expression = re.compile("/".join(expressions), re.DOTALL)

    def _translate(self, level: str) -> tuple[str, str]:
        """One level, as part of a filter and as part of a regular expression."""
        if placeholder := _PLACEHOLDER.fullmatch(level):
            name, takes_rest = placeholder.groups()
            self.names.append(name)
            return ("#", f"(?P<{name}>.+)") if takes_rest else ("+", f"(?P<{name}>[^/]*)")
        if level in {"+", "#"}:
            return level, "[^/]*" if level == "+" else ".*"
        if re.search(r"[{}+#\x00]", level):
            raise ValueError(
                f"the topic level {level!r} must be plain text, +, #, "
                "{site}, {device} or {channel}"
            )
        return level, re.escape(level)

    def match(self, topic: str) -> dict[str, str] | None:
        found = self._expression.fullmatch(topic)
        return found.groupdict() if found else None


def without_overlap(filters: Iterable[str]) -> list[str]:
    """Merge filters that overlap, since a broker may send a copy of a message for each.

    `+/status` and `zigbee2mqtt/#` stay apart: what covers both is all of the broker's traffic.
    """
    merged: list[str] = []
    for candidate in filters:
        widest = candidate
        while overlapping := next((other for other in merged if _merges(widest, other)), None):
            merged.remove(overlapping)
            widest = _cover(widest, overlapping)
        merged.append(widest)
    return merged


def _merges(first: str, second: str) -> bool:
    same_root = first.partition("/")[0] == second.partition("/")[0]
    return _overlap(first, second) and (same_root or _cover(first, second) in (first, second))


def _overlap(first: str, second: str) -> bool:
    for one, other in zip_longest(first.split("/"), second.split("/")):
        if "#" in (one, other):
            return True
        if one is None or other is None or (one != other and "+" not in (one, other)):
            return False
    return True


def _cover(first: str, second: str) -> str:
    """The narrowest filter that covers two overlapping ones."""
    levels: list[str] = []
    for one, other in zip_longest(first.split("/"), second.split("/")):
        if "#" in (one, other):
            return "/".join([*levels, "#"])
        levels.append(one if one == other else "+")
    return "/".join(levels)
