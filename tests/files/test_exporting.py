import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firedamp.domain.errors import FiredampError
from firedamp.domain.readings import Readings
from firedamp.files import exporting
from firedamp.files.exporting import write_recording
from firedamp.files.recording import read_recording
from firedamp_schemas.names import DeviceKey
from support.decoding import BOILER, NOW, rows_of

AWKWARD = [
    "=1-1",
    "'=x",
    "'",
    "-5",
    "@a",
    "007",
    "1e3",
    "NA",
    "null",
    "Total",
    'a,"b";c',
    "锅炉",
    "a|b",
]
CHANNELS = [
    *AWKWARD,
    "*",
    "^.*$",
    "+1",
    "# n",
    "Time",
    "Device",
    "timestamp",
    "index",
    "value",
    "field",
    "column1",
]

values = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from(
    [-999.0, 1.234, float(NOW)]
)
devices = st.dictionaries(
    st.builds(DeviceKey, st.sampled_from(AWKWARD), st.sampled_from(AWKWARD)),
    st.dictionaries(
        st.sampled_from(CHANNELS), st.lists(values, min_size=2, max_size=2), min_size=1, max_size=3
    ),
    min_size=1,
    max_size=3,
)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@settings(max_examples=60)
@given(devices)
def test_what_is_written_reads_back_the_same(tmp_path, monkeypatch, suffix, held):
    monkeypatch.setattr(exporting, "_PART_CELLS", 10)
    batches = [
        Readings.of_device(
            key, list(channels), [NOW, NOW + 1], np.transpose(list(channels.values()))
        )
        for key, channels in held.items()
    ]
    path = tmp_path / f"out{suffix}"
    assert write_recording(path, batches) == 2 * len(held)
    assert sorted(rows_of(read_recording(path, needs_gas=False))) == sorted(rows_of(batches))


def test_no_name_becomes_a_formula_in_a_spreadsheet(tmp_path):
    batch = Readings.of_device(DeviceKey("@site", "=cmd|x"), ["+co", "-ch4"], [NOW], [[-1.5, 2]])
    write_recording(tmp_path / "out.csv", [batch])
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines())) == [
        ["time", "site", "device", "'+co", "'-ch4"],
        ["2027-01-02T11:40:00.000Z", "'@site", "'=cmd|x", "-1.5", "2.0"],
    ]


def test_a_failure_part_way_leaves_the_earlier_file(tmp_path):
    def batches():
        yield Readings.of_device(BOILER, ["ch4"], [NOW], [[1]])
        raise FiredampError("the store went away")

    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(FiredampError, match="went away"):
        write_recording(tmp_path / "out.csv", batches())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
