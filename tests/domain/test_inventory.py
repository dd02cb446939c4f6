import pytest

from firedamp.domain.inventory import ChannelProfile, DeviceProfile, Inventory
from firedamp.domain.setpoints import describe
from firedamp_schemas.names import DeviceKey

KEY = DeviceKey("plant", "Pump room")


def listing(device="Pump room", **fields):
    return DeviceProfile(site="plant", device=device, **fields)


def low_limit(inventory, channel):
    limits = describe(channel, inventory.channel(KEY, channel), 4.4).limits
    return limits and limits.low


@pytest.mark.parametrize("name", ["PUMP ROOM", "pump_room", "Pump\u00a0room", "pump-room"])
def test_a_device_is_found_however_it_is_spelt(name):
    assert Inventory([listing(name)]).device(KEY).device == name


def test_a_name_that_could_mean_another_device_finds_none():
    assert Inventory([listing("pump room"), listing("PUMP ROOM")]).device(KEY) is None
    assert Inventory([listing("1-12")]).device(DeviceKey("plant", "11-2")) is None


@pytest.mark.parametrize(
    ("listed", "sent", "low"),
    [
        *(("co_ppm", sent, 7) for sent in ("CO_ppm", "CO", "CO (ppm)", "carbon_monoxide")),
        ("CO", "co_ppm", 7),
        ("co_ppm", "co_ppb", 7000),
        ("co_ppm", "CO (mg/m3)", 8.02),
        ("co2_percent", "CO2", 70_000),
        ("Head 1", "head_1", 7),
        *(("co_ppm", sent, None) for sent in ("co_mv", "co_2", "co_sd", "mq7_co")),
        ("co_ppm", "co2_ppm", 5000),
        ("co_ppm", "inlet_co_ppm", 35),
        ("co_2", "co2", 5000),
        ("ch4_lel", "ch4_ppm", 4400),
    ],
)
def test_limits_reach_the_channel_that_is_plainly_meant(listed, sent, low):
    channels = {listed: ChannelProfile(low=7)}
    for inventory in Inventory([listing(channels=channels)]), Inventory(channels=channels):
        assert low_limit(inventory, sent) == (low and pytest.approx(low, rel=1e-3))


def test_the_nearest_sensitivity_wins():
    device = listing(sensitivity=2, channels={"co_ppm": ChannelProfile(sensitivity=3)})
    inventory = Inventory([device], {"ch4_ppm": ChannelProfile(sensitivity=4)})
    assert inventory.channel(KEY, "co_ppm").sensitivity == 3
    assert inventory.channel(KEY, "ch4_ppm").sensitivity == 2
    assert inventory.channel(DeviceKey("plant", "gate"), "ch4_ppm").sensitivity == 4


def test_a_listed_unit_is_converted_to_the_one_that_is_sent():
    inventory = Inventory([listing(channels={"CO": ChannelProfile(unit="ppb", low=7000)})])
    assert low_limit(inventory, "co_ppm") == 7


def test_limits_that_reach_no_channel_are_found():
    limits = ChannelProfile(low=7)
    device = listing(channels={"co_ppm": limits, "h2s": limits, "spare": ChannelProfile()})
    assert device.limits_without_channel(["CO", "head_2"]) == ["h2s"]
