"""Ports for the broker of `up` and `demo`, which has no logins and so never meets the network."""

import socket
from contextlib import suppress

from firedamp.domain.errors import FiredampError

HOST = "127.0.0.1"


def bind(port: int) -> socket.socket:
    """A socket that holds the port without answering on it. Port 0 takes any free port."""
    holder = socket.socket(proto=socket.IPPROTO_TCP)  # Or asyncio leaves Nagle on.
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        holder.bind((HOST, port))
    except OSError as error:
        holder.close()
        raise FiredampError(
            f"cannot start the embedded broker on port {port}: {error.strerror}; "
            "choose another with --port, or use a running broker with --broker"
        ) from error
    return holder


def allow_many_connections() -> None:
    """The usual limit of 1,024 open files would shut devices out, and then the services' files."""
    with suppress(ImportError, ValueError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 65_536 if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def url_of(holder: socket.socket) -> str:
    return f"mqtt://{HOST}:{holder.getsockname()[1]}"
