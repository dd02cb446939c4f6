import importlib
import random
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from firedamp_edge.core.analog import AnalogSensor
from firedamp_edge.core.lines import LineSensor
from firedamp_edge.core.options import ConfigError, Options
from firedamp_edge.core.sampling import NoValueError


def analog(volts, top_v=3.3, **settings):
    sensor = AnalogSensor(Options({"channel": "x"} | settings), top_v)
    sensor.volts = lambda: volts
    return sensor


def loop(milliamps, **settings):
    return analog(0.15 * milliamps, convert="loop", shunt_ohm=150, span=[0, 100], **settings)


def test_millivolts_and_resistance_allow_for_the_divider():
    assert analog(1.0, divider=1.5).read() == {"x": 1500}
    assert analog(0.5, divider=2, convert="resistance", load_ohm=10_000).read() == {"x": 40_000}


@pytest.mark.parametrize(
    ("model", "ratio_in_air", "ratio", "ppm"),
    [("tgs2611", 8.8, 1.0, 5000), ("mq4", 4.4, 1.0, 1000), ("mq135", 3.6, 1.0, 100)],
)
def test_ppm_meets_the_point_at_which_each_datasheet_defines_r0(model, ratio_in_air, ratio, ppm):
    volts = 5 * 10_000 / (10_000 + ratio * 20_000)
    settings = {"model": model, "load_ohm": 10_000, "clean_air_ohm": ratio_in_air * 20_000}
    assert analog(volts, convert="ppm", **settings).read()["x"] == pytest.approx(ppm, rel=0.1)


@pytest.mark.parametrize(
    ("settings", "end"),
    [
        ({}, 1),
        ({"convert": "resistance", "load_ohm": 1000}, 0),
        ({"convert": "ppm", "load_ohm": 1000, "model": "mq2", "clean_air_ohm": 9000}, 1),
    ],
)
@pytest.mark.parametrize("divider", [1, 2])
def test_a_saturated_input_reads_exactly_the_end_of_its_range(settings, end, divider):
    sensor = analog(9.0, divider=divider, **settings)
    assert sensor.read()["x"] == sensor.ranges["x"][end]


def test_an_unplugged_metal_oxide_is_not_very_clean_air():
    with pytest.raises(NoValueError, match="unplugged"):
        analog(0.0, convert="resistance", load_ohm=1000).read()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"convert": "resistance", "load_ohm": 1000, "divider": 2},
        {"convert": "ppm", "load_ohm": 1000, "model": "mq2", "clean_air_ohm": 9000},
        {"convert": "loop", "shunt_ohm": 33, "span": [0, 100]},
    ],
)
def test_ground_on_an_esp32_is_not_clean_air(settings, monkeypatch):
    """ESP-IDF's calibration gives 142 mV for a count of zero at 11 dB."""
    board = runpy.run_path(Path(__file__).with_name("board") / "machine.py")
    monkeypatch.setitem(sys.modules, "machine", SimpleNamespace(**board))
    drivers = importlib.import_module("firedamp_edge.esp32.drivers")
    sensor = drivers.Adc(Options({"channel": "x", "pin": 34} | settings))
    assert sensor.read()
    monkeypatch.setattr(drivers.machine.ADC, "read_uv", lambda _: 142_000)
    with pytest.raises(NoValueError, match="unplugged"):
        sensor.read()


@pytest.mark.parametrize(("milliamps", "value"), [(4, 0), (12, 50), (20, 100), (3.92, -0.5)])
def test_a_loop_is_linear(milliamps, value):
    assert loop(milliamps).read()["x"] == pytest.approx(value)


@pytest.mark.parametrize("model", ["generic", "msa-ultima-x", "honeywell-sensepoint-xcd"])
@pytest.mark.parametrize("milliamps", [20.4, 21.0, 22.0])
def test_over_range_is_gas(model, milliamps):
    sensor = loop(milliamps, model=model)
    assert sensor.read()["x"] == sensor.ranges["x"][1] == 100


@pytest.mark.parametrize(
    ("milliamps", "settings", "reason"),
    [
        (0, {}, "broken wire"),
        (3.0, {"model": "msa-ultima-x"}, "fault"),
        (3.75, {"model": "msa-ultima-x"}, "being calibrated"),
        (2.0, {"model": "honeywell-sensepoint-xcd"}, "inhibited"),
        (21.5, {"model": "namur-ne43"}, "fault"),
        (17.4, {"bands": [{"from_ma": 17.3, "to_ma": 17.5, "means": "on hold"}]}, "on hold"),
    ],
)
def test_a_signalling_current_is_no_measurement(milliamps, settings, reason):
    with pytest.raises(NoValueError, match=reason):
        loop(milliamps, **settings).read()


def test_a_shunt_that_hides_the_top_of_the_scale_is_refused():
    with pytest.raises(ConfigError, match="shunt_ohm is too large"):
        analog(1, convert="loop", shunt_ohm=250, span=[0, 100])


def lines(channels, *pieces):
    sensor = LineSensor(Options({"channels": channels}))
    waiting = list(pieces)
    sensor.receive = lambda: waiting.pop(0) if waiting else b""
    while waiting:
        sensor.poll()
    return sensor


@pytest.mark.parametrize(
    "line",
    [
        b"CH4: 12.5 ppm, T=-3",
        b'{"T": -3, "CH4": 1.25e1}',
        b"CH4=12.5ppm | T: -3\xc2\xb0C",
        b"CH4 12.5\r\nT -3",
    ],
)
def test_labelled_lines(line):
    sensor = lines({"CH4": "ch4_ppm", "T": "temperature"}, b"\n" + line + b"\r\n")
    assert sensor.read() == {"ch4_ppm": 12.5, "temperature": -3}
    assert sensor.read() == {}


def test_bare_numbers_in_pieces_give_the_latest_of_each_channel():
    sensor = lines(["a", "b"], b"\n1,2\n3", b"0;n", b"an\n7,")
    assert sensor.read() == {"a": 30, "b": 2}


def test_the_tail_of_a_line_is_not_a_value():
    assert lines(["a"], b"34\n").read() == {}
    assert lines(["a"], b"\n" + b"1" * 600, b"34\n").read() == {}


@pytest.mark.parametrize(
    ("channels", "line"),
    [
        (["a"], b"12,5"),
        (["a", "b"], b"Booting 2"),
        (["a"], b"\xfe\x80"),
        ({"CH4": "a"}, b"CH4: 1,250"),
    ],
)
def test_a_doubtful_line_is_not_guessed_at(channels, line):
    with pytest.raises(NoValueError, match="do not match"):
        lines(channels, b"\n" + line + b"\n").read()


@pytest.mark.parametrize("channels", [["a", "b"], {"e": "a"}])
def test_line_noise_raises_nothing_and_invents_no_channel(channels):
    chance = random.Random(1)
    noise = [bytes(chance.choices(b"\n\r\0\xff 0123456789.,-e:", k=40)) for _ in range(3000)]
    assert lines(channels, *noise, b"\n1 2\ne 1\n").read().keys() <= {"a", "b"}
