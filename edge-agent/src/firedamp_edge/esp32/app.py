"""The agent as a board's only program."""

import gc
import json
import sys
import time

import machine

from firedamp_edge.core.agent import Agent, SetPoints
from firedamp_edge.core.clock import Clock
from firedamp_edge.core.config import Config
from firedamp_edge.core.delivery import Delivery
from firedamp_edge.core.log import describe, log
from firedamp_edge.core.options import ConfigError, Options
from firedamp_edge.core.sampling import Sampler
from firedamp_edge.core.spool import BLOCK_BYTES, Spool
from firedamp_edge.esp32.clock import BoardTime
from firedamp_edge.esp32.drivers import build_sensor
from firedamp_edge.esp32.flash import FlashStorage
from firedamp_edge.esp32.transport import SocketTransport
from firedamp_edge.esp32.wifi import Wifi

_WINDOW = 4
_WATCHDOG_MS = 60_000
_COLLECT_AFTER_BYTES = 24_000
_GRACE_MS = 3000
"""A watchdog cannot be stopped, so mpremote gets this long after a reset to break in."""


def _read_options(path: str) -> Options:
    try:
        with open(path, "rb") as file:
            data = file.read()
        return Options(json.loads(data[3:] if data[:3] == b"\xef\xbb\xbf" else data))
    except (OSError, ValueError) as error:
        raise ConfigError(f"it cannot be read as JSON: {describe(error)}") from None


def _build(options: Options) -> tuple[Agent, Wifi]:
    config = Config(options)
    board_time = BoardTime()
    wifi = Wifi(options.table("wifi"), board_time)
    if config.broker.tls and not wifi.ntp_host:
        raise ConfigError("wifi.ntp_host is needed with mqtts://, to check certificates' dates")
    transport = SocketTransport(config.broker, board_time, wifi.is_online)
    sensors = [(build_sensor(each, board_time), each) for each in options.tables("sensor")]
    sampler = Sampler(sensors, config.interval_ms)
    set_points = SetPoints(options.table("set_points"), sampler.channels)

    spool_options = options.table("spool")
    folder = spool_options.text("directory", "spool")
    hold_ms = spool_options.milliseconds("hold_s", 30)
    max_bytes = round(1e6 * spool_options.number("max_megabytes", 1, 0.01, 16))
    options.finish()

    storage = FlashStorage(folder, hold_ms, board_time)
    # The file system needs free blocks to spread its wear over.
    spool = Spool(storage, min(max_bytes, storage.room() * 3 // 4), BLOCK_BYTES)
    clock = Clock(board_time)
    delivery = Delivery(spool, transport, clock, sampler, _WINDOW)
    log(f"{config.site}/{config.device} is sending to {config.broker.url}")
    return Agent(config, clock, set_points, [(sampler, delivery)]), wifi


def _run(agent: Agent, wifi: Wifi) -> None:
    # Collect early, since a heap that is left to fill ends up in pieces too small for a segment.
    gc.collect()
    gc.threshold(_COLLECT_AFTER_BYTES)
    watchdog = machine.WDT(timeout=_WATCHDOG_MS)
    try:
        while True:
            watchdog.feed()
            wifi.maintain()
            time.sleep_ms(agent.step())
    finally:
        agent.close()


def main(path: str = "firedamp.json") -> None:
    """Run for ever. A mistake in the file ends at the prompt; other failures reset the board."""
    time.sleep_ms(_GRACE_MS)
    try:
        _run(*_build(_read_options(path)))
    except ConfigError as error:
        log(f"{path}: {error}")
    except Exception as error:  # noqa: BLE001  Nobody is there to restart it.
        sys.print_exception(error)
        machine.reset()
