import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from firedamp.domain.channels import Role
from firedamp.domain.levels import response
from firedamp.fingerprint.features import FEATURES, features
from firedamp.fingerprint.matching import Matcher
from firedamp.fingerprint.pattern import pattern
from firedamp_schemas.signatures import Signature

CHANNELS = ["a", "b", "c", "d"]
NOISE = np.full(4, 0.003)


def signature(name, example, **changes):
    fields = {"channels": CHANNELS, "noise": list(NOISE), "tolerance": 0.3, "exposures": 1}
    return Signature(id=name, examples=[example], first_seen=0, last_seen=0, **fields | changes)


def matched(responses, *signatures, model=None):
    signatures = signatures or (signature("one", [4, 2, 1, 0]), signature("two", [0, 1, 2, 4]))
    match = Matcher(signatures).match(dict(zip(CHANNELS, responses, strict=False)), model)
    return match and match.signature


def test_every_role_responds_upwards():
    assert response(Role.RESISTANCE, 5_000, 20_000) == pytest.approx(3)
    assert response(Role.OXYGEN, 19, 21) == 2
    assert response(Role.GAS, 12, 2) == 10
    assert np.isnan(response(Role.RESISTANCE, 0, 20_000))


@given(st.lists(st.floats(0.01, 100), min_size=4, max_size=4), st.floats(0.01, 100))
def test_a_pattern_ignores_the_dose(responses, dose):
    responses = np.array(responses)
    assert pattern(dose * responses, NOISE) == pytest.approx(pattern(responses, NOISE), abs=1e-9)


@pytest.mark.parametrize(
    ("responses", "expected"),
    [
        ([0.4, 0.21, 0.09, -0.004], "one"),
        ([0, 10, 22, 38], "two"),
        ([4, 2, 1, float("nan")], "one"),
        ([4, 2], None),
        ([0.04, 0.02, 0.01, 0], None),
        ([1, 1, 1, 1], None),
        ([-1, -1, -1, -1], None),
    ],
    ids=["weak", "strong", "a dead channel", "half", "in the noise", "unknown", "falling"],
)
def test_matching(responses, expected):
    assert matched(responses) == expected


def test_an_exposure_between_two_signatures_is_given_neither():
    close = signature("one", [4, 2, 1, 1]), signature("two", [4, 2, 1, 1.5])
    assert matched([4, 2, 1, 1.23], *close) is None
    assert matched([4, 2, 1, 1.45], *close) == "two"


def test_another_model_of_sensor_does_not_match():
    own = signature("one", [4, 2, 1, 0], model="nose")
    assert [matched([4, 2, 1, 0], own, model=each) for each in ("nose", None, "other")] == [
        "one",
        "one",
        None,
    ]


def test_a_signature_needs_a_value_for_each_channel():
    with pytest.raises(ValidationError, match="one value for each channel"):
        signature("one", [1, 2])


@pytest.mark.parametrize("interval_s", [0.5, 1, 5])
def test_features_of_a_first_order_sensor_at_any_rate(interval_s):
    seconds, time_constants = np.arange(0, 600, interval_s)[:, None], np.array([5.0, 20.0])
    rise = -np.expm1(-(seconds - 60).clip(0) / time_constants)
    curve = [3, 1] * rise * np.exp(-(seconds - 400).clip(0) / 30)
    found = dict(zip(FEATURES, features(seconds[:, 0], curve, NOISE[:2]), strict=True))
    assert found["steady"] == pytest.approx([3, 1], rel=0.01)
    assert found["rise_5s"] == pytest.approx([3, 1] * -np.expm1(-5 / time_constants) / 5)
    assert found["fall_20s"] == pytest.approx(np.array([3, 1]) * -np.expm1(-2 / 3) / 20, rel=1e-3)


def test_the_live_path_imports_no_batch_library():
    check = (
        "import sys, firedamp.fingerprint.matching; print({'scipy', 'sklearn'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
