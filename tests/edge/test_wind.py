"""Anemometers on the Modbus and serial drivers."""

import os
from functools import reduce
from operator import xor

import pytest
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from edge.wiring import modbus_server, pseudo_terminal
from firedamp_edge.core.lines import LineSensor
from firedamp_edge.core.options import Options
from firedamp_edge.core.sampling import Sampler
from firedamp_edge.pi.settings import Settings
from support.processes import free_port
from support.waiting import wait_until

NMEA = {"format": "nmea"}


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n".encode()


def sample(settings, data):
    options = Options(settings)
    sensor = LineSensor(options)
    sampler = Sampler([(sensor, options)], 1000)
    options.finish()
    sensor.receive = lambda: b"\n" + data
    return sampler.sample(0), sampler.problems().get("wind_speed")


def whole_reading(sampler):
    sampler.prepare()
    values = sampler.sample(0)
    return None not in values and dict(zip(sampler.channels, values, strict=True))


@pytest.mark.parametrize(
    ("data", "values"),
    [
        (sentence("WIMWV,214.8,R,5.1,M,A"), [5.1, 214.8]),
        (sentence("IIMWV,360,T,036.00,K,A"), [10, 0]),
        (sentence("WIMWV,7,R,10,N,A") + sentence("WIXDR,C,21.5,C,0"), [5.144444, 7]),
        (sentence("WIMWV,7,R,10,S,A"), [4.4704, 7]),
        (sentence("IIMWV,,R,000.02,M,A"), [0.02, None]),
    ],
)
def test_mwv_in_each_unit(data, values):
    assert sample(NMEA, data) == (values, None)


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (sentence("WIMWV,214.8,R,999.9,M,V"), "invalid"),
        (sentence("WIMWV,214.8,R,5.1,M,A").replace(b"5.1", b"6.1"), "not NMEA"),
        (sentence("WIMWV,214.8"), "not NMEA"),
        (b"$\xfe\x80*7E\n", "not NMEA"),
    ],
)
def test_a_doubtful_sentence_gives_no_wind(data, problem):
    values, found = sample(NMEA, data)
    assert values == [None, None]
    assert problem in found


def test_lines_of_text_take_a_unit_and_an_offset_and_drop_error_codes():
    channels = {"S": "wind_speed", "D": "wind_direction"}
    settings = {"channels": channels, "speed_unit": "km/h", "north_offset": -15}
    assert sample(settings, b"S=18km/h D=10\n")[0] == [5, 355]
    assert sample(settings, b"S=-1 D=999\n")[0] == [None, None]


def test_an_anemometer_on_a_serial_port(write_config):
    with pseudo_terminal() as (mast, port):
        config = write_config(sensors=f'driver = "serial"\nport = "{port}"\nformat = "nmea"')
        sampler = Settings(config).samplers["boiler"]
        data = sentence("WIMWV,90,R,3,M,A")
        reading = wait_until(lambda: os.write(mast, data) and whole_reading(sampler))
    assert reading == {"wind_speed": 3, "wind_direction": 90}


def test_an_anemometer_on_a_modbus_line(write_config):
    port = free_port()
    sensors = f"""driver = "modbus-tcp"\nhost = "127.0.0.1"\nport = {port}\nscale = 0.1
        device = "mast"
        heads = [
            {{ channel = "wind_speed", register = 0, speed_unit = "mph", range = [0, 90] }},
            {{ channel = "wind_direction", register = 1 }},
        ]"""
    sampler = Settings(write_config(sensors=sensors)).samplers["mast"]
    units = [SimDevice(1, SimData(0, values=[100, 2705], datatype=DataType.REGISTERS))]
    with modbus_server(ModbusTcpServer, units, address=("127.0.0.1", port)):
        reading = wait_until(lambda: whole_reading(sampler))
    assert reading == {"wind_speed": 4.4704, "wind_direction": 270.5}
    assert sampler.ranges == {}
