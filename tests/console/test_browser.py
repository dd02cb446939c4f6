"""The pages in Chromium."""

import re
import time
from datetime import UTC, datetime
from urllib.parse import urlencode

from playwright.sync_api import expect

from firedamp.domain.readings import Readings
from firedamp.domain.time import now_ms
from firedamp.store import alarm_points
from firedamp.store.incidents import incident_point
from firedamp.store.nightly_reports import NightlyReport, write_report
from firedamp_schemas.signatures import Signature, Signatures
from firedamp_schemas.times import DAY_MS, to_ms
from support.browsing import PHONE, button
from support.incidents import incident
from support.listener import Listener
from support.plant import Sensor
from support.processes import free_port
from support.samples import MARKUP, alarm, state
from support.webhook import Webhook


def test_a_leak_appears_is_acknowledged_and_stays_so_after_a_restart(
    page, mosquitto, start_firedamp, tmp_path
):
    (tmp_path / "devices.toml").write_text(
        f"[[devices]]\nsite = 'plant'\ndevice = 'boiler'\nname = '''{MARKUP}'''\n"
    )
    port = free_port()
    up = start_firedamp(
        *("up", "--broker", mosquitto.url, "--console-port", port),
        env={
            "FIREDAMP_INVENTORY": "devices.toml",
            "FIREDAMP_CONSOLE__PASSWORD": "safety lamp",
            "FIREDAMP_DETECTION__SILENT_AFTER_S": "3600",
        },
    )
    up.wait_for_output("ready for readings").wait_for_output("console at")
    page.goto(f"http://127.0.0.1:{port}")
    page.get_by_label("Your name").fill(MARKUP)
    page.get_by_label("Password").fill("safety lamp")
    page.keyboard.press("Enter")

    with Listener(mosquitto.port) as listener:
        sensor = Sensor(listener, "boiler", start_ms=int(time.time() - 1260) * 1000)
        sensor.send(1200)
        expect(page.get_by_role("heading", level=1)).to_have_text("No alarms")
        sensor.send(60, ppm=40)
    card = page.get_by_role("article")
    expect(card).to_contain_text(f"Leak at {MARKUP}")
    expect(card.get_by_role("img")).to_have_accessible_name(re.compile("ch4_ppm ranged from"))
    expect(page).to_have_title(re.compile(r"^\(1\) High: Leak at"))

    button(card, "Acknowledge").click()
    expect(card.locator(".standing")).to_have_text("Acknowledged")

    # The broker is restarted too and forgets everything, so only the services can remember.
    up.kill()
    expect(page.get_by_role("alert").filter(has_text="The console does not answer")).to_be_visible()
    mosquitto.kill()
    mosquitto.start()
    up.start()
    expect(page.locator(".pulse .is-live")).to_be_visible()
    page.reload()
    expect(card.locator(".standing")).to_have_text("Acknowledged")
    expect(button(card, "Acknowledge")).to_have_count(0)

    button(card, "Shelve").click()
    page.get_by_role("dialog").get_by_label("Reason").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("#set-aside")).to_contain_text(f"· {MARKUP}")
    button(page, "Unshelve").click()
    button(card, "Mark harmless").click()
    page.get_by_label("What was it?").fill("floor polish")
    page.keyboard.press("Enter")
    expect(card.locator(".chip")).to_have_text("Low")

    page.get_by_role("link", name="Journal").click()
    expect(page.get_by_role("table")).to_contain_text(f"Acknowledged by {MARKUP}")
    assert page.evaluate("window.ran") is None


def test_markup_stays_text_and_every_page_fits_a_phone(page, stage):
    text = MARKUP + "W" * 60
    names = {"site": text, "device": text, "zone": text, "name": text}
    when = {"time": now_ms(), "author": text, "reason": text}
    device = state(
        **names,
        model=text,
        channels={
            text: {"role": "gas", "unit": text, "gas": text},
            f"u{text}": {"role": "unwatched"},
        },
        calibration_due=1,
        maintenance=[when | {"action": text, "gas_lot": text}],
        marks=[when | {"id": text, "channels": [text], "strength": 2, "duration_s": 60}],
    )
    evidence = {text: text, "signature": text, "others": {text: {text: text}}}
    leak = alarm(**names, summary=text, evidence=evidence, resembles=text)
    seen = {"exposures": 2, "first_seen": 1, "last_seen": 2, "tolerance": 1}
    gas = Signature(id=text, channels=["a", "b"], noise=[1, 1], examples=[[1, 2]], **seen)
    known = Signatures(site=text, time=1, signatures=[gas])
    stage.broker.publish(f"firedamp/{text}/signatures", known.model_dump_json())
    stage.store.write_points([alarm_points.alarm_event(leak)])
    write_report(stage.store, NightlyReport(site=text, name="night", written=1), "")
    stage.store.write_readings(Readings.of_device(device.key, [text], [now_ms() - 1000], [2]))
    stage.show(leak, alarm(**names, kind="fault", summary=text), device)

    page.set_viewport_size(PHONE)
    own = "/device?" + urlencode(device.key._asdict())
    for path in (
        "/",
        "/fleet",
        own,
        own.replace("device", "chart", 1),
        "/maintenance",
        "/journal",
        "/nightly",
    ):
        page.goto(stage.url + path)
        for holder in page.locator("[data-load]").all():
            holder.scroll_into_view_if_needed()
            expect(holder).to_contain_text(MARKUP)
        expect(page.get_by_role("main")).to_contain_text(MARKUP)
        assert page.locator("main img").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], path


def test_the_keyboard_is_enough_and_updates_do_not_disturb_it(page, stage):
    stage.show(alarm(), state())
    page.goto(stage.url)
    expect(page.get_by_role("contentinfo")).to_contain_text("Times are in Asia/")
    shelve = button(page.get_by_role("article", name="Leak in boiler"), "Shelve")
    for _ in range(20):
        page.keyboard.press("Tab")
        if shelve.evaluate("button => button === document.activeElement"):
            break
    stage.show(alarm("tank", zone="yard", severity="critical"))
    expect(page.get_by_role("article").first).to_contain_text("yard")
    expect(shelve).to_be_focused()

    page.keyboard.press("Enter")
    page.keyboard.type("hot work")
    page.keyboard.press("Enter")
    command = stage.answer(ok=False, message="not today")
    expected = {
        "kind": "leak",
        "alarm_id": "boiler-1 leak",
        "reason": "hot work",
        "duration_s": 3600,
    }
    assert expected.items() <= command.items()
    expect(page.get_by_role("dialog")).to_contain_text("not today")
    page.keyboard.press("Escape")
    expect(shelve).to_be_focused()


def test_reset_naming_and_a_whole_incident(page, stage):
    latched = alarm(kind="limit", event="cleared", latched=True, acknowledged=True)
    leaks = [alarm(name, incident="i", evidence={"signature": "gas-1"}) for name in ("a", "b")]
    stage.show(latched, *leaks)
    page.goto(stage.url)

    button(page, "Reset").click()
    assert stage.answer()["action"] == "reset"
    button(page, "Acknowledge").click()
    assert {stage.answer()["alarm_id"] for _ in leaks} == {"a leak", "b leak"}
    expect(page.get_by_role("status")).to_have_text("Done for 2 of 2 alarms.")

    button(page, "Name this gas").click()
    page.keyboard.type("acetone\n")
    command = stage.answer()
    assert (command["signature"], command["name"]) == ("gas-1", "acetone")


def test_an_incident_is_found_by_its_local_date_reviewed_and_reported(page, stage):
    late_in_utc = to_ms(datetime(2024, 3, 9, 20, tzinfo=UTC))  # It is the 10th in Kolkata.
    times = [late_in_utc + days * DAY_MS for days in (-1, 0, 1)]
    records = [
        incident(id=f"{n}{MARKUP}", zone=MARKUP, cause=MARKUP, raised_at=time_ms).model_copy(
            update={"start": time_ms, "end": time_ms + 1}
        )
        for n, time_ms in enumerate(times)
    ]
    stage.store.write_points(list(map(incident_point, records)))
    listed = stage.http.get("/api/incidents", params={"from": "2024-03-09T00:00Z"}).json()
    assert [one["id"] for one in listed] == [records[2].id, records[1].id]
    assert stage.http.get("/api/incident", params={"id": "none"}).status_code == 404

    page.goto(f"{stage.url}/incidents")
    expect(page.locator("tbody tr")).to_have_count(3)
    page.get_by_role("searchbox").fill("2<IMG")
    button(page, "Search").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("searchbox").clear()
    for label in ("From", "To"):
        page.get_by_label(label, exact=True).fill("2024-03-10")
    button(page, "Search").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    with page.expect_download() as download:
        button(page, "Download CSV").click()
    assert download.value.path().read_text().splitlines()[1].startswith('"1<img')
    with page.expect_popup() as report:
        button(page, "Period report").click()
    expect(report.value.locator("#incidents")).to_contain_text(f"Cause: {MARKUP}")
    expect(report.value.locator(".period")).to_contain_text("2024-03-10 00:00 to 2024-03-11 00:00")

    page.get_by_role("link", name="10 Mar 2024, 01:30").click()
    button(page, "Add a verdict").click()
    page.get_by_role("combobox", name="Verdict").select_option("Planned venting")
    page.get_by_label("Repaired at").fill("2024-03-10T09:30")
    button(page.get_by_role("dialog"), "Add").click()
    command = stage.answer()
    assert (command["incident"], command["verdict"]) == (records[1].id, "venting")
    assert command["repaired_at"] == "2024-03-10T04:00:00.000Z"
    assert page.evaluate("window.ran") is None


def test_maintenance_is_recorded_with_its_figures(page, stage):
    stage.show(state())
    page.goto(f"{stage.url}/device?site=plant&device=boiler-1")
    button(page, "Record a bump test").click()
    page.get_by_label("Outcome").select_option("Failed")
    button(page.get_by_role("dialog"), "Record").click()
    assert stage.answer()["passed"] is False

    button(page, "Record a calibration").click()
    page.get_by_label("As found").fill("47.5")
    page.get_by_role("dialog").get_by_label("Test gas lot").fill("0042")
    page.keyboard.press("Enter")
    command = stage.answer()
    assert [command[field] for field in ("as_found", "as_left", "gas_lot")] == [47.5, None, "0042"]


def test_the_page_says_when_it_is_not_live(page, stage, mosquitto):
    stage.show(state())
    page.goto(stage.url)
    expect(page.get_by_role("heading", level=1)).to_have_text("No alarms")
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("The console does not answer")
    expect(page.get_by_role("heading", level=1)).to_have_text("The present state is unknown")
    page.context.set_offline(False)
    expect(page.get_by_role("heading", level=1)).to_have_text("No alarms")
    mosquitto.kill()
    expect(page.get_by_role("alert")).to_contain_text("cannot reach the broker")
    expect(page.get_by_role("heading", level=1)).to_have_text("The present state is unknown")
    expect(page).to_have_title(re.compile("^Not live"))


def test_another_sites_page_cannot_act(page, stage):
    stage.show(state())
    order = {"site": "plant", "device": "boiler-1", "action": "acknowledge"}
    with Webhook(page="<p>Another site</p>") as other:
        page.goto(f"http://127.0.0.1:{other.port}")
        with page.expect_response(f"{stage.url}/api/commands") as response:
            page.evaluate(
                """([url, order]) => fetch(url, {
                    method: "POST", mode: "no-cors", body: new Blob([JSON.stringify(order)]),
                }).catch(() => {})""",
                [f"{stage.url}/api/commands", order],
            )
        assert response.value.status == 403

        page.goto(f"{stage.url}/login?next=//127.0.0.1:{other.port}")
        page.get_by_label("Your name").fill("ann")
        page.keyboard.press("Enter")
        expect(page).to_have_url(f"{stage.url}/")
    assert stage.broker.messages == []
