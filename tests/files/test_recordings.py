"""Files as people save them give a clean file's readings, or a message that names the cause."""

from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firedamp.domain.channels import Role
from firedamp.domain.errors import FiredampError
from firedamp.domain.inventory import ChannelProfile, Inventory
from firedamp.files import ordering
from firedamp.files.recording import RecordingOptions, read_recording
from firedamp.files.tables import rows as table_rows
from firedamp.files.tables.table import TableFile
from support.decoding import rows_of

T0 = 1_715_875_200_000  # 2024-05-16T16:00:00Z
HEADER = "time,device,gas_ohm,temperature\n"
BODY = (
    "2024-05-16T16:00:00Z,a,1250.5,-3.5\n"
    "2024-05-16T16:00:00Z,b,950,20\n"
    "2024-05-16T16:01:00Z,a,1300.25,\n"
)
CLEAN = HEADER + BODY
EXPECTED = [
    ("default/a", T0, {"gas_ohm": 1250.5, "temperature": -3.5}),
    ("default/b", T0, {"gas_ohm": 950, "temperature": 20}),
    ("default/a", T0 + 60_000, {"gas_ohm": 1300.25}),
]
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def read(tmp_path):
    def read(text, inventory=None, **options):
        path = tmp_path / "log [1].csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return rows_of(read_recording(path, RecordingOptions(**options), inventory))

    return read


def column(name, *cells, separator=","):
    """A file with these cells as its times, or as its values."""
    lines = [(cell, "1") if name == "time" else (str(T0 + n), cell) for n, cell in enumerate(cells)]
    return "".join(separator.join(line) + "\n" for line in [("time", "ch4"), *lines])


SAVED_AS = {
    "clean": CLEAN,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "decimal commas": "sep=;\n" + SEMICOLONS.replace(".", ","),
    "German thousands": SEMICOLONS.replace(".", ",")
    .replace("1250", "1.250")
    .replace("1300", "1.300"),
    "English thousands": CLEAN.replace("1250.5", '"1,250.5"'),
    "French thousands": SEMICOLONS.replace(".", ",").replace("1250", "1\u202f250"),
    "minus sign": CLEAN.replace("-3.5", "\u22123.5"),
    "n/a": CLEAN.replace("25,", "25,n/a"),
    "spreadsheet error": CLEAN.replace("25,", "25,#DIV/0!"),
    "infinity": CLEAN.replace("25,", "25,inf"),
    "short row": CLEAN.replace("25,", "25"),
    "title": "Boiler room, May\nExported,2024-05-17\nRows,3\n\n" + CLEAN,
    "group names": ",,Sensors,Sensors\n" + CLEAN,
    "units": HEADER + "UTC,,Ohm,°C\n" + BODY,
    "comments": "# " + HEADER + "# rebooted, twice\n" + BODY,
    "empty rows and columns": (CLEAN + "\n  \n,,,\n").replace("\n", ",,\n"),
    "header again": CLEAN.replace("20\n", "20\n" + HEADER),
    "total": CLEAN + "Total,,3500.75,16.5\n",
    "power cut": CLEAN.replace("20\n", "20\n\0\0\0") + "2024-05-16T16:02:00Z,a,13",
    "repeated rows": CLEAN + BODY,
    "pandas index": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "notes": CLEAN.replace("ure\n", "ure,note\n").replace("20\n", '20,"two\nlines, ""quoted"""\n'),
    "other key names": CLEAN.replace("time,device", "Timestamp,Sensor ID"),
    "a row for each value": (
        "#datatype,string,double\n,_time,_value,_field,host,location\n"
        ",2024-05-16T16:00:00Z,1250.5,gas_ohm,gw,a\n,2024-05-16T16:01:00Z,1300.25,gas_ohm,gw,a\n"
        ",2024-05-16T16:00:00Z,950,gas_ohm,gw,b\n,2024-05-16T16:00:00Z,-3.5,temperature,gw,a\n"
        ",2024-05-16T16:00:00Z,20,temperature,gw,b\n"
    ),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_same_readings_however_they_were_saved(read, form):
    assert read(SAVED_AS[form]) == EXPECTED


@pytest.mark.parametrize(
    "cell",
    [
        "2024-05-16T16:00:00.000Z",
        "2024-05-16 16:00:00+00:00",
        "2024-05-16T21:30:00+0530",
        "2024-05-16 12:00 -04",
        "2024-05-16 16:00:00 UTC",
        "2024/05/16 16:00",
        "16.05.2024 16:00:00",
        "16/05/24 16.00.00",
        "5/16/2024 4:00:00 PM",
        "16-May-2024 16:00",
        '"May 16, 2024, 4:00 pm"',
        '"Thu, 16 May 2024 16:00:00 GMT"',
        "1715875200",
        "1715875200.000",
        "1715875200000",
        "1715875200000000",
        "1715875200000000000",
    ],
)
def test_ways_to_write_a_time(read, cell):
    assert [time for _, time, _ in read(column("time", cell))] == [T0]


@pytest.mark.parametrize(
    ("text", "cause", "options", "expected"),
    [
        (column("time", "05/06/2024 00:00"), "--day-first", {"day_first": True}, 1_717_545_600_000),
        (
            column("time", "05/06/2024 00:00"),
            "--month-first",
            {"day_first": False},
            1_714_953_600_000,
        ),
        (column("time", "24-05-16 16:00"), "--time-format", {"time_format": "%y-%m-%d %H:%M"}, T0),
        (column("time", "20240516_1600"), "--time-format", {"time_format": "%Y%m%d_%H%M"}, T0),
        (column("time", "45428.6666666667"), "--time-format excel", {"time_format": "excel"}, T0),
        (
            column("time", "1.5"),
            "--start",
            {"start": datetime(2024, 5, 16, 16, tzinfo=UTC)},
            T0 + 1500,
        ),
        ("when,ch4\n1715875200,1\n", "--time-column", {"time_columns": ("When",)}, T0),
        (
            column("time", "1970-01-01T00:00:09Z", "2024-05-16T16:00Z"),
            "line 2.* 1980",
            {"skip_bad_rows": True},
            T0,
        ),
        (
            column("time", "2024-02-30T16:00Z", "2024-05-16T16:00Z"),
            "'2024-02-30T16:00Z'",
            {"skip_bad_rows": True},
            T0,
        ),
        (column("time", "", str(T0)), "there is no time", {"skip_bad_rows": True}, T0),
    ],
)
def test_a_doubtful_time_is_refused_with_the_option_that_reads_it(
    read, text, cause, options, expected
):
    with pytest.raises(FiredampError, match=cause):
        read(text)
    assert [time for _, time, _ in read(text, **options)] == [expected]


@pytest.mark.parametrize(
    ("text", "cause", "options", "expected"),
    [
        (column("ch4", "2", "OL"), "line 3: 'OL' .* --missing 'OL'", {"missing": ("OL",)}, [2]),
        (column("ch4", "2", ">100"), "'>100'", {"skip_bad_rows": True}, [2]),
        (column("ch4", "2", "3,5"), "line 3: 3 cells in 2 columns", {"skip_bad_rows": True}, [2]),
        (column("ch4", '"1,250"'), "--decimal", {"decimal": "."}, [1250]),
        (column("ch4", '"1,250"'), "--decimal", {"decimal": ","}, [1.25]),
        (column("ch4", "950", "1.050", separator=";"), "--decimal", {"decimal": ","}, [950, 1050]),
        (column("ch4", "950", "1,050", separator=";"), "--decimal", {"decimal": "."}, [950, 1050]),
        (
            f"time,ch4,co\n{T0},-200,-200\n{T0 + 1},3,\n",
            "--missing=-200",
            {"missing": ("-200.0",)},
            [3],
        ),
        (f"time,v\n{T0},3\n", "--role v=gas", {"roles": {"v": Role.GAS}}, [3]),
        (f"{T0},3\n", "--rename column2=ch4_ppm", {"rename": {"column2": "ch4"}}, [3]),
        (f"time,ch4 µ\n{T0},3\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, [3]),
        (column("ch4", "3").encode("utf-16"), "--encoding", {"encoding": "utf-16"}, [3]),
        (
            f"time,pit,ch4\n{T0},1,3\n{T0},2,4\n",
            "--device-column",
            {"device_column": "pit"},
            [3, 4],
        ),
        (f"time,ch4\n{T0},3\n{T0},4\n", "with --device", {"device": "fast"}, [3, 4]),
    ],
)
def test_a_doubtful_value_is_refused_with_the_option_that_reads_it(
    read, text, cause, options, expected
):
    with pytest.raises(FiredampError, match=cause):
        read(text)
    assert [
        value for _, _, values in read(text, **options) for value in values.values()
    ] == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        (HEADER, "no rows of data"),
        ("time,ch4,time,co\n1715875200,1,1715875201,2\n", "two columns are called 'time'"),
        (CLEAN + '2024-05-16T16:02:00Z,"a,1,2\n' + BODY, "line 5: a quotation mark"),
        (CLEAN.replace(",b,", ",,"), "line 3: in column 'device'"),
        (CLEAN.replace(",a,", ",x/y,").replace(",b,", ",x-y,"), "give the same name"),
        (column("time", "1.71588E+12", "1.71588E+12"), "a spreadsheet has rounded"),
        (column("ch4", "12 or so"), "'12 or so' in column 'ch4' is not a number"),
        ("12:55:57.742 -> 0.04 ppm\n12:56:02.795 -> 0.03 ppm\n", "no date"),
        ("x" * 2_000_000, "past the limit"),
        (",".join(f"c{n}" for n in range(2001)), "the limit is 2,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(FiredampError, match=cause):
        read(text)


def test_a_path_that_is_no_table_is_refused(tmp_path):
    (tmp_path / "bad.parquet").write_text(CLEAN)
    for name, cause in [
        ("", "directory"),
        ("no.csv", "No such file"),
        ("a.numbers", "export it as Excel or CSV"),
        ("bad.parquet", "cannot be read"),
    ]:
        with pytest.raises(FiredampError, match=cause):
            next(read_recording(tmp_path / name))


def test_a_file_with_no_device_is_named_after_itself(read):
    assert read(column("ch4", "2"))[0][0] == "default/log [1]"
    assert read(column("ch4", "2"), site="plant", device="b")[0][0] == "plant/b"


def test_naming_every_row_may_not_merge_devices(read):
    with pytest.raises(FiredampError, match="'device' holds several"):
        read(CLEAN, device="a")


def test_a_configured_role_counts_as_a_gas_channel(read):
    inventory = Inventory(channels={"v": ChannelProfile(role=Role.GAS)})
    assert read(f"time,v\n{T0},3\n", inventory)[0][2] == {"v": 3}


def test_an_impossible_value_in_one_channel_is_left_for_the_detector(read):
    assert read(column("ch4", "2", "-999"))[1][2] == {"ch4": -999}


def test_names_that_differ_only_in_form_are_one_device_and_in_case_are_pointed_out(read, caplog):
    text = f"time,device,ch4\n{T0},café,1\n{T0 + 1},cafe\u0301,1\n{T0 + 2},Café,1\n"
    assert [device for device, _, _ in read(text)] == ["default/café"] * 2 + ["default/Café"]
    assert "'Café' and 'café' are taken as different names" in caplog.text


def test_a_date_late_in_the_file_settles_the_order_of_day_and_month(read, monkeypatch):
    monkeypatch.setattr(table_rows, "BLOCK_CHARACTERS", 30)
    text = "Date,Time,ch4\n" + "".join(f"{day:02}/05/2024,16.00.00,1\n" for day in range(5, 17))
    assert [time for _, time, _ in read(text)] == [T0 - n * 86_400_000 for n in range(11, -1, -1)]


@pytest.mark.parametrize("direction", [1, -1])
def test_local_times_through_the_hour_that_comes_twice(read, direction):
    zone, start = ZoneInfo("Europe/Rome"), datetime(2024, 10, 26, 23, tzinfo=UTC)
    moments = [start + timedelta(minutes=20 * step) for step in range(12)]
    lines = [f"{moment.astimezone(zone):%F %T},{name},1\n" for moment in moments for name in "ab"]
    readings = read("time,device,ch4\n" + "".join(lines[::direction]), timezone=zone)
    for name in ("default/a", "default/b"):
        times = [time for device, time, _ in readings if device == name]
        assert times == [moment.timestamp() * 1000 for moment in moments]


def test_a_logger_that_ignores_summer_time_needs_an_offset(read):
    text = column("time", "2024-03-31 02:30")
    with pytest.raises(FiredampError, match=r"--timezone \+01:00"):
        read(text, timezone=ZoneInfo("Europe/Rome"))
    assert read(text, timezone=timezone(timedelta(hours=1)))[0][1] == 1_711_848_600_000


def test_times_with_no_zone_are_taken_as_utc_and_said_to_be(read, caplog):
    assert read(column("time", "2024-05-16 16:00"))[0][1] == T0
    assert "taken as UTC" in caplog.text


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from("ab")), min_size=1, max_size=40))
def test_rows_in_any_order_all_come_out_in_time_order_with_a_time_of_their_own(tmp_path, sent):
    path = tmp_path / "shuffled.csv"
    lines = [f"{T0 + time},{device},{number}\n" for number, (time, device) in enumerate(sent)]
    path.write_text("time,device,ch4\n" + "".join(lines))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table_rows, "BLOCK_CHARACTERS", 200)
        patch.setattr(ordering, "_CHUNK_CELLS", 12)
        patch.setattr(ordering, "_MARK_EVERY", 2)
        readings = rows_of(read_recording(path))
    times = [time for _, time, _ in readings]
    assert times == sorted(times)
    assert len({(device, time) for device, time, _ in readings}) == len(sent)
    assert sorted(values["ch4"] for _, _, values in readings) == list(range(len(sent)))


@settings(max_examples=120)
@given(st.sampled_from(sorted(SAVED_AS)), st.data())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(read, form, data):
    text = SAVED_AS[form]
    for _ in range(data.draw(st.integers(1, 4))):
        place = data.draw(st.integers(0, len(text)))
        insert = data.draw(st.sampled_from(["", *'",;\n\0#*^$-:.9eZ\u0663', "time", "1e999"]))
        text = text[:place] + insert + text[place + data.draw(st.integers(0, 30)) :]
    try:
        outcome = [np.isfinite(list(values.values())).all() for _, _, values in read(text)]
    except FiredampError as error:
        outcome = ["\n" not in str(error)]
    assert outcome
    assert all(outcome)


@pytest.mark.parametrize(
    ("name", "refusal", "options", "count", "devices"),
    [
        ("preamble.csv", None, {}, 210, 1),
        ("influx-export.csv", None, {}, 89, 2),
        # Of its 9,357 rows, 31 hold nothing but the marker.
        ("semicolons-air-quality.csv", "--missing=-200", {"missing": ("-200",)}, 9326, 1),
        ("thingspeak.csv", "--role", {"roles": {"field3": Role.GAS}}, 13, 1),
        ("no-header.csv", "--rename", {"rename": {"column4": "gas_ohm"}}, 874, 1),
    ],
)
def test_public_logs(data_dir, name, refusal, options, count, devices):
    path = data_dir / "logs" / name
    if refusal:
        with pytest.raises(FiredampError, match=refusal):
            next(read_recording(path))
    batches = list(read_recording(path, RecordingOptions(**options)))
    assert (sum(map(len, batches)), len(batches[0].devices)) == (count, devices)


def test_a_serial_monitors_text_is_refused_for_its_lack_of_dates(data_dir):
    with pytest.raises(FiredampError, match="a time of day but no date"):
        next(read_recording(data_dir / "logs" / "arduino-serial.txt"))


def test_a_row_of_dashes_for_units_is_not_a_row_of_the_table(tmp_path):
    (tmp_path / "samples.csv").write_text("gas,s1,s2\n,-,-\nmethane,1,2\nethanol,3,4\n")
    assert TableFile(tmp_path / "samples.csv").sample["gas"].to_list() == ["methane", "ethanol"]


@pytest.mark.filterwarnings("error")
def test_a_time_too_large_to_convert_is_refused_with_no_warning(read):
    with pytest.raises(FiredampError, match=r"line 4: '-1e308' .* is not a time"):
        read(column("time", "1700000000", "1700000001", "-1e308"))
