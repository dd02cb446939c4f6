"""The fingerprint pipeline on the UCI drift data, beside the survey's winning pipeline."""

import os
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from firedamp.analysis.analyse import analyse
from firedamp.analysis.arrays import Floats, Integers
from firedamp.files.options import TableOptions
from firedamp.files.samples import SampleColumns, periods_of, read_samples

SEEDS = 10
FEATURES_PER_SENSOR = 8
WINNER = "isolation-forest,tsne,average"
SENSOR_SUBSETS = {
    "sensors 1-8": range(8),
    "sensors 9-16": range(8, 16),
    "sensors 1, 3, 5, 7": range(0, 8, 2),
    "sensors 2, 6, 11, 15": (1, 5, 10, 14),
    "sensors 9, 13": (8, 12),
}


def scored(
    values: Floats, periods: Integers, truth: Integers, **options: object
) -> tuple[float, float, int]:
    """The adjusted Rand index on the rows that are not outliers, CPU-seconds, and the count."""
    started = time.process_time()
    found = analyse(values, periods, **options)
    seconds = time.process_time() - started
    kept = ~found.outliers
    return adjusted_rand_score(truth[kept], found.labels[kept]), seconds, found.clusters


def main() -> None:
    folder = Path(os.environ.get("FIREDAMP_TEST_DATA", ".")) / "uci-drift"
    if not (paths := sorted(folder.glob("*.dat"))):
        sys.exit(f"no .dat files in {folder}; set FIREDAMP_TEST_DATA")
    samples = read_samples(paths, SampleColumns(), TableOptions())
    values, periods, truth = samples.values, periods_of(samples, paths), samples.labels
    print(f"UCI drift data: {len(values):,} rows in {len(paths)} batches, 6 clusters")
    analyse(values[:50], periods[:50], clusters=2, pipeline=WINNER)  # Pays for the imports.

    ours = np.array([scored(values, periods, truth, clusters=6, seed=s) for s in range(SEEDS)])
    theirs = scored(values, periods, truth, clusters=6, pipeline=WINNER)
    (median, seconds, _), scores = np.median(ours, axis=0), ours[:, 0]
    print(f"  fingerprint, {SEEDS} seeds: median ARI {median:.3f}", end=", ")
    print(f"from {scores.min():.3f} to {scores.max():.3f}, {seconds:.2f} CPU-s")
    print(f"  {WINNER}: ARI {theirs[0]:.3f} on the rows it keeps, {theirs[1]:.1f} CPU-s")
    print(f"  fingerprint takes 1/{theirs[1] / seconds:.1f} of that time")

    print("Parts of the data: ARI of fingerprint, and of kmeans++")
    every = slice(None)
    parts = {f"without {path.stem}": (samples.files != at, every) for at, path in enumerate(paths)}
    sensors = np.arange(values.shape[1]) // FEATURES_PER_SENSOR
    parts |= {name: (every, np.isin(sensors, kept)) for name, kept in SENSOR_SUBSETS.items()}
    parts["steady state only"] = every, slice(None, None, FEATURES_PER_SENSOR)
    for name, (rows, columns) in parts.items():
        part = values[rows][:, columns], periods[rows], truth[rows]
        pair = (scored(*part, clusters=6, pipeline=each)[0] for each in ("fingerprint", "kmeans++"))
        print(f"  {name:22}", *(f"{score:.3f}" for score in pair), flush=True)

    score, seconds, count = scored(values, periods, truth, pipeline="auto")
    print(f"auto, with no count: {count} clusters, ARI {score:.3f}, {seconds:.1f} CPU-s")
