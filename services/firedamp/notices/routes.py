"""Checks that each target's sites and zones match something, since a typo would silence it."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches

from firedamp.domain.inventory import Inventory
from firedamp.settings.notifications import Route
from firedamp_schemas.alarms import Kind
from firedamp_schemas.names import SERVICES_SITE


def unmatched_zones(routes: Mapping[str, Route], inventory: Inventory) -> Iterator[str]:
    """A sentence for each zone that no device is in. Only the inventory gives zones."""
    for name, route in routes.items():
        devices = inventory.devices.values()
        zones = {
            one.zone for one in devices if one.zone and one.site in (route.sites or [one.site])
        }
        where = " of its sites" if route.sites else ""
        for zone in route.zones:
            if zone not in zones:
                yield (
                    f"the target {name!r} asks for the zone {zone!r}, which no listed device"
                    f"{where} is in{_hint(zone, zones)}"
                )


def unmatched_sites(routes: Mapping[str, Route], sites: Collection[str]) -> Iterator[str]:
    for name, route in routes.items():
        for site in route.sites:
            if site not in sites and site != SERVICES_SITE:
                yield (
                    f"the target {name!r} asks for the site {site!r}, which has no device"
                    f"{_hint(site, sites)}"
                )


def unheard_devices(routes: Mapping[str, Route], inventory: Inventory) -> list[str]:
    """The listed devices whose leaks or limits no target takes."""
    return [
        str(key)
        for key, device in inventory.devices.items()
        if not all(
            any(route.takes(kind, key.site, device.zone) for route in routes.values())
            for kind in (Kind.LEAK, Kind.LIMIT)
        )
    ]


def _hint(name: str, known: Collection[str]) -> str:
    by_lower_case = {each.casefold(): each for each in known}
    close = get_close_matches(name.casefold(), by_lower_case, n=1)
    return f" (did you mean {by_lower_case[close[0]]!r}?)" if close else ""
