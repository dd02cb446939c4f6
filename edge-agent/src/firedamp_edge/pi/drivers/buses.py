"""The Pi's buses, through Blinka. `board` probes the machine, so it is imported on first use."""

import threading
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

            self._bus = busio.I2C(board.SCL, board.SDA)
        return self._bus


@cache
def lock_for(hardware: str) -> threading.Lock:
    """One lock for the sensors that share a chip or a wire."""
    return threading.Lock()
