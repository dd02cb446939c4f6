"""One value from a Modbus gas head, with the status flags that say whether to believe it."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from pymodbus.client import ModbusBaseSyncClient, ModbusSerialClient, ModbusTcpClient
from pymodbus.exceptions import ModbusException, ModbusIOException

from firedamp_edge.core.options import Options
from firedamp_edge.core.sampling import NoValueError, Sensor
from firedamp_edge.pi.drivers.buses import lock_for

_READERS = {
    "holding": "read_holding_registers",
    "input": "read_input_registers",
    "coil": "read_coils",
    "discrete": "read_discrete_inputs",
}
_TYPES = ("int16", "uint16", "int32", "uint32", "float32")
_MEANINGS = {
    "over_range": "the head is over its range",
    "fault": "the head reports a fault",
    "starting": "the head is starting",
    "inhibited": "the head is inhibited or being calibrated",
}


@dataclass(frozen=True)
class _Flag:
    table: str
    register: int
    mask: int
    means: str


class _Modbus(Sensor):
    def __init__(self, options: Options, client: ModbusBaseSyncClient, line: str) -> None:
        channel = options.text("channel")
        super().__init__([channel], {channel: options.span("range")} if "range" in options else {})
        self._client = client
        self._line = line
        self._lock = lock_for(line)
        self._unit = options.integer("unit", 1, high=255)
        self._table = options.choice("table", ("holding", "input"), "holding")
        self._register = options.integer("register")
        self._type = client.DATATYPE[options.choice("type", _TYPES, "int16").upper()]
        self._word_order: Any = options.choice("word_order", ("big", "little"), "big")
        self._scale = options.number("scale", 1)
        self._offset = options.number("offset", 0)
        self._flags = [
            _Flag(
                flag.choice("table", _READERS, self._table),
                flag.integer("register"),
                flag.integer("mask", 0xFFFF, low=1),
                flag.choice("means", _MEANINGS),
            )
            for flag in options.tables("flags")
        ]
        if not self.ranges and any(flag.means == "over_range" for flag in self._flags):
            raise options.error("range", "is needed with an over_range flag")

    def _fetch(self, table: str, register: int, count: int = 1) -> list[int]:
        with self._lock:
            try:
                if not self._client.connect():
                    raise ConnectionError("it cannot be opened")
                reader = getattr(self._client, _READERS[table])
                reply = reader(register, count=count, device_id=self._unit)
            except (OSError, ModbusException) as error:
                self._client.close()  # A late reply must not be taken for the next request's.
                if isinstance(error, ModbusIOException):
                    raise TimeoutError(f"unit {self._unit} on {self._line} is silent") from error
                raise ConnectionError(f"no connection to {self._line}: {error}") from error
        if reply.isError():
            code = reply.exception_code
            raise NoValueError(f"unit {self._unit} refuses {table} {register} (exception {code})")
        return [int(word) for word in reply.registers or reply.bits]

    def read(self) -> dict[str, float]:
        channel = self.channels[0]
        places = {(flag.table, flag.register) for flag in self._flags}
        status = {place: self._fetch(*place)[0] for place in places}
        raised = [f.means for f in self._flags if status[f.table, f.register] & f.mask]
        # Some heads raise their fault flag as well when over range. That is gas all the same.
        if "over_range" in raised:
            return {channel: self.ranges[channel][1]}
        if raised:
            raise NoValueError(_MEANINGS[raised[0]])
        words = self._fetch(self._table, self._register, self._type.value[1])
        raw: Any = self._client.convert_from_registers(words, self._type, self._word_order)
        value = raw * self._scale + self._offset
        return {channel: min(value, self.ranges[channel][1]) if self.ranges else value}


@cache
def _tcp_client(host: str, port: int) -> ModbusTcpClient:
    return ModbusTcpClient(host, port=port, timeout=2, retries=0)


_serial_clients: dict[str, tuple[dict[str, Any], ModbusSerialClient]] = {}


class ModbusTcp(_Modbus):
    def __init__(self, options: Options) -> None:
        host, port = options.text("host"), options.integer("port", 502, low=1)
        super().__init__(options, _tcp_client(host, port), f"{host}:{port}")


class ModbusRtu(_Modbus):
    def __init__(self, options: Options) -> None:
        port = options.text("port")
        line: dict[str, Any] = {
            "baudrate": options.integer("baud", 9600, 50, 4_000_000),
            "parity": options.choice("parity", ("N", "E", "O"), "N"),
            "stopbits": options.integer("stop_bits", 1, 1, 2),
        }
        client = ModbusSerialClient(port, timeout=0.5, retries=0, **line)
        first_line, client = _serial_clients.setdefault(port, (line, client))
        if line != first_line:
            raise options.error("port", "is shared with a sensor of another baud rate or framing")
        super().__init__(options, client, port)
