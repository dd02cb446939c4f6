import pytest

from firedamp.domain.errors import FiredampError
from firedamp.domain.inventory import DeviceProfile
from firedamp.files.inventory_file import read_devices

EXPECTED = [
    DeviceProfile(
        site="plant",
        device="007",
        name="Boiler, east",
        zone="hall",
        interval_s=2.5,
        channels={"ch4_ppm": {"low": 5000, "high": 10_000}, "v": {"role": "gas", "range": (0, 5)}},
    ),
    DeviceProfile(site="plant", device="gate", gateway="gw-1"),
]
CSV = """Site,Device,Name,Zone,Gateway,Interval (s),Channel,Role,Low,High,Range min,Range max,Asset
plant,007,"Boiler, east",hall,,2.5,ch4_ppm,,5000,10000,,,A-1
plant,007,,,,,v,gas,,,0,5,A-1
plant,gate,,,gw-1"""
EXCEL = """Sensor list;;;
site;device;name;zone;gateway;interval_s;channel;role;low;high;range_min;range_max
plant;007;Boiler, east;hall;;2,5;ch4_ppm;;5.000;10.000;;
plant;007;Boiler, east;hall;;2,5;v;Gas;;;0;5
plant;gate;;;gw-1;;;;;;;
"""
TOML = """site = "plant"

[[devices]]
device = "007"
name = "Boiler, east"
zone = "hall"
interval_s = 2.5
channels.ch4_ppm = { low = 5000, high = 10_000 }
channels.v = { role = "gas", range = [0, 5] }

[[devices]]
device = "gate"
gateway = "gw-1"
"""


@pytest.fixture
def read(tmp_path):
    def read(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8-sig")
        return read_devices(tmp_path / name)

    return read


@pytest.mark.parametrize(("name", "text"), [("a.csv", CSV), ("a.csv", EXCEL), ("a.TOML", TOML)])
def test_every_form_gives_the_same_devices(read, name, text):
    assert read(name, text) == EXPECTED


@pytest.mark.parametrize("text", ["device\na\nb\n", "device,zone\na,\nb,\n", "device\n1\n2\n"])
def test_names_alone_will_do(read, text):
    assert [(one.site, len(one.device)) for one in read("a.csv", text)] == [("default", 1)] * 2


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "sensor,zone\na,hall\n", "no `device` column"),
        ("a.csv", "device,channel,hihg\na,co,5\n", "'hihg' is not known"),
        ("a.csv", "device,ch4_high\na,5\n", "'ch4_high' is not known"),
        ("a.csv", "device,high\na,5\n", "line 2: high needs a name in a `channel` column"),
        ("a.csv", "device,channel,high\na,co,5\nb,co,5 ppm\n", "line 3: '5 ppm'"),
        ("a.csv", "device,channel,high\na,co,5\na,co,6\n", "line 3: 'co' of 'a' is listed twice"),
        ("a.csv", "device,channel,high\na,co,5\nb,co,#REF!\n", "line 3: '#REF!'"),
        ("a.csv", "device,zone\na,hall\na,yard\n", "line 3: 'a' is listed before"),
        ("a.csv", "device,zone\na/b,hall\n", "line 2: device: .* may not contain '/'"),
        ("a.csv", "device,zone\na,hall\n,yard\n", "line 3: device"),
        ("a.csv", "device,zone\n", "lists no device"),
        ("a.toml", '[[device]]\ndevice = "a"\n', r"needs a \[\[devices\]\] section"),
        ("a.toml", '[[devices]]\ndevice = "a"\n' * 2, "device 2: default/a is listed twice"),
        ("a.toml", '[[devices]]\ndevice = "a"\nzon = "b"\n', "device 1: zon"),
        ("a.toml", "[[devices]\n", "line 1"),
    ],
)
def test_a_slip_is_refused_with_its_place(read, name, text, cause):
    with pytest.raises(FiredampError, match=cause):
        read(name, text)
