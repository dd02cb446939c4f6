from firedamp.console import board, evidence, fleet, formatting, maintenance
from firedamp.console.mirror import MirrorView
from support.samples import alarm, state

DAY_MS = 86_400_000


def arrange(*alarms, devices=()):
    return board.arrange(alarms, {device.key: device for device in devices})


def test_a_zone_is_one_place_led_by_its_worst_sensor():
    arranged = arrange(alarm("a", severity="medium"), alarm("b"), alarm("c", "limit", zone="yard"))
    assert [place.lead.alarm.device for place in arranged.gas] == ["c", "b"]
    assert arranged.headline == "1 leak and 1 limit alarm"
    assert arranged.unanswered_count == 2


def test_danger_decides_the_order_whether_or_not_it_is_answered():
    def placed(name, *kind, **fields):
        return alarm(name, *kind, zone=name, **fields)

    arranged = arrange(
        placed("ended", event="cleared", severity="critical"),
        placed("latched", "limit", event="cleared", severity="critical", latched=True),
        placed("answered", event="acknowledged", severity="critical"),
        placed("mild", severity="low"),
        placed("bad"),
        placed("over", event="cleared", acknowledged=True),
        placed("ageing", "drift"),
    )
    assert [place.zone for place in arranged.gas] == ["answered", "bad", "mild", "latched", "ended"]
    assert arranged.call.title == "Leak in bad"


def test_unlike_gases_rank_by_their_set_points_and_like_ones_by_their_readings():
    oxygen = {"role": "oxygen", "baseline": 20.9, "limits": {"low": 19.5, "falling": True}}
    toxic = {"role": "gas", "baseline": 0, "limits": {"low": 35, "high": 200}}
    ohms = {"role": "resistance", "direction": "falls", "baseline": 9000, "threshold": 8000}
    expected = [
        ("limit", "co", toxic | {"value": 201}),
        ("limit", "o2", oxygen | {"value": 15}),
        ("limit", "co", toxic | {"value": 40}),
        ("leak", "mq2", ohms | {"value": 300}),
        ("leak", "co", toxic | {"value": 30, "threshold": 9}),
        ("leak", "co", toxic | {"value": 14, "threshold": 0.1}),
        ("leak", "mq2", ohms | {"value": 7000}),
    ]
    alarms, devices = [], []
    for rank, (kind, channel, figures) in enumerate(expected):
        cause = {"code": "gas", "channel": channel, "summary": ""}
        alarms.append(alarm(f"d{rank}", kind, causes=[cause]))
        devices.append(state(f"d{rank}", channels={channel: figures}))
    (place,) = arrange(*alarms, devices=devices).gas
    assert [sensor.device for sensor in place.sensors] == devices
    assert place.sensors[1].sentence == "o2 is 15, at or below its low set point of 19.5"


def test_a_state_from_before_the_alarm_is_not_taken_for_the_present():
    raised = alarm(raised_at=2000, causes=[{"code": "gas", "channel": "ch4_ppm", "summary": ""}])
    (place,) = arrange(raised, devices=[state(last_reading=1000)]).gas
    assert place.lead.sentence == raised.summary


def test_a_shelved_alarm_stays_in_view_and_calls_nobody():
    arranged = arrange(alarm(shelved_until=1))
    assert (arranged.gas, arranged.headline, arranged.call) == ([], "1 alarm set aside", None)


def test_only_a_latched_alarm_that_has_ended_can_be_reset():
    ended = alarm("a", "limit", "cleared", latched=True, acknowledged=True)
    (place,) = arrange(ended, alarm("b", "limit", latched=True)).gas
    assert place.resettable == [ended]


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

    assert shown("Asia/Kolkata", DAY_MS) == "05:30:00 IST"
    assert shown("Nowhere/Land", DAY_MS) == shown("..", DAY_MS) == "00:00:00 UTC"
    assert shown(None, -1) == "31 Dec 1969, 23:59:59 UTC"
    assert shown("Asia/Dubai", DAY_MS) == "04:00:00 UTC+04"
