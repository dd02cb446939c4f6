from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firedamp_schemas import topics
from firedamp_schemas.generate import schemas
from firedamp_schemas.names import DeviceKey, check_channel, check_name
from firedamp_schemas.times import to_iso, to_ms


def test_the_published_json_schemas_are_current():
    folder = Path(__file__).parents[2] / "schemas" / "json"
    published = {path.name: path.read_text() for path in folder.iterdir()}
    assert published == schemas(), "run: python -m firedamp_schemas.generate"


@pytest.mark.parametrize(
    "name", ["", "a/b", "a+", "#", "a\nb", "a\\", " a", "_services", "x" * 129]
)
def test_a_name_that_would_break_a_topic_or_a_tag_is_refused(name):
    with pytest.raises(ValueError, match="name"):
        check_name(name)


def test_a_channel_may_hold_a_unit_but_not_take_a_column_name():
    assert check_channel("PM2.5 (µg/m³)") == "PM2.5 (µg/m³)"
    with pytest.raises(ValueError, match="may not be called 'time'"):
        check_channel("time")


def test_a_topic_gives_back_its_device():
    key = DeviceKey("Küche", "boiler 2")
    assert topics.parse(topics.alarm(key, "leak")) == (key, "alarms/leak")
    assert topics.parse("tele/boiler/SENSOR") is None


@given(st.integers(-(10**12), 10**13))
def test_a_time_survives_as_text(time_ms):
    assert to_ms(datetime.fromisoformat(to_iso(time_ms))) == time_ms
