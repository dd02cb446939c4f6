"""The inventory's serial numbers, due dates and former names."""

from datetime import date

import pytest

from firedamp.domain.errors import FiredampError
from firedamp.domain.inventory import Inventory
from firedamp.files.inventory_file import read_devices
from firedamp_schemas.names import DeviceKey


@pytest.fixture
def read(tmp_path):
    def devices(text, name="devices.csv"):
        (tmp_path / name).write_text(text)
        return read_devices(tmp_path / name)

    return devices


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("calibration_due", "2027-03-01"),
        ("Next calibration", "01.03.2027"),
        ("Cal due date", "1 Mar 2027"),
        ("Calibration due (mm/dd/yyyy)", "03/01/2027"),
        ("Cal. due", "2027-03-01 00:00:00"),
    ],
)
def test_due_dates_are_read_as_people_write_them(read, heading, cell):
    dated, undated = read(f"device,{heading}\na,{cell}\nb,n/a\n")
    assert dated.sensor("co_ppm").calibration_due == date(2027, 3, 1)
    assert undated.sensor("co_ppm").calibration_due is None


@pytest.mark.parametrize(("cell", "why"), [("03/01/2027", "day or the month"), ("Q3", "line 2")])
def test_a_date_in_doubt_is_refused(read, cell, why):
    with pytest.raises(FiredampError, match=why):
        read(f"device,calibration_due\na,{cell}\n")


def test_each_channel_has_its_own_sensor(read):
    rows = "a,co_ppm,C-1,2027-03-01\na,h2s_ppm,H-1,2027-04-01\n"
    (device,) = read(f"device,channel,serial,calibration_due\n{rows}")
    sensors = [device.sensor(name) for name in ("CO", "h2s_ppm", "o2")]
    assert [(one.serial, one.calibration_due) for one in sensors] == [
        ("C-1", date(2027, 3, 1)), ("H-1", date(2027, 4, 1)), (None, None),
    ]  # fmt: skip
    toml = '[[devices]]\ndevice = "a"\nsensors.co_ppm.calibration_due = 2027-03-01'
    assert read(toml, "devices.toml")[0].sensor("co_ppm").calibration_due == date(2027, 3, 1)


def test_a_device_keeps_its_limits_under_its_former_name(read):
    inventory = Inventory(read("site,device,formerly,channel,low\nplant,new,old,co_ppm,20\n"))
    assert inventory.channel(DeviceKey("plant", "old"), "co_ppm").low == 20
