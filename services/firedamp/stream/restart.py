"""Rebuilds the alarm panel from the snapshot, the journal and the records."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from firedamp.alarms import snapshot
from firedamp.alarms.devices import is_real
from firedamp.alarms.panel import AlarmPanel
from firedamp.state.journal import Journal
from firedamp.state.records import WHOLE_SITE, Records
from firedamp.stream.inputs import Input, decode
from firedamp.stream.recall import Recalled
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.names import DeviceKey


def restart(
    panel: AlarmPanel,
    journal: Journal,
    replay: Callable[[Input], None],
    recall: Callable[[], Recalled | None],
) -> set[DeviceKey]:
    """Return the devices whose learned state is lost. `recall` asks the store, if it answers."""
    records, recovery = Records(journal.database), panel.recovery
    loaded, unreadable = journal.restore(panel.restore)
    told = _by_device(panel.alarms())
    first, last, replayed = journal.covered(), journal.judged(), 0
    for _, item in journal.entries(decode, after=first, through=last):
        replay(item)
        replayed += 1

    lost = {key for key in map(_device_of, unreadable) if key.device != WHOLE_SITE}
    in_doubt = not records.are_complete and (last > first or not loaded or unreadable)
    recalled = recall() if in_doubt else Recalled()
    if recalled is None:  # Nothing says what people were told, so the replay has to be believed.
        recalled, told = Recalled(), _by_device(panel.alarms())
    if not (loaded or last):
        lost.update(filter(is_real, recalled.devices))

    for site, names in recalled.sites.items():
        if site not in loaded and not recovery.site_records(site):
            recovery.reinstate_site(site, names)
    recorded = set(records.keys())
    for key in sorted(key for key in recorded if key.device == WHOLE_SITE):
        if of_site := records.load(key, snapshot.SITE):
            recovery.reinstate_site(key.site, of_site)
    devices = {key for key in recorded if key.device != WHOLE_SITE}
    lost |= devices - {*recovery.keys}
    for key in sorted({*recovery.keys, *devices, *lost}):
        whole = replayed == last - first and key not in lost
        whole &= key.site not in journal.sites_cut_short
        memory = records.load(key, snapshot.DEVICE) if key in recorded else None
        if memory := memory or (recalled.devices.get(key) if key in lost else None):
            recovery.reinstate(key, memory, replayed=whole)
        else:
            latest = {event.kind: event for event in [*told[key], *recalled.events(key)]}
            recovery.recall(key, latest.values(), replayed=whole)
    panel.incidents.align(panel.alarms())
    return set(filter(is_real, lost))


def _by_device(events: Iterable[AlarmEvent]) -> defaultdict[DeviceKey, list[AlarmEvent]]:
    grouped = defaultdict(list)
    for event in events:
        grouped[event.key].append(event)
    return grouped


def _device_of(snapshot_key: str) -> DeviceKey:
    """Other things are saved under names that begin with an underscore."""
    site, _, name = snapshot_key.partition("/")
    return DeviceKey(site, WHOLE_SITE if name.startswith("_") else name)
