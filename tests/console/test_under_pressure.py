"""The worst thing comes first, and what is shown is true now. In Chromium, on the real detector."""

import re

import numpy as np
from playwright.sync_api import expect

from firedamp.alarms.inputs import ReportedFault
from firedamp.domain.time import now_ms
from firedamp_schemas.names import DeviceKey
from support.browsing import button
from support.waiting import wait_until

WARM_UP = 1200
SPY_ON_NOTIFICATIONS = """
    window.notified = [];
    document.hasFocus = () => false;
    window.Notification = class {
        static permission = "granted";
        constructor(title, { body }) { notified.push(`${title}. ${body}`); }
        close() {}
    };
"""


def named(prefix, count):
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def test_the_strongest_is_the_one_in_most_gas_and_a_shelving_is_undone_at_once(page, open_room):
    sensors = named("s", 7)
    room = open_room("rising", {"hall": sensors}, WARM_UP + 60)
    room.read(WARM_UP, dict.fromkeys(sensors, 2))
    peaks = dict(zip(sensors, [8, 9, 10, 12, 14, 20, 30], strict=True))
    delays = {name: 2 * number for number, name in enumerate(sensors)}
    room.read(
        40, {name: np.where(np.arange(40) < delays[name], 2, peaks[name]) for name in sensors}
    )
    room.read(1, peaks, noise=0)

    page.goto(room.stage.url)
    card = page.get_by_role("article")
    strongest = card.get_by_role("listitem").filter(has_text="strongest")
    expect(strongest).to_contain_text(re.compile(r"s7.*30 ppm", re.DOTALL))
    button(card, "Acknowledge").click()
    expect(card.locator(".standing")).to_have_text("Acknowledged")
    expect(card.locator(".now")).to_have_text([f"{peaks[name]} ppm" for name in sensors[::-1]])
    expect(strongest).to_contain_text("s7")

    button(card, "Shelve").click()
    page.get_by_role("dialog").get_by_label("Reason").fill(" ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text(
        "The reason must not be empty."
    )
    page.get_by_role("dialog").get_by_label("Reason").fill("purging")
    page.keyboard.press("Enter")
    button(page, "Unshelve all 7").click()
    expect(card.locator(".now")).to_have_count(7)


def test_a_flood_has_one_card_a_place_with_live_readings(page, open_room):
    zones = {f"hall {letter}": named(letter, 20) for letter in "abc"}
    sensors = [name for names in zones.values() for name in names]
    room = open_room("flood", zones, WARM_UP, interval_s=5)
    room.read(WARM_UP // 5 - 30, dict.fromkeys(sensors, 2))
    levels = dict(zip(sensors, np.linspace(41, 122, 60).round(), strict=True))
    room.read(10, levels | {"b7": 1502, "a20": 82}, noise=0)

    page.goto(room.stage.url)
    cards = page.get_by_role("article")
    expect(cards.get_by_role("heading")).to_have_text([re.compile(f"hall {x}$") for x in "bca"])
    expect(cards.first.locator(".summary")).to_contain_text("b7: co_ppm is 1,502 ppm")
    expect(cards.last.locator(".summary")).to_contain_text("a20: co_ppm is 82 ppm")

    room.read(10, levels | {"b7": 2, "a20": 902}, noise=0)
    expect(cards.first.locator(".summary")).to_contain_text("a20: co_ppm is 902 ppm")
    expect(page.get_by_role("main")).not_to_contain_text("is 82")
    page.get_by_role("link", name="Fleet").click()
    expect(page.locator("tbody tr").first).to_contain_text("902")


def test_an_ended_alarm_does_not_speak_for_a_place_that_is_still_in_gas(page, open_room):
    room = open_room("latched", {"pit": ["over", "still"]}, 400)
    room.read(30, {"over": 900, "still": 60})
    room.read(300, {"over": 2, "still": 60})
    page.goto(room.stage.url)
    card = page.get_by_role("article")
    expect(button(card, "Reset")).to_be_visible()
    expect(card.locator(".summary")).to_contain_text(
        re.compile("still: .* above its low set point")
    )
    expect(card.locator("header")).not_to_contain_text("Ended")
    expect(card).not_to_contain_text("within its limits")


def test_a_new_alarm_sounds_notifies_and_marks_the_tab_until_it_is_acknowledged(page, open_room):
    room = open_room("horn", {"pit": ["deep"]}, 100)
    room.read(30, {"deep": 2})
    page.add_init_script(SPY_ON_NOTIFICATIONS)
    page.goto(room.stage.url)
    body, icon = page.locator("body"), page.locator("link[rel=icon]")
    page.get_by_role("heading", level=1).click()
    expect(button(page, "Sound on")).to_be_visible()

    room.read(10, {"deep": 900}, noise=0)
    expect(body).to_have_attribute("data-sounding", "critical")
    expect(page).to_have_title(re.compile(r"^\(1\) Critical: Limit in pit"))
    expect(icon).to_have_attribute("href", "/static/alarm.svg")
    assert page.evaluate("notified") == [
        "Critical: Limit in pit. deep: co_ppm is 900 ppm, at or above its high set point of 70"
    ]

    button(page, "Sound on").click()
    expect(page.get_by_text("The alarm sound is muted")).to_be_visible()
    expect(body).to_have_attribute("data-sounding", "")
    button(page, "Turn it on").click()
    expect(body).to_have_attribute("data-sounding", "critical")
    button(page, "Acknowledge").click()
    expect(body).to_have_attribute("data-sounding", "")
    expect(icon).to_have_attribute("href", "/static/logo.svg")

    page.add_init_script(
        "Object.defineProperty(AudioContext.prototype, 'state', {value: 'suspended'})"
    )
    page.reload()
    expect(button(page, "Muted")).to_be_visible()


def test_faults_say_how_long_they_have_lasted_and_what_may_be_behind_a_silence(page, open_room):
    sensors = ["stuck", "pump-1", "tank", "well"]
    room = open_room("faults", {"yard": sensors}, 4 * 3600, interval_s=60)
    room.read(82, dict.fromkeys(sensors, 5), noise=0.5)
    room.read(38, {"stuck": 7.25, **{name: 5 + np.sin(range(38)) for name in sensors[1:]}}, noise=0)
    room.read(120, {"stuck": 7.25, "Pump_1": 5 + np.sin(range(120))}, noise=0)
    summary = "readings were rejected: it is not JSON"
    well = DeviceKey("faults", "well")
    room.feed(ReportedFault(device=well, cause="unread", summary=summary, wall_ms=now_ms()))

    page.goto(room.stage.url)
    row = {
        name: page.locator("#faults li").filter(has=page.get_by_role("link", name=name, exact=True))
        for name in sensors
    }
    since = r" min, since .*\d\d:\d\d:\d\d IST"
    expect(row["stuck"]).to_contain_text(re.compile(f"frozen at 7.25 for 2 h (3[89]|4.){since}"))
    expect(row["tank"]).to_contain_text(re.compile(rf"no reading for 2 h \d{since}"))
    expect(row["pump-1"]).to_contain_text("faults/Pump_1 differs only in letter case")
    expect(row["tank"]).to_contain_text("faults/Pump_1 is new at this site")
    expect(row["well"]).to_contain_text(summary)

    def has_heard_the_stray():
        room.stage.broker.publish("firedamp/faults/tank/reading", {"co_ppm": 5})
        return "firedamp/faults/tank/reading<" in room.stage.http.get("/").text

    wait_until(has_heard_the_stray)
    expect(row["tank"]).to_contain_text("messages arrive on firedamp/faults/tank/reading,")

    page.goto(f"{room.stage.url}/fleet?show=faulty&zone=yard")
    page.get_by_role("searchbox").fill("co_ppm")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("search=co_ppm"))
    expect(page.locator("tbody tr")).to_have_text([re.compile("Faulty.*co_ppm frozen", re.DOTALL)])


def test_upkeep_shows_what_was_entered_by_whom_and_when(page, open_room):
    room = open_room("upkeep", {}, 100)
    room.read(30, {"oxy": 20.9}, "o2_percent")
    page.goto(f"{room.stage.url}/device?site=upkeep&device=oxy")
    button(page, "Record a calibration").click()
    page.get_by_label("As found").fill("20.85")
    page.get_by_label("As left").fill("20.95")
    page.keyboard.press("Enter")
    expect(page.locator("#upkeep")).to_contain_text(re.compile(r"found 20\.85\s+· as left 20\.95"))

    button(page, "Start a test").click()
    page.keyboard.press("Tab")
    button(page.get_by_role("dialog"), "Start the test").click()
    expect(page.get_by_role("status")).to_contain_text(re.compile(r"until .*\d\d:\d\d:\d\d IST"))

    button(page, "Take out of service").click()
    page.keyboard.type("cell is spent\n")
    expect(page.locator("#explanation")).to_contain_text("cell is spent")
    for path in ("/fleet", "/maintenance"):
        other = page.context.new_page()
        other.goto(room.stage.url + path)
        expect(other.get_by_role("main")).to_contain_text(
            re.compile(r"cell is spent.*operator.*\d\d:\d\d:\d\d IST", re.DOTALL)
        )
        other.close()

    button(page, "Forget").click()
    page.keyboard.type("scrapped\n")
    expect(page).to_have_url(f"{room.stage.url}/fleet")
    expect(page.get_by_role("status")).to_contain_text("upkeep/oxy is forgotten")


def test_sending_is_shown_until_the_answer_comes(page, open_room):
    room = open_room("slow", {}, 100)
    room.read(10, {"deep": 900})
    page.clock.install()
    page.goto(room.stage.url)
    held = []
    page.route("**/api/commands", lambda route: held.append(route))  # noqa: PLW0108 - no built-in
    with page.expect_request("**/api/commands"):
        button(page, "Acknowledge").click()
    page.clock.run_for(9000)
    expect(page.get_by_role("status")).to_have_text("Sending…")
    held[0].abort()
    expect(page.get_by_role("status")).to_have_text("The console does not answer.")
