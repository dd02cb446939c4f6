"""Any moment of the past, in Chromium."""

import re
from datetime import datetime
from urllib.parse import parse_qs, urlsplit

import numpy as np
from playwright.sync_api import expect

from firedamp.domain.time import now_ms
from firedamp_schemas.times import DAY_MS, to_iso
from support.browsing import button

ACROSS_THE_CHART = re.compile(r"^M\d[. ].*L9\d")


def shown_seconds(page):
    query = parse_qs(urlsplit(page.url).query)
    start, end = (datetime.fromisoformat(query[name][0]).timestamp() for name in ("from", "to"))
    return start, end - start


def night_of_two_leaks(open_room, site):
    """Two days ago, each at the pump and more weakly at the valve."""
    room = open_room(site, {"hall": ["p-17", "v-2"]}, 2 * 86_400, 5, **{"p-17": "Feed pump"})
    for peak in (60, 30):
        room.read(400, {"p-17": 2, "v-2": 2}, "ch4_ppm")
        room.read(24, {"p-17": peak, "v-2": peak / 3}, "ch4_ppm")
    room.read(400, {"p-17": 2, "v-2": 2}, "ch4_ppm")
    room.stage.http.post(
        "/api/commands", json={"site": site, "device": "p-17", "action": "acknowledge"}
    ).raise_for_status()
    return room


def test_a_chart_goes_to_any_time_and_shows_all_that_happened_then(page, open_room):
    room = night_of_two_leaks(open_room, "night")
    order = {"site": "night", "device": "p-17", "action": "bump_test", "passed": True}
    room.stage.http.post("/api/commands", json=order).raise_for_status()
    page.goto(f"{room.stage.url}/device?site=night&device=p-17")
    page.get_by_role("link", name="7 days").click()
    chart = page.locator("#plots .chart > svg")
    expect(chart.locator(".of-leak")).to_have_count(2)
    expect(chart.locator(".upkeep-mark")).to_have_count(1)

    page.locator("#happened").get_by_role("link", name="IST").first.click()
    expect(chart.locator(".of-leak")).to_have_count(1)
    expect(chart).to_have_accessible_name(re.compile("to 60"))
    for line in ("baseline", "threshold"):
        expect(chart.locator(f"path.{line}")).to_have_attribute("d", ACROSS_THE_CHART)

    start, length = shown_seconds(page)
    chart.scroll_into_view_if_needed()
    box = chart.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 50)
    page.mouse.up()
    expect(chart).not_to_have_attribute("data-from", f"{start:.0f}000")
    assert np.allclose(shown_seconds(page), (start + length / 4, length / 4), rtol=0, atol=3)
    zoomed = chart.get_attribute("data-from")
    page.get_by_role("link", name="Earlier").click()
    expect(chart).not_to_have_attribute("data-from", zoomed)
    assert np.allclose(shown_seconds(page), (start + length / 8, length / 4), rtol=0, atol=3)

    page.go_back()
    page.go_back()
    expect(chart).to_have_attribute("data-from", f"{start:.0f}000")
    page.get_by_label("Compare with").fill("v-2")
    button(page, "Add").click()
    expect(chart.locator(".signal")).to_have_count(2)
    assert shown_seconds(page) == (start, length)

    page.get_by_label("From", exact=True).fill("2020-01-01T05:30")
    page.get_by_label("To (IST)").fill("2020-01-02T05:30")
    button(page, "Show").click()
    expect(page).to_have_url(re.compile("from=2020-01-01T00.*with|with.*from=2020-01-01T00"))
    expect(page.get_by_text("No readings are stored for this time")).to_be_visible()


def test_the_journal_finds_an_old_leak_which_can_be_marked_harmless(page, open_room):
    room = night_of_two_leaks(open_room, "marked")
    page.goto(f"{room.stage.url}/journal")
    page.get_by_role("searchbox").fill("feed MARKED")
    page.get_by_label("Kind").select_option("Leak")
    page.get_by_label("Entries").select_option("New or worse")
    button(page, "Search").click()
    rows = page.locator("tbody tr")
    expect(rows).to_have_text([re.compile("Feed pump.*Leak raised", re.DOTALL)] * 2)

    rows.last.get_by_role("link", name="IST").click()
    button(page, "Mark harmless").click()
    page.get_by_label("What was it?").fill("filter change")
    page.keyboard.press("Enter")
    expect(page.locator("#happened")).to_contain_text("Marked harmless by operator: filter change")
    page.get_by_role("link", name="Its incident").click()
    expect(page.locator(".facts")).to_contain_text(re.compile(r"Lasted(1[01]. s|2 min)"))
    page.get_by_role("link", name="Open its chart").click()
    expect(page.locator("#plots .signal")).to_have_count(2)

    # The mark is of the first leak, which was twice the latest.
    for peak, severity in ((55, "low"), (90, "high")):
        room.read(12, {"p-17": peak, "v-2": 2}, "ch4_ppm")
        (leak,) = [one for one in room.panel.alarms() if one.kind == "leak" and one.active]
        assert leak.severity == severity


def test_imported_readings_have_a_baseline_and_their_leak(page, shared_stage, firedamp, tmp_path):
    times = now_ms() - 200 * DAY_MS + 10_000 * np.arange(2000)
    values = np.random.default_rng(0).normal(2, 0.05, len(times))
    values[1500:1520] += 40
    rows = (
        f"{to_iso(time)},old,gone,{value:.2f}" for time, value in zip(times, values, strict=True)
    )
    (tmp_path / "old.csv").write_text("time,site,device,ch4_ppm\n" + "\n".join(rows))
    firedamp("import", "old.csv", "--data-dir", shared_stage.settings.data_dir)

    page.goto(f"{shared_stage.url}/chart?site=old&device=gone&window=1y")
    chart = page.locator("#plots .chart > svg")
    expect(chart).to_have_accessible_name(re.compile("to 42"))
    page.locator("#happened").get_by_role("link", name="IST").click()
    expect(chart.locator("path.baseline")).to_have_attribute("d", ACROSS_THE_CHART)
    expect(chart.locator(".of-leak")).to_have_count(1)


def test_close_limits_are_labelled_apart_and_as_entered(page, open_room):
    room = open_room("limits", {}, 100)
    room.read(60, {"pit": [2] * 30 + [5000] * 30})
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{room.stage.url}/chart?site=limits&device=pit")
    expect(page.locator("text.limit")).to_have_count(2)
    high, low = (label.bounding_box() for label in page.locator("text.limit").all()[::-1])
    assert low["x"] + low["width"] < high["x"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
