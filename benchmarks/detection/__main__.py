"""Prints the detection figures. `FIREDAMP_TEST_DATA` names the folder of public recordings."""

import argparse
import os
import statistics
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.detection import peers, recordings, scenarios
from benchmarks.detection.air import Air, Detect, Figures, left_out, mean_of
from benchmarks.detection.scoring import Score, Truth, read_truth, score
from firedamp.detection.detector import Part
from firedamp.detection.tuning import Tuning
from firedamp.domain.readings import Readings
from firedamp_schemas.alarms import Change, Kind

_FIRST_SEED = 5000
"""The defaults were chosen on seeds under 100."""
_AIR_SEEDS = 0, 1
_CANDIDATES = {
    "defaults": Tuning(),
    "margins 10% narrower": Tuning(margin=1.3, gradual_margin=1.4),
    "margins 10% wider": Tuning(margin=1.6, gradual_margin=1.7),
    "lower floors": Tuning(sudden_share=0.15, gradual_share=0.2, voc_least_ppm=0.4),
    "higher floors": Tuning(sudden_share=0.3, gradual_share=0.4, voc_least_ppm=0.8),
    "less care in youth": Tuning(restless_width=4),
}
_HEADER = f"{'':34}{'caught':>8}{'delay s':>9}{'covered':>9}{'false':>7}{'quiet in alarm':>16}"


def _load(name: str) -> tuple[Readings, Truth]:
    folder = _data() / name
    return recordings.load(folder), read_truth(folder / "truth.csv")


def _data() -> Path:
    if not os.environ.get("FIREDAMP_TEST_DATA"):
        sys.exit("Set FIREDAMP_TEST_DATA to the folder of recordings: see docs/contributing.md")
    return Path(os.environ["FIREDAMP_TEST_DATA"])


def _print(label: str, *scores: Score) -> None:
    """One recording's score, or the totals and the worst over several."""
    caught = f"{sum(one.caught for one in scores)}/{sum(one.releases for one in scores)}"
    delays = [one.median_delay_s for one in scores if one.median_delay_s is not None]
    print(
        f"  {label:32}{caught:>8}{max(delays, default=float('nan')):9.1f}"
        f"{min(one.covered for one in scores):9.3f}{sum(one.false_alarms for one in scores):7}"
        f"{max(one.quiet_in_alarm for one in scores):16.3f}"
    )


@cache
def _airs() -> list[Air]:
    return [Air(folder) for folder in sorted((_data() / "air").iterdir())]


def _detector(**options: Any) -> Detect:
    return lambda readings, inventory: recordings.detect([readings], inventory, **options)


def _print_air(label: str, figures: Figures) -> None:
    shares = (f"{name} {share:.1%}" for name, share in figures.items() if name != "nuisance")
    print(f"  {label:20} nuisance {figures['nuisance']:.2f}", *shares, sep="  ", flush=True)


def air() -> None:
    print("\nOrdinary air")
    scores = [each.score(_detector(), _AIR_SEEDS) for each in _airs()]
    for each, figures in zip(_airs(), scores, strict=True):
        _print_air(each.name, figures)
    _print_air("all", mean_of(scores))
    for each in _airs():
        for event in recordings.detect([each.readings]):
            if event.kind is Kind.DRIFT and event.event is Change.RAISED:
                print(f"  {each.name}: {event.summary}")


def held_out() -> None:
    print("\nOrdinary air, each recording under the tuning that is best on the other eight")
    candidates = []
    for label, tuning in _CANDIDATES.items():
        candidates.append([each.score(_detector(tuning=tuning), [0]) for each in _airs()])
        _print_air(label, mean_of(candidates[-1]))
    _print_air("left out", mean_of(left_out(candidates)))


def real() -> None:
    for name in (*recordings.RELEASES, "ch4-bubbles"):
        readings, truth = _load(name)
        print(f"\n{name}{_HEADER[len(name) :]}")
        _print("Firedamp", recordings.score_recording(readings, truth))
        rules = peers.SIGMA_RULES | (peers.METHANE_RULES if name == "metec" else {})
        for label, rule in rules.items():
            _print(label, score(peers.spans(readings, rule, truth.recording[1]), truth))
    reported, freezes = recordings.freezes_reported(recordings.load(_data() / "frozen-indoor"))
    print(f"\nfrozen-indoor: {reported} of {freezes} freezes had a fault by their second hour")


def altered() -> None:
    for title, names in (
        ("metec", ["metec"]),
        ("The other six, at worst", recordings.RELEASES[1:]),
    ):
        loaded = [_load(name) for name in names]
        print(f"\n{title}{_HEADER[len(title) :]}")
        for label, alter in recordings.ALTERATIONS.items():
            _print(label, *(recordings.score_recording(alter(one), truth) for one, truth in loaded))


def _seeds(count: int) -> range:
    return range(_FIRST_SEED, _FIRST_SEED + count)


def simulated() -> None:
    print("\nSimulated zones")
    false = sum(len(scenarios.false_leaks(seed)) for seed in _seeds(36))
    print(f"  False leak alarms: {false} in {36 * scenarios.SENSORS} sensor-months")
    held = sum(map(scenarios.holds_a_steady_leak, _seeds(24)))
    print(f"  A steady leak held for 7 days, then cleared: {held} of 24")
    days = [day for day in map(scenarios.days_to_report_a_growing_leak, _seeds(24)) if day]
    median = statistics.median(days)
    print(
        f"  A leak growing over 14 days in alarm: {len(days)} of 24, typically on day {median:.0f}"
    )
    called = sum(map(scenarios.calls_ageing_drift, _seeds(60)))
    print(f"  20% ageing reported as drift, with no leak: {called} of 60")
    air, methane, caught = zip(*map(scenarios.month_in_a_kitchen, _seeds(24)), strict=True)
    print(
        f"  24 months in a kitchen of 3 devices: {sum(air)} alarms on air quality (at most "
        f"{max(air)} a month), {sum(methane)} false on methane; {sum(caught)} dinner leaks caught"
    )


def ablation() -> None:
    loaded = [_load(name) for name in recordings.RELEASES]
    for without in (None, *Part):
        title = f"Without {without}" if without else "With all four"
        print(f"\n{title}{_HEADER[len(title) :]}")
        scores = [recordings.score_recording(*each, without) for each in loaded]
        _print("metec", scores[0])
        _print("The other six, at worst", *scores[1:])
        detect = _detector(without=without)
        _print_air("air", mean_of([each.score(detect, [0]) for each in _airs()]))
        shared = [one for each in _airs() for one in each.shared_rises(detect, _AIR_SEEDS)]
        print(f"  Shared rises caught: {sum(shared)} of {len(shared)}")
        keen = [recordings.detect([one.readings], None, without, sensitivity=2) for one in _airs()]
        quiet = [each.quiet(events) for each, events in zip(_airs(), keen, strict=True)]
        _print_air("sensitivity 2", mean_of(quiet))


def speed() -> None:
    sys.stdout.flush()
    subprocess.run([sys.executable, "-m", "benchmarks.detection.speed"], check=True)


def main() -> None:
    parts = {
        part.__name__.replace("_", "-"): part
        for part in (air, held_out, real, altered, simulated, ablation, speed)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for name in [only] if only else parts:
        parts[name]()


main()
