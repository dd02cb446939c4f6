from itertools import cycle

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from firedamp.analysis.history.conclusions import conclude
from firedamp.analysis.history.gases import GasClustering
from firedamp.analysis.history.memory import histories_of
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.simulator.events import DAY, HOUR, Ageing, Fault, Leak, PowerCut
from firedamp.simulator.sensors import ARRAY, CARBON_MONOXIDE, COARSE, METHANE, RESISTANCE
from firedamp.simulator.site import Site, Zone
from firedamp_schemas.names import DeviceKey


def findings_of(site, seconds, earlier=(), names=None, start_s=0):
    readings = site.readings(site.at(start_s), site.at(seconds))
    return conclude(histories_of([readings], site.inventory), earlier, names or {}, GasClustering())


def lab(gases, count, doses=(150,), devices=2):
    """One leak every two hours, of each gas in turn."""
    turns = zip(range(count), cycle(gases), cycle(doses))
    leaks = [Leak("lab-1", (1 + 2 * n) * HOUR, 900, ppm=ppm, gas=gas) for n, gas, ppm in turns]
    return Site(1, [Zone("lab", devices, ARRAY, pollution=0)], leaks)


def recorded(channels, values, interval_ms=1_000):
    times = 1_700_000_000_000 + interval_ms * np.arange(len(values))
    readings = Readings.of_device(DeviceKey("s", "d"), channels, times, values)
    return conclude(histories_of([readings], Inventory()), [], {}, GasClustering())[0]


@pytest.mark.parametrize("model", [METHANE, RESISTANCE, COARSE, CARBON_MONOXIDE, ARRAY])
def test_a_quiet_week_has_no_exposure_and_no_cluster(model):
    (found,) = findings_of(Site(2, [Zone("yard", 3, model, pollution=0)]), 7 * DAY)
    assert found.exposures == []
    assert found.gases is None
    assert found.regimes.scores == {}
    assert "nothing to cluster" in found.regimes_note


def test_faults_and_warm_up_are_not_gas():
    events = [
        Fault("lab-1", DAY, HOUR, kind="saturated"),
        Fault("lab-2", DAY, HOUR, kind="impossible"),
        PowerCut("lab-3", DAY, HOUR),
    ]
    (found,) = findings_of(Site(0, [Zone("lab", 3, ARRAY)], events), 3 * DAY)
    assert found.exposures == []


def test_one_channel_gives_exposures_and_regimes_but_no_gases():
    site = Site(0, 1, [Leak("yard-1", 5 * HOUR, 1_800, every_s=12 * HOUR, burstiness=0)])
    (found,) = findings_of(site, 2 * DAY)
    starts = [(each.start_ms - site.start_ms) / 1_000 for each in found.exposures]
    assert starts == pytest.approx([hours * HOUR for hours in (5, 17, 29, 41)], abs=180)
    assert found.regimes.scores["silhouette"] > 0.8
    assert found.gases is None


def test_a_leak_that_fills_most_of_the_history_is_not_the_baseline():
    noise = np.random.default_rng(0).normal(2, 0.05, 3_000)
    (exposure,) = recorded(["ch4_ppm"], noise + 30 * (np.arange(3_000) >= 300)).exposures
    assert exposure.end_ms - exposure.start_ms == pytest.approx(2_700_000, abs=5_000)
    assert exposure.baseline == pytest.approx([2], abs=0.1)


def test_a_dip_does_not_turn_all_else_into_gas():
    values = np.random.default_rng(0).normal(20, 0.05, 3_000)
    values[1_000:1_200] -= 10
    assert recorded(["ch4_ppm"], values).exposures == []


def test_readings_with_no_noise_at_all():
    values = np.tile([1.0, 2, 3], (3_000, 1))
    values[500:600] += [30, 2, 1]
    values[1_500:1_600] += [1, 20, 40]
    values[2_500:2_600] += [60, 4, 2]
    assert recorded(["a_ppm", "b_ppm", "c_ppm"], values).gases.labels.tolist() == [0, 1, 0]


def test_channels_that_report_at_different_moments():
    values = np.random.default_rng(0).normal(2, 0.02, (1_200, 2))
    values[600:700] += [30, 10]
    values[::2, 0] = values[1::2, 1] = np.nan
    (signature,) = recorded(["a_ppm", "b_ppm"], values, 5_000).gases.signatures
    assert signature.examples[0] == pytest.approx([30, 10], abs=0.1)


def test_drift_is_measured_through_weather_and_gas():
    events = [Ageing("yard-1", 0, 30 * DAY, fraction=0.2), Leak("yard-1", DAY, HOUR, every_s=DAY)]
    (found,) = findings_of(Site(0, [Zone("yard", 2, RESISTANCE)], events, ageing=0), 7 * DAY)
    rates = [each.study.drift[0].percent_per_month for each in found.histories]
    assert rates == pytest.approx([-20.5, 0], abs=2)


def test_sensors_are_grouped_and_a_stuck_one_is_odd():
    zones = [Zone("north", 5, METHANE, exposure=0), Zone("south", 3, METHANE, exposure=0)]
    events = [
        Leak("north-1", HOUR, HOUR, every_s=5 * HOUR),
        Leak("south-1", 3 * HOUR, HOUR, every_s=5 * HOUR),
        Fault("north-4", 0, kind="frozen"),
    ]
    (found,) = findings_of(Site(0, zones, events), 2 * DAY)
    north, south = found.groups
    assert sorted(north.correlations) == [f"north-{n}" for n in range(1, 6)]
    assert (north.odd, south.odd) == (["north-4"], [])
    assert north.correlations[north.representative] == max(north.correlations.values())


@pytest.mark.parametrize(
    ("gases", "count", "doses"),
    [
        (["ethanol"], 1, [100]),
        (["methane"], 20, [30, 80, 200, 500]),
        (["ethanol", "acetone"], 4, [100, 150, 200]),
        (["ethanol", "acetone", "propane", "ammonia"], 20, [60, 120, 240]),
    ],
)
def test_each_gas_becomes_one_signature(gases, count, doses):
    site = lab(gases, count, doses)
    found = findings_of(site, 2 * DAY)[0].gases
    truth = (found.exposures.times - site.start_ms) // (2 * HOUR * 1_000) % len(gases)
    assert len(found.labels) == 2 * count
    assert adjusted_rand_score(truth, found.labels) == 1


def test_gases_within_the_tolerance_are_kept_apart_if_a_device_tells_them_apart():
    values = np.random.default_rng(0).normal(0, 0.01, (9_000, 4))
    for turn in range(40):
        values[100 + 220 * turn :][:60] += [10, 8, 6, 4] if turn % 2 else [10, 8, 8, 3]
    gases = recorded(["a_ppm", "b_ppm", "c_ppm", "d_ppm"], values).gases
    assert adjusted_rand_score(np.arange(40) % 2, gases.labels) == 1


def test_ids_outlast_the_exposures_that_they_came_from():
    site = lab(["ethanol", "methane"], 12)
    first = findings_of(site, 8 * HOUR)[0].gases
    # The later window shares no exposure with the first, and starts with the other gas.
    later = findings_of(site, 22 * HOUR, first.signatures, start_s=10 * HOUR)[0].gases
    ids = [first.signatures[label].id for label in first.labels[[0, 2]]]
    assert [later.signatures[label].id for label in later.labels[[2, 0]]] == ids
    assert min(each.first_seen for each in later.signatures) == first.exposures.times[0]


def test_signatures_merge_unless_their_names_differ():
    site = lab(["ethanol", "acetone"], 4)
    histories = histories_of(site.batches(8 * HOUR), site.inventory)
    one, other = earlier = conclude(histories, [], {}, GasClustering())[0].gases.signatures

    def loosely(names):
        return conclude(histories, earlier, names, GasClustering(tolerance=1.5))[0].gases

    assert len(loosely({one.id: "ethanol", other.id: "acetone"}).signatures) == 2
    merged = loosely({other.id: "solvent"})
    assert [each.id for each in merged.signatures] == [other.id]
    assert merged.retired == [one]
