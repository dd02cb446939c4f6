import pytest

from firedamp.domain.channels import Role, role_of

NAMES = {
    Role.TEMPERATURE: (
        "temperature Temp tempC temp_f SCD40.Temperature gas_temperature ch4_sensor_temp temp1"
    ),
    Role.HUMIDITY: "humidity RH rel_humidity relativeHumidity hum BME680.Humidity",
    Role.RESISTANCE: (
        "gas_resistance gasResistance tgs2611_ohm mq4_kOhm Rs rs_r0 IAQ.Resistance gas_k\u03a9"
    ),
    Role.OXYGEN: "o2 O2_percent oxygen O\u2082 o2_ppm",
    Role.AIR_QUALITY: (
        "co2 co2_ppm CO2ppm eCO2 CO\u2082(ppm) SCD40.CarbonDioxide carbon_dioxide tvoc_ppb "
        "voc_index iaq staticIaq air_quality nox_index bVOC"
    ),
    Role.GAS: (
        "ch4 CH4_ppm ch4ppm mq135 MQ-135 ANALOG.MQ2_1 MQ7 Gas1 gas_mv gas_value c000_ppm %LEL "
        "CO(GT) PT08.S1(CO) C6H6(GT) NH\u2083 H2S carbon_monoxide co_2 mq2_voltage ch4_signal_mv "
        "TGS2602 methaneLevel"
    ),
    Role.UNWATCHED: (
        "pressure gas_pressure battery_ppm rssi wifi_signal signal_strength linkquality DewPoint "
        "dew_point iaq_accuracy co2_baseline gas_sensitivity field1 voltage count color pm25 A0 "
        "attempts company"
    ),
}
CASES = [(name, role) for role, names in NAMES.items() for name in names.split()]


@pytest.mark.parametrize(("name", "role"), CASES)
def test_real_names(name, role):
    assert role_of(name) is role


@pytest.mark.parametrize(
    "name", ["co2_ppm", "gasResistance", "h2s", "no2", "mq135", "rh", "co2ppm"]
)
def test_letter_case_does_not_matter(name):
    mixed = "".join(letter.upper() if place % 2 else letter for place, letter in enumerate(name))
    spellings = [name.lower(), name.upper(), name.title(), mixed]
    assert {role_of(spelling) for spelling in spellings} == {role_of(name)}
