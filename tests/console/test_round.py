"""The calibration register and a round through it, in Chromium."""

import csv
import io

from playwright.sync_api import expect

from support.browsing import PHONE, button
from support.samples import MARKUP

ZONES = {"boilers": ["b-10", "b-2", "b-1"], "yard": ["gate"]}


def test_a_round_a_swap_and_a_late_entry_end_up_in_the_export(open_room, page):
    site = "plant"

    def row(device):
        return page.locator(f"li[id$=' {site}/{device} co_ppm']")

    def calibrate(device, as_left):
        button(row(device), "Start test").click()
        expect(row(device).get_by_label("As found")).to_be_focused()
        page.keyboard.type("44.5")
        expect(button(row(device), "Test is on")).to_be_visible()  # Typing outlives a refresh.
        row(device).get_by_label("As left").fill(as_left)
        page.keyboard.press("Enter")

    def download(path):
        table = csv.DictReader(io.StringIO(room.stage.http.get(path).text))
        return [one for one in table if one["site"] == site]

    room = open_room(site, ZONES, ago_s=600, gate=MARKUP)
    room.read(600, dict.fromkeys([*ZONES["boilers"], "gate"], 2))
    page.set_viewport_size(PHONE)
    page.goto(f"{room.stage.url}/maintenance")
    page.get_by_role("link", name="Calibration register").click()
    page.get_by_label("Search the sensors").fill("boilers")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Start a round of 3 sensors").click()
    expect(page.locator("#stops .name")).to_have_text(["b-1", "b-2", "b-10"])

    page.locator("#round").get_by_label("Test gas lot").fill("=L-17")
    page.get_by_label("Test gas", exact=True).fill("50")
    calibrate("b-1", "50.5")
    expect(row("b-1")).to_contain_text("Calibration passed")
    expect(button(row("b-2"), "Start test")).to_be_focused()
    page.reload()
    calibrate("b-2", "31")
    expect(row("b-2")).to_contain_text("Failed its calibration")
    page.locator("#round").get_by_label("Work").select_option("bump_test")
    row("b-10").get_by_label("Outcome").select_option("Passed")
    button(row("b-10"), "Record").click()
    expect(page.locator("#progress")).to_have_text("3 of 3 done")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.goto(f"{room.stage.url}/register?show=failed")
    button(row("b-2"), "Swap").click()
    page.get_by_label("The new sensor's serial number").fill("N-2")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No sensor matches.")).to_be_visible()
    page.goto(f"{room.stage.url}/register")
    button(row("gate"), "Calibration").click()
    page.locator("dialog[open]").get_by_label("Done at").fill("2020-02-03T10:00")
    button(page.locator("dialog[open]"), "Record").click()
    expect(row("gate")).to_contain_text("Due since")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth && !window.ran")

    register = {one["device"]: one for one in download("/register.csv")}
    assert (register["b-2"]["serial"], register["b-2"]["calibrated"]) == ("N-2", "")
    assert register["gate"]["calibrated"].startswith("2020-02-03T04:30")
    columns = ("device", "action", "outcome", "as_found", "gas_lot")
    assert [tuple(map(one.get, columns)) for one in download("/upkeep.csv")] == [
        ("gate", "calibrate", "", "", ""),
        ("b-1", "calibrate", "passed", "44.5", "'=L-17"),
        ("b-2", "calibrate", "failed", "44.5", "'=L-17"),
        ("b-10", "bump_test", "passed", "", "'=L-17"),
        ("b-2", "swap_sensor", "", "", ""),
    ]
