"""The examples in the manual work as printed."""

import re
import tomllib
from pathlib import Path

from firedamp.domain.gases import GASES
from firedamp.domain.inventory import ChannelProfile
from firedamp.domain.setpoints import describe
from firedamp.files.inventory_file import read_devices
from firedamp.files.recording import read_recording
from firedamp.settings import Settings
from support.decoding import NOW, decoder, message, rows_of

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_payloads():
    [lines] = blocks("formats.md", "json")
    decoded = decoder().decode([message(line) for line in lines.splitlines()])
    assert [values["ch4_ppm"] for _, _, values in rows_of(decoded.batches)] == [2.1, 2.1, 2.2]


def test_files(tmp_path):
    recording, table = blocks("formats.md", "csv")
    [toml] = blocks("formats.md", "toml")
    for name, text in {"log.csv": recording, "list.csv": table, "list.toml": toml}.items():
        (tmp_path / name).write_text(text)
    assert rows_of(read_recording(tmp_path / "log.csv"))[0][:2] == ("default/boiler-2", NOW)
    for name in ("list.csv", "list.toml"):
        assert read_devices(tmp_path / name)[0].channels["ch4_ppm"].high == 10_000


def test_default_limits():
    page = (DOCS / "channels.md").read_text("utf-8")
    rows = re.findall(r"^\| [\w ]+, `(\w+)` \|([\d., |]+)\|$", page, re.MULTILINE)
    assert len(rows) == 1 + sum(bool(gas.limits_ppm) for gas in GASES)
    for channel, cells in rows:
        figures = [
            float(cell.replace(",", "")) if cell.strip() else None for cell in cells.split("|")
        ]
        limits = describe(channel, ChannelProfile(), 4.4).limits
        assert [limits.low, limits.high, limits.twa, limits.stel] == figures


def test_sources():
    sections = [tomllib.loads(text) for text in blocks("other-devices.md", "toml")]
    assert all(Settings.model_validate(section).sources for section in sections)
    payload = re.search(r"`(\{\"node.*?)`", (DOCS / "other-devices.md").read_text("utf-8"))[1]
    sources = [source for section in sections for source in section["sources"]]
    decoded = decoder(*sources).decode([message(payload, "works/uplink")])
    assert rows_of(decoded.batches) == [
        ("works/pump-3", NOW, {"ch4_lel": 10, "temperature": 21.222222})
    ]
