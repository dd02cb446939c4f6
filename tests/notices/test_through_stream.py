from support.listener import Listener
from support.plant import ALARMS, Sensor, events
from support.waiting import wait_until
from support.webhook import TOKEN, Webhook


def test_five_sensors_make_one_notice_with_influxdb_stopped(mosquitto, influxdb, start_firedamp):
    with Webhook() as hook, Listener(mosquitto.port, ALARMS) as listener:
        stream = start_firedamp(
            *("stream", "--broker", mosquitto.url, "--store", influxdb.url),
            env={"FIREDAMP_NOTIFICATIONS__URL": hook.url, "FIREDAMP_NOTIFICATIONS__KINDS": "leak"},
        ).wait_for_output("listening")
        influxdb.stop()
        sensors = [Sensor(listener, f"boiler-{number}") for number in range(1, 6)]
        for sensor in sensors:
            sensor.send(1200)
        for seen, sensor in enumerate(sensors, 1):
            sensor.send(60, ppm=40)
            wait_until(lambda seen=seen: len(events(listener, "leak", change="raised")) == seen)
        hook.titles(1)

        # Not even a restart repeats it. Notices go in order, so the next one proves that.
        assert stream.stop() == 0
        stream.start()
        elsewhere = Sensor(listener, "tank", site="yard")
        elsewhere.send(1200)
        elsewhere.send(60, ppm=40)
        assert hook.titles(2) == ["Leak at plant, boiler-1 (high)", "Leak at yard, tank (high)"]
    assert TOKEN not in stream.log_path.read_text()
