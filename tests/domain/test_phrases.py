import pytest

from firedamp.domain.phrases import duration, number
from firedamp.domain.text import natural_order


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (-0.0, "0"),
        (2.0, "2"),
        (0.012345, "0.0123"),
        (99.99, "100"),
        (-91914.2, "-91,914"),
    ],
)
def test_numbers(value, text):
    assert number(value) == text


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0.1, "0.1 s"), (59, "59 s"), (90, "90 s"), (5400, "90 min"), (3600, "1 h"), (1e6, "12 days")],
)
def test_durations(seconds, text):
    assert duration(seconds) == text


def test_numbers_in_names_sort_by_value():
    assert sorted(["boiler-10", "Boiler-2", "attic"], key=natural_order)[1:] == [
        "Boiler-2",
        "boiler-10",
    ]
