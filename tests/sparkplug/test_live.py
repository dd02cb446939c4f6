"""An independent library's edge node, through real Mosquitto, with each side restarted."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from firedamp.payloads.sparkplug import protocol
from support.listener import Listener
from support.plant import ALARMS, Sensor, events
from support.processes import Process
from support.servers import ROOMY_QUEUES, Mosquitto
from support.waiting import wait_until

SETTINGS = '[[sources]]\nformat = "sparkplug"\ntopic = "spBv1.0/{site}/#"\nrepeat_s = 0.5\n'
DESCRIBE = """
import json
from pysparkplug._protobuf import DataType, Payload
print(json.dumps([dict(DataType.items()), {
    message.name: {f.name: [f.number, f.type, f.is_repeated] for f in message.fields}
    for message in [Payload.DESCRIPTOR, *Payload.DESCRIPTOR.nested_types]
}]))
"""


def test_the_declared_fields_are_those_of_eclipse_tahu(peer_environment):
    command = [sys.executable, "-c", DESCRIBE]
    types, theirs = json.loads(subprocess.check_output(command, env=os.environ | peer_environment))
    for name, message in protocol.Payload.DESCRIPTOR.file.message_types_by_name.items():
        for field in message.fields:
            assert [field.number, field.type, field.is_repeated] == theirs[name][field.name]
    numbers = {name.upper(): number for name, number in types.items()}
    assert all(numbers[each.name] == each for each in protocol.DataType)


def test_a_leak_is_raised_on_its_head_through_a_restart_of_each_side(
    peer_environment, influxdb, start_firedamp, tmp_path
):
    levels = {"head-1": 2.0, "head-2": 2.0, "head-3": 2.0}

    def set_level(head, value):
        levels[head] = value
        (tmp_path / "draft").write_text(json.dumps(levels))
        (tmp_path / "draft").replace(tmp_path / "levels.json")

    def stored(head, condition="true"):
        query = f"SELECT ch4_ppm FROM reading WHERE device = '{head}' AND {condition}"
        return [row for series in influxdb.execute(query) for row in series["values"]]

    def leak_on(head):
        return wait_until(lambda: events(bus, "leak", head, "raised"), f"a leak on {head}")[0]

    set_level("head-1", 2.0)
    (tmp_path / "firedamp.toml").write_text(SETTINGS)
    with ExitStack() as stack:
        config = f"{ROOMY_QUEUES}\nqueue_qos0_messages true"
        broker = stack.enter_context(Mosquitto(tmp_path / "mosquitto", config))
        bus = stack.enter_context(Listener(broker.port, ALARMS))
        script = [sys.executable, Path(__file__).with_name("peer_node.py"), broker.port]
        node = Process(script, tmp_path / "node.log", peer_environment, tmp_path)
        with Listener(broker.port, "spBv1.0/+/DBIRTH/#") as births:
            stack.enter_context(node).wait_for(lambda: len(births.messages) == 3, "its births")

        # The services have missed the births, and first hear an alias that they do not know.
        servers = ("--broker", broker.url, "--store", influxdb.url)
        ingest, stream = start_firedamp("ingest", *servers), start_firedamp("stream", *servers)
        ingest.wait_for_output("listening")
        stream.wait_for_output("watching")
        for head in levels:
            Sensor(bus, head, start_ms=int(time.time() - 1810) * 1000).send(1800)
        set_level("head-1", 300.0)
        first = leak_on("head-1")
        wait_until(lambda: len(stored("head-1", "ch4_ppm = 300")) > 2, "the one change, repeated")

        # What changes while the services are stopped is read from the broker's queue.
        assert (ingest.stop(), stream.stop()) == (0, 0)
        for value in 2.125, 300.0:
            set_level("head-2", value)
            node.wait_for_output(f"head-2 {value}")
        ingest.start(), stream.start()
        leak_on("head-2")
        wait_until(lambda: stored("head-2", "ch4_ppm = 2.125"), "the queued value")

        node.kill()
        broker.kill()
        broker.start()
        since = f"time > {time.time_ns()}"
        node.start()
        wait_until(lambda: stored("head-3", since), "the node's return")
        assert not events(bus, "leak", "head-3")
        set_level("head-3", 300.0)
        leak_on("head-3")
        latest = events(bus, "leak", "head-1")[-1]
    assert (latest["id"], latest["active"]) == (first["id"], True)
    assert "rejected" not in ingest.log_path.read_text()
