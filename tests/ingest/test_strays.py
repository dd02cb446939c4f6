import pytest
from filelock import Timeout

from firedamp.domain.readings import Readings
from firedamp.ingest.strays import rescue
from firedamp.runtime.service import lock_on
from firedamp.state.database import Database
from firedamp.state.outbox import Outbox
from firedamp_schemas.names import DeviceKey


def test_a_stopped_outbox_is_taken_over_only_by_whoever_serves_its_site_now(tmp_path):
    path = tmp_path / "ingest-a-b" / "ingest.db"
    stray, ours = Outbox(Database(path)), Outbox(Database(tmp_path / "ingest-b" / "ingest.db"))
    stray.add_readings(Readings.of_device(DeviceKey("b", "boiler"), ["ch4"], [7], [2]))

    rescue(path, ["c"], ours)
    with lock_on(path.parent), pytest.raises(Timeout):
        rescue(path, ["b"], ours)
    assert not ours.size_bytes

    rescue(path, ["b"], ours)
    assert ours.oldest().batches[0].times.tolist() == [7]
    assert not stray.size_bytes
