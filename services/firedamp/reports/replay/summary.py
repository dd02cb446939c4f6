"""The lines that `replay` ends with: what was watched, what was not, and what was found."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import Inventory
from firedamp.domain.phrases import counted, listed
from firedamp.domain.setpoints import describe, lacking_limits
from firedamp.domain.text import printable
from firedamp.reports.replay.tally import Tally
from firedamp_schemas.alarms import Kind
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.plans import SitePlan
from firedamp_schemas.times import to_iso


def summary_lines(tally: Tally, inventory: Inventory, config: DetectionConfig) -> Iterator[str]:
    """Say what was watched, so that a lack of alarms cannot be mistaken for a lack of gas."""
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
    # A listed device that is missing matters only if the recording has unlisted ones, which may be
    # it under another name.
    has_strangers = not sent.keys() <= inventory.devices.keys()
    lost = [
        f"{channel} of {key}"
        for key, profile in inventory.devices.items()
        if key in sent or has_strangers
        for channel in profile.limits_without_channel(sent.get(key, ()))
    ]
    if lost:
        yield f"Limits in the inventory that match nothing in the recording: {listed(lost)}"


def coverage_lines(plan: SitePlan) -> Iterator[str]:
    """The worst covered source comes first."""
    for gas in sorted({gas for each in plan.sources for gas in each.coverage}):
        shares = sorted((each.coverage[gas], each.source) for each in plan.sources)
        listing = ", ".join(f"{printable(source)} {share:.0%}" for share, source in shares)
        yield f"Time in sight for a leak of 1 kg/h of {gas} at {plan.site}: {listing}"
