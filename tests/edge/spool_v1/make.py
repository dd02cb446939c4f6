"""Wrote the spool beside this file. Run it with the Python of a checkout of commit 6fdf2de.

An agent that is offline throughout takes a reading a second. Its first boot never learns the date,
its second learns it half-way, and its third ends in a power cut that tears the last line.
"""

import sys
from contextlib import closing
from pathlib import Path

import firedamp_edge
from firedamp_edge.pi.storage import DiskStorage

sys.path.insert(0, str(Path(firedamp_edge.__file__).parents[3] / "tests"))
from edge.bench import Bench

FOLDER = Path(__file__).with_name("spool")

with closing(DiskStorage(FOLDER)) as storage:
    bench = Bench()
    bench.disk = storage
    bench.go_offline()
    for dates_known in (False, False), (False, True), (True, True):
        bench.time.reboot()
        bench.restart()
        for bench.time.is_set in dates_known:
            bench.run(10)

newest = max(FOLDER.glob("*.spool1"))
newest.write_bytes(newest.read_bytes()[:-5])
