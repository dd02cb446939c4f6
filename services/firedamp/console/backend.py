"""What the pages and the API draw on, as FastAPI dependencies."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from firedamp.console.access import Gate
from firedamp.console.history import History
from firedamp.console.mirror import Mirror, MirrorView
from firedamp.settings import Settings
from firedamp_schemas.names import SERVICES_SITE, DeviceKey
from firedamp_schemas.state import DeviceState


@dataclass(frozen=True)
class Backend:
    settings: Settings
    gate: Gate
    mirror: Mirror
    history: History

    @property
    def sites(self) -> tuple[str, ...]:
        """The sites whose records this console's users may see and add to. Empty means all."""
        return (*self.settings.sites, SERVICES_SITE) if self.settings.sites else ()

    def serves(self, site: str) -> bool:
        return not self.sites or site in self.sites

    def require_site(self, site: str) -> None:
        if not self.serves(site):
            raise HTTPException(HTTPStatus.NOT_FOUND, f"This console does not serve {site}.")

    def sites_for(self, chosen: str) -> tuple[str, ...]:
        """The site that a form has chosen, or else all that the settings name."""
        if not chosen:
            return tuple(self.settings.sites)
        self.require_site(chosen)
        return (chosen,)


# These are coroutines so that FastAPI runs them at once, and not behind waiting commands.
async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


TheBackend = Annotated[Backend, Depends(_backend)]


async def operator(request: Request, backend: TheBackend) -> str:
    """The name for the journal. This is also what keeps out strangers, and stops viewers acting."""
    return (await backend.gate.admit(request)).name


async def _snapshot(backend: TheBackend) -> MirrorView:
    return backend.mirror.snapshot()


Operator = Annotated[str, Depends(operator)]
Now = Annotated[MirrorView, Depends(_snapshot)]


async def _device(site: str, device: str, now: Now) -> DeviceState:
    if state := now.devices.get(DeviceKey(site, device)):
        return state
    raise HTTPException(HTTPStatus.NOT_FOUND, f"No device {site}/{device} is known.")


TheDevice = Annotated[DeviceState, Depends(_device)]
