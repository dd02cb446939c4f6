"""Lines of text from a serial port."""

from serial import Serial

from firedamp_edge.core.lines import LineSensor
from firedamp_edge.core.options import Options

_MAX_READ_BYTES = 65_536


class SerialLines(LineSensor):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        baud = options.integer("baud", 9600, 50, 4_000_000)
        self._serial = Serial(baudrate=baud, timeout=0, exclusive=True)
        self._serial.port = options.text("port")

    def receive(self) -> bytes:
        if not self._serial.is_open:
            self._serial.open()
        return bytes(self._serial.read(_MAX_READ_BYTES))

    def reset(self) -> None:
        super().reset()
        self._serial.close()
