"""The Pi's buses, through Blinka. `board` probes the machine, so it is imported on first use."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from firedamp_edge.core.options import Options


class I2cDevice:
    """A chip's place on the bus.

    Each gets its own handle, so that a driver which hangs holds no lock that another needs.
    """

    def __init__(self, options: Options, default_address: int) -> None:
        self.address = options.integer("address", default_address, 0x03, 0x77)
        self._bus: Any = None

    @property
    def bus(self) -> Any:
        if self._bus is None:
            import board
            import busio

            with switched_on("I2C"):
                self._bus = busio.I2C(board.SCL, board.SDA)
        return self._bus


@contextmanager
def switched_on(bus: str) -> Iterator[None]:
    """Explain that a new Pi has its buses off.

    Blinka's own error speaks of pins, and names no remedy.
    """
    try:
        yield
    except PermissionError as error:
        raise OSError(
            f"{bus} cannot be opened: add this user to the group {bus.lower()}"
        ) from error
    except (OSError, RuntimeError, ValueError) as error:
        remedy = f"sudo raspi-config nonint do_{bus.lower()} 0"
        raise OSError(f"{bus} cannot be opened; switch it on with `{remedy}`") from error


@cache
def lock_for(hardware: str) -> threading.Lock:
    """One lock for the sensors that share a chip or its bus."""
    return threading.Lock()
