"""What the agent and the real services must agree on."""

import time

from hypothesis import example, given
from hypothesis import strategies as st

from firedamp_edge.core import config
from firedamp_edge.core.options import ConfigError, Options
from firedamp_edge.pi.cli import main
from firedamp_schemas import names
from support.listener import Listener
from support.plant import ALARMS, events
from support.waiting import wait_until


def accepts(check, name):
    try:
        check(name)
    except (ValueError, ConfigError):
        return False
    return True


@given(st.text(max_size=4) | st.text("_ /+#\\a\u2028\ufdd0\U0001ffff", max_size=3))
@example("time")
@example("x" * 129)
def test_the_agent_refuses_exactly_the_names_that_the_sink_would(name):
    def as_device(name):
        config.Config(Options({"site": "s", "device": name, "broker": {"url": "mqtt://h"}}))

    assert accepts(as_device, name) == accepts(names.check_name, name)
    assert accepts(config.check_channel, name) == accepts(names.check_channel, name)


def test_check_hears_from_ingest_and_stores_nothing(
    mosquitto, influxdb, start_firedamp, write_config, capsys, monkeypatch
):
    monkeypatch.setattr("firedamp_edge.pi.check._SINK_WAIT_S", 120)
    servers = ("--broker", mosquitto.url, "--store", influxdb.url)
    ingest = start_firedamp("ingest", *servers).wait_for_output("listening")
    assert main(["check", "--config", str(write_config(mosquitto.url))]) == 0
    assert "it sent a receipt" in capsys.readouterr().out
    assert ingest.stop() == 0
    assert "reject" not in ingest.output
    assert influxdb.count("ch4_ppm") == 0


def test_a_device_with_no_clock_is_stored_at_the_right_times_after_ingest_was_down(
    mosquitto, influxdb, start_firedamp, write_config, start_agent
):
    servers = ("--broker", mosquitto.url, "--store", influxdb.url)
    ingest = start_firedamp("ingest", *servers).wait_for_output("listening")
    ingest.stop()  # Its session now queues what it misses.
    with Listener(mosquitto.port, "firedamp/+/+/readings") as bus:
        start_agent(write_config(mosquitto.url, 'driver = "edge.rigged:Dateless"'))
        wait_until(lambda: len(bus.messages) >= 4, "live readings, in spite of the clock")
    missed_until_s = time.time()
    ingest.start()

    def stored():
        series = influxdb.execute('SELECT "second_of_day" FROM "reading"')
        return series[0]["values"] if series else []

    wait_until(lambda: sum(ms < 1000 * missed_until_s for ms, _ in stored()) >= 3, "the backlog")
    errors_s = [(ms / 1000 - second + 43_200) % 86_400 - 43_200 for ms, second in stored()]
    assert len({second for _, second in stored()}) == len(stored())
    # All share the one offset that the sink gave, however late its receipt was read.
    assert max(errors_s) - min(errors_s) < 2


def test_a_failed_sensor_is_a_fault_with_its_reason(
    mosquitto, start_firedamp, write_config, start_agent
):
    start_firedamp("stream", "--broker", mosquitto.url).wait_for_output("watching")
    sensors = 'driver = "simulated"\n[[sensor]]\ndriver = "edge.rigged:Unplugged"'
    with Listener(mosquitto.port, ALARMS) as bus:
        start_agent(write_config(mosquitto.url, sensors, "batch_s = 0"))
        (fault, *_) = wait_until(lambda: events(bus, "fault", "boiler", "raised"), "the fault")
    assert "co_ppm: the cable is out" in fault["summary"]
