"""The stand-alone reports in Chromium, read far from Greenwich."""

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from firedamp.reports.nightly.serving import for_console
from firedamp_schemas.times import to_iso
from support.browsing import PATIENCE_MS
from support.samples import MARKUP
from support.servers import find_program

NOON_MS = 1_700_049_600_000


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium"))
        opened = browser.new_page(timezone_id="Asia/Tokyo")
        opened.set_default_timeout(PATIENCE_MS)
        yield opened


def test_a_replayed_alarm_gives_the_reading_at_its_time_and_leads_to_its_chart(
    page, firedamp, tmp_path
):
    values = np.random.default_rng(0).normal(2, 0.02, (3000, 2)).round(1) + [[0], [0.01]] * 1500
    values[1800:1900, 1], values[1900:2000, 1] = 3, 5000
    rows = [
        f"{to_iso(NOON_MS + 2000 * row)},{device},{value:.2f}"
        for row, pair in enumerate(values)
        for device, value in zip("ab", pair, strict=True)
    ]
    (tmp_path / "day.csv").write_text("time,device,ch4_ppm\n" + "\n".join(rows))
    firedamp("replay", "day.csv", "--report", "day.html")

    page.goto((tmp_path / "day.html").as_uri())
    row = page.locator("#alarms tr").filter(has=page.get_by_role("cell", name="leak", exact=True))
    expect(row.locator("time").first).to_contain_text("2023-11-15 22:00:0")
    expect(row.locator(".why")).to_contain_text("ch4_ppm is 3")
    expect(row.locator(".later")).to_contain_text("5,000")
    page.get_by_label("Device").select_option(index=1)
    row.get_by_role("link").click()
    expect(page.locator("#device option:checked")).to_contain_text("/b")
    start, end = page.evaluate("document.getElementById('signal').layout.xaxis.range")
    assert "2023-11-15T21:30" < start < "2023-11-15T22:00" < end < "2023-11-15T22:39"


def test_a_stored_report_gains_todays_names_and_a_way_back():
    stored = (
        '<body><td><code>gas-1</code>\n<td><span class="faint">not named</span>\n'
        '<td><code>gas-2</code>\n<td>acetone\n<script>{"name": "gas-1"}</script>'
    )
    served = for_console(stored, {"gas-1": MARKUP})
    assert served.count("onerror") == 2
    assert all(text not in served for text in ("not named", "<img"))
    assert all(text in served for text in ("acetone", 'href="/nightly"'))
