"""Runs the web server beside a session that mirrors the broker."""

import ipaddress
import logging
import socket
import threading
from contextlib import ExitStack, closing
from functools import partial

from firedamp.console.mirror import Mirror, filters
from firedamp.console.strays import keep_listening
from firedamp.domain.errors import FiredampError
from firedamp.runtime.health import keep_recording_health
from firedamp.runtime.link import ServiceLink
from firedamp.runtime.service import ServiceContext, background
from firedamp.settings import Settings
from firedamp.settings.console import ConsoleSettings
from firedamp.state.accounts import SHORTEST_PASSWORD, Accounts
from firedamp.state.files import CONSOLE_FILE
from firedamp.store import open_store
from firedamp.store.base import Store

log = logging.getLogger(__name__)

POLL_S = 0.1


def run(settings: Settings, stop: threading.Event) -> None:
    mirror = Mirror(settings.sites)
    with ExitStack() as stack:
        context = stack.enter_context(ServiceContext("console", settings))
        accounts = Accounts(stack.enter_context(context.database(CONSOLE_FILE)))
        listener = stack.enter_context(_listen(settings.console, accounts))
        store = stack.enter_context(closing(open_store(settings)))
        log.info("console at %s", _address(listener))
        serve = partial(_serve, settings, accounts, listener, mirror, store)
        stack.enter_context(background(serve, stop, patience_s=5))
        record = partial(keep_recording_health, context.monitor, store)
        stack.enter_context(background(record, stop, patience_s=1))
        listen = partial(keep_listening, settings.broker_address(), mirror)
        stack.enter_context(background(listen, stop, patience_s=1))
        # A session that outlived the console would queue every device's state while it is away.
        link = ServiceLink(context, settings, filters(settings.sites), persistent=False)
        with link:
            while not stop.is_set():
                mirror.take(link.session.receive(POLL_S))
                mirror.set_connected(link.session.connected)
                if link.heartbeat():
                    mirror.sweep()


def _listen(settings: ConsoleSettings, accounts: Accounts) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(
            settings.host, settings.port, type=socket.SOCK_STREAM
        )[0]
        password = settings.password.get_secret_value() if settings.password else ""
        is_guarded = len(password) >= SHORTEST_PASSWORD or (not password and accounts.exist())
        if not (ipaddress.ip_address(address[0]).is_loopback or is_guarded):
            raise FiredampError(
                f"the console needs a password of at least {SHORTEST_PASSWORD} characters to "
                f"listen on {settings.host}: set FIREDAMP_CONSOLE__PASSWORD, "
                "or leave it unset and run `firedamp account add`"
            )
        listener = socket.create_server(address, family=family)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise FiredampError(
            f"cannot serve the console on {settings.host}:{settings.port}: {cause}; "
            "set another console.host or console.port"
        ) from error
    # Connections inherit this. Without it, each page waits 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _serve(
    settings: Settings,
    accounts: Accounts,
    listener: socket.socket,
    mirror: Mirror,
    store: Store,
    stop: threading.Event,
) -> None:
    # Loaded here, so that the services which share a process with this one start without them.
    import uvicorn

    from firedamp.console.access import Gate
    from firedamp.console.app import create_app
    from firedamp.console.backend import Backend
    from firedamp.console.history import History

    class Server(uvicorn.Server):
        async def on_tick(self, counter: int) -> bool:
            return await super().on_tick(counter) or stop.is_set()

    on_loopback = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    gate = Gate(settings.console, accounts, on_loopback=on_loopback)
    config = uvicorn.Config(
        create_app(Backend(settings, gate, mirror, History(store))),
        ws="none",
        lifespan="off",
        log_config=None,
        log_level=logging.ERROR,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    Server(config).run([listener])
