import pytest
from hypothesis import given
from hypothesis import strategies as st

from firedamp.notices.news import Story
from firedamp.notices.stories import REMEMBER_ENDED_MS, Stories
from support.samples import alarm


def occasions(*events, stories=None):
    stories = stories or Stories()
    noted = [stories.note(event, 1)[1] for event in events]
    return [news.occasion if news else None for news in noted]


def leak(number, event="raised", **fields):
    return alarm(f"boiler-{number}", event=event, incident="one", **fields)


def test_five_sensors_make_one_piece_of_news():
    assert occasions(*map(leak, range(5))) == ["new", None, None, None, None]


def test_another_zone_is_news_whether_or_not_it_joins_the_incident():
    elsewhere = alarm("yard-1", incident="two", zone="yard")
    assert occasions(leak(1), elsewhere, leak(2, zone="roof")) == ["new", "new", "spread"]


def test_growing_more_severe_is_news_once():
    assert occasions(
        leak(1, severity="medium"),
        leak(2, severity="medium"),
        leak(2, "escalated", severity="high"),
        leak(1, "escalated", severity="high"),
        leak(3, severity="high"),
    ) == ["new", None, "worse", None, None]


def test_an_unanswered_incident_is_repeated_once_a_round():
    rounds = [
        leak(number, "escalated", time=time, reminder=True) for time in (1, 2) for number in (1, 2)
    ]
    assert occasions(leak(1), leak(2), *rounds)[2:] == ["reminder", None, "reminder", None]


def test_acknowledging_and_updating_are_not_news():
    assert occasions(leak(1), leak(1, "acknowledged"), leak(1, "updated")) == ["new", None, None]


def test_it_ends_with_its_last_sensor_and_may_return():
    assert occasions(
        leak(1), leak(2), leak(1, "cleared"), leak(2, "cleared"), leak(1, id="again")
    ) == ["new", None, None, "ended", "returned"]


def test_an_alarm_that_is_set_aside_is_news_when_it_comes_back():
    assert occasions(leak(1, shelved_until=5), leak(1, "unshelved")) == [None, "new"]
    assert occasions(leak(1, out_of_service=True), leak(1, "cleared")) == [None, None]
    shelved = leak(1, "shelved", shelved_until=5)
    assert occasions(leak(1), shelved, leak(1, "unshelved")) == ["new", None, "reminder"]


def test_shelving_one_sensor_does_not_silence_the_next():
    assert occasions(leak(1), leak(1, "shelved", shelved_until=5), leak(2))[2] == "spread"


def gas(number, minute, strength, event="raised", name="ch4", **fields):
    cause = {"code": "gas", "summary": "", "gas": name, "severity": "high", "strength": strength}
    fields = {"id": f"{number} at {minute}", "time": 60_000 * minute, "causes": [cause], **fields}
    return leak(number, event, **fields)


def puffs(first_hour, last_hour, number=1, strength=10):
    """A minute of gas every 20, which keeps the incident open."""
    return [
        gas(number, minute, strength, event, time=60_000 * (minute + lasted))
        for minute in range(60 * first_hour, 60 * last_hour, 20)
        for lasted, event in enumerate(["raised", "cleared"])
    ]


@pytest.mark.parametrize(
    ("last", "is_news"),
    [
        (gas(1, 661, 15), False),
        (gas(1, 661, 3000), True),
        (gas(1, 661, 10, name="h2s"), True),
        (gas(2, 661, 3000), True),
        (gas(2, 661, 10), True),
    ],
)
def test_in_an_incident_that_never_closes_only_a_new_danger_is_news(last, is_news):
    first, *others, final = occasions(*puffs(0, 11), last)
    assert (first, set(others)) == ("new", {"ended", "returned"})
    assert (final != "returned") == is_news


@pytest.mark.parametrize("number", [1, 2])
def test_much_gas_is_news_again_after_hours_of_little(number):
    big = puffs(0, 1, number, strength=3000)
    assert occasions(*big, *puffs(1, 11), gas(number, 661, 3000))[-1] == "new"


def test_gas_that_creeps_up_is_news_in_the_end():
    growing = [gas(number, 0, 10 * 2**number) for number in range(4)]
    assert occasions(*growing) == ["new", None, None, "spread"]


def test_a_new_place_is_news_once_people_were_told_a_while_ago_or_have_answered():
    assert occasions(gas(1, 0, 10), gas(2, 5, 10), gas(3, 30, 10)) == ["new", None, "spread"]
    assert occasions(gas(1, 0, 10), gas(1, 0, 10, "acknowledged"), gas(2, 1, 10))[2] == "spread"


def test_a_plume_that_wanders_over_a_zone_is_one_piece_of_news():
    steps = gas(1, 0, 10), gas(1, 0, 10, "cleared"), gas(2, 30, 3), gas(3, 60, 4)
    assert occasions(*steps, gas(2, 90, 40))[-3:] == ["returned", None, None]
    assert occasions(*steps, gas(2, 90, 60))[-1] == "spread"


def test_a_weak_leak_is_news_where_devices_are_not_known_to_share_their_air():
    assert occasions(gas(1, 0, 10, zone=None), gas(2, 30, 3, zone=None)) == ["new", "spread"]


@pytest.mark.parametrize("source", [None, "tank"])
def test_an_answered_alarm_covers_no_other(source):
    stories, reminder = Stories(), {"event": "escalated", "reminder": True}
    answered = gas(1, 0, 10), gas(1, 0, 10, **reminder), gas(1, 0, 10, "acknowledged")
    occasions(*answered, stories=stories)
    stories.by_key["leak one"].source = source
    grown = gas(2, 30, 45, "escalated", time=60_000 * 60)
    later = gas(2, 30, 4), gas(2, 30, 4, **reminder), grown
    assert occasions(*later, stories=stories) == ["spread", "reminder", "more"]


def test_a_leak_that_returns_after_its_answer_gets_a_reminder():
    reminder = {"event": "escalated", "reminder": True}
    first = [gas(1, 0, 10), gas(1, 0, 10, **reminder)]
    first += [gas(1, 0, 10, "acknowledged"), gas(1, 0, 10, "cleared", acknowledged=True)]
    assert occasions(*first, gas(1, 30, 10), gas(1, 30, 10, **reminder))[-1] == "reminder"


def test_the_fringe_of_a_plume_is_news_in_another_zone_or_after_hours_without_a_notice():
    assert occasions(gas(1, 0, 10), gas(2, 30, 3, zone="roof"))[-1] == "spread"
    assert occasions(gas(1, 0, 10), gas(2, 130, 3))[-1] == "spread"
    assert occasions(gas(1, 0, 10), gas(2, 30, 3, name="h2s"))[-1] == "spread"


def test_a_leak_gets_another_reminder_only_after_an_answer():
    def unanswered(number, minute, strength):
        return gas(number, minute, strength), gas(number, minute, 1, "escalated", reminder=True)

    first, second = unanswered(1, 0, 10), unanswered(2, 30, 100)
    assert occasions(*first, *second) == ["new", "reminder", "spread", None]
    assert occasions(*first, gas(1, 0, 10, "acknowledged"), *second)[-1] == "reminder"


def test_once_the_source_is_known_only_more_gas_makes_another_sensor_news():
    stories = Stories()
    occasions(gas(1, 0, 10), stories=stories)
    stories.by_key["leak one"].source = "tank"
    assert occasions(gas(2, 30, 10), gas(3, 60, 3000), stories=stories) == [None, "spread"]


def test_what_gets_past_an_acknowledgement_is_news():
    steps = gas(1, 0, 10), gas(1, 0, 10, "acknowledged"), gas(1, 0, 25, "escalated")
    assert occasions(*steps) == ["new", None, "more"]


def test_a_limit_that_returns_after_its_answer_is_news():
    steps = [alarm(kind="limit", event=event) for event in ("raised", "cleared", "acknowledged")]
    steps[2].active = False
    assert occasions(leak(1), *steps, alarm(kind="limit", id="again"))[-1] == "new"


def test_the_limits_that_one_leak_trips_share_their_news_but_others_do_not():
    limits = [alarm(device, "limit") for device in ("boiler-1", "boiler-2", "x", "y")]
    assert occasions(leak(1), leak(2), *limits)[2:] == ["new", None, "new", "new"]


def test_only_long_ended_stories_are_forgotten():
    stories = Stories()
    occasions(leak(1), alarm(kind="fault"), leak(1, "cleared"), stories=stories)
    assert stories.forget_ended(REMEMBER_ENDED_MS) == []
    assert stories.forget_ended(REMEMBER_ENDED_MS + 2) == ["leak one"]
    assert list(stories.by_key) == ["fault boiler-1 fault"]


STEPS = st.tuples(
    st.integers(1, 3),
    st.sampled_from(["raised", "escalated", "cleared", "acknowledged", "unshelved"]),
    st.sampled_from(["medium", "high", "critical"]),
)


@given(st.lists(STEPS, max_size=16), st.integers(0, 16))
def test_events_submitted_again_after_a_restart_are_never_news(steps, replay_from):
    events = [
        leak(number, change, severity=severity, time=time)
        for time, (number, change, severity) in enumerate(steps)
    ]
    before = Stories()
    occasions(*events, stories=before)
    after = Stories(
        (key, Story.model_validate_json(story.model_dump_json()))
        for key, story in before.by_key.items()
    )
    assert not any(occasions(*events[replay_from:], stories=after))
