"""Modbus against a pymodbus server, serial lines against a pseudo-terminal, and the chips'
real libraries against stand-ins for their registers."""

import asyncio
import os
import select
import struct
import sys
import threading
import tty
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from pymodbus.exceptions import ConnectionException, ModbusIOException
from pymodbus.server import ModbusSerialServer, ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from firedamp.domain.channels import Role, role_of
from firedamp_edge.core.options import Options
from firedamp_edge.core.sampling import NoValueError, Sensor
from firedamp_edge.pi.drivers import build_sensor, mcp3008, sgp41
from firedamp_edge.pi.threaded import ThreadedSensor
from support.processes import free_port
from support.waiting import wait_until


def driver(**settings):
    options = Options(settings)
    sensor = build_sensor(options, None)
    options.finish()
    return sensor


def read_patiently(sensor):
    """A loaded machine may miss a Modbus time-out, as a noisy line would."""

    def attempt():
        try:
            return sensor.read()
        except OSError:
            return None

    return wait_until(attempt, "a value")


@contextmanager
def pseudo_terminal():
    master, slave = os.openpty()
    tty.setraw(slave)
    try:
        yield master, os.ttyname(slave)
    finally:
        os.close(master)
        os.close(slave)


@pytest.fixture
def cable():
    """The paths of two serial ports that are wired to each other."""
    with pseudo_terminal() as (one, one_path), pseudo_terminal() as (other, other_path):
        unplugged = threading.Event()

        def carry():
            while not unplugged.is_set():
                for end in select.select([one, other], [], [], 0.05)[0]:
                    os.write(other if end == one else one, os.read(end, 4096))

        wire = threading.Thread(target=carry)
        wire.start()
        yield one_path, other_path
        unplugged.set()
        wire.join()


@contextmanager
def modbus_server(kind, **where):
    """Unit 1 has -12, 123.5 as a float with its low word first, and two status words."""
    high, low = struct.unpack(">HH", struct.pack(">f", 123.5))
    words = SimData(0, values=[0xFFF4, low, high, 0b0010, 0b0110], datatype=DataType.REGISTERS)

    async def start():
        server = kind([SimDevice(1, words)], ignore_missing_devices=True, **where)
        await server.serve_forever(background=True)
        return server

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        server = asyncio.run_coroutine_threadsafe(start(), loop).result()
        try:
            yield
        finally:
            asyncio.run_coroutine_threadsafe(server.shutdown(), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@pytest.fixture(params=["tcp", "rtu"])
def head(request):
    """Builds drivers for a served Modbus head."""
    if request.param == "tcp":
        port = free_port()
        line = {"driver": "modbus-tcp", "host": "127.0.0.1", "port": port}
        server = modbus_server(ModbusTcpServer, address=("127.0.0.1", port))
    else:
        near, far = request.getfixturevalue("cable")
        line = {"driver": "modbus-rtu", "port": near}
        server = modbus_server(ModbusSerialServer, port=far, baudrate=9600)
    built = []

    def build(**settings):
        built.append(driver(channel="x", **line, **settings))
        return built[-1]

    with server:
        yield build
        built[0]._client.close()


def test_modbus_values(head):
    assert read_patiently(head(register=0, scale=0.5, offset=1)) == {"x": -5}
    floating = head(register=1, table="input", type="float32", word_order="little")
    assert read_patiently(floating) == {"x": 123.5}
    with pytest.raises(NoValueError, match=r"refuses holding 900 \(exception 2\)"):
        read_patiently(head(register=900))


def test_modbus_flags_and_over_range_as_gas(head):
    def flagged(register):
        masks = {"starting": 1, "fault": 2, "over_range": 4}
        flags = [{"register": register, "mask": mask, "means": key} for key, mask in masks.items()]
        return head(register=0, range=[-20, 100], flags=flags)

    with pytest.raises(NoValueError, match="reports a fault"):
        read_patiently(flagged(3))
    assert read_patiently(flagged(4)) == {"x": 100}


def test_a_dead_modbus_unit_leaves_the_line_to_the_others(head):
    with pytest.raises((TimeoutError, NoValueError), match="unit 7"):
        head(unit=7, register=0).read()
    assert read_patiently(head(register=0)) == {"x": -12}


def test_modbus_comes_back_with_its_server():
    port = free_port()
    sensor = driver(driver="modbus-tcp", host="127.0.0.1", port=port, channel="x", register=0)
    for _ in range(2):
        with pytest.raises(OSError, match=str(port)):
            sensor.read()
        with modbus_server(ModbusTcpServer, address=("127.0.0.1", port)):
            assert read_patiently(sensor) == {"x": -12}


@pytest.mark.parametrize("failure", [ConnectionException, ModbusIOException, BrokenPipeError])
def test_a_modbus_line_that_fails_during_a_request_is_named(failure):
    def fail(*_, **__):
        raise failure("gone")

    sensor = driver(driver="modbus-tcp", host="127.0.0.1", port=5020, channel="x", register=0)
    sensor._client = SimpleNamespace(
        connect=lambda: True, close=lambda: None, read_holding_registers=fail
    )
    with pytest.raises(OSError, match=r"127\.0\.0\.1:5020"):
        sensor.read()


def test_serial_lines_survive_unplugging(tmp_path):
    port = tmp_path / "ttyUSB0"
    lines = driver(driver="serial", port=str(port), channels={"CH4": "ch4_ppm"})
    sensor = ThreadedSensor(lines, patience_s=60, timeout_s=60)

    def read():
        sensor.prepare()
        return sensor.read()

    for ppm in 12.5, 14:
        with pytest.raises(OSError, match=r"could not open|Input/output|no data"):
            read()
        with pseudo_terminal() as (arduino, path):
            port.symlink_to(path)
            line = f"CH4: {ppm} ppm\r\n".encode()
            assert wait_until(lambda line=line: os.write(arduino, line) and read()) == {
                "ch4_ppm": ppm
            }
            port.unlink()


def test_a_slow_value_joins_the_next_reading_but_a_stale_one_is_dropped():
    class Gated(Sensor):
        def read(self):
            gate.acquire()
            return {"x": 1}

    gate = threading.Semaphore(0)
    patient = ThreadedSensor(Gated(["x"]), patience_s=0, timeout_s=600)
    patient.prepare()
    assert patient.read() == {}
    gate.release()
    assert wait_until(patient.read) == {"x": 1}

    strict = ThreadedSensor(Gated(["x"]), patience_s=60, timeout_s=0)
    strict.prepare()
    gate.release()
    with pytest.raises(NoValueError, match="no answer"):
        strict.read()


class Bus:
    """An I2C or SPI bus with one chip, which is a function from a request to its reply."""

    def __init__(self, chip):
        self.chip = chip
        self.requests = []

    def try_lock(self):
        return True

    def unlock(self, **_):
        pass

    configure = unlock

    def writeto(self, address, data, start=0, end=None):
        if request := bytes(data[start:end]):
            self.requests.append(request)
            self.reply = self.chip(request)

    def readfrom_into(self, address, buffer, start=0, end=None):
        buffer[start:end] = self.reply[: len(buffer[start:end])]

    def writeto_then_readfrom(self, address, data, buffer, in_start=0, in_end=None, **_):
        self.writeto(address, data)
        self.readfrom_into(address, buffer, in_start, in_end)

    def write_readinto(self, data, buffer):
        self.writeto_then_readfrom(None, data, buffer)


@pytest.fixture
def attach(monkeypatch):
    def attach(chip):
        bus = Bus(chip)
        pin = SimpleNamespace(switch_to_output=lambda **_: None)
        board = SimpleNamespace(SCL=0, SDA=1, D5=5, SPI=lambda: bus)
        monkeypatch.setitem(sys.modules, "board", board)
        monkeypatch.setattr("busio.I2C", lambda *_: bus)
        monkeypatch.setattr("digitalio.DigitalInOut", lambda _: pin)
        return bus

    yield attach
    mcp3008._chip.cache_clear()


def sensirion(*words):
    """Words as Sensirion's chips send them, each with its CRC-8."""
    reply = b""
    for word in words:
        crc = 0xFF
        for byte in word.to_bytes(2):
            crc ^= byte
            for _ in range(8):
                crc = (crc << 1 ^ (0x31 if crc & 0x80 else 0)) & 0xFF
        reply += word.to_bytes(2) + bytes([crc])
    return reply


def test_ads1115_reads_a_loop_on_its_input(attach):
    registers = {1: 0x8583}

    def chip(request):
        if len(request) == 3 and request[0] == 1:
            registers[1] = int.from_bytes(request[1:]) | 0x8000
        input_2_at_4_volts_full_scale = registers[1] & 0x7E00 == 0x6200
        registers[0] = round(1.8 / 4.096 * 32768) if input_2_at_4_volts_full_scale else 0
        return registers.get(request[0], 0).to_bytes(2)

    attach(chip)
    loop = {"convert": "loop", "shunt_ohm": 150, "span": [0, 100]}
    assert driver(driver="ads1115", input=2, channel="x", **loop).read() == pytest.approx({"x": 50})


def test_mcp3008_reads_its_input_and_saturates_at_its_range(attach):
    attach(lambda request: {0xB0: 512, 0xC0: 1023}[request[1]].to_bytes(3))
    assert driver(driver="mcp3008", input=3, channel="x").read()["x"] == pytest.approx(1650, abs=2)
    sensor = driver(driver="mcp3008", input=4, channel="x")
    assert sensor.read()["x"] == sensor.ranges["x"][1]


def test_bme680_heats_once_for_a_reading(attach):
    registers = bytearray([0x20] * 256)
    registers[0xD0], registers[0xF0], registers[0x1D] = 0x61, 0, 0x80
    bus = attach(lambda request: bytes(registers[request[0] :]))
    values = driver(driver="bme680").read()
    assert [role_of(name) for name in values] == [
        Role.RESISTANCE,
        Role.TEMPERATURE,
        Role.HUMIDITY,
        Role.UNWATCHED,
    ]
    assert values["gas_resistance"] > 0
    assert sum(len(r) == 2 and r[0] == 0x74 and r[1] & 3 == 1 for r in bus.requests) == 1


def test_sgp41_is_conditioned_for_under_ten_seconds_and_then_read_raw(attach, monkeypatch):
    bus = attach(lambda request: sensirion(30_000, 16_000, 1))
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(sgp41, "time", SimpleNamespace(monotonic=lambda: clock.now))
    sensor = driver(driver="sgp41")
    while not (values := sensor.read()):
        clock.now += 0.25
    assert clock.now <= 10
    assert [request[:2].hex() for request in bus.requests[1:]] == ["2612"] * 9 + ["2619"]
    assert {role_of(name): ticks for name, ticks in values.items()} == {
        Role.RESISTANCE: 30_000,
        Role.GAS: 16_000,
    }


def test_scd4x_turns_self_calibration_off_and_repeats_no_value(attach):
    waiting = [sensirion(702, 0x6667, 0x5EB9)]

    def chip(request):
        return waiting.pop() if request == b"\xec\x05" else sensirion(len(waiting))

    bus = attach(chip)
    sensor = driver(driver="scd4x")
    expected = {"co2_ppm": 702, "temperature": 25, "humidity": 37}
    assert sensor.read() == pytest.approx(expected, abs=0.01)
    assert sensor.read() == {}
    assert bus.requests[1:3] == [b"\x24\x16" + sensirion(0), b"\x21\xb1"]
