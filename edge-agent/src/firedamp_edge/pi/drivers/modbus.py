"""One value from a Modbus gas head, with the status flags that say whether to believe it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pymodbus.client import ModbusBaseSyncClient, ModbusSerialClient, ModbusTcpClient

from firedamp_edge.core.options import Options
from firedamp_edge.core.sampling import NoValueError, Sensor
from firedamp_edge.pi.drivers.modbus_line import READERS, ModbusLine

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
    def __init__(self, options: Options, line: ModbusLine) -> None:
        channel = options.text("channel")
        super().__init__([channel], {channel: options.span("range")} if "range" in options else {})
        self.wire = line.name
        self._line = line
        self._unit = options.integer("unit", 1, high=255)
        line.dead.units.add(self._unit)
        self._table = options.choice("table", ("holding", "input"), "holding")
        self._register = options.integer("register")
        self._type = line.client.DATATYPE[options.choice("type", _TYPES, "int16").upper()]
        self._word_order: Any = options.choice("word_order", ("big", "little"), "big")
        self._scale = options.number("scale", 1)
        self._offset = options.number("offset", 0)
        self._flags = [
            _Flag(
                flag.choice("table", READERS, self._table),
                flag.integer("register"),
                flag.integer("mask", 0xFFFF, low=1),
                flag.choice("means", _MEANINGS),
            )
            for flag in options.tables("flags")
        ]
        if not self.ranges and any(flag.means == "over_range" for flag in self._flags):
            raise options.error("range", "is needed with an over_range flag")

    def read(self) -> dict[str, float]:
        channel = self.channels[0]
        places = {(flag.table, flag.register) for flag in self._flags}
        status = {place: self._line.fetch(self._unit, *place)[0] for place in places}
        raised = [f.means for f in self._flags if status[f.table, f.register] & f.mask]
        # Some heads raise their fault flag as well when over range. That is gas all the same.
        if "over_range" in raised:
            return {channel: self.ranges[channel][1]}
        if raised:
            raise NoValueError(_MEANINGS[raised[0]])
        words = self._line.fetch(self._unit, self._table, self._register, self._type.value[1])
        raw: Any = self._line.client.convert_from_registers(words, self._type, self._word_order)
        value = raw * self._scale + self._offset
        return {channel: min(value, self.ranges[channel][1]) if self.ranges else value}


_lines: dict[str, tuple[dict[str, Any], ModbusLine]] = {}


def _shared_line(
    options: Options, name: str, connect: Callable[..., ModbusBaseSyncClient], **settings: Any
) -> ModbusLine:
    if name not in _lines:
        _lines[name] = settings, ModbusLine(name, connect(retries=0, **settings))
    first_settings, line = _lines[name]
    if settings != first_settings:
        problem = "is shared with a sensor of another baud rate, framing or reply_s"
        raise options.error("port", problem)
    return line


class ModbusTcp(_Modbus):
    def __init__(self, options: Options) -> None:
        host, port = options.text("host"), options.integer("port", 502, low=1)
        reply_s = options.number("reply_s", 2, 0.01, 60)
        line = _shared_line(
            options, f"{host}:{port}", ModbusTcpClient, host=host, port=port, timeout=reply_s
        )
        super().__init__(options, line)


class ModbusRtu(_Modbus):
    def __init__(self, options: Options) -> None:
        line = _shared_line(
            options,
            options.text("port"),
            ModbusSerialClient,
            port=options.text("port"),
            baudrate=options.integer("baud", 9600, 50, 4_000_000),
            parity=options.choice("parity", ("N", "E", "O"), "N"),
            stopbits=options.integer("stop_bits", 1, 1, 2),
            timeout=options.number("reply_s", 0.5, 0.01, 60),
        )
        super().__init__(options, line)
