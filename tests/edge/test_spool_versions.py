"""A spool that another version of the agent wrote, or that no version can read."""

import errno
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from edge.bench import Bench
from firedamp_edge.core import spool_format
from firedamp_edge.pi.storage import DiskStorage

RELEASED = Path(__file__).with_name("spool_v1") / "spool"
WHOLE_READINGS = list(range(59))
"""The sixtieth was torn by a power cut."""


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(RELEASED, tmp_path / "spool"))


def deliver(folder, storage_class=DiskStorage):
    bench = Bench()
    bench.time.true_ms += 100_000
    bench.time.reboot()
    with closing(storage_class(folder)) as bench.disk:
        bench.restart()
        bench.run(20)
    return bench


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.spool*")}


def test_the_released_spool_is_delivered_whole_and_at_its_own_times(folder):
    bench = deliver(folder)
    assert bench.stored() == [*WHOLE_READINGS, *range(100, 120)]
    assert bench.worst_time_error_ms() < 1000
    assert bench.sink.published[-1]["faults"] == {}
    assert contents(folder) == {}


def test_migrations_apply_in_order_to_old_segments_alone(folder, monkeypatch):
    def renaming(old, new):
        return lambda records: [record.replace(old, new) for record in records]

    steps = [renaming(b"seconds", b"second"), renaming(b'"second"', b'"third"')]
    monkeypatch.setattr(spool_format, "MIGRATIONS", steps)
    bench = deliver(folder)
    names = {row[1]: sent["channels"] for sent in bench.sink.published for row in sent["rows"]}
    assert [value for value in sorted(names) if names[value] == ["third"]] == WHOLE_READINGS
    assert names[100] == ["seconds"]
    assert contents(folder) == {}


def test_what_cannot_be_read_is_kept_and_reported_at_each_start(folder):
    later, headless, failing, _ = sorted(folder.glob("*.spool1"))
    later = later.rename(later.with_suffix(".spool99"))
    headless.write_bytes(b"\0" * 8 + headless.read_bytes()[8:])
    kept = {later.name: later.read_bytes()}
    kept |= {f"{path.name}.unreadable": path.read_bytes() for path in (headless, failing)}

    class WornCard(DiskStorage):
        def read(self, name):
            if name == failing.name:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(name)

    first, second = deliver(folder, WornCard), deliver(folder)
    assert first.stored()[:19] == WHOLE_READINGS[40:]
    for bench in first, second:
        assert "3 spool files cannot be read" in bench.sink.published[-1]["faults"]["spool"]
    assert contents(folder) == kept
