"""Whether alarms would reach someone."""

from collections.abc import Iterator
from contextlib import suppress

from firedamp.bus.requests import read_retained
from firedamp.domain.errors import FiredampError
from firedamp.domain.phrases import counted
from firedamp.notices.routes import unheard_devices, unmatched_sites, unmatched_zones
from firedamp.operations.doctor.diagnosis import Diagnosis, fail, ok, warn
from firedamp.settings import Settings
from firedamp_schemas import topics
from firedamp_schemas.alarms import Kind
from firedamp_schemas.names import SERVICES_SITE

_SUBJECT = "notices"
_MEND = "correct the target's `sites` and `zones`, or list the devices in the inventory"


def check_notices(settings: Settings) -> Iterator[Diagnosis]:
    routes = settings.notifications.routes()
    if not routes:
        yield warn(
            _SUBJECT,
            "none is configured here, so stream tells nobody of an alarm",
            "set FIREDAMP_NOTIFICATIONS__URL",
        )
        return
    try:
        # A target may serve sites that another process watches.
        inventory = settings.model_copy(update={"sites": []}).load_inventory()
    except FiredampError as error:
        yield fail(_SUBJECT, f"their routes cannot be checked: {error}", "mend the inventory")
        return
    problems = [fail(_SUBJECT, each, _MEND) for each in unmatched_zones(routes, inventory)]
    sites = {*settings.sites, *(key.site for key in inventory.devices)}
    if any(unmatched_sites(routes, sites)):
        sites |= _reporting_sites(settings)
        verdict = fail if sites else warn  # A new deployment has no device at all yet.
        problems += [verdict(_SUBJECT, each, _MEND) for each in unmatched_sites(routes, sites)]
    if unheard := unheard_devices(routes, inventory):
        count = counted(len(unheard), "device")
        observation = f"no target takes the leaks and limits of {count}, such as {unheard[0]}"
        problems.append(warn(_SUBJECT, observation, "add a target for them, or widen one"))
    if not any(route.takes(Kind.FAULT, SERVICES_SITE, None) for route in routes.values()):
        observation = "no target takes the faults of Firedamp's own services"
        problems.append(warn(_SUBJECT, observation, "keep one that has no `sites` or `zones`"))
    yield from problems or [ok(_SUBJECT, f"{counted(len(routes), 'target')}, with sound routes")]


def _reporting_sites(settings: Settings) -> set[str]:
    with suppress(FiredampError):  # The broker has a check of its own.
        states = read_retained(settings.broker_address(), [topics.state(topics.ANY_DEVICE)])
        return {topic.split("/")[1] for topic in states}
    return set()
