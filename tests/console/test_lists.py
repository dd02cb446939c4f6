from firedamp.console import board, evidence, fleet, formatting, maintenance
from firedamp.console.mirror import MirrorView
from support.samples import alarm, state

DAY_MS = 86_400_000


def test_an_incident_is_one_group_led_by_its_worst_sensor():
    arranged = board.arrange(
        [alarm("a", incident="i", severity="medium"), alarm("b", incident="i"), alarm("c", "limit")]
    )
    assert sorted(group.lead.device for group in arranged.gas) == ["b", "c"]
    assert arranged.headline == "1 leak and 1 limit alarm"
    assert arranged.unanswered_count == 2


def test_standing_comes_before_ended_and_unanswered_before_answered():
    alarms = [
        alarm("ended", event="cleared", severity="critical"),
        alarm("answered", event="acknowledged", severity="critical"),
        alarm("mild", severity="low"),
        alarm("bad"),
        alarm("over", event="cleared", acknowledged=True),
        alarm("ageing", "drift"),
    ]
    order = [group.lead.device for group in board.arrange(alarms).gas]
    assert order == ["bad", "mild", "answered", "ended"]


def test_a_shelved_alarm_stays_in_view():
    arranged = board.arrange([alarm(shelved_until=1)])
    assert (arranged.gas, arranged.headline) == ([], "1 alarm set aside")


def test_only_a_latched_alarm_that_has_ended_can_be_reset():
    ended = alarm("a", "limit", "cleared", latched=True, acknowledged=True)
    (group,) = board.arrange([ended, alarm("b", "limit", latched=True)]).gas
    assert group.resettable == [ended]


def test_the_fleet_lists_trouble_first_then_in_natural_order():
    devices = [
        state("b-10"),
        state("b-2"),
        state("new", "warming_up"),
        state("frozen", alarms=["fault"]),
        state("mute", "silent", alarms=["fault"]),
        state("wet", alarms=["leak"], name="Pump House"),
    ]
    order = [device.device for device in fleet.search(devices, "")]
    assert order == ["wet", "mute", "frozen", "new", "b-2", "b-10"]
    assert fleet.census(devices)["watching"] == 2
    assert fleet.search(devices, " house  BOILER") == devices[-1:]


def test_the_maintenance_list():
    def caused(device, kind, code):
        return alarm(device, kind, causes=[{"code": code, "summary": code}])

    now = 1000 * DAY_MS
    devices = [
        state("sound", calibration_due=now + 31 * DAY_MS),
        state("soon", calibration_due=now + 29 * DAY_MS),
        state("late", calibration_due=now - 1),
        state("off", "out_of_service"),
        state("old"),
        state("dead"),
    ]
    alarms = [
        caused("late", "drift", "calibration_due"),
        caused("old", "drift", "ageing"),
        caused("dead", "fault", "bump_test"),
        caused("sound", "fault", "silent"),
    ]
    snapshot = MirrorView(alarms, {device.key: device for device in devices}, {}, [], [])
    assert [(job.device, job.need) for job in maintenance.jobs(snapshot, now)] == [
        ("dead", "failed_test"),
        ("old", "drift"),
        ("late", "overdue"),
        ("off", "out_of_service"),
        ("soon", "due"),
    ]


def test_evidence_becomes_figures_and_tables():
    arranged = evidence.arrange(
        {
            "peak_value": 1234.5,
            "lasted_s": 300,
            "gone": None,
            "others": {"a": {"x": 1}, "b": {"y": True}},
        }
    )
    assert arranged.figures == {"Peak value": "1,234", "Lasted": "5 min"}
    assert arranged.tables[0].rows == {"a": ["1", "\N{EN DASH}"], "b": ["\N{EN DASH}", "yes"]}


def test_times_are_in_the_readers_zone_or_else_utc():
    def shown(zone, time_ms):
        return formatting.Clock(DAY_MS, formatting.time_zone(zone)).time(time_ms)

    assert shown("Asia/Kolkata", DAY_MS) == "05:30:00"
    assert shown("Nowhere/Land", DAY_MS) == shown("..", DAY_MS) == "00:00:00"
    assert shown(None, -1) == "31 Dec 1969, 23:59"
