"""Whatever comes, in whatever order, the events keep to the life cycle."""

import numpy as np
import pytest

from firedamp.domain.inventory import ChannelProfile, DeviceProfile
from firedamp_schemas.alarms import AlarmEvent, Kind
from firedamp_schemas.commands import Action
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.state import DeviceState
from support.detection import DAY, HOUR, Bench

ACTIONS = [action for action in Action if action is not Action.REVIEW]  # The panel never sees it.
KEYS = [DeviceKey("plant", name) for name in ("a", "b", "c")]
USUAL = {"co_ppm": 1, "rs_ohm": 1e5, "o2": 20.9, "tvoc": 60, "gas": 0, "temp": 20, "humidity": 50}
EXTREMES = [0.0, -1.0, 5e-324, 1e-200, 1e29, -1e29, 1.7e308, 65_535.0, 100.0, np.nan]


def pick(random, options):
    return options[random.integers(len(options))]


def signal(random, usual, count):
    noise = random.normal(0, 0.01 * (usual or 1), count)
    match random.integers(8):
        case 0:
            return np.full(count, pick(random, EXTREMES))
        case 1:
            return random.choice(EXTREMES, count)
        case 2:
            return (usual or 1) * pick(random, [0.2, 3, 80]) + noise
        case 3:
            return usual * np.linspace(1, random.uniform(0, 4), count) + noise
        case _:
            return usual + noise


def act(bench, random):
    device, kind = pick(random, KEYS), pick(random, list(Kind))
    match random.integers(12):
        case 0 | 1 | 2:
            details = {"kind": kind, "reason": "r", "duration_s": 600, "mark": "mark-1"}
            details |= {"passed": random.random() < 0.5, "signature": "s", "name": "n"}
            details |= {"channel": "gas", "habit": "habit-1", "serial": "s1"}
            bench.command(pick(random, ACTIONS), device, **details)
        case 3:
            bench.wait(pick(random, [1, 200, HOUR, 30 * DAY]))
        case 4:
            bench.now -= pick(random, [10, HOUR, 10 * DAY])
        case 5:
            bench.restart()
            bench.panel.set_ranges(device, {"gas": sorted(random.choice(EXTREMES[:-1], 2))})
        case _:
            bench.interval, count = pick(random, [0.1, 1, 60, 1800]), pick(random, [1, 20, 400])
            names = random.choice(list(USUAL), random.integers(1, 8), replace=False).tolist()
            bench.feed(device, **{name: signal(random, USUAL[name], count) for name in names})


@pytest.mark.parametrize("seed", range(20))
def test_any_history_gives_a_sound_life_cycle(seed):
    random = np.random.default_rng(seed)
    listed = [DeviceProfile(site="plant", device=name, gateway="mast") for name in "ab"]
    bench = Bench(*listed, channels={"rs_ohm": ChannelProfile(range=(100, 1e7), low=500)})
    for _ in range(150):
        act(bench, random)

    active = {}
    for event in bench.events:
        assert AlarmEvent.model_validate_json(event.model_dump_json()) == event
        assert "nan" not in event.summary.split()
        slot = event.key, event.kind
        if event.event == "raised":
            assert active.setdefault(slot, event) is event
        elif event.event == "cleared":
            assert active.pop(slot).id == event.id
        assert event.active == (slot in active)
    assert {(one.key, one.kind) for one in bench.panel.alarms() if one.active} == set(active)
    for key in bench.panel.devices:
        DeviceState.model_validate_json(bench.state(key).model_dump_json())
