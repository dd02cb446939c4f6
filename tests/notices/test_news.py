from hypothesis import given
from hypothesis import strategies as st

from firedamp.notices.news import REMEMBER_ENDED_MS, Stories, Story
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
