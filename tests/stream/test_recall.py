"""What the store gives back when the worker's own file is lost."""

from firedamp.alarms.inputs import CommandRequest
from firedamp.settings import Settings
from firedamp.state.outbox import Outbox
from firedamp.store import alarm_points
from firedamp.store.recall import recall
from firedamp_schemas.commands import Command
from support.detection import HOUR, MINUTE, SENSOR
from support.rig import Rig


def test_marks_and_due_dates_come_back_from_the_store(tmp_path):
    rig = Rig(tmp_path)

    def command(action, **fields):
        rig.now_ms += 1
        given = Command(id=action, author="shift", expires=rig.now_ms, action=action, **fields)
        rig.engine.submit([CommandRequest(device=SENSOR, command=given, wall_ms=rig.now_ms)])
        (answer,) = rig.engine.judge().answers
        assert answer.result.ok, answer.result.message
        rig.store.write_points([alarm_points.command(answer)])
        return recall(Settings(), rig.store, Outbox(rig.database)).devices[SENSOR]

    rig.hold(HOUR)
    due = command("calibrate", channel="gas").channel_due
    assert due == {"gas": rig.state().calibration_due}
    rig.hold(2 * HOUR)
    rig.hold(MINUTE, 130)
    recalled = command("mark_harmless", reason="cleaning")
    assert [mark.listed for mark in recalled.marks] == rig.state().marks != []
    assert recalled.marks[0].exposure.peaks.keys() == {"gas"}
    recalled = command("revoke_mark", mark="mark-1")
    assert (recalled.marks, recalled.marks_made, recalled.channel_due) == ([], 1, due)
