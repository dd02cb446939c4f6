"""A gateway with three gas heads, built on pysparkplug. It shares no code with Firedamp.

It reports a head only when the file `levels.json` changes its value, and then by alias alone.
pysparkplug leaves rebirths to the application, so it answers them here.
"""

import json
import sys
import time
from pathlib import Path

import pysparkplug as psp

ALIASES = {"head-1": 1, "head-2": 2, "head-3": 3}


def gas(head, value, name="ch4_ppm"):
    return psp.Metric(
        psp.get_current_timestamp(), name, psp.DataType.FLOAT, value=value, alias=ALIASES[head]
    )


def send(kind, payload, head=None):
    topic = psp.Topic(group_id="plant", message_type=kind, edge_node_id="gw", device_id=head)
    message = psp.Message(topic=topic, payload=payload, qos=psp.QoS.AT_MOST_ONCE, retain=False)
    client.publish(message, include_dtypes=kind is not psp.MessageType.DDATA)


def send_births():
    now = psp.get_current_timestamp()
    send(psp.MessageType.NBIRTH, psp.NBirth(now, node._seq, (node._bd_seq_metric,)))
    for head, device in node.devices.items():
        birth = psp.DBirth(now, node._seq, tuple(device.metrics.values()))
        send(psp.MessageType.DBIRTH, birth, head)


def on_command(_, message):
    if [(m.name, m.value) for m in message.payload.metrics] == [("Node Control/Rebirth", True)]:
        send_births()
        print("reborn", flush=True)


def read_levels():
    return json.loads(Path("levels.json").read_text())


levels = read_levels()
client = psp.Client(client_id="gw")
node = psp.EdgeNode("plant", "gw", [], client, on_command)
for head in ALIASES:
    node.register(psp.Device(head, [gas(head, levels[head])]))
node.connect("127.0.0.1", port=int(sys.argv[1]))
while True:
    time.sleep(0.05)
    for head, value in read_levels().items():
        if value != levels[head]:
            levels[head] = value
            node.devices[head].update([gas(head, value)])
            data = psp.DData(psp.get_current_timestamp(), node._seq, (gas(head, value, None),))
            send(psp.MessageType.DDATA, data, head)
            print(head, value, flush=True)
