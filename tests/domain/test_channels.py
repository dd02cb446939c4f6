import random

import numpy as np
import pytest

from firedamp.domain import gases, units
from firedamp.domain.channels import Role, meaning_of, role_of, with_unit
from firedamp.domain.inventory import ChannelProfile
from firedamp.domain.levels import response, to_level, to_value, value_per_level
from firedamp.domain.setpoints import describe
from firedamp.domain.verdicts import fault_channel
from firedamp.domain.weather import in_standard_unit

NAMES = {
    Role.TEMPERATURE: (
        "temperature Temp tempC temp_f SCD40.Temperature gas_temperature ch4_sensor_temp temp1 "
        "atmp atmpCompensated AmbT_C AirTemp T(°C)"
    ),
    Role.HUMIDITY: "humidity RH rel_humidity relativeHumidity hum BME680.Humidity rhum",
    Role.PRESSURE: "pressure BME280.Pressure BP_mbar barometer",
    Role.WIND_SPEED: "wind_speed wind windspeedmph WS_ms_Avg wind_avg_km_h mast.wind_speed",
    Role.WIND_DIRECTION: "wind_direction wind_dir_deg wind_deg windBearing WD",
    Role.RESISTANCE: (
        "gas_resistance gasResistance tgs2611_ohm mq4_kOhm Rs rs_r0 IAQ.Resistance gas_k\u03a9"
    ),
    Role.FALLING: "tvocRaw SGP40.VOC_Raw SGP40.Raw sraw_voc voc_ticks sgp30_h2_raw",
    Role.OXYGEN: "o2 O2_percent oxygen O\u2082 o2_ppm zone_c_o2",
    Role.AIR_QUALITY: (
        "co2 co2_ppm CO2ppm eCO2 CO\u2082(ppm) SCD40.CarbonDioxide carbon_dioxide tvoc_ppb "
        "voc_index iaq staticIaq air_quality nox_index bVOC rco2 tvocIndex noxRaw 12CO2_dry "
        "reference_co2 co2_reference_ppm aqi"
    ),
    Role.GAS: (
        "ch4 CH4_ppm ch4ppm mq135 MQ-135 ANALOG.MQ2_1 MQ7 Gas1 gas_mv gas_value c000_ppm %LEL "
        "CO(GT) PT08.S1(CO) C6H6(GT) NH\u2083 H2S carbon_monoxide co_2 mq2_voltage ch4_signal_mv "
        "TGS2602 methaneLevel NO r134appm gas_leak_ppm battery_room_h2 water_heater_gas ch4_se "
        "h2s_pump_2 h2_battery_room h2s_target_zone_ppm gas_leakage_level COMB %LIE"
    ),
    Role.VERDICT: "gas_alarm alarm_co co_alarm_state lel_alarm gas_status smoke_detected",
    Role.FAULT: "fault fault_alarm sensor_fault ch4_fault trouble end_of_life",
    Role.UNWATCHED: (
        "gas_pressure battery_ppm rssi wifi_signal signal_strength linkquality DewPoint "
        "dew_point iaq_accuracy co2_baseline gas_sensitivity field1 voltage count color pm25 A0 "
        "attempts company H2Oconcentration_ppm [H2O]_ppm water_vapor_ppm [CH4]_ppm_sd "
        "CO₂_Absorption CO2_Absorptance Heat_Index_(°C) Tgas(degC) Electronics_temperature "
        "[CO2]_ppm_se GasP_torr GasT_C CavityTemp CavityPressure DasTemp ESP32.Temperature "
        "ALARM_STATUS Delta_iCH4_Raw ch4_laser_current ch4_ppm_status pm25_ugm3 serial_no "
        "alarm_switch co_alarm_threshold gas_alarm_time co_alarm_ppm gas_valve water_leak "
        "status_ch4_mA ch4_pump_current co2_monitor_pm25 pm2.5_aqi_atm CO2_Reference "
        "fault_count wind_gust max_wind_speed wind_chill window wind_dir_std wind_speed_mv"
    ),
}
CASES = [(name, role) for role, names in NAMES.items() for name in names.split()]


def described(name, **profile):
    return describe(name, ChannelProfile(**profile), 4.4)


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


@pytest.mark.parametrize(
    ("name", "gas", "low"),
    [
        ("hydrogen_sulfide_ppm", "h2s", 10),
        ("HydrogenCyanide_ppm", "hcn", 5),
        ("hydrogen_iodide_ppm", None, None),
        ("hydrogen_peroxide_ppm", "h2o2", None),
        ("chlorine dioxide (ppm)", "clo2", 0.1),
        ("COppm", "co", 35),
        ("kitchenH2Sppm", "h2s", 10),
        ("MQ7COppm", "co", 35),
        ("[CH4]d_ppm", "ch4", 4400),
        ("CH4 (% vol)", "ch4", 0.44),
        ("CH4 %LEL", "ch4", 10),
        ("CO (mg/m3)", "co", 40.1),
        ("CO_mg/m3", "co", 40.1),
        ("NO2 (µg/m³)", "no2", 5645),
        ("CO2 (µmol mol-1)", "co2", 5000),
        ("CO2 [mg m-3]", "co2", 9000),
        ("no_ppb", "no", 25_000),
        ("o3_ppb", "o3", 100),
        ("hall_e_co2", "co2", 5000),
        ("h2_room_co_ppm", "co", 35),
        ("co_h2_compensated_ppm", "co", 35),
        ("co2_temp_compensated_ppm", "co2", 5000),
        ("qc_lab_nh3_ppm", "nh3", 25),
        ("co_pump_room_ppm", "co", 35),
    ],
)
def test_a_name_gives_its_gas_and_limits_in_its_unit(name, gas, low):
    description = described(name)
    assert description.role.watched
    assert description.gas == gas
    assert (description.limits and description.limits.low) == (low and pytest.approx(low, 1e-3))


def test_every_gas_is_known_however_its_name_is_put_together():
    rng = random.Random(1)
    for gas in set(gases.GASES) - {gases.WATER}:
        for words in ([gas.key.upper()], [gas.key], gas.name.split(), gas.name.title().split()):
            for joint in ("_", " ", "-", "."):
                place = rng.choice([[], ["boiler"], ["battery", "room"], ["press", "shop", "2"]])
                unit = rng.choice(["ppm", "(ppm)", "[PPM]", "ppmv"])
                meaning = meaning_of(name := joint.join([*place, *words, unit]))
                assert (meaning.gas, meaning.unit) == (gas, units.PPM), name
                assert meaning.role.learned, name
            assert meaning_of("".join([*words, "ppm"])).gas is gas


def test_no_spelling_is_claimed_twice():
    assert len(gases.BY_SPELLING) == sum(len(gas.spellings) for gas in gases.GASES)
    assert len(units.BY_SPELLING) == sum(len(unit.spellings.split()) for unit in units.UNITS)


def test_every_unit_is_known_by_its_symbol():
    assert [units.unit_named(unit.symbol) for unit in units.UNITS] == list(units.UNITS)
    assert not any(map(units.is_unit, ["", "Avg", "CO ppm", "12"]))


def test_a_listed_gas_makes_any_channel_watched():
    assert described("head_1", gas="Hydrogen sulphide", unit="ppm").limits.high == 20
    assert described("ai0", gas="o2").role is Role.OXYGEN
    assert described("ai0", unit="% LEL").limits.low == 10
    assert described("ai0", gas="co", role="unwatched").limits is None


@pytest.mark.parametrize(
    ("name", "unit", "expected"),
    [
        ("CO", "ppm", "CO_ppm"),
        ("CO2", "mg/m³", "CO2_mgm3"),
        ("CH4_ppm", "ppm", "CH4_ppm"),
        ("S1", "%LEL", "S1_lel"),
        ("AirTemp", "C", "AirTemp"),
        ("RH", "%", "RH"),
        ("wind_speed", "km/h", "wind_speed_kmh"),
        ("battery", "V", "battery"),
        ("RECORD", "RN", "RECORD"),
    ],
)
def test_a_unit_joins_a_name_where_it_matters(name, unit, expected):
    assert with_unit(name, unit) == expected


@pytest.mark.parametrize(
    ("name", "unit", "value", "standard"),
    [
        ("Wind speed (m/s)", None, 3, 3),
        ("wind_avg_km_h", None, 36, 10),
        ("windSpeedMph", None, 10, 4.4704),
        ("WSPD_kts", None, 10, 5.1444),
        ("wind_speed", "km/h", 36, 10),
        ("wind_speed", "Beaufort", 3, np.nan),
        ("wind_direction", "°", 270, 270),
        ("temp_f", None, 212, 100),
        ("temperature", "K", 273.15, 0),
        *(("pressure", None, value, 84_000) for value in (84_000, 840, 84, 24.805)),
        ("pressure_mmHg", None, 760, 101_325),
        ("pressure", None, 5, np.nan),
    ],
)
def test_weather_comes_in_standard_units(name, unit, value, standard):
    converted = in_standard_unit(described(name, unit=unit), [value])
    assert converted == pytest.approx([standard], rel=1e-4, nan_ok=True)


@pytest.mark.parametrize("role", [role for role in Role if role.learned])
def test_gas_raises_the_level_and_the_level_gives_back_the_value(role):
    clean, in_gas = (200.0, 100.0) if role.falls else (100.0, 200.0)
    levels = to_level(role, [clean, in_gas])
    assert levels[1] > levels[0]
    assert response(role, in_gas, clean) > 0
    assert to_value(role, levels) == pytest.approx([clean, in_gas])
    step = to_value(role, levels[0] + 1e-6) - clean
    assert step == pytest.approx(1e-6 * value_per_level(role, clean), rel=1e-3)


def test_the_fault_of_any_gas_channel_is_a_fault_and_no_gas():
    faults = [fault_channel(name) for name, role in CASES if role.watched]
    assert [name for name in faults if role_of(name) is not Role.FAULT] == []
