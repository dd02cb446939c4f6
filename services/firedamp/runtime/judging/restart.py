"""Rebuilds the alarm panel from the snapshot, the journal and the records."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable

from firedamp.alarms import snapshot
from firedamp.alarms.devices import is_real
from firedamp.alarms.inputs import Input, decode
from firedamp.alarms.panel import AlarmPanel
from firedamp.alarms.recovery import Recovery
from firedamp.state.journal import Journal
from firedamp.state.records import WHOLE_SITE, Records
from firedamp.store.recall import Recalled
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.names import DeviceKey


def restart(
    panel: AlarmPanel,
    journal: Journal,
    replay: Callable[[Input], None],
    recall: Callable[[], Recalled | None],
) -> set[DeviceKey]:
    """Return the devices whose learned state is lost. `recall` asks the store, if it answers."""
    records = Records(journal.database)
    loaded, unreadable = journal.restore(panel.restore)
    told = _by_device(panel.alarms())
    inputs = journal.judged() - journal.covered()
    has_gap = _replay_journal(journal, replay) < inputs
    lost = {key for key in map(_device_of, unreadable) if key.device != WHOLE_SITE}

    # Without records, as in a new file or the first release's, a whole snapshot with no input after
    # it is the only thing here that says what people were told.
    snapshot_says_all = loaded and not unreadable and not inputs
    recalled = Recalled() if records.are_complete or snapshot_says_all else recall()
    if recalled is None:  # The store does not say either, so the replay has to be believed.
        recalled, told = Recalled(), _by_device(panel.alarms())
    if not (loaded or journal.judged()):  # The file is new, so any device in the store was lost.
        lost.update(filter(is_real, recalled.devices))
    _reinstate_sites(panel.recovery, records, recalled, loaded)

    recorded = {key for key in records.owners() if key.device != WHOLE_SITE}
    lost |= recorded - {*panel.recovery.keys}
    for key in sorted({*panel.recovery.keys, *lost}):
        replayed = not (has_gap or key in lost or key.site in journal.sites_cut_short)
        memory = records.load(key, snapshot.DEVICE) if key in recorded else None
        if memory is None and key in lost:
            memory = recalled.devices.get(key)
        if memory:
            panel.recovery.reinstate(key, memory, replayed=replayed)
        else:
            latest = {event.kind: event for event in [*told[key], *recalled.events(key)]}
            panel.recovery.recall(key, latest.values(), replayed=replayed)
    panel.incidents.align(panel.alarms())
    return set(filter(is_real, lost))


def _replay_journal(journal: Journal, replay: Callable[[Input], None]) -> int:
    """Replay what was judged after the snapshot, and return how many inputs could be read."""
    count = 0
    for _, item in journal.entries(decode, after=journal.covered(), through=journal.judged()):
        replay(item)
        count += 1
    return count


def _reinstate_sites(
    recovery: Recovery, records: Records, recalled: Recalled, loaded: Container[str]
) -> None:
    """The store speaks only for a site of which nothing is known here."""
    for site, memory in recalled.sites.items():
        if site not in loaded and not recovery.site_records(site):
            recovery.reinstate_site(site, memory)
    for key in sorted(records.owners()):
        if key.device == WHOLE_SITE and (of_site := records.load(key, snapshot.SITE)):
            recovery.reinstate_site(key.site, of_site)


def _by_device(events: Iterable[AlarmEvent]) -> defaultdict[DeviceKey, list[AlarmEvent]]:
    grouped = defaultdict(list)
    for event in events:
        grouped[event.key].append(event)
    return grouped


def _device_of(snapshot_key: str) -> DeviceKey:
    """A name that begins with an underscore, such as that of the incidents, is the site's own."""
    site, _, name = snapshot_key.partition("/")
    return DeviceKey(site, WHOLE_SITE if name.startswith("_") else name)
