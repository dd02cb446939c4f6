"""How well the count of gases is chosen, on real arrays and on parts of them."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.nightly.gases import SEEDS, scored
from firedamp.analysis.arrays import Floats, Integers
from firedamp.files.options import TableOptions
from firedamp.files.samples import SampleColumns, periods_of, read_samples

LabelledRows = tuple[Floats, Integers, Integers]


def _read(paths: list[Path]) -> LabelledRows:
    samples = read_samples(paths, SampleColumns(), TableOptions())
    return samples.values, periods_of(samples, paths), samples.labels


def arrays(data: Path) -> Iterator[tuple[str, LabelledRows, int]]:
    """Each with the number of seeds to try."""
    for folder in sorted((data / "noses").iterdir()):
        yield folder.name, _read([folder / "samples.csv"]), SEEDS
    batches = sorted((data / "uci-drift").glob("*.dat"))
    yield "uci-drift", _read(batches), SEEDS
    for path in batches:
        yield f"uci-drift, {path.stem}", _read([path]), 1


def main() -> None:
    print("| Array | Gases | ARI, given the count | ARI, not given | Counts chosen | CPU-s |")
    print("|---|--:|--:|--:|---|--:|")
    for name, rows, seeds in arrays(Path(os.environ["FIREDAMP_TEST_DATA"])):
        gases = len(set(rows[2]))
        given = np.median([scored(*rows, clusters=gases, seed=seed)[0] for seed in range(seeds)])
        scores, seconds, counts = zip(
            *(scored(*rows, seed=seed) for seed in range(seeds)), strict=True
        )
        chosen = ", ".join(f"{count} ({times}x)" for count, times in Counter(counts).most_common())
        figures = f"{given:.2f} | {np.median(scores):.2f} | {chosen} | {np.median(seconds):.1f}"
        print(f"| {name} | {gases} | {figures} |", flush=True)
