"""A Modbus connection that many heads share, and on which a dead one wastes little time."""

import time
from collections import Counter
from collections.abc import Callable

from pymodbus.client import ModbusBaseSyncClient
from pymodbus.exceptions import ModbusException, ModbusIOException

from firedamp_edge.core.sampling import NoValueError

READERS = {
    "holding": "read_holding_registers",
    "input": "read_input_registers",
    "coil": "read_coils",
    "discrete": "read_discrete_inputs",
}
_NO_REPLY_BEHIND_A_CONVERTER = 0x0B
"""The exception with which a TCP-to-serial converter reports its own time-out."""
_MISSES_TO_BE_DEAD = 3
_SHARE_FOR_THE_DEAD = 0.1


class DeadUnits:
    """Decides when to ask a unit that does not reply. Each try costs the line a whole time-out.

    The dead take turns, so that however many they are, they get a tenth of the line's time.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.units: set[int] = set()
        self._clock = clock
        self._misses: Counter[int] = Counter()
        self._turn_at: dict[int, float] = {}

    def may_ask(self, unit: int) -> bool:
        return unit not in self._turn_at or self._clock() >= self._turn_at[unit]

    def replied(self, unit: int) -> None:
        self._misses.pop(unit, None)
        self._turn_at.pop(unit, None)

    def missed(self, unit: int, waited_s: float) -> None:
        self._misses[unit] += 1
        if self._misses.keys() == self.units:
            # With all heads dead, the tries hold up nobody, and all will return at once when the
            # power does.
            self._turn_at.clear()
        elif self._misses[unit] >= _MISSES_TO_BE_DEAD:
            last_turn_at = max([self._clock(), *self._turn_at.values()])
            self._turn_at[unit] = last_turn_at + waited_s / _SHARE_FOR_THE_DEAD


class ModbusLine:
    """It is used from one thread."""

    def __init__(self, name: str, client: ModbusBaseSyncClient) -> None:
        self.name = name
        self.client = client
        self.dead = DeadUnits()

    def fetch(self, unit: int, table: str, register: int, count: int = 1) -> list[int]:
        silent = TimeoutError(f"unit {unit} on {self.name} is silent")
        if not self.dead.may_ask(unit):
            raise silent
        asked_at = time.monotonic()
        try:
            if not self.client.connect():
                raise ConnectionError("it cannot be opened")
            reply = getattr(self.client, READERS[table])(register, count=count, device_id=unit)
        except (OSError, ModbusException) as error:
            self.client.close()  # A late reply must not be taken for the next request's.
            if not isinstance(error, ModbusIOException):
                raise ConnectionError(f"no connection to {self.name}: {error}") from error
            reply = None
        code = reply.exception_code if reply is not None and reply.isError() else None
        if reply is None or code == _NO_REPLY_BEHIND_A_CONVERTER:
            self.dead.missed(unit, time.monotonic() - asked_at)
            raise silent
        self.dead.replied(unit)
        if code is not None:
            raise NoValueError(f"unit {unit} refuses {table} {register} (exception {code})")
        return [int(word) for word in reply.registers or reply.bits]
