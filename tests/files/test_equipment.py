import pytest

from firedamp.domain.errors import FiredampError
from firedamp.settings.loading import load_settings

DEVICES = "device,lat,lon,height_m,altitude_m\nnorth,52.1,4.3,2.4,12\nhall,,,,\n"
HEADER = "source,latitude,longitude,height_m\n"


def load(folder, sources, devices=DEVICES, setting='sources = "sources.csv"'):
    (folder / "devices.csv").write_text(devices)
    (folder / "sources.csv").write_text(sources)
    (folder / "firedamp.toml").write_text(f'inventory = "devices.csv"\n{setting}\n')
    return load_settings(folder / "firedamp.toml")


def test_positions_and_equipment_are_read(tmp_path):
    listed = "Source;Latitude;Longitude;Height (m)\nTank 1;52,1001;4,3002;4,5\nPump;52,1;4,3;\n"
    inventory = load(tmp_path, listed).load_inventory()
    north, hall = inventory.devices.values()
    assert (north.latitude, north.longitude, north.height_m) == (52.1, 4.3, 2.4)
    assert (north.altitude_m, hall.latitude) == (12, None)
    assert [(each.source, each.latitude, each.height_m) for each in inventory.equipment] == [
        ("Tank 1", 52.1001, 4.5),
        ("Pump", 52.1, 2),
    ]


def test_equipment_can_stand_beside_other_vendors_devices(tmp_path):
    setting = 'equipment = "sources.csv"\n[[sources]]\nformat = "tasmota"'
    settings = load(tmp_path, f"{HEADER}tank,52,4,1\n", setting=setting)
    assert (len(settings.sources), len(settings.load_inventory().equipment)) == (1, 1)


def test_the_environment_gives_either_kind_of_sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FIREDAMP_SOURCES", '[{"format": "tasmota"}]')
    assert len(load_settings().sources) == 1
    monkeypatch.setenv("FIREDAMP_SOURCES", "sources.csv")
    assert load_settings().equipment.name == "sources.csv"


@pytest.mark.parametrize(
    ("sources", "devices", "problem"),
    [
        (f"{HEADER}tank,-105.1,40.6,2\n", DEVICES, "line 2.*latitude"),
        (f"{HEADER}tank,52,4,2\ntank,52,4,3\n", DEVICES, "'tank' is listed twice"),
        ("name,latitude,longitude\ntank,52,4\n", DEVICES, "no `source` column"),
        (f"{HEADER}tank,52,4,2\n", "device,latitude\nnorth,52\n", "both latitude and longitude"),
    ],
)
def test_a_bad_list_is_refused_with_its_cause(tmp_path, sources, devices, problem):
    with pytest.raises(FiredampError, match=problem):
        load(tmp_path, sources, devices).load_inventory()
