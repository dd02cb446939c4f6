"""Runs pyELQ on one release, in an environment of its own: JSON in, JSON out.

It is given the true times, the listed sources, and readings less each sensor's background. The
priors and the 5,000 iterations are those of its own example.
"""

import contextlib
import json
import sys
import time
from typing import Any

import numpy as np
import pandas as pd
from pyelq.component.background import SpatioTemporalBackground
from pyelq.component.error_model import BySensor
from pyelq.component.source_model import Normal
from pyelq.coordinate_system import ENU
from pyelq.dispersion_model.gaussian_plume import GaussianPlume
from pyelq.gas_species import CH4
from pyelq.meteorology.meteorology import Meteorology
from pyelq.model import ELQModel
from pyelq.preprocessing import Preprocessor
from pyelq.sensor.sensor import Sensor, SensorGroup
from pyelq.source_map import SourceMap

_ITERATIONS, _KEPT = 5000, 1000
_BACKGROUND_PPM = 2.0
_VERTICAL_DEGREES = 5.0


def _located(points: Any) -> ENU:
    location = ENU(ref_latitude=0, ref_longitude=0, ref_altitude=0)
    location.from_array(np.array(points, float).reshape(-1, 3))
    return location


def _prepared(task: dict[str, Any]) -> Preprocessor:
    times = pd.array(pd.to_datetime(task["times_ms"], unit="ms"), dtype="datetime64[ns]")
    sensors = SensorGroup()
    for number, (point, excess) in enumerate(zip(task["sensors"], task["excess"], strict=True)):
        heard = ~np.isnan(excess)
        if heard.any():
            sensor = Sensor()
            sensor.label, sensor.location = str(number), _located(point).to_lla()
            sensor.time = times[heard]
            sensor.concentration = _BACKGROUND_PPM + np.array(excess)[heard]
            sensors.add_sensor(sensor)
    weather = Meteorology()
    weather.time = times
    weather.wind_speed = np.array(task["wind_speed"])
    weather.wind_direction = np.array(task["wind_direction"])
    weather.calculate_uv_from_wind_speed_direction()
    weather.calculate_wind_turbulence_horizontal("15min")
    weather.wind_turbulence_vertical = np.full(len(times), _VERTICAL_DEGREES)
    weather.temperature = np.full(len(times), 288.15)
    weather.pressure = np.full(len(times), task["kilopascals"])
    edges = pd.date_range(times[0], times[-1], freq=f"{task['pooled_minutes']}min")
    prepared = Preprocessor(pd.array(edges, dtype="datetime64[ns]"), sensors, weather, "mean")
    prepared.filter_on_met(["wind_speed"], [0.8], [np.inf])
    return prepared


def _source_model(task: dict[str, Any]) -> Normal:
    source_map = SourceMap()
    source_map.location = _located(task["sources"])
    model = Normal()
    model.emission_rate_mean = np.zeros(1)
    model.initial_precision = np.array([1 / 2.5**2])
    model.dispersion_model = GaussianPlume(source_map=source_map)
    model.threshold_function = lambda couplings: np.max(couplings, axis=0)
    model.coverage_detection = 1e-300  # Or it drops listed sources that it sees poorly.
    return model


def estimate(task: dict[str, Any]) -> dict[str, Any]:
    """The listed source with the highest rate, and the quantiles of that rate."""
    prepared, sources = _prepared(task), _source_model(task)
    background = SpatioTemporalBackground()
    background.mean_bg, background.spatial_dependence = _BACKGROUND_PPM, True
    background.initial_precision, background.precision_time_0 = 1 / 3e-4**2, 1 / 0.1**2
    background.spatial_correlation_param = 25.0
    errors = BySensor()
    errors.initial_precision = 1 / 0.1**2
    errors.prior_precision_shape = errors.prior_precision_rate = 1e-2
    model = ELQModel(
        prepared.sensor_object, prepared.met_object, CH4(), background, sources, errors
    )
    model.n_iter = _ITERATIONS
    model.initialise()
    model.to_mcmc()
    model.run_mcmc()
    model.from_mcmc()

    rates = np.nan_to_num(sources.emission_rate[:, -_KEPT:])
    strongest = int(rates.mean(axis=1).argmax())
    return {"source": strongest, "rates": np.quantile(rates[strongest], [0.05, 0.5, 0.95]).tolist()}


if __name__ == "__main__":
    np.random.seed(0)  # noqa: NPY002 - pyELQ draws from the global generator.
    began = time.process_time()
    with contextlib.redirect_stdout(sys.stderr):
        result = estimate(json.load(sys.stdin))
    print(json.dumps(result | {"cpu_s": time.process_time() - began}))
