import numpy as np
import pytest

from firedamp.analysis.history.agreement import LiveAlarms
from firedamp.analysis.history.conclusions import conclude
from firedamp.analysis.history.gases import GasClustering
from firedamp.analysis.history.memory import histories_of
from firedamp.analysis.history.result import Result, drifts
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.domain.time import Span
from firedamp.reports.nightly import charts
from firedamp_schemas.names import DeviceKey

CHANNELS = "a_ppm", "b_ohm", "oxygen", "co2", "temperature", "humidity"


def odd_column(rng, rows):
    column = rng.choice([0, 1, 400, -5]) + rng.choice([0, 1e-6, 1]) * rng.normal(size=rows)
    for _ in range(rng.integers(4)):
        start = rng.integers(rows)
        column[start : start + rng.integers(1, 60)] += rng.choice([50, -50, 3e38, 1e290, np.nan])
    column[rng.random(rows) < rng.choice([0, 0, 0.5, 0.98])] = np.nan
    return column.round(rng.choice([0, 8]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(60))
def test_any_history_gives_finite_figures(seed):
    rng = np.random.default_rng(seed)
    rows = rng.choice([3, 45, 400, 900])
    channels = tuple(map(str, rng.permutation(CHANNELS)[: rng.integers(1, 7)]))
    times = np.cumsum(rng.choice([1, rng.choice([1_000, 400_000]), 9e6], rows, p=[0.1, 0.89, 0.01]))
    values = np.column_stack([odd_column(rng, rows) for _ in channels])
    devices = DeviceKey("s", "one"), DeviceKey("s", "two")
    owners = rng.integers(2, size=rows, dtype=np.int32)
    readings = Readings(devices, channels, owners, times.astype(np.int64), values)

    conclusions = conclude(histories_of([readings], Inventory()), [], {}, GasClustering())
    result = Result("s", Span(0, 1), rows, conclusions, LiveAlarms([]), {}, 0)
    for found in conclusions:
        figures = [figure for basis in result.quality(found).values() for figure in basis.values()]
        figures += [figure for each in drifts(found) for figure in vars(each.drift).values()]
        figures += [figure for group in found.groups for figure in group.correlations.values()]
        assert np.isfinite([each for each in figures if isinstance(each, float)]).all()
        assert sum(sum(bars["y"]) for bars in charts.regimes(found)["data"]) == len(
            found.regimes.labels
        )
