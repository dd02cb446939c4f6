"""Modbus against a pymodbus server, and serial lines against a pseudo-terminal."""

import os
import queue
import struct
import threading
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import pytest
from pymodbus.exceptions import ConnectionException, ModbusIOException
from pymodbus.server import ModbusSerialServer, ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from edge.wiring import cable, driver, modbus_server, pseudo_terminal
from firedamp_edge.core.sampling import NoValueError, Sensor
from firedamp_edge.pi.drivers.modbus_line import DeadUnits
from firedamp_edge.pi.threaded import SensorThread, ThreadedSensor
from support.processes import free_port
from support.waiting import wait_until


def read_patiently(sensor):
    """A loaded machine may miss a Modbus time-out, as a noisy line would."""

    def attempt():
        try:
            return sensor.read()
        except OSError:
            return None

    return wait_until(attempt, "a value")


def one_head():
    """Unit 1 has -12, 123.5 as a float with its low word first, and two status words."""
    high, low = struct.unpack(">HH", struct.pack(">f", 123.5))
    words = SimData(0, values=[0xFFF4, low, high, 0b0010, 0b0110], datatype=DataType.REGISTERS)
    return [SimDevice(1, words)]


@pytest.fixture(params=["tcp", "rtu"])
def head(request):
    """Builds drivers for a served Modbus head."""
    with ExitStack() as stack:
        if request.param == "tcp":
            port = free_port()
            line = {"driver": "modbus-tcp", "host": "127.0.0.1", "port": port}
            server = modbus_server(ModbusTcpServer, one_head(), address=("127.0.0.1", port))
        else:
            near, far = stack.enter_context(cable())
            line = {"driver": "modbus-rtu", "port": near}
            server = modbus_server(ModbusSerialServer, one_head(), port=far, baudrate=9600)
        stack.enter_context(server)
        yield partial(driver, channel="x", **line)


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


def poll_a_line(dead_at, seconds, units=range(30)):
    """When each unit replied, if all are asked each second and a time-out takes half of one."""
    now, replies = 0.0, {unit: [] for unit in units}
    dead = DeadUnits(lambda: now)
    dead.units.update(units)
    while (now := int(now) + 1) < seconds:
        for unit in filter(dead.may_ask, units):
            if dead_at(unit, now):
                now += 0.5
                dead.missed(unit, 0.5)
            else:
                dead.replied(unit)
                replies[unit].append(now)
    return replies


@pytest.mark.parametrize("count", [1, 5, 29])
def test_dead_units_cost_the_others_no_turn_and_are_noticed_when_they_return(count):
    replies = poll_a_line(lambda unit, now: unit < count and now < 600, 900)
    assert sum(100 <= at < 600 for at in replies[29]) == 500
    assert all(replies[unit][0] <= 600 + 6 * count for unit in range(count))


def test_a_line_that_had_no_power_returns_all_at_once():
    replies = poll_a_line(lambda _, now: now < 600, 700)
    assert max(times[0] for times in replies.values()) < 602


def test_a_glitch_does_not_put_a_unit_behind_the_dead():
    replies = poll_a_line(lambda unit, now: unit < 10 or 300 <= now < 302, 310)
    assert all(any(302 <= at < 330 for at in replies[unit]) for unit in range(10, 30))


def test_modbus_comes_back_with_its_server():
    port = free_port()
    sensor = driver(driver="modbus-tcp", host="127.0.0.1", port=port, channel="x", register=0)
    for _ in range(2):
        with pytest.raises(OSError, match=str(port)):
            sensor.read()
        with modbus_server(ModbusTcpServer, one_head(), address=("127.0.0.1", port)):
            assert read_patiently(sensor) == {"x": -12}


@pytest.mark.parametrize("failure", [ConnectionException, ModbusIOException, BrokenPipeError])
def test_a_modbus_line_that_fails_during_a_request_is_named(failure):
    def fail(*_, **__):
        raise failure("gone")

    sensor = driver(driver="modbus-tcp", host="127.0.0.1", port=5020, channel="x", register=0)
    sensor._line.client = SimpleNamespace(
        connect=lambda: True, close=lambda: None, read_holding_registers=fail
    )
    with pytest.raises(OSError, match=r"127\.0\.0\.1:5020"):
        sensor.read()


def test_serial_lines_survive_unplugging(tmp_path):
    port = tmp_path / "ttyUSB0"
    lines = driver(driver="serial", port=str(port), channels={"CH4": "ch4_ppm"})
    sensor = ThreadedSensor(lines, SensorThread(), patience_s=60, timeout_s=60)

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


def test_the_far_end_of_a_slow_line_gives_a_value_each_turn():
    class Gated(Sensor):
        wire = "line"

        def read(self):
            return {"x": values.get()}

    values, thread = queue.SimpleQueue(), SensorThread()
    sensor = ThreadedSensor(Gated(["x"]), thread, patience_s=0, timeout_s=600)
    read = []
    for turn in range(4):
        sensor.prepare()
        read.append(sensor.read())
        values.put(turn)
        thread.submit((served := threading.Event()).set)
        served.wait()
    assert read == [{}, {"x": 0}, {"x": 1}, {"x": 2}]


def test_a_slow_value_joins_the_next_reading_but_a_stale_one_is_dropped():
    class Gated(Sensor):
        def read(self):
            gate.acquire()
            return {"x": 1}

    gate = threading.Semaphore(0)
    patient = ThreadedSensor(Gated(["x"]), SensorThread(), patience_s=0, timeout_s=600)
    patient.prepare()
    assert patient.read() == {}
    gate.release()
    assert wait_until(patient.read) == {"x": 1}

    strict = ThreadedSensor(Gated(["x"]), SensorThread(), patience_s=60, timeout_s=0)
    strict.prepare()
    gate.release()
    with pytest.raises(NoValueError, match="no answer"):
        strict.read()
