"""Finds entries in the journal, newest first."""

from dataclasses import dataclass
from typing import Literal

from firedamp.domain.time import ALL_TIME, Span, now_ms
from firedamp.store.base import Store
from firedamp.store.journal import JournalEntry, read_journal
from firedamp_schemas.alarms import Kind
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import DAY_MS, HOUR_MS, MINUTE_MS

JOURNAL_LENGTH = 100
_LOOKBACKS_MS = (MINUTE_MS, HOUR_MS, DAY_MS, 7 * DAY_MS, 30 * DAY_MS, 120 * DAY_MS)

Show = Literal["", "raised", "actions", "refused"]


@dataclass(frozen=True)
class JournalSearch:
    """Whatever is empty matches everything."""

    span: Span = ALL_TIME
    site: str = ""
    device: str = ""
    kind: Kind | None = None
    show: Show = ""
    words: tuple[tuple[str, frozenset[DeviceKey]], ...] = ()
    """The words to find, each with the devices whose present name or zone contains it."""
    served: tuple[str, ...] = ()
    """The sites that the reader may see."""

    def matches(self, entry: JournalEntry) -> bool:
        if self.served and entry.site not in self.served:
            return False
        shown = {
            "": True,
            "raised": entry.what in {"raised", "escalated"},
            "actions": entry.is_command,
            "refused": entry.refused,
        }
        if entry.repeats_a_command or not shown[self.show] or self.kind not in {None, entry.kind}:
            return False
        key = DeviceKey(entry.site, entry.device)
        parts = *key, entry.name, entry.what, entry.summary, entry.kind, entry.severity
        text = " ".join(filter(None, (*parts, entry.author, entry.reason))).casefold()
        return all(word in text or key in devices for word, devices in self.words)


def read_latest_entries(store: Store, search: JournalSearch) -> list[JournalEntry]:
    """Reads further and further back, so that a long history costs only its latest part."""
    tags = {tag: name for tag, name in (("site", search.site), ("device", search.device)) if name}
    first_ms, end_ms = search.span
    latest_ms = min(end_ms, now_ms())
    entries: list[JournalEntry] = []
    for start_ms in (*(max(latest_ms - back, first_ms) for back in _LOOKBACKS_MS), first_ms):
        if start_ms < end_ms and len(entries) < JOURNAL_LENGTH:
            entries += filter(search.matches, read_journal(store, Span(start_ms, end_ms), tags))
            end_ms = start_ms
    entries.sort(key=lambda entry: -entry.time)
    # The next page starts before this one's last time, so it must hold all of that time.
    oldest = entries[:JOURNAL_LENGTH][-1].time if entries else 0
    return [entry for entry in entries if entry.time >= oldest]
