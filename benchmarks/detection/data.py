"""The public recordings, each read once. `FIREDAMP_TEST_DATA` names their folder."""

import os
import sys
from functools import cache
from pathlib import Path

from benchmarks.detection import recordings
from benchmarks.detection.air import Air
from benchmarks.detection.scoring import Truth, read_truth
from firedamp.domain.readings import Readings


def folder() -> Path:
    if not os.environ.get("FIREDAMP_TEST_DATA"):
        sys.exit("Set FIREDAMP_TEST_DATA to the folder of recordings: see docs/contributing.md")
    return Path(os.environ["FIREDAMP_TEST_DATA"])


@cache
def release(name: str) -> tuple[Readings, Truth]:
    return recordings.load(folder() / name), read_truth(folder() / name / "truth.csv")


@cache
def airs() -> dict[str, Air]:
    return {each.name: Air.load(each) for each in sorted((folder() / "air").iterdir())}
