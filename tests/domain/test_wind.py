import pytest

from firedamp.domain.channels import role_of
from firedamp.domain.wind import wind_channel


@pytest.mark.parametrize(
    ("name", "unit", "part", "factor"),
    [
        ("wind_speed", None, "speed", 1),
        ("Wind speed (m/s)", None, "speed", 1),
        ("wind", None, "speed", 1),
        ("wind_speed_kmh", None, "speed", 0.2778),
        ("wind_avg_km_h", None, "speed", 0.2778),
        ("windspeedmph", None, "speed", 0.447),
        ("WSPD_kts", None, "speed", 0.5144),
        ("mast.wind_speed", "knots", "speed", 0.5144),
        ("wind_speed", "km/h", "speed", 0.2778),
        ("wind_direction", "°", "direction", 1),
        ("wind_dir_deg", None, "direction", 1),
        ("wind_deg", None, "direction", 1),
        ("windBearing", None, "direction", 1),
        ("WD", None, "direction", 1),
    ],
)
def test_the_usual_names_and_units_are_read(name, unit, part, factor):
    assert wind_channel(name, unit) == (part, pytest.approx(factor, abs=1e-3))
    assert not role_of(name).watched


@pytest.mark.parametrize(
    "name", ["wind_gust", "max_wind_speed", "wind_chill", "window", "wind_dir_std", "wind_speed_mv"]
)
def test_what_is_not_the_mean_wind_is_left_alone(name):
    assert wind_channel(name) is None


def test_an_unknown_unit_is_not_taken_for_metres_a_second():
    assert wind_channel("wind_speed", "Beaufort") is None
