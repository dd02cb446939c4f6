"""Retained messages go through their steps, and a backup knows the versions that it holds."""

import json

import pytest

from firedamp.alarms.memory import Alarm, DeviceMemory
from firedamp.alarms.snapshot import DEVICE
from firedamp.domain.errors import FiredampError
from firedamp.operations.backup.archive import back_up, restore
from firedamp.settings import Settings
from firedamp.state.tables import TABLES
from firedamp_schemas.alarms import AlarmEvent, Kind
from firedamp_schemas.versions import STEPS
from support.samples import alarm


def test_a_retained_message_takes_each_step_once_wherever_it_was_kept(monkeypatch):
    event = alarm(summary="a")
    retained = event.model_dump_json()
    record = DEVICE.filled_fields(DeviceMemory(alarms={Kind.LEAK: Alarm(latest=event)}), set())
    assert "format" not in json.loads(retained)

    steps = [lambda fields, new=new: fields.update(summary=fields["summary"] + new) for new in "bc"]
    monkeypatch.setitem(STEPS, "AlarmEvent", steps)
    upgraded = AlarmEvent.model_validate_json(retained)
    assert (upgraded.summary, upgraded.format) == ("abc", 3)
    assert AlarmEvent.model_validate_json(upgraded.model_dump_json()) == upgraded
    assert DEVICE.read(record, DEVICE.version).alarms["leak"].latest == upgraded
    assert (alarm(summary="new").summary, alarm().format) == ("new", 3)


def test_a_backup_from_a_later_release_is_refused_before_anything_is_restored(
    tmp_path, monkeypatch
):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/note").write_text("kept")
    with monkeypatch.context() as later:
        later.setitem(TABLES, "outbox", [*TABLES["outbox"], "SELECT 1"])
        back_up(Settings(data_dir=tmp_path / "data"), tmp_path / "backup.zip", {})
    with pytest.raises(FiredampError, match=r"the table outbox .* newer Firedamp"):
        restore(Settings(data_dir=tmp_path / "new"), tmp_path / "backup.zip", {}, None)
    assert not (tmp_path / "new").exists()
