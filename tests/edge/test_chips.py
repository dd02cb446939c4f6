"""The I2C and SPI drivers, with their real libraries, on a simulated Raspberry Pi."""

import re
import tomllib
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from Adafruit_PureIO import smbus, spi

from edge.simulated_pi import SimulatedPi
from edge.wiring import driver
from firedamp.domain.channels import Role, role_of
from firedamp_edge.pi.drivers import mcp3008, sgp41


@pytest.fixture
def attach(monkeypatch):
    yield partial(SimulatedPi, monkeypatch)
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

    attach(chip, 0x48)
    loop = {"convert": "loop", "shunt_ohm": 150, "span": [0, 100]}
    assert driver(driver="ads1115", input=2, channel="x", **loop).read() == pytest.approx({"x": 50})


def test_mcp3008_reads_its_input_and_saturates_at_its_range(attach):
    attach(lambda request: {0xB0: 512, 0xC0: 1023}[request[1]].to_bytes(3), select_pin=5)
    assert driver(driver="mcp3008", input=3, channel="x").read()["x"] == pytest.approx(1650, abs=2)
    sensor = driver(driver="mcp3008", input=4, channel="x")
    assert sensor.read()["x"] == sensor.ranges["x"][1]


def test_bme680_heats_once_for_a_reading(attach):
    registers = bytearray([0x20] * 256)
    registers[0xD0], registers[0xF0], registers[0x1D] = 0x61, 0, 0x80
    bus = attach(lambda request: bytes(registers[request[0] :]), 0x77)
    values = driver(driver="bme680").read()
    assert [role_of(name) for name in values] == [
        Role.RESISTANCE,
        Role.TEMPERATURE,
        Role.HUMIDITY,
        Role.PRESSURE,
    ]
    assert values["gas_resistance"] > 0
    assert sum(len(r) == 2 and r[0] == 0x74 and r[1] & 3 == 1 for r in bus.requests) == 1


def test_sgp41_is_conditioned_for_under_ten_seconds_and_then_read_raw(attach, monkeypatch):
    bus = attach(lambda request: sensirion(30_000, 16_000, 1), 0x59)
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

    bus = attach(chip, 0x62)
    sensor = driver(driver="scd4x")
    expected = {"co2_ppm": 702, "temperature": 25, "humidity": 37}
    assert sensor.read() == pytest.approx(expected, abs=0.01)
    assert sensor.read() == {}
    assert bus.requests[1:3] == [b"\x24\x16" + sensirion(0), b"\x21\xb1"]


def test_a_bus_that_is_off_says_how_to_switch_it_on(attach, monkeypatch):
    def absent(*_, **__):
        raise FileNotFoundError

    attach(None)
    monkeypatch.setattr(smbus, "open", absent)
    monkeypatch.setattr(spi.os.path, "exists", lambda _: False)
    with pytest.raises(OSError, match="raspi-config nonint do_i2c 0"):
        driver(driver="bme680").read()
    with pytest.raises(OSError, match="raspi-config nonint do_spi 0"):
        driver(driver="mcp3008", input=0, channel="x").read()


def test_each_chips_extra_installs_gpiod():
    project = tomllib.loads((Path(__file__).parents[2] / "edge-agent/pyproject.toml").read_text())
    extras = project["project"]["optional-dependencies"]
    assert "gpiod" in [re.match(r"[\w-]+", each)[0] for each in extras["buses"]]
    for chip in "ads1115", "mcp3008", "bme680", "sgp41", "scd4x":
        assert "firedamp-edge[buses]" in extras[chip]
