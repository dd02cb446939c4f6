"""The fingerprint pipeline on made-up arrays, which follow a power law and drift."""

import numpy as np

from benchmarks.nightly.gases import scored
from firedamp.analysis.arrays import Floats, Integers

SEEDS = range(100, 105)
CASES = {
    "8 sensors, 4 gases": {},
    "4 sensors, 3 gases": {"sensors": 4, "gases": 3},
    "32 sensors, 8 gases": {"sensors": 32, "gases": 8, "rows": 200},
    "strong drift": {"drift": 0.3},
    "half the gases absent": {"absent": 0.5},
    "one period of 24 rows": {"periods": 1, "rows": 24},
}


def drifting_array(
    seed: int,
    *,
    sensors: int = 8,
    gases: int = 4,
    periods: int = 5,
    rows: int = 120,
    drift: float = 0.1,
    absent: float = 0.0,
) -> tuple[Floats, Integers, Integers]:
    """Responses over a 50-fold range of doses, with each row's period and gas."""
    rng = np.random.default_rng(seed)
    sensitivity = rng.normal(0, 0.4, (gases, sensors))
    exponent = rng.uniform(0.4, 0.7, sensors) + rng.normal(0, 0.03, (gases, sensors))
    steps = rng.normal(0, drift, (periods, 1, sensors))
    gain = np.cumsum(steps + rng.normal(0, drift / 4, (periods, gases, sensors)), axis=0)
    present = [rng.permutation(gases)[: round(gases * (1 - absent))] for _ in range(periods)]
    gas = np.concatenate([rng.choice(each, rows) for each in present])
    period = np.repeat(np.arange(periods), rows)
    logs = sensitivity[gas] + exponent[gas] * rng.uniform(-2, 2, (len(gas), 1)) + gain[period, gas]
    return np.exp(logs + rng.normal(0, 0.04, logs.shape)), period, gas


def main() -> None:
    pipelines = "fingerprint", "kmeans++", "gmm"
    print(f"Made-up arrays, mean ARI of {len(SEEDS)} each: {', '.join(pipelines)}")
    for name, shape in CASES.items():
        arrays = [drifting_array(seed, **shape) for seed in SEEDS]
        means = (
            np.mean([scored(*a, clusters=len(set(a[2])), pipeline=pipeline)[0] for a in arrays])
            for pipeline in pipelines
        )
        print(f"  {name:22}", *(f"{mean:.3f}" for mean in means), flush=True)

    print("Without a count: the gases present, and the count that fingerprint chooses")
    for name, shape in CASES.items():
        arrays = [drifting_array(seed, **shape) for seed in SEEDS]
        pairs = (f"{len(set(array[2]))}:{scored(*array)[2]}" for array in arrays)
        print(f"  {name:22}", *pairs, flush=True)
