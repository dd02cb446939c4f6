import pytest
import xlsxwriter

from firedamp.domain.errors import FiredampError
from firedamp.domain.inventory import DeviceProfile, Inventory
from firedamp.files.inventory_file import read_devices
from firedamp_schemas.names import DeviceKey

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
        ("a.csv", "device,channel,Alarm 3\na,co,5\n", "'Alarm 3' is not known"),
        ("a.csv", "device,channel,Alarm\na,co,5 ppm\n", "'Alarm' is not known"),
        ("a.csv", "device,channel,Hi,HiHi\na,co,5,9\n", "'HiHi' is not known"),
        ("a.csv", "device,channel,low,Alarm 1\na,co,5,6\n", "both give the limit `low`"),
        ("a.csv", "device,channel,Low (%LEL)\na,ch4_ppm,5\n", "'ch4_ppm' is not in %LEL"),
        ("a.csv", "device,high\na,5\n", "line 2: high needs a name in a `channel` column"),
        ("a.csv", "device,channel,high\na,co,5\nb,co,5 K\n", "line 3: '5 K'"),
        ("a.csv", "device,gas,low,high\na,co,5 ppm,9 mg/m3\n", "'co' is not in mg/m3"),
        ("a.csv", "device,gas,low\na,CH4,10%\n", "may be %LEL or % vol"),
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


@pytest.mark.parametrize(
    "headings",
    [
        "channel,Low alarm,High alarm",
        "channel,Alarm 1,Alarm 2",
        "channel,A1,A2",
        "channel,Warning level,Danger level",
        "channel,alarm_low_ppm,alarm_high_ppm",
        "Gas,Low set point (ppm),High set point [ppm]",
    ],
)
def test_limits_are_read_under_their_usual_headings(read, headings):
    inventory = Inventory(read("a.csv", f"Device ID,{headings}\na,H2S,1,5\n"))
    profile = inventory.channel(DeviceKey("default", "a"), "h2s_ppm")
    assert (profile.low, profile.high) == (1, 5)


def test_every_column_that_is_not_used_is_named(read, caplog):
    read("a.csv", "device,Alarm contact,Grenzwert,Height (ft)\na,Night shift,5,6\n")
    assert "not used: 'Alarm contact', 'Grenzwert', 'Height (ft)'" in caplog.text


def test_sensitivity_is_the_channels_on_a_row_that_names_one(read):
    text = "device,channel,sensitivity,Serial no.\na,,2,X1\na,co,3,X2\na,h2s,,X1\n"
    (device,) = read("a.csv", text)
    assert (device.sensitivity, device.channels["co"].sensitivity) == (2, 3)
    assert device.serial == "X1, X2"


def test_a_workbook_is_read_like_a_csv(tmp_path):
    rows = [["Gas heads"], [], ["Device", "Gas", "Alarm 1", "Alarm 2"], [7, "Cl2", 0.3, 1]]
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    (device,) = read_devices(tmp_path / "a.xlsx")
    assert (device.device, device.channels["Cl2"].set_points) == ("7", {"low": 0.3, "high": 1})


def test_an_inventory_that_is_not_utf8_is_refused_with_advice_that_applies(tmp_path):
    (tmp_path / "a.csv").write_bytes("device,zone\na,Küche\n".encode("cp1252"))
    with pytest.raises(FiredampError, match="UTF-8") as refusal:
        read_devices(tmp_path / "a.csv")
    assert "--" not in str(refusal.value).removeprefix(str(tmp_path))


def test_a_site_that_is_spelt_two_ways_is_one(read, caplog):
    text = "site,device,channel,high\nplant,a,co,5\nPLANT,a,h2s,6\nplant,A,co,7\n"
    assert [list(one.channels) for one in read("a.csv", text)] == [["co", "h2s"], ["co"]]
    assert "'A' and 'a' are taken as different devices" in caplog.text


def test_a_limit_may_have_its_unit_in_its_cell(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "device;gas;unit;Low alarm;High alarm\n"
        "a;H2S;;5 ppm;15ppm\nb;CH4;%LEL;5%;12,5 % LEL\nc;O2;;19,5 %;18\nd;CO;;;\n"
    )
    channels = [one for device in read_devices(path) for one in device.channels.values()]
    assert [(one.unit, one.low, one.high) for one in channels] == [
        ("ppm", 5, 15),
        ("%LEL", 5, 12.5),
        ("%", 19.5, 18),
        (None, None, None),
    ]
