"""Topic names. Pass `ANY` for a site, device or kind to get a subscription filter."""

from collections.abc import Sequence

from firedamp_schemas.names import SERVICES_SITE, DeviceKey

ROOT = "firedamp"
ANY = "+"
ANY_DEVICE = DeviceKey(ANY, ANY)


def _device_topic(key: DeviceKey, leaf: str) -> str:
    return f"{ROOT}/{key.site}/{key.device}/{leaf}"


def readings(key: DeviceKey) -> str:
    return _device_topic(key, "readings")


def status(key: DeviceKey) -> str:
    return _device_topic(key, "status")


def receipt(key: DeviceKey) -> str:
    return _device_topic(key, "receipt")


def alarm(key: DeviceKey, kind: str) -> str:
    return _device_topic(key, f"alarms/{kind}")


def state(key: DeviceKey) -> str:
    return _device_topic(key, "state")


def commands(key: DeviceKey) -> str:
    return _device_topic(key, "commands")


def results(key: DeviceKey) -> str:
    return _device_topic(key, "results")


def signatures(site: str) -> str:
    return f"{ROOT}/{site}/signatures"


def plan(site: str) -> str:
    return f"{ROOT}/{site}/plan"


def incident(site: str, incident_id: str) -> str:
    return _device_topic(DeviceKey(site, "_incidents"), incident_id)


def health(instance: str) -> str:
    return _device_topic(DeviceKey(SERVICES_SITE, instance), "health")


def devices_of(sites: Sequence[str]) -> list[DeviceKey]:
    """Wildcard keys that cover the given sites, or every site if none is given."""
    return [DeviceKey(site, ANY) for site in sites] or [ANY_DEVICE]


def parse(topic: str) -> tuple[DeviceKey, str] | None:
    """Split a device's topic into its key and the rest; None for any other topic."""
    match topic.split("/", 3):
        case [root, site, device, leaf] if root == ROOT:
            return DeviceKey(site, device), leaf
        case _:
            return None
