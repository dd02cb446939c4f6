"""Runs every benchmark, or those whose names begin with an argument, each in its own process."""

import subprocess
import sys

BENCHMARKS = (
    "pipeline.throughput",
    "pipeline.fleet --devices 2000 --seconds 60",
    "pipeline.fleet --devices 15000 --agents 5000 --seconds 600",
    "pipeline.fleet --devices 2000 --seconds 25 --embedded",
    "pipeline.agents",
    "pipeline.agents --devices 300 --no-mosquitto",
    "pipeline.amqtt_patch",
    "pipeline.bad_payloads",
    "commands",
    "compiling",
    "first_start",
    "detection",
    "plume",
    "notices",
    "clustering.speed --moa-jar .tools/moa/moa.jar",
    "clustering.quality",
    "clustering.paper",
    "nightly gases counts arrays scale",
    "formats",
    "console",
    "period_report",
)

if __name__ == "__main__":
    failed = []
    for benchmark in BENCHMARKS:
        if benchmark.startswith(tuple(sys.argv[1:]) or ""):
            print(f"\n== python -m benchmarks.{benchmark}", flush=True)
            command = [sys.executable, "-m", *f"benchmarks.{benchmark}".split()]
            if subprocess.run(command, check=False).returncode:
                failed.append(benchmark)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
