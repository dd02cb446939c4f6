"""One message in each vendor's format, with the source that reads it and the reading it holds."""

from support.decoding import NOW

SAMPLES = {
    "esphome": (
        {"format": "esphome"},
        "attic/sensor/methane/state",
        "41.3",
        ("default/attic", NOW, {"methane": 41.3}),
    ),
    "tasmota": (
        {"format": "tasmota"},
        "tele/cellar/SENSOR",
        {
            "Time": "2027-01-02T12:39:58",
            "ANALOG": {"MQ2_1": 41.25},
            "SCD40": {"CarbonDioxide": 702, "Temperature": 68.0, "DewPoint": 50.0},
            "BME680": {"Gas": 120.5},
            "DS18B20": {"Id": "000012345678"},
            "TempUnit": "F",
        },
        (
            "default/cellar",
            NOW,
            {
                "ANALOG.MQ2_1": 41.25,
                "SCD40.CarbonDioxide": 702,
                "SCD40.Temperature": 20,
                "SCD40.DewPoint": 10,
                "BME680.GasResistance_kOhm": 120.5,
            },
        ),
    ),
    "zigbee2mqtt": (
        {"format": "zigbee2mqtt"},
        "zigbee2mqtt/kitchen/hob",
        {"gas": False, "gas_value": 3.5, "gas_sensitivity": "10%LEL", "last_seen": NOW - 40},
        ("default/kitchen-hob", NOW - 40, {"gas": 0, "gas_alarm": 0, "gas_value": 3.5}),
    ),
    "things-stack": (
        {"format": "things-stack"},
        "v3/gas@ttn/devices/gas-7/up",
        {
            "end_device_ids": {"device_id": "gas-7"},
            "received_at": "2027-01-02T11:39:58.123456789Z",
            "uplink_message": {
                "f_cnt": 88,
                "frm_payload": "AZw=",
                "decoded_payload": {"ch4": 41.2},
            },
        },
        ("default/gas-7", NOW - 1877, {"ch4": 41.2}),
    ),
    "chirpstack": (
        {"format": "chirpstack"},
        "application/17/device/00112233aabbccdd/event/up",
        {
            "time": "2027-01-02T11:39:58.123456789+00:00",
            "deviceInfo": {"devEui": "00112233aabbccdd", "deviceName": "gas-7"},
            "fCnt": 88,
            "data": "AZw=",
            "object": {"ch4": 41.2},
        },
        ("default/00112233aabbccdd", NOW - 1877, {"ch4": 41.2}),
    ),
    "senml": (
        {"format": "senml", "topic": "senml/+"},
        "senml/hub",
        [
            {"bn": "gas-8:", "bt": NOW // 1000 - 2, "n": "ch4", "u": "ppm", "v": 41.2},
            {"n": "temp", "u": "Cel", "v": 21.4},
        ],
        ("default/gas-8", NOW - 2000, {"ch4_ppm": 41.2, "temp": 21.4}),
    ),
    "json": (
        {"format": "json", "topic": "works/{device}/data", "time_field": "meta.ts"},
        "works/pump-3/data",
        {"meta": {"ts": NOW // 1000 - 3, "fw": "1.2.0"}, "gas": {"h2s": "4.5"}, "rh": 40},
        ("default/pump-3", NOW - 3000, {"gas.h2s": 4.5, "rh": 40}),
    ),
    "number": (
        {"format": "number", "topic": "lab/{device}/{channel}"},
        "lab/bench/co_ppm",
        " 7\r\n",
        ("default/bench", NOW, {"co_ppm": 7}),
    ),
}
