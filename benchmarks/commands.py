"""Whole commands, from process start to exit, on a week of readings and on ten weeks."""

import os
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.pipeline.rig import rig
from support.processes import FIREDAMP


def timed(title: str, *arguments: object, folder: Path, repeats: int = 1) -> None:
    """Print the best wall time, and the peak memory."""
    runs = []
    for _ in range(repeats):
        started = time.monotonic()
        # A child's peak includes its parent's memory at the fork, so GNU time stands between.
        command = ["/usr/bin/time", "--format=%M", *FIREDAMP, *map(str, arguments)]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        runs.append((time.monotonic() - started, int(result.stderr.splitlines()[-1]) / 1000))
    seconds, megabytes = min(runs)
    print(f"  {title:<44}{seconds:>7.2f} s{megabytes:>7.0f} MB", flush=True)


def repeat_weeks(week: Path, weeks: int, path: Path) -> Path:
    table = pl.read_csv(week, try_parse_dates=True)
    later = [table.with_columns(pl.col("time") + timedelta(weeks=n)) for n in range(weeks)]
    pl.concat(later).write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%SZ")
    return path


def through_the_services(week: Path, folder: Path, *, embedded: bool) -> None:
    with rig() as bench:
        for name in ["up"] if embedded else ["ingest", "stream"]:
            bench.start(name)
        if embedded:
            broker, where = f"mqtt://127.0.0.1:{bench.embedded_port}", "`up`"
            store = ["--data-dir", bench.folder / "firedamp-data"]
        else:
            broker, where = bench.broker.url, "Mosquitto and InfluxDB"
            store = ["--store", bench.database.url]
        print(f"One week, on {where}")
        timed("publish", "publish", week, "--broker", broker, folder=folder)
        time.sleep(2)
        timed("export to CSV", "export", "out.csv", *store, folder=folder)
        (folder / "out.csv").unlink()
        timed("alarms list", "alarms", "list", "--broker", broker, folder=folder)
        if not embedded:
            span = ["--from", "2022-05-09T00:00:00Z", "--to", "2022-05-16T00:00:00Z"]
            timed(
                "nightly --once",
                "nightly",
                "--once",
                *span,
                "--broker",
                broker,
                *store,
                folder=folder,
            )


def main() -> None:
    if not (data := os.environ.get("FIREDAMP_TEST_DATA")):
        sys.exit("set FIREDAMP_TEST_DATA to the folder of recordings")
    week = Path(data).resolve() / "metec" / "readings.csv"
    periods = sorted((Path(data).resolve() / "uci-drift").glob("*.dat"))
    with TemporaryDirectory() as name:
        folder = Path(name)
        ten_weeks = repeat_weeks(week, 10, folder / "ten.csv")
        print("Offline")
        timed("--help", "--help", folder=folder, repeats=5)
        timed(
            "replay, one week (77,131 readings)", "replay", week, "--json", folder=folder, repeats=3
        )
        timed("replay, ten weeks", "replay", ten_weeks, "--json", folder=folder, repeats=2)
        timed("replay --report, one week", "replay", week, "--report", "r.html", folder=folder)
        timed("cluster, 6,697 samples", "cluster", *periods, "--clusters", 6, folder=folder)
        timed("import, one week", "import", week, "--data-dir", "one", folder=folder)
        timed("import, ten weeks", "import", ten_weeks, "--data-dir", "ten", folder=folder)
        timed("export, ten weeks", "export", "ten-out.csv", "--data-dir", "ten", folder=folder)
        for embedded in (False, True):
            through_the_services(week, folder, embedded=embedded)


if __name__ == "__main__":
    main()
