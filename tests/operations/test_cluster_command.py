import csv
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

from benchmarks.nightly.arrays import drifting_array
from firedamp.cli.app import build_app
from firedamp.domain.errors import FiredampError
from firedamp.files.options import TableOptions
from firedamp.files.samples import SampleColumns, periods_of, read_samples
from firedamp.simulator.events import HOUR, Leak
from firedamp.simulator.sensors import ARRAY
from firedamp.simulator.site import Site, Zone

VALUES, PERIODS, TRUTH = drifting_array(0, periods=2, rows=30, gases=3)
SENSORS = [f"s{number}" for number in range(8)]
QUICK = "--clusters", 3, "--pipeline", "fingerprint,ward"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cluster(*arguments):
    result = CliRunner().invoke(
        build_app(), ["cluster", *map(str, arguments)], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def write(name, rows):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return name


def table(name="samples.csv", **extra):
    columns = extra | dict(zip(SENSORS, VALUES.T, strict=True))
    return write(name, [list(columns), *zip(*columns.values(), strict=True)])


def assigned(column="cluster"):
    return [row[column] for row in csv.DictReader(Path("out.csv").read_text().splitlines())]


def test_the_uci_data_with_and_without_its_labels_and_order(data_dir):
    paths = sorted((data_dir / "uci-drift").glob("*.dat"))
    result = cluster(*paths, "--clusters", 6, "--json", "--assignments", "out.csv")
    labels = np.array(assigned(), int)
    assert result["external"]["adjusted_rand"] > 0.68
    assert result["external"]["adjusted_rand"] == adjusted_rand_score(assigned("label"), labels)
    assert (len(labels), labels.min(), labels.max()) == (6_697, 0, 5)

    rng, order = np.random.default_rng(0), []
    for path in paths:
        lines = path.read_text().splitlines()
        shuffle = rng.permutation(len(lines))
        order += (len(order) + shuffle).tolist()
        Path(path.name).write_text("".join(f"; {lines[n].split(maxsplit=1)[1]}\n" for n in shuffle))
    names = [path.name for path in paths]
    assert "external" not in cluster(*names, "--clusters", 6, "--json", "--assignments", "out.csv")
    assert np.array_equal(np.array(assigned(), int), labels[order])


def test_a_table_and_the_uci_format_give_the_same_clusters():
    for period in 0, 1:
        rows = (
            " ".join(f"{n}:{v}" for n, v in enumerate(row, 1)) for row in VALUES[period == PERIODS]
        )
        Path(f"{period}.dat").write_text("".join(f"1;50 {row}\r\n" for row in rows))
    cluster("0.dat", "1.dat", "--clusters", 3, "--assignments", "out.csv")
    from_uci = assigned()
    cluster(table(batch=PERIODS), "--clusters", 3, "--assignments", "out.csv")
    assert assigned() == from_uci
    assert adjusted_rand_score(TRUTH, from_uci) == 1


def test_columns_that_give_the_answer_away_are_not_features():
    path = table(id=range(60), gas=TRUTH, Concentration=TRUTH * 50, note=["ok"] * 60, day=PERIODS)
    result = cluster(path, *QUICK, "--json", "--ignore", "s7", "--period", "day", "--seed", 4)
    assert (result["features"], result["periods"], result["seed"]) == (7, 2, 4)
    assert result["external"]["adjusted_rand"] > 0.7
    assert result["versions"]["numpy"] == np.__version__


@pytest.mark.parametrize("head", ["2;50.0 ", "2 ", "2; 50 ", "2\t50\t", ";50 ", "?;? ", " ", ""])
def test_the_forms_of_a_uci_label(head):
    Path("a.dat").write_text(f"{head}1:-4.5 2:1e3 \n")
    samples = read_samples([Path("a.dat")], SampleColumns(), TableOptions())
    assert samples.values.tolist() == [[-4.5, 1000]]
    assert samples.labels.tolist() == ["2" if head.startswith("2") else ""]


def test_labels_that_differ_only_in_spelling_are_one():
    path = write("a.csv", [["gas", "a"], ["Acetone", 1], ["acetone.", 2], ["ethanol", 3]])
    labels = read_samples([Path(path)], SampleColumns(), TableOptions()).labels
    assert labels.tolist() == ["Acetone", "Acetone", "ethanol"]


def test_a_label_in_a_table_with_no_header_is_not_a_feature():
    path = write("bare.csv", [[gas, *row] for gas, row in zip(TRUTH, VALUES, strict=True)])
    result = cluster(path, *QUICK, "--json")
    assert (result["features"], "external" in result) == (8, True)


def test_the_text_result_and_labels_that_stay_text():
    path = table(what=np.array(["=1+1", "acetone", ""])[TRUTH])
    text = cluster(path, *QUICK, "--label", "what", "--assignments", "out.csv")
    assert text.startswith("60 rows, 8 features, 1 period: 3 clusters by fingerprint,ward")
    assert "adjusted rand" in text
    assert set(assigned("label")) == {"'=1+1", "acetone", ""}


def test_a_choice_is_shown_with_its_candidates():
    text = cluster(table(), "--pipeline", "fingerprint,ward")
    assert "The best of 12 candidates" in text
    assert "elbow" in text


def test_a_tables_page_keeps_its_labels_as_text():
    rows = [[1 + row % 2, 2 - row % 2 + row / 100, f"<b>{row % 2}"] for row in range(20)]
    cluster(write("two.csv", [["a", "b", "label"], *rows]), "--report", "out.html")
    page = Path("out.html").read_text()
    assert "20 samples fall into 2 clusters" in page
    assert "<td>&lt;b&gt;0 (10)" in page
    with pytest.raises(FiredampError, match="--report would overwrite"):
        cluster("two.csv", "--report", "two.csv")


def test_constraints_from_a_file():
    one, other = (int(row) + 1 for row in np.flatnonzero(TRUTH == 0)[:2])
    write("known.csv", [["Row", "Other", "Link"], [one, other, "cannot"]])
    options = "--pipeline", "cop-kmeans", "--constraints", "known.csv", "--assignments", "out.csv"
    cluster(table(), "--clusters", 3, *options)
    assert assigned()[one - 1] != assigned()[other - 1]


def test_the_survey_prints_four_tables_of_21_pipelines():
    lines = cluster(table(label=TRUTH), "--survey").splitlines()
    assert [line[:7] for line in lines if line.startswith("Table")] == [
        f"Table {number}" for number in range(3, 7)
    ]
    assert sum(line.startswith(("none", "isolation", "extended")) for line in lines) == 84


def test_a_raw_recording_is_cut_into_exposures():
    gases = ["ethanol", "methane", "ethanol"]
    leaks = [Leak("lab-1", (1 + turn) * HOUR, 600, gas=gas) for turn, gas in enumerate(gases)]
    site = Site(0, [Zone("lab", 1, ARRAY)], leaks, interval_s=10)
    readings = site.readings(site.at(0), site.at(4 * HOUR))
    rows = ([time, *row] for time, row in zip(readings.times, readings.values, strict=True))
    write("lab.csv", [["time", *readings.channels], *rows])
    outputs = "--assignments", "out.csv", "--report", "out.html"
    assert "2 signatures from 3 exposures" in cluster("lab.csv", *outputs)
    page = Path("out.html").read_text()
    assert "2 signatures from 3 exposures" in page
    assert "· Firedamp cluster</title>" in page
    assert "live leak alarm" not in page
    assert assigned() == ["0", "1", "0"]
    with pytest.raises(FiredampError, match="--survey is for tables of samples"):
        cluster("lab.csv", "--recordings", "--survey")


@pytest.mark.parametrize(
    ("names", "expected"),
    [(["b1", "b10", "b2"], [0, 2, 1]), (["may", "june", "july"], [0, 1, 2])],
)
def test_files_are_periods_in_order_of_time(names, expected):
    paths = [Path(write(name, [["a", "b"], [1, 2]])) for name in names]
    assert (
        periods_of(read_samples(paths, SampleColumns(), TableOptions()), paths).tolist() == expected
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1;5 1:2 2:3\n1;5 1:2\n", [], "line 2: its features are not the 2"),
        ("1;5 1:2 2:3\n1;5 1:2 2:x\n", [], "line 2: could not convert"),
        ("1;5 1:2 2:3\n1;5 1:2 2:\n", [], "line 2: it is not a list"),
        ("1;5 1:2 2:3\n", ["--ignore", "9"], "has no feature '9'"),
        ("a,b\n1,2\n3,4\n5,oops\n", [], "line 4: .oops. in column"),
        ("a,b\n1,2\n", ["--label", "gas"], "there is no column 'gas'"),
        ("a,b\n1,2\n", ["samples.csv"], "only one of bad and samples.csv has the feature 'a'"),
        ("a,b\n1,2\n", ["--assignments", "bad"], "would overwrite the input"),
        ("a,b\n1,2\n", ["--survey"], "needs --clusters"),
        ("", [], "it is empty"),
    ],
)
def test_bad_input_names_its_cause(text, options, message):
    table()
    Path("bad").write_text(text)
    with pytest.raises(FiredampError, match=message):
        cluster("bad", *options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("row,name\n61,acetone\n", "line 2: .61. is not a row from 1 to 60"),
        ("row,name\n1,acetone\n1,ethanol\n", "row 1 already has another name"),
        ("row,other,link\n1,2,maybe\n", "must or cannot"),
        ("a,b\n1,2\n", "need the columns row and name"),
    ],
)
def test_bad_constraints_name_their_cause(text, message):
    Path("known.csv").write_text(text)
    with pytest.raises(FiredampError, match=message):
        cluster(table(), "--constraints", "known.csv")


def test_a_table_that_is_not_of_gases_keeps_its_sizes_and_a_y_is_its_label():
    values, truth = make_blobs(80, centers=[[-6, -6], [0, 0], [6, 6], [-6, 6]], random_state=0)
    blobs = write("blobs.csv", [["a", "b", "y"], *np.c_[values, truth]])
    result = cluster(blobs, "--clusters", 4, "--json")
    assert (result["features"], result["external"]["adjusted_rand"]) == (2, 1)
    forced = cluster(blobs, "--clusters", 4, "--pipeline", "fingerprint")
    assert "taken for its dose" in forced


@pytest.mark.parametrize("cell", ["2027-01-02T11:40:00Z", "2.1.2027", "2-Jan-27", "11:40"])
def test_a_column_of_dates_is_no_feature_whatever_its_name(cell):
    assert cluster(table(taken=[cell] * len(VALUES)), *QUICK, "--json")["features"] == len(SENSORS)


def test_a_row_for_each_value_is_a_recording(data_dir):
    assert cluster(data_dir / "logs/influx-export.csv", "--json")["kind"] == "recordings"


def test_a_log_with_no_gas_channel_is_not_silently_taken_for_samples(data_dir, caplog):
    cluster(data_dir / "logs/thingspeak.csv", *QUICK)
    assert "--role COLUMN=gas" in caplog.text
