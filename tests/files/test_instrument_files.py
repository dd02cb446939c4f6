"""Files as gas analysers, data loggers, spreadsheets and home automation write them."""

from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from firedamp.domain.errors import FiredampError
from firedamp.files.recording import RecordingOptions, read_recording
from firedamp.files.tables import rows as table_rows
from firedamp.files.tables.table import TableFile
from support.decoding import rows_of

T0 = 1_778_745_600_000  # 2026-05-14T08:00:00Z


@pytest.fixture
def read(tmp_path):
    """The seconds since T0 and the values of each reading."""

    def read(text, name="log.dat", **options):
        if text is not None:
            (tmp_path / name).write_text(text)
        batches = read_recording(tmp_path / name, RecordingOptions(**options))
        return [((time_ms - T0) / 1000, values) for _, time_ms, values in rows_of(batches)]

    return read


TOA5 = (
    '"TOA5","Mast","CR300","1001","CR300.Std.10","CPU:demo.cr300","123","Gas"\n'
    '"TIMESTAMP","CH4","CO2"\n"TS","ppb","ppm"\n"","Avg","Smp"\n'
)
SAME_READINGS = {
    "four header lines": f'{TOA5}"2026-05-14 08:00:00",2004,440\n"2026-05-14 08:00:05",2013,441\n',
    "a header that comes again": (
        f'{TOA5}"2026-05-14 08:00:00",2004,440\n'
        + TOA5.partition("\n")[2]
        + '"2026-05-14 08:00:05",2013,441\n'
    ),
    "a tag before each line": (
        "Model:\tLI-7810\nSN:\tTG10-01000\nDATAH\tDATE\tTIME\tCH4\tCO2\nDATAU\tdate\ttime\tppb\tppm\n"
        "DATA\t2026-05-14\t08:00:00\t2004\t440\nDATA\t2026-05-14\t08:00:05\t2013\t441\n"
    ),
    "aligned by spaces": (
        "DATE         TIME           CH4_ppb      CO2_ppm    \n"
        "2026-05-14   08:00:00.000   2.004E+03    4.4E+02  \n"
        "2026-05-14   08:00:05.000   2.013E+03    4.41E+02 \n"
    ),
    "one name over a date and a time": (
        "Site 4\n\n               Time  CH4_ppb  CO2_ppm\n"
        "2026-05-14 08:00:00     2004  440\n2026-05-14 08:00:05     2013  441\n"
    ),
    "single spaces and quotes": (
        '"time" "CH4_ppb" "CO2_ppm"\n'
        '"2026-05-14 08:00:00" 2004 440\n"2026-05-14 08:00:05" 2013 441\n'
    ),
    "spaces and decimal commas": (
        "time        CH4_ppb  CO2_ppm\n1778745600  2004,0   440,0\n1778745605  2013,0   441,0\n"
    ),
    "a unit in each cell": (
        "Time,CH4,CO2\n2026-05-14 08:00:00,2004 ppb,440 ppm\n2026-05-14 08:00:05,2013 ppb,441ppm\n"
    ),
    "local time before UTC": (
        "Local Date/Time,UTC Date/Time,CH4_ppb,CO2_ppm\n"
        "2026-05-14 10:00:00,2026-05-14T08:00:00Z,2004,440\n"
        "2026-05-14 10:00:05,2026-05-14T08:00:05Z,2013,441\n"
    ),
    "a time of day in UTC, with no date of its own": (
        "Date,Time,Time UTC,CH4_ppb,CO2_ppm\n"
        "2026-05-14,08:00:00,22:00:00,2004,440\n2026-05-14,08:00:05,22:00:05,2013,441\n"
    ),
    "a signature that is longer than the data": (
        "VC:904M SN:LGR-1\n   Time,  CH4_ppb,  CO2_ppm\n"
        "  2026/05/14 08:00:00, 2004, 440\n  2026/05/14 08:00:05, 2013, 441\n"
        "-----BEGIN PGP MESSAGE-----\n" + "hQIOA1sXkJ0aZ3fLEAf/b1x9\n" * 300
    ),
    "a row that says it has no data": (
        "time,CH4_ppb,CO2_ppm\n1778745600,2004,440\n1778745602,No data,No Data\n"
        "1778745605,2013,441\n"
    ),
    "a unit after each gas": (
        "Time,CH4,Unit,CO2,Status,Unit\n"
        "2026-05-14 8:0:0,2004,ppb,440,R,ppm\n2026-05-14 8:0:5,2013,ppb,441,R,ppm\n"
    ),
    "a row for each value, with its unit": (
        "time,gas,concentration,unit\n1778745600,CH4,2004,ppb\n1778745600,CO2,440,ppm\n"
        "1778745605,CH4,2013,ppb\n1778745605,CO2,441,ppm\n"
    ),
}


@pytest.mark.parametrize("form", SAME_READINGS)
def test_an_instruments_file_needs_no_option(read, form):
    assert read(SAME_READINGS[form]) == [
        (0, {"CH4_ppb": 2004, "CO2_ppm": 440}),
        (5, {"CH4_ppb": 2013, "CO2_ppm": 441}),
    ]


@given(gaps=st.lists(st.integers(1, 9), min_size=9, max_size=9), margin=st.integers(0, 3))
def test_the_width_of_the_spaces_changes_nothing(tmp_path_factory, gaps, margin):
    rows = [
        ["time", "co_ppm", "temperature"],
        ["1778745600", "3", "-1.5"],
        ["1778745605", "4", "2"],
    ]
    widths = iter(gaps)
    path = tmp_path_factory.mktemp("spaces") / "log.txt"
    path.write_text(
        "".join(" " * margin + "".join(c + " " * next(widths) for c in row) + "\n" for row in rows)
    )
    assert [values for *_, values in rows_of(read_recording(path))] == [
        {"co_ppm": 3, "temperature": -1.5},
        {"co_ppm": 4, "temperature": 2},
    ]


def test_a_gap_between_spaces_is_not_filled_from_the_next_column(read):
    text = "time  co_ppm  co2\n1778745600  3  440\n1778745605     441\n1778745609  3  442\n"
    with pytest.raises(FiredampError, match="line 3: a cell is missing"):
        read(text)
    assert [second for second, _ in read(text, skip_bad_rows=True)] == [0, 9]


def test_two_sensors_of_one_gas_are_two_channels(read):
    assert read("time,CO,CO\n1778745600,1,2\n") == [(0, {"CO": 1, "CO (2)": 2})]


def test_a_meter_that_changes_its_unit_gives_a_channel_for_each(read):
    text = "time,CH4,Unit\n1778745600,900,ppm\n1778745601,25,%LEL\n"
    assert read(text) == [(0, {"CH4_ppm": 900}), (1, {"CH4_lel": 25})]


@pytest.mark.parametrize("heading", ["unit", "Status", "Status/units"])
def test_a_unit_may_follow_a_status_letter(read, heading):
    cells = "V ugm-3", "P ugm-3", "N ugm-3 (Ref.eq)"
    rows = "".join(f"{1778745600 + n},{n},{cell}\n" for n, cell in enumerate(cells))
    assert read(f"time,NO2,{heading}\n{rows}") == [(n, {"NO2_ugm3": n}) for n in range(3)]


def test_a_name_that_the_user_has_chosen_takes_no_unit(read):
    assert read("time,CO\n,ppb\n1778745600,1\n", rename={"CO": "co_ppm"}) == [(0, {"co_ppm": 1})]


@pytest.mark.parametrize(
    ("heading", "cell", "moment"),
    [
        ("Time(dd/mm/yyyy)", "04/06/2026 9:10:05 AM", "2026-06-04T09:10:05Z"),
        ("Time(MM/DD/YYYY h:mm:ss A)", "04/06/2026 9:10:05 PM", "2026-04-06T21:10:05Z"),
        ("Time(dd/mm/yyyy)", "04/16/2026 9:10", "2026-04-16T09:10Z"),
        ("Date dd-mm-yy", "04-06-26 09:10", "2026-06-04T09:10Z"),
        ("Date (yy/mm/dd)", "26/06/04 09:10", "2026-06-04T09:10Z"),
        ("Date Time GMT-05:00", "2026-06-04 09:10", "2026-06-04T14:10Z"),
        ("Time (UTC+1)", "2026-6-4 9:1:5", "2026-06-04T08:01:05Z"),
        ("Time", "2026-06-04 09:10:05:250", "2026-06-04T09:10:05.250Z"),
    ],
)
def test_the_header_says_how_its_times_are_written(read, heading, cell, moment):
    ((second, _),) = read(f"{heading},co\n{cell},1\n")
    assert T0 / 1000 + second == datetime.fromisoformat(moment).timestamp()


def test_a_log_with_no_times_is_counted_by_its_interval(read, tmp_path, monkeypatch):
    monkeypatch.setattr(table_rows, "BLOCK_CHARACTERS", 4)
    text = "device,co\na,1\nb,2\na,nan\nb,4\na,5\n"
    with pytest.raises(FiredampError, match="--interval"):
        read(text)
    start = datetime.fromtimestamp(T0 / 1000, UTC)
    found = read(text, interval_s=30, start=start)
    assert [(second, values["co"]) for second, values in found] == [
        (0, 1),
        (0, 2),
        (30, 4),
        (60, 5),
    ]
    with pytest.raises(FiredampError, match="--start"):
        next(read_recording(tmp_path / "log.dat", RecordingOptions(interval_s=1), needs_zone=True))


HOME_ASSISTANT = (
    "entity_id,state,last_changed\n"
    "sensor.cellar_co2,620,2026-05-14T08:00:00.000Z\n"
    "sensor.cellar_co2,unavailable,2026-05-14T08:00:05.000Z\n"
    "sensor.cellar_temperature,14.0,2026-05-14T08:00:07.000Z\n"
)


def test_each_entity_is_a_channel(read):
    assert read(HOME_ASSISTANT) == [
        (0, {"sensor.cellar_co2": 620}),
        (7, {"sensor.cellar_temperature": 14}),
    ]
    with pytest.raises(FiredampError, match="several quantities"):
        read(HOME_ASSISTANT, rename={"state": "co2"})


def test_sensors_of_one_gas_stay_devices_when_their_value_is_named(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(
        "time,sensor,value\n1778745600,mq4-a,1\n1778745600,mq4-b,2\n1778745601,mq4-a,3\n"
    )
    rows = rows_of(read_recording(path, RecordingOptions(rename={"value": "ch4_ppm"})))
    assert [device for device, *_ in rows] == ["default/mq4-a", "default/mq4-b", "default/mq4-a"]


def test_a_workbook_reads_like_its_csv(read, tmp_path, caplog):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
        day, clock = (book.add_format({"num_format": form}) for form in ("d/m/yy", "h:mm"))
        book.add_worksheet("Empty")
        for name, ppm in ("May", 1.25), ("June", "high"):
            sheet = book.add_worksheet(name)
            sheet.write(1, 1, "Boiler room; May")
            sheet.write_row(3, 1, ["Date", "Time", "CO ppm"])
            for row, (second, value) in enumerate([(0, 950), (7, ppm)], 4):
                sheet.write_datetime(row, 1, date(2026, 5, 14), day)
                sheet.write_datetime(row, 2, time(8, 0, second), clock)
                sheet.write(row, 3, value)
    assert read(None, "log.xlsx") == [(0, {"CO ppm": 950}), (7, {"CO ppm": 1.25})]
    assert "only the first of the sheets 'May', 'June'" in caplog.text
    with pytest.raises(FiredampError, match="row 6: 'high'"):
        read(None, "log.xlsx", sheet="June")
    with pytest.raises(FiredampError, match="cannot be read"):
        read("time,co\n", "text.xlsx")


@pytest.mark.parametrize(
    "text", ['{\n  "header": {\n "a": 1}}', '[{"time": 1, "co": 2}]', "[[1, 2]]"]
)
def test_json_is_called_json(read, text):
    with pytest.raises(FiredampError, match="it is JSON"):
        read(text)


def test_a_table_that_takes_no_options_is_advised_none(tmp_path):
    (tmp_path / "inventory.csv").write_bytes("device\nKühlraum\n".encode("cp1252"))
    with pytest.raises(FiredampError, match=r"save it as UTF-8$"):
        TableFile(tmp_path / "inventory.csv")


def test_names_on_two_lines_between_summaries(read):
    text = (
        "Unit Name\tPortable\nSensor\tCO(ppm)\tH2S(ppm)\nLow Alarm\t35\t10\nDatalog\n"
        "\t\tCO(ppm)\tCO(ppm)\nIndex\tDate/Time\t(Avg)\t(Max)\n"
        "001\t5/14/2026 08:00:00\t0\t1\n002\t5/14/2026 08:01:00\t40\t80\n"
        "003\t5/14/2026 08:02:00\t2\t3\nPeak\t\t40\t80\nMin\t\t0\t1\nAverage\t\t14\t28\n"
    )
    assert read(text) == [
        (seconds, {"CO(ppm) (Avg)": mean, "CO(ppm) (Max)": most})
        for seconds, mean, most in [(0, 0, 1), (60, 40, 80), (120, 2, 3)]
    ]


@pytest.mark.parametrize(("name", "cell"), [("CO2", "1.2 K"), ("co_ppm", "900 ppb")])
def test_a_unit_in_a_cell_that_does_not_fit_the_channel_is_refused(read, name, cell):
    with pytest.raises(FiredampError, match=f"line 3: '{cell}'"):
        read(f"time,{name}\n1778745600,900 ppm\n1778745605,{cell}\n")


def test_nanoseconds_complete_the_seconds(read):
    text = "Seconds,Nanoseconds,co2\n1778745600,0,440\n1778745600,50000000,441\n"
    assert read(text) == [(0, {"co2": 440}), (0.05, {"co2": 441})]


def test_a_timezone_option_is_for_the_local_column(read):
    text = "Local Time,UTC Time,co2\n2026-05-14 10:00,2026-05-14 08:00,440\n"
    assert read(text, timezone=ZoneInfo("Europe/Rome")) == read(text) == [(0, {"co2": 440})]
