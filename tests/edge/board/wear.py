"""Runs the spool on LittleFS over a counting block device, and prints the erases for each hour."""

import json

import vfs

from firedamp_edge.core.agent import Agent, SetPoints
from firedamp_edge.core.clock import Clock, TimeSource
from firedamp_edge.core.config import Config
from firedamp_edge.core.delivery import Delivery
from firedamp_edge.core.options import Options
from firedamp_edge.core.sampling import Sampler
from firedamp_edge.core.simulated import SimulatedSensor
from firedamp_edge.core.spool import Spool
from firedamp_edge.core.transport import Transport
from firedamp_edge.esp32.flash import FlashStorage

BLOCK, BLOCKS = 4096, 128


class Flash:
    def __init__(self):
        self.data = bytearray(BLOCK * BLOCKS)
        self.erases = 0

    def readblocks(self, block, buffer, offset=0):
        start = block * BLOCK + offset
        buffer[:] = self.data[start : start + len(buffer)]

    def writeblocks(self, block, buffer, offset=0):
        start = block * BLOCK + offset
        self.data[start : start + len(buffer)] = buffer

    def ioctl(self, operation, _):
        self.erases += operation == 6
        return {4: BLOCKS, 5: BLOCK}.get(operation, 0)


class Time(TimeSource):
    boot_id = "1"
    now_ms = 0

    def uptime_ms(self):
        return self.now_ms

    def date_ms(self):
        return 1_800_000_000_000 + self.now_ms


class Sink(Transport):
    """Sends each receipt 3 s later, as the real one does."""

    def __init__(self):
        self.pending = []
        self.rows = 0

    def publish(self, payload, is_backlog):
        message = json.loads(payload)
        self.rows += len(message["rows"])
        self.pending.append((time.now_ms + 3000, json.dumps({"ids": [message["id"]]})))

    def poll(self):
        due = [receipt for due_ms, receipt in self.pending if due_ms <= time.now_ms]
        del self.pending[: len(due)]
        return due

    def is_sending_backlog(self):
        return False


def boot():
    vfs.mount(vfs.VfsLfs2(flash), "/flash")
    config = Config(Options({"site": "s", "device": "d", "broker": {"url": "mqtt://h"}}))
    clock = Clock(time)
    sampler = Sampler([(SimulatedSensor(Options({}), time.uptime_ms), Options({}))], 1000)
    spool = Spool(FlashStorage("/flash/spool", 30_000, time), 400_000, BLOCK)
    delivery = Delivery(spool, sink, clock, sampler, 4)
    return Agent(config, clock, SetPoints(Options({}), []), [(sampler, delivery)])


def hour(agent, connection):
    sink.connection, sink.rows, flash.erases = connection, 0, 0
    for _ in range(3600):
        agent.step()
        time.now_ms += 1000
    print(json.dumps({"erases": flash.erases, "rows": sink.rows}))


flash, time, sink = Flash(), Time(), Sink()
vfs.VfsLfs2.mkfs(flash)
first = boot()
hour(first, connection=1)
hour(first, connection=0)
vfs.umount("/flash")  # The power is cut: the agent gets no chance to close.
hour(boot(), connection=2)
