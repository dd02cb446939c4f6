from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.domain.time import now_ms
from firedamp.runtime.judging.relearning import relearn
from firedamp.store.sqlite import SqliteStore
from firedamp_schemas.names import DeviceKey


def test_an_alarm_in_one_devices_history_does_not_stop_the_next_from_being_learned(tmp_path):
    store = SqliteStore(tmp_path / "store.db")
    live, pupil = (AlarmPanel(DetectionConfig(), Inventory()) for _ in range(2))
    times = [now_ms() - 1000]
    for key in (DeviceKey("plant", "first"), DeviceKey("plant", "second")):
        readings = Readings.of_device(key, ["co_ppm"], times, [100.0])
        store.write_readings(readings)
        live.observe(readings)
        assert relearn(pupil, store, live.recovery.lesson_for(key), live).record
    store.close()
