"""Gives each discovered device its site: the inventory's, and never one shared with a namesake."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from firedamp.domain.inventory import Inventory
from firedamp.domain.text import fit_name, plain_spelling
from firedamp.operations.discovery.proposal import Proposal
from firedamp.payloads.sources import DEFAULT_SITE

_LONGEST_SITE = 100


def place_devices(proposals: list[Proposal], inventory: Inventory, served: Sequence[str]) -> None:
    """`served` is the `sites` setting, outside which the services read nothing."""
    listed_at = defaultdict(list)
    for key in inventory.devices:
        listed_at[plain_spelling(key.device)].append(key.site)
    known = sorted({*served, *(key.site for key in inventory.devices)})
    placeable = [one for one in proposals if "{site}" not in one.settings.get("topic", "")]
    for proposal in placeable:
        _place(proposal, listed_at, known)

    uses = Counter(one.placed(key) for one in proposals for key in one.gas_devices)
    for proposal in placeable:
        shared = [key for key in map(proposal.placed, proposal.gas_devices) if uses[key] > 1]
        if shared and (served or any(map(inventory.device, shared))):
            proposal.doubt = f"other topics also have a device {shared[0]}; give each its `site`"
        elif shared:
            site = fit_name("-".join(_fixed_levels(proposal)))[:_LONGEST_SITE].strip()
            site = site or proposal.settings["format"]
            proposal.sites = {key.device: site for key in proposal.devices}


def _place(proposal: Proposal, listed_at: dict[str, list[str]], known: list[str]) -> None:
    levels = set(map(plain_spelling, _fixed_levels(proposal)))
    in_topic = [site for site in known if plain_spelling(site) in levels]
    sites = {}
    for key in proposal.devices:
        listed = listed_at.get(plain_spelling(key.device), [])
        listed = [site for site in listed if site in in_topic] or listed
        if len(listed) == 1 and (listed[0] in in_topic or not in_topic):
            sites[key.device] = listed[0]
        elif len(listed) > 1 and not in_topic:
            proposal.doubt = f"the inventory has a {key.device} at several sites; give its `site`"
    # A device that is not listed most likely stands where its fellows do.
    likely = (each for each in (in_topic, list(set(sites.values())), known) if len(each) == 1)
    usual = next(likely, [DEFAULT_SITE])[0]
    placed = {key.device: sites.get(key.device, usual) for key in proposal.devices}
    proposal.sites = {device: site for device, site in placed.items() if site != DEFAULT_SITE}


def _fixed_levels(proposal: Proposal) -> list[str]:
    levels = proposal.settings.get("topic", "").split("/")
    return [level for level in levels if level and level != "+" and "{" not in level]
