"""The experiment of Jaramillo-Valbuena, Cardona and Aldana (Espacios 40(38), 2019), repeated.

python -m benchmarks.clustering.paper --figures docs/images
"""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import mannwhitneyu
from sklearn.metrics import adjusted_rand_score, silhouette_score
from threadpoolctl import threadpool_limits

from benchmarks.clustering.streams import Stream, paper_stream
from firedamp.clustering import ClusCTAMEWMA, CluStream, ClusTree, DenStream, StreamKMPlusPlus
from firedamp.clustering.clusterer import Clusterer
from firedamp.clustering.kernels.summary import NOISE, Floats, Integers

NOISES = (0.0, 0.05, 0.1, 0.15, 0.2)
WINDOW, WINDOWS = 1000, 15
# Points are labelled in runs of this many, each before it is learned.
RUN = 100
TUNING_SEEDS = (1000, 1001)
ALPHA = 0.05
MEASURES = ("Silhouette", "Coverage", "Adjusted Rand index")
SILHOUETTE, COVERAGE, RAND = range(3)

# Six settings for each. StreamKM++ is left without forgetting, as it was published.
CANDIDATES: dict[str, tuple[Callable[..., Clusterer], dict[str, tuple[float, ...]]]] = {
    "ClusCTA-MEWMA": (ClusCTAMEWMA, {"half_life": (60, 125, 250), "gate": (2, 3)}),
    "DenStream": (DenStream, {"epsilon": (0.012, 0.016, 0.02), "decaying_factor": (0.25, 0.5)}),
    "ClusTree": (ClusTree, {"horizon": (300, 1000, 3000), "max_height": (4, 6)}),
    "CluStream": (CluStream, {"time_window": (150, 400, 1000), "max_micro_clusters": (50, 150)}),
    "StreamKM++": (StreamKMPlusPlus, {"coreset_size": (200, 500, 1000), "time_gap": (100, 400)}),
}

# For each algorithm, an array by seed, window and measure.
Scores = dict[str, Floats]


def label_stream(model: Clusterer, points: Floats) -> Integers:
    labels = []
    for run in np.split(points, len(points) // RUN):
        labels.append(model.predict_many(run))
        model.learn_many(run)
    return np.concatenate(labels)


def windows() -> list[slice]:
    """Return the scored windows. The one before them is for warming up."""
    return [slice(start, start + WINDOW) for start in range(WINDOW, (1 + WINDOWS) * WINDOW, WINDOW)]


def score(stream: Stream, labels: Integers) -> list[tuple[float, float, float]]:
    """Score each window. As in the paper, the silhouette skips the points labelled noise."""
    scores = []
    for window in windows():
        points, found = stream.points[window], labels[window]
        kept = found != NOISE
        is_defined = len(np.unique(found[kept])) > 1
        silhouette = silhouette_score(points[kept], found[kept]) if is_defined else 0.0
        scores.append((silhouette, kept.mean(), adjusted_rand_score(stream.labels[window], found)))
    return scores


def tune(name: str, streams: list[Stream]) -> dict[str, float]:
    """Choose by the Rand index, because rejecting points would raise the silhouette."""
    make, grid = CANDIDATES[name]

    def merit(settings: dict[str, Any]) -> float:
        runs = [
            (stream.labels, label_stream(make(**settings), stream.points)) for stream in streams
        ]
        return float(
            np.mean([adjusted_rand_score(a[part], b[part]) for a, b in runs for part in windows()])
        )

    return max(
        (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())),
        key=merit,
    )


def run_experiment(noise: float, seeds: int) -> Scores:
    length = (1 + WINDOWS) * WINDOW
    practice = [paper_stream(length, noise, seed) for seed in TUNING_SEEDS]
    streams = [paper_stream(length, noise, seed) for seed in range(seeds)]
    scores = {}
    for name, (make, _) in CANDIDATES.items():
        settings = tune(name, practice)
        scores[name] = np.array(
            [score(stream, label_stream(make(**settings), stream.points)) for stream in streams]
        )
        means = scores[name].mean(axis=1)
        cells = (f"{column.mean():.3f} ± {column.std(ddof=1):.3f}" for column in means.T)
        print(f"| {noise:.0%} | {name} | {' | '.join(cells)} | {settings} |", flush=True)
    return scores


def p_value(scores: Scores, first: str, second: str, measure: int = SILHOUETTE) -> float:
    """Test across seeds. The paper tests across windows, which are not independent."""
    samples = (scores[name][:, :, measure].mean(axis=1) for name in (first, second))
    return float(mannwhitneyu(*samples).pvalue)


def beats(scores: Scores, winner: str, loser: str, measure: int) -> bool:
    is_ahead = np.median(scores[winner][:, :, measure].mean(axis=1)) > np.median(
        scores[loser][:, :, measure].mean(axis=1)
    )
    return bool(is_ahead) and p_value(scores, winner, loser, measure) < ALPHA


def print_tests(results: dict[float, Scores]) -> None:
    print("\n| Mann-Whitney p, silhouette |", *(f"{noise:.0%} |" for noise in results))
    print("|---|" + "--:|" * len(results))
    for pair in itertools.combinations(CANDIDATES, 2):
        cells = (f"{p_value(scores, *pair):.4f} |" for scores in results.values())
        print(f"| {', '.join(pair)} |", *cells)


def print_claims(results: dict[float, Scores], measure: int) -> None:
    print(f"\nThe paper's claims, by {MEASURES[measure].lower()}:")
    pairs = itertools.permutations(CANDIDATES, 2)
    wins = [f"{a} > {b}" for a, b in pairs if beats(results[0.0], a, b, measure)]
    print("- All tie without noise:", "; ".join(wins) or "holds")
    for noise in NOISES[1:]:
        scores = results[noise]
        beaten = [name for name in CANDIDATES if beats(scores, "ClusCTA-MEWMA", name, measure)]
        above = [name for name in CANDIDATES if beats(scores, name, "StreamKM++", measure)]
        tie = p_value(scores, "DenStream", "ClusTree", measure)
        print(f"- At {noise:.0%}, ClusCTA-MEWMA beats: {', '.join(beaten) or 'none'}")
        print(f"  StreamKM++ loses to: {', '.join(above) or 'none'}")
        print(f"  DenStream against ClusTree: p = {tie:.4f}")


def draw(scores: Scores, noise: float, path: Path) -> None:
    figure = Figure(figsize=(12, 3.4), layout="constrained")
    panels = figure.subplots(1, len(MEASURES), width_ratios=(3, 2, 2))
    ends = [window.stop / 1000 for window in windows()]
    for measure, panel in enumerate(panels):
        for (name, values), marker in zip(scores.items(), "osD^v", strict=True):
            series = values[:, :, measure]
            mean, error = series.mean(axis=0), series.std(axis=0, ddof=1) / np.sqrt(len(series))
            panel.plot(ends, mean, marker=marker, markersize=3.5, linewidth=1.2, label=name)
            panel.fill_between(ends, mean - error, mean + error, alpha=0.15, linewidth=0)
        panel.set(title=MEASURES[measure], xlabel="Thousands of points", ylim=(0.4, 1.02))
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(axis="y", alpha=0.3)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.suptitle(f"{noise:.0%} noise: mean and standard error over {len(series)} streams")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--figures", type=Path, help="a folder for the five figures")
    options = parser.parse_args()
    print(f"| Noise | Algorithm | {' | '.join(MEASURES)} | Chosen settings |")
    print("|--:|---|--:|--:|--:|---|")
    results = {noise: run_experiment(noise, options.seeds) for noise in NOISES}
    print_tests(results)
    for measure in (SILHOUETTE, RAND):
        print_claims(results, measure)
    if options.figures:
        options.figures.mkdir(parents=True, exist_ok=True)
        for noise, scores in results.items():
            draw(scores, noise, options.figures / f"clustering-noise-{100 * noise:02.0f}.png")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
