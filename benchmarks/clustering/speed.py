"""Points per CPU-second beside river and MOA, and the time to a first result.

python -m benchmarks.clustering.speed --moa-jar moa.jar
"""

from __future__ import annotations

import argparse
import functools
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from river import cluster
from threadpoolctl import threadpool_limits

from benchmarks.clustering.streams import moving_clusters
from firedamp.clustering import ClusCTAMEWMA, CluStream, ClusTree, DenStream, StreamKMPlusPlus
from firedamp.clustering.kernels.summary import Floats

LENGTH, UNTIMED = 22_000, 2_000
PASSES, COUNTINGS = 5, 97
LONGEST_SECONDS = 1.5
# For each width, DenStream's epsilon, and ClusTree's horizon in MOA: they are set to give
# 50 to 200 micro-clusters.
EPSILONS = {2: 0.015, 16: 0.02, 128: 0.02}
MOA_HORIZONS = {2: 1000, 16: 1000, 128: 4000}

Factory = Callable[[], Any]


class Speed(NamedTuple):
    rate: float
    micro_clusters: int

    def __str__(self) -> str:
        return f"{self.rate:,.0f}" + (f" ({self.micro_clusters})" if self.micro_clusters else "")


def count_micro_clusters(model: Any) -> int:
    kinds = ("p_micro_clusters", "o_micro_clusters", "micro_clusters")
    return sum(len(getattr(model, kind, ())) for kind in kinds)


def time_batch(make: Factory, points: Floats) -> Speed:
    """Time `learn_many` with one prediction after it, so that no lazy work goes uncounted."""
    rates = []
    for _ in range(1 + PASSES):
        model = make()
        model.learn_many(points[:UNTIMED])
        start = time.process_time()
        model.learn_many(points[UNTIMED:])
        model.predict_one(points[-1])
        rates.append((LENGTH - UNTIMED) / (time.process_time() - start))
    # The count rises and falls between prunings, so it is averaged over a pass of its own.
    model, counts = make(), []
    for run in np.array_split(points, COUNTINGS):
        model.learn_many(run)
        counts.append(count_micro_clusters(model))
    return Speed(statistics.median(rates[1:]), round(statistics.mean(counts)))


def time_dicts(make: Factory, points: Floats, *, predict: bool, untimed: int = UNTIMED) -> Speed:
    """The micro-clusters are counted within the time, so that no lazy work goes uncounted."""
    rows = [dict(enumerate(point)) for point in points.tolist()]
    model = make()
    for row in rows[:untimed]:
        model.learn_one(row)
    model.predict_one(rows[0])
    start, done = time.process_time(), untimed
    while done < LENGTH and time.process_time() - start < LONGEST_SECONDS:
        for row in rows[done : done + 100]:
            if predict:
                model.predict_one(row)
            model.learn_one(row)
        done += 100
    count = count_micro_clusters(model)
    return Speed((done - untimed) / (time.process_time() - start), count)


def time_moa(jar: Path, points: Floats, name: str, options: str) -> Speed:
    driver = Path(__file__).with_name("MoaSpeed.java")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "points")
        points.astype(">f8").tofile(file)
        subprocess.run(["javac", "-proc:none", "-cp", jar, "-d", folder, driver], check=True)
        java = ["java", "-XX:+UseSerialGC", "-cp", f"{jar}:{folder}", driver.stem]
        arguments = [str(value) for value in (file, *points.shape, UNTIMED, name, options)]
        rate, count = subprocess.check_output(java + arguments, text=True).split()[-2:]
    return Speed(float(rate), int(count))


def compare(width: int, jar: Path) -> None:
    points = moving_clusters(LENGTH, width, noise=0.1, seed=0).points
    batch = functools.partial(time_batch, points=points)
    dicts = functools.partial(time_dicts, points=points, predict=True)
    moa = functools.partial(time_moa, jar, points)

    def report(name: str, ours: Speed, peer_name: str, peer: Speed) -> None:
        ratio = ours.rate / peer.rate
        print(f"| {name} | {width} | {ours} | {peer_name} | {peer} | {ratio:,.1f} |", flush=True)

    shared: dict[str, Any] = {"beta": 0.5, "mu": 4, "epsilon": EPSILONS[width]}
    ours = functools.partial(DenStream, **shared)
    rivers = functools.partial(cluster.DenStream, **shared)
    report("DenStream", batch(ours), "river", dicts(rivers, predict=False))
    report("CluStream", batch(CluStream), "MOA", moa("clustream.WithKmeans", "-h 1000 -m 100"))
    moa_tree = moa("clustree.ClusTree", f"-h {MOA_HORIZONS[width]} -H 8")
    report("ClusTree", batch(ClusTree), "MOA", moa_tree)
    report("ClusCTA-MEWMA", batch(ClusCTAMEWMA), "MOA ClusTree", moa_tree)
    coreset = functools.partial(StreamKMPlusPlus, coreset_size=200)
    report("StreamKM++", batch(coreset), "MOA", moa("streamkm.StreamKM", "-s 200 -k 5 -l 100000"))
    report("DenStream, dicts", dicts(ours), "river", dicts(rivers))
    # River's CluStream would spend half a minute on the untimed points at the greatest width.
    slow = dicts(cluster.CluStream, untimed=UNTIMED if width < 100 else 300)
    report("CluStream, dicts", dicts(CluStream), "river", slow)


def time_first_result(name: str) -> tuple[float, float]:
    """Return the CPU and wall seconds of a whole process that learns and predicts."""
    script = (
        f"import numpy; from firedamp.clustering import {name}; model = {name}(); "
        "points = numpy.random.default_rng(0).random((3000, 2)); "
        "model.learn_many(points); model.predict_many(points)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)  # fills the cache
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, "-c", script], check=True)
    after, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - start
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moa-jar", type=Path, required=True, help="moa.jar, from capymoa's wheel")
    parser.add_argument("--widths", type=int, nargs="+", default=[*EPSILONS], choices=EPSILONS)
    options = parser.parse_args()
    print("| Algorithm | Features | Firedamp | Peer | Peer's rate | Ratio |")
    print("|---|--:|--:|---|--:|--:|")
    with threadpool_limits(1):
        for width in options.widths:
            compare(width, options.moa_jar)
    print()
    for model in (DenStream, CluStream, ClusTree, StreamKMPlusPlus, ClusCTAMEWMA):
        cpu, wall = time_first_result(model.__name__)
        print(f"First result of {model.__name__}: {cpu:.2f} s of CPU, {wall:.2f} s in all")


if __name__ == "__main__":
    main()
