"""Ports for the broker of `up` and `demo`, which has no logins and so never meets the network."""

import socket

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


def url_of(holder: socket.socket) -> str:
    return f"mqtt://{HOST}:{holder.getsockname()[1]}"
