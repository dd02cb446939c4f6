"""Prints the detection figures. `FIREDAMP_TEST_DATA` names the folder of public recordings."""

import argparse
import statistics
import subprocess
import sys
from typing import Any

from benchmarks.detection import data, peers, recordings, rules, scenarios
from benchmarks.detection.air import Detect, Figures, left_out, mean_of
from benchmarks.detection.scoring import Score, score
from firedamp.detection.detector import Part
from firedamp.detection.tuning import Tuning
from firedamp_schemas.alarms import Change, Kind

_FIRST_SEED = 5000
"""The defaults were chosen on seeds under 100."""
_AIR_SEEDS = 0, 1
_CANDIDATES = {
    "defaults": Tuning(),
    "margins 10% narrower": Tuning(margin=1.3, gradual_margin=1.4),
    "margins 10% wider": Tuning(margin=1.6, gradual_margin=1.7),
    "lower floors": Tuning(sudden_share=0.15, gradual_share=0.18, voc_least_ppm=0.4),
    "higher floors": Tuning(sudden_share=0.3, gradual_share=0.4, voc_least_ppm=0.8),
    "less care in youth": Tuning(restless_width=4),
}
_HEADER = f"{'':34}{'caught':>8}{'delay s':>9}{'covered':>9}{'false':>7}{'quiet in alarm':>16}"


def _print(label: str, *scores: Score) -> None:
    """One recording's score, or the totals and the worst over several."""
    caught = f"{sum(one.caught for one in scores)}/{sum(one.releases for one in scores)}"
    delays = [one.median_delay_s for one in scores if one.median_delay_s is not None]
    print(
        f"  {label:32}{caught:>8}{max(delays, default=float('nan')):9.1f}"
        f"{min(one.covered for one in scores):9.3f}{sum(one.false_alarms for one in scores):7}"
        f"{max(one.quiet_in_alarm for one in scores):16.3f}"
    )


def _detector(**options: Any) -> Detect:
    return lambda readings, inventory: recordings.detect([readings], inventory, **options)


def _print_air(label: str, figures: Figures) -> None:
    shares = (f"{name} {share:.1%}" for name, share in figures.items() if name != "nuisance")
    print(f"  {label:20} nuisance {figures['nuisance']:.2f}", *shares, sep="  ", flush=True)


def air() -> None:
    print("\nOrdinary air")
    scores = [each.score(_detector(), _AIR_SEEDS) for each in data.airs().values()]
    for each, figures in zip(data.airs().values(), scores, strict=True):
        _print_air(each.name, figures)
    _print_air("all", mean_of(scores))
    for each in data.airs().values():
        for event in recordings.detect([each.readings]):
            if event.kind is Kind.DRIFT and event.event is Change.RAISED:
                print(f"  {each.name}: {event.summary}")


def later_starts() -> None:
    print("\nOrdinary air, in the first week of sensors that are switched on at other times")
    scores = []
    for each in data.airs().values():
        scores.append(mean_of([week.score(_detector(), [0]) for week in each.later_starts()]))
        _print_air(each.name, scores[-1])
    _print_air("all", mean_of(scores))


def held_out() -> None:
    print("\nOrdinary air, each recording under the tuning that is best on the other eight")
    candidates = []
    for label, tuning in _CANDIDATES.items():
        candidates.append(
            [each.score(_detector(tuning=tuning), [0]) for each in data.airs().values()]
        )
        _print_air(label, mean_of(candidates[-1]))
    _print_air("left out", mean_of(left_out(candidates)))


def real() -> None:
    for name in (*recordings.RELEASES, "ch4-bubbles"):
        readings, truth = data.release(name)
        print(f"\n{name}{_HEADER[len(name) :]}")
        _print("Firedamp", recordings.score_recording(readings, truth))
        others = peers.SIGMA_RULES | (peers.METHANE_RULES if name == "metec" else {})
        for label, rule in others.items():
            _print(label, score(peers.spans(readings, rule, truth.recording[1]), truth))
    reported, freezes = recordings.freezes_reported(
        recordings.load(data.folder() / "frozen-indoor")
    )
    print(f"\nfrozen-indoor: {reported} of {freezes} freezes had a fault by their second hour")


def altered() -> None:
    for title, names in (
        ("metec", ["metec"]),
        ("The other six, at worst", recordings.RELEASES[1:]),
    ):
        loaded = [data.release(name) for name in names]
        print(f"\n{title}{_HEADER[len(title) :]}")
        for label, alter in recordings.ALTERATIONS.items():
            _print(label, *(recordings.score_recording(alter(one), truth) for one, truth in loaded))


def _seeds(count: int) -> range:
    return range(_FIRST_SEED, _FIRST_SEED + count)


def simulated() -> None:
    for pollution in (0.0, 1.0):
        print(f"\nSimulated zones in {'polluted' if pollution else 'clean'} air")
        _simulated(scenarios.Scenarios(pollution))


def _simulated(sites: scenarios.Scenarios) -> None:
    false = sum(len(sites.false_leaks(seed)) for seed in _seeds(36))
    print(f"  False leak alarms: {false} in {36 * scenarios.SENSORS} sensor-months")
    held = sum(map(sites.holds_a_steady_leak, _seeds(24)))
    print(f"  A steady leak held for 7 days, then cleared: {held} of 24")
    days = [day for day in map(sites.days_to_report_a_growing_leak, _seeds(24)) if day]
    median = statistics.median(days)
    print(
        f"  A leak growing over 14 days in alarm: {len(days)} of 24, typically on day {median:.0f}"
    )
    called = sum(map(sites.calls_ageing_drift, _seeds(60)))
    print(f"  20% ageing reported as drift, with no leak: {called} of 60")
    air, methane, caught = zip(*map(sites.month_in_a_kitchen, _seeds(24)), strict=True)
    print(
        f"  24 months in a kitchen of 3 devices: {sum(air)} alarms on air quality (at most "
        f"{max(air)} a month), {sum(methane)} false on methane; {sum(caught)} dinner leaks caught"
    )


def ablation() -> None:
    loaded = [data.release(name) for name in recordings.RELEASES]
    for without in (None, *Part):
        title = f"Without {without}" if without else "With all four"
        print(f"\n{title}{_HEADER[len(title) :]}")
        scores = [recordings.score_recording(*each, without=without) for each in loaded]
        _print("metec", scores[0])
        zone = recordings.one_zone(loaded[0][0])
        _print(
            "metec as one zone",
            recordings.score_recording(*loaded[0], inventory=zone, without=without),
        )
        _print("The other six, at worst", *scores[1:])
        detect = _detector(without=without)
        _print_air("air", mean_of([each.score(detect, [0]) for each in data.airs().values()]))
        shared = [
            one for each in data.airs().values() for one in each.shared_rises(detect, _AIR_SEEDS)
        ]
        print(f"  Shared rises caught: {sum(shared)} of {len(shared)}")
        daily = [one for each in data.airs().values() for one in each.routines(detect)]
        print(f"  Daily routines that raise an alarm: {sum(daily)} of {len(daily)}")
        keen = [
            recordings.detect([one.readings], None, without, sensitivity=2)
            for one in data.airs().values()
        ]
        quiet = [
            each.quiet(events) for each, events in zip(data.airs().values(), keen, strict=True)
        ]
        _print_air("sensitivity 2", mean_of(quiet))


def special_rules() -> None:
    print(f"\n{'Special rules':42}{'with':>9}{'without':>9}")
    usual = {figure: figure.measure(Tuning()) for figure in {rule.figure for rule in rules.RULES}}
    for name, switched_off, figure in rules.RULES:
        print(f"  {name:40}{usual[figure]:9.3g}{figure.measure(switched_off):9.3g}  {figure.name}")


def speed() -> None:
    sys.stdout.flush()
    subprocess.run([sys.executable, "-m", "benchmarks.detection.speed"], check=True)


def main() -> None:
    parts = {
        part.__name__.replace("_", "-"): part
        for part in (
            air,
            later_starts,
            held_out,
            real,
            altered,
            simulated,
            ablation,
            special_rules,
            speed,
        )
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for name in [only] if only else parts:
        parts[name]()


main()
