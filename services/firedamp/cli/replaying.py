"""The work behind `firedamp replay`."""

import logging
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from firedamp.alarms.replay import replay
from firedamp.cli import output_files
from firedamp.cli.progress import progress
from firedamp.detection.config import DetectionConfig
from firedamp.domain.errors import FiredampError
from firedamp.domain.inventory import Inventory
from firedamp.domain.phrases import counted, listed
from firedamp.domain.readings import Readings
from firedamp.domain.setpoints import describe, lacking_limits
from firedamp.domain.text import printable
from firedamp.files.incident_table import incidents_as_csv
from firedamp.files.recording import RecordingOptions, read_recording
from firedamp.reports.replay.tally import Tally
from firedamp.settings import Settings
from firedamp_schemas.alarms import AlarmEvent, Kind
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.plans import SitePlan
from firedamp_schemas.times import to_iso


def run(
    file: Path,
    options: RecordingOptions,
    settings: Settings,
    as_json: bool,
    report: Path | None,
    incidents: Path | None,
) -> None:
    for option, path in (("--report", report), ("--incidents", incidents)):
        if path:
            output_files.check_folder(path)
            if path.exists() and file.exists() and path.samefile(file):
                raise FiredampError(f"{option} would overwrite the recording {file}")
    inventory, tally = options.with_roles(settings.load_inventory()), Tally()
    plans: list[SitePlan] = []
    with progress("Readings") as advance:
        batches = tally.passing(_counted(read_recording(file, options, inventory), advance))
        for event in replay(
            batches, settings.detection, inventory, tally.incidents.extend, plans.extend
        ):
            tally.add(event)
            print(event.model_dump_json() if as_json else _line(event))
    print(
        *(line for plan in plans for line in _coverage(plan)),
        *_summary(tally, inventory, settings.detection),
        sep="\n",
        file=sys.stderr if as_json else sys.stdout,
    )
    if incidents:
        output_files.write(incidents, incidents_as_csv(tally.incidents))
    if report:
        _write_report(report, file, options, settings, inventory, tally)


def _counted(batches: Iterable[Readings], advance: Callable[[int], None]) -> Iterator[Readings]:
    for batch in batches:
        yield batch
        advance(len(batch))


def _line(event: AlarmEvent) -> str:
    what = f"{event.kind} {event.event}"
    return f"{to_iso(event.time)}  {event.key}  {what:15}  {event.severity:8}  {event.summary}"


def _coverage(plan: SitePlan) -> Iterator[str]:
    """The worst covered source comes first."""
    for gas in sorted({gas for each in plan.sources for gas in each.coverage}):
        shares = sorted((each.coverage[gas], each.source) for each in plan.sources)
        listing = ", ".join(f"{printable(source)} {share:.0%}" for share, source in shares)
        yield f"Time in sight for a leak of 1 kg/h of {gas} at {plan.site}: {listing}"


def _summary(tally: Tally, inventory: Inventory, config: DetectionConfig) -> Iterator[str]:
    """Say what was watched, so that no alarms cannot be mistaken for no gas."""
    channels: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for key, names in tally.channels.items():
        for name in names:
            channels[inventory.role(key, name).value][name] = None
    yield (
        f"{counted(tally.readings, 'reading')} from {counted(len(tally.channels), 'device')}, "
        f"{to_iso(tally.first_ms)} to {to_iso(tally.last_ms)}"
    )
    for role, names in channels.items():
        label = "Not watched" if role == "unwatched" else f"Read as {role.replace('_', ' ')}"
        yield f"{label}: {', '.join(names)}"
    yield from _limits_not_in_force(tally, inventory, config)
    alarms = ", ".join(f"{tally.count(kind):,} {kind}" for kind in Kind)
    yield f"Alarms: {alarms}; {counted(len(tally.incidents), 'leak incident')}"


def _limits_not_in_force(
    tally: Tally, inventory: Inventory, config: DetectionConfig
) -> Iterator[str]:
    unlimited: dict[str, None] = {}
    sent: dict[DeviceKey, Iterable[str]] = {}
    for key, names in tally.channels.items():
        described = {
            name: describe(name, inventory.channel(key, name), config.methane_lel_percent)
            for name in names
        }
        unlimited |= dict.fromkeys(lacking_limits(described))
        profile = inventory.device(key)
        sent[profile.key if profile else key] = names
    if unlimited:
        yield f"A dangerous gas with no limits (give its unit or limits): {', '.join(unlimited)}"
    # Listed devices that the recording lacks matter only if it has others, which may be they.
    has_strangers = not sent.keys() <= inventory.devices.keys()
    lost = [
        f"{channel} of {key}"
        for key, profile in inventory.devices.items()
        if key in sent or has_strangers
        for channel in profile.limits_without_channel(sent.get(key, ()))
    ]
    if lost:
        yield f"Limits in the inventory that match nothing in the recording: {listed(lost)}"


def _write_report(
    report: Path,
    file: Path,
    options: RecordingOptions,
    settings: Settings,
    inventory: Inventory,
    tally: Tally,
) -> None:
    from firedamp.reports.replay.page import render

    logging.getLogger("firedamp.files").setLevel(logging.ERROR)  # It has said all that once.
    with progress("Charts", tally.readings) as advance:
        batches = _counted(read_recording(file, options, inventory), advance)
        page = render(file.name, tally, batches, settings.detection, inventory)
    output_files.write(report, page)
