"""The kernel's side of a Raspberry Pi 4: its I2C, SPI and GPIO devices.

Everything above them is real: Blinka's `board`, `busio` and `digitalio`, PureIO, and the chips'
libraries. conftest.py tells Blinka which board it is on.
"""

import ctypes
import os
import struct
from pathlib import Path
from types import SimpleNamespace

import gpiod
from adafruit_blinka.microcontroller.generic_linux import raspberry_pi_pin
from Adafruit_PureIO import smbus, spi

SPI_MESSAGE = 0x40206B00


class SimulatedPi:
    """It has one chip, which is a function from a request to its reply."""

    def __init__(self, monkeypatch, chip, address=None, select_pin=None):
        self.requests = []
        self.low_pins = set()
        self._chip, self._address, self._select_pin = chip, address, select_pin
        spi_os = SimpleNamespace(
            path=SimpleNamespace(exists=lambda path: path == "/dev/spidev0.0"),
            open=lambda *_: 0,
            O_RDWR=os.O_RDWR,
        )
        monkeypatch.setattr(smbus, "open", self._open_i2c, raising=False)
        monkeypatch.setattr(smbus, "ioctl", self._control_i2c)
        monkeypatch.setattr(spi, "os", spi_os)
        monkeypatch.setattr(spi, "ioctl", self._control_spi)
        monkeypatch.setattr(gpiod, "Chip", self._open_gpio)
        monkeypatch.setattr(raspberry_pi_pin, "_chip_paths", lambda: [Path("/dev/gpiochip0")])

    def _write(self, data):
        if request := bytes(data):
            self.requests.append(request)
            self._reply = self._chip(request)
        return len(request)

    def _open_i2c(self, path, *_, **__):
        assert path == "/dev/i2c-1"
        return SimpleNamespace(
            fileno=lambda: 0,
            write=self._write,
            read=lambda count: self._reply[:count],
            close=lambda: None,
        )

    def _control_i2c(self, _, command, argument):
        if (argument if command == smbus.I2C_SLAVE else argument.msgs[0].addr) != self._address:
            raise OSError(121, "Remote I/O error")
        if command == smbus.I2C_RDWR:
            request, reply = argument.msgs[:2]
            self._write(request.buf[: request.len])
            ctypes.memmove(reply.buf, self._reply, min(reply.len, len(self._reply)))

    def _control_spi(self, _, command, argument, *__):
        if command == SPI_MESSAGE and self._select_pin in self.low_pins:
            sent, received, length = struct.unpack_from("QQI", argument)
            self._write(ctypes.string_at(sent, length))
            ctypes.memmove(received, self._reply, length)

    def _open_gpio(self, _):
        def set_value(pin, value):
            is_low = value is gpiod.line.Value.INACTIVE
            (self.low_pins.add if is_low else self.low_pins.discard)(pin)

        lines = SimpleNamespace(
            set_value=set_value, reconfigure_lines=lambda _: None, release=lambda: None
        )
        return SimpleNamespace(
            get_info=lambda: SimpleNamespace(label="pinctrl-bcm2711", num_lines=58),
            request_lines=lambda **_: lines,
            close=lambda: None,
        )
