"""Adjusted Rand index beside river's, with the same parameters on the same streams.

python -m benchmarks.clustering.quality
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from river import cluster
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from benchmarks.clustering.streams import (
    Stream,
    gaussian_blobs,
    moving_clusters,
    paper_stream,
    rings,
)
from firedamp.clustering import CluStream, DenStream
from firedamp.clustering.kernels.summary import NOISE

LENGTH, WARM_UP = 6000, 1500
# After the warm-up, runs of this many points are predicted before they are learned.
SCORED, EVERY = 100, 1000

# Each stream, and the epsilon that DenStream is given for it.
STREAMS: dict[str, tuple[Callable[[int], Stream], float]] = {
    "Moving, 2 features, no noise": (partial(moving_clusters, LENGTH, 2, 0.0), 0.02),
    "Moving, 2 features": (partial(moving_clusters, LENGTH, 2, 0.1), 0.02),
    "Moving, 16 features": (partial(moving_clusters, LENGTH, 16, 0.1), 0.05),
    "Moving, 128 features": (partial(moving_clusters, LENGTH, 128, 0.1), 0.05),
    "The paper's": (partial(paper_stream, LENGTH, 0.1), 0.02),
    "Normal, 8 features": (partial(gaussian_blobs, LENGTH, 8, 0.1), 0.05),
    "Rings": (partial(rings, LENGTH, 0.05), 0.03),
}


def score(model: Any, stream: Stream) -> tuple[float, float]:
    """Return the mean index with noise as a class of its own, and with noise left out."""
    scores, found = [], []
    for index, point in enumerate(stream.points.tolist()):
        row = dict(enumerate(point))
        if index >= WARM_UP and (index - WARM_UP) % EVERY < SCORED:
            found.append(model.predict_one(row))
        model.learn_one(row)
        if len(found) == SCORED:
            truth, labels = stream.labels[index + 1 - SCORED : index + 1], np.array(found)
            real = truth != NOISE
            scores.append(
                (adjusted_rand_score(truth, labels), adjusted_rand_score(truth[real], labels[real]))
            )
            found = []
    with_noise, without_noise = np.mean(scores, axis=0)
    return with_noise, without_noise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    print("| Stream | DenStream | river's | CluStream | river's |")
    print("|---|--:|--:|--:|--:|")
    for name, (make, epsilon) in STREAMS.items():
        streams = [make(seed) for seed in seeds]
        density: dict[str, Any] = {"epsilon": epsilon, "beta": 0.75, "mu": 4}
        count = int(streams[0].labels.max()) + 1
        models: list[Callable[[], Any]] = [
            partial(DenStream, **density),
            partial(cluster.DenStream, **density),
            partial(CluStream, count, seed=0),
            # River's k-means draws its first centres around `mu`, here the middle of the data.
            partial(cluster.CluStream, count, seed=0, mu=0.5, sigma=0.2),
        ]
        cells = []
        for model in models:
            # River's CluStream takes over half a minute for each of the widest streams.
            used = streams[:1] if streams[0].points.shape[1] > 100 else streams
            with_noise, without_noise = np.mean([score(model(), each) for each in used], axis=0)
            cells.append(f"{with_noise:.2f} / {without_noise:.2f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
