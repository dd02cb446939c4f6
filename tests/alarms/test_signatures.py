import numpy as np
import pytest

from firedamp_schemas.signatures import Signature, Signatures
from support.detection import HOUR, MINUTE, Bench, noisy

CHANNELS = ["mq2", "mq4", "mq7"]
PATTERNS = {"gas-a": [300, 100, 30], "gas-b": [30, 100, 300]}


@pytest.fixture
def bench():
    common = {"channels": CHANNELS, "noise": [1] * 3, "tolerance": 0.3, "exposures": 3}
    known = [
        Signature(id=name, examples=[pattern], first_seen=0, last_seen=0, **common)
        for name, pattern in PATTERNS.items()
    ]
    bench = Bench()
    bench.panel.use_signatures("plant", Signatures(site="plant", time=0, signatures=known))
    return bench


def expose(bench, pattern):
    """An exposure in the middle of one batch, so that its last readings are clean."""
    shape = np.r_[np.zeros(HOUR), np.ones(MINUTE), np.zeros(HOUR)]
    signals = zip(CHANNELS, pattern, strict=True)
    return bench.feed(**{name: noisy(len(shape)) + size * shape for name, size in signals})


def test_an_alarm_says_which_named_gas_it_resembles(bench):
    assert expose(bench, PATTERNS["gas-a"])[0].resembles == "gas-a"
    assert bench.command("name", signature="gas-a", name="acetone").ok
    bench.restart()
    event = expose(bench, PATTERNS["gas-a"])[0]
    assert (event.resembles, event.evidence["signature"]) == ("acetone", "gas-a")
    assert event.summary.endswith("it resembles acetone")


def test_an_unknown_gas_resembles_nothing(bench):
    assert {event.resembles for event in expose(bench, [100, 400, 100])} == {None}


def test_naming_updates_an_alarm_that_stands(bench):
    bench.feed(**{name: noisy(HOUR) for name in CHANNELS})
    bench.feed(mq2=noisy(10, 400), mq4=noisy(10, 200), mq7=noisy(10, 130))
    bench.command("name", signature="gas-a", name="acetone")
    assert (bench.events[-1].event, bench.events[-1].resembles) == ("updated", "acetone")
