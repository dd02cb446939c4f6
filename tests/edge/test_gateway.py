"""One agent as the gateway for a simulated RS-485 line of 30 heads."""

import json
import random
import time
from contextlib import ExitStack
from pathlib import Path

from pymodbus.server import ModbusSerialServer
from pymodbus.simulator import DataType, SimData, SimDevice

from edge.wiring import cable, modbus_server
from firedamp_edge.pi.cli import main
from firedamp_schemas.commands import Action
from firedamp_schemas.names import DeviceKey
from support.listener import Listener
from support.plant import ALARMS, Sensor, events, order
from support.servers import Mosquitto
from support.waiting import wait_until

UNITS = range(1, 31)
DEAD, INHIBITED, FIRST_LEAK, SECOND_LEAK = 4, 9, 17, 30
HEALTHY = [f"head-{unit}" for unit in UNITS if unit not in (DEAD, INHIBITED)]
READINGS = "firedamp/plant/+/readings"


def line_settings(port, units=UNITS):
    heads = ", ".join(f'{{ unit = {unit}, device = "head-{unit}" }}' for unit in units)
    return f"""driver = "edge.rigged:ImpatientRtu"
        port = "{port}"
        baud = 115200
        channel = "ch4_ppm"
        register = 0
        scale = 0.01
        flags = [{{ register = 1, mask = 2, means = "inhibited" }}]
        heads = [{heads}]"""


def simulated_heads(ppm):
    """Register 0 is the gas in hundredths, and register 1 the status."""
    chance = random.Random(1)

    def head(unit):
        async def measure(_function, _start, _address, _count, registers, _values):
            registers[:2] = round(100 * chance.gauss(ppm[unit], 0.05)), 2 * (unit == INHIBITED)

        registers = SimData(0, values=[0, 0], datatype=DataType.REGISTERS)
        return SimDevice(unit, registers, action=measure)

    return [head(unit) for unit in UNITS if unit != DEAD]


def test_each_head_is_a_device_and_a_leak_outlives_a_restart_of_each_side(
    mosquitto, start_firedamp, write_config, start_agent, tmp_path
):
    def wait_for_all_heads():
        with Listener(mosquitto.port, READINGS) as live:
            topics = {READINGS.replace("+", head) for head in HEALTHY}
            wait_until(lambda: topics <= {each.topic for each in list(live.messages)}, "each head")

    def raised(kind, unit):
        return wait_until(lambda: events(bus, kind, f"head-{unit}", "raised"), f"a {kind}")[0]

    rows = "".join(f"plant,head-{unit},bay-{unit // 10},boiler\n" for unit in UNITS)
    (tmp_path / "devices.csv").write_text("site,device,zone,gateway\n" + rows)
    (tmp_path / "firedamp.toml").write_text('inventory = "devices.csv"\n')
    stream = start_firedamp("stream", "--broker", mosquitto.url).wait_for_output("watching")
    ppm = dict.fromkeys(UNITS, 2.0)
    with ExitStack() as stack:
        bus = stack.enter_context(Listener(mosquitto.port, ALARMS))
        for head in HEALTHY:
            Sensor(bus, head, start_ms=int(time.time() - 1800) * 1000).send(1800)
        near, far = stack.enter_context(cable())
        line = stack.enter_context(ExitStack())
        line.enter_context(modbus_server(ModbusSerialServer, simulated_heads(ppm), port=far))
        agent = start_agent(write_config(mosquitto.url, line_settings(near), "batch_s = 0"))
        wait_for_all_heads()

        ppm[FIRST_LEAK] = 300
        first = raised("leak", FIRST_LEAK)
        assert first["zone"] == "bay-1"
        assert f"unit {DEAD} on {near} is silent" in raised("fault", DEAD)["summary"]
        assert "inhibited" in raised("fault", INHIBITED)["summary"]
        shelving = {"kind": "leak", "duration_s": 600, "reason": "known"}
        key = DeviceKey("plant", f"head-{FIRST_LEAK}")
        assert order(mosquitto, Action.SHELVE, key, **shelving).ok

        line.close()
        agent.kill()
        assert stream.stop() == 0
        mosquitto.kill()
        line.enter_context(modbus_server(ModbusSerialServer, simulated_heads(ppm), port=far))
        for process in mosquitto, agent:
            process.start()
        stream.start().wait_for_output("watching")
        wait_for_all_heads()

        ppm[SECOND_LEAK] = 300
        assert not raised("leak", SECOND_LEAK)["shelved_until"]
        leaks = {event["device"]: event for event in events(bus, "leak")}
    assert leaks.keys() == {f"head-{FIRST_LEAK}", f"head-{SECOND_LEAK}"}
    still = leaks[f"head-{FIRST_LEAK}"]
    assert (still["id"], still["active"]) == (first["id"], True)
    assert still["shelved_until"]
    # With no ingest there were no receipts, so each head's own spool still holds its readings.
    assert {path.parent.name for path in tmp_path.glob("spool/*/*.spool1")} == {
        f"device-{head}" for head in HEALTHY
    }


def test_a_head_that_the_login_does_not_cover_stops_no_other(
    write_config, start_agent, tmp_path, capsys
):
    def allowing(*filters):
        kinds = ("publishClientSend", "subscribePattern")
        return [{"acltype": k, "topic": f, "allow": True} for k in kinds for f in filters]

    rules = {
        "defaultACLAccess": {"publishClientReceive": True},
        "roles": [{"rolename": "one", "acls": allowing("firedamp/plant/covered/#")}],
        "groups": [{"groupname": "all", "roles": [{"rolename": "one"}]}],
        "anonymousGroup": "all",
    }
    (tmp_path / "rules.json").write_text(json.dumps(rules))
    plugin = next(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"))
    config = f"plugin {plugin}\nplugin_opt_config_file {tmp_path}/rules.json"
    sensors = "\n[[sensor]]\n".join(
        f'driver = "simulated"\ndevice = "{name}"' for name in ("forgotten", "covered")
    )
    with (
        Mosquitto(tmp_path / "mosquitto", config) as broker,
        Listener(broker.port, "firedamp/plant/covered/readings") as bus,
    ):
        path = write_config(broker.url, sensors, "batch_s = 0")
        assert main(["check", "--config", str(path)]) == 1
        report = capsys.readouterr().out
        assert "ok   forgotten/ch4_ppm" in report
        assert "FAIL login: the gateway's login does not cover forgotten" in report
        start_agent(path)
        (message, *_) = wait_until(bus.payloads, "a reading")
    assert message["faults"] == {"broker": "the gateway's login does not cover forgotten"}
