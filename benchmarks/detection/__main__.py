"""Prints the detection figures. `FIREDAMP_TEST_DATA` names the folder of public recordings."""

import argparse
import os
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.detection import peers, recordings, scenarios
from benchmarks.detection.scoring import Score, Truth, read_truth, score
from firedamp.detection.detector import Part
from firedamp.domain.readings import Readings

_FIRST_SEED = 5000
"""The defaults were chosen on seeds under 100."""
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


def real() -> None:
    for name in recordings.RELEASES:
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
        weather = sum(len(scenarios.false_leaks(seed, without)) for seed in _seeds(4))
        kitchen = sum(scenarios.month_in_a_kitchen(seed, without)[0] for seed in _seeds(3))
        dips = scenarios.false_leaks_from_dips(_FIRST_SEED, without)
        print(f"  False alarms: {weather} outdoors, {kitchen} in kitchens, {dips} after dips")
        bias = scenarios.bias_from_puffs(_FIRST_SEED, without)
        print(f"  Baseline lifted by lone puffs: {bias:.2f} standard deviations")


def speed() -> None:
    sys.stdout.flush()
    subprocess.run([sys.executable, "-m", "benchmarks.detection.speed"], check=True)


def main() -> None:
    parts = {part.__name__: part for part in (real, altered, simulated, ablation, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for name in [only] if only else parts:
        parts[name]()


main()
