"""What the dialogs for shelving and upkeep send, in Chromium."""

from playwright.sync_api import expect, sync_playwright

from firedamp.domain.time import now_ms
from support.samples import MARKUP, alarm, state
from support.servers import find_program

PATIENCE_MS = 120_000


def test_a_calibration_carries_its_options_and_an_idle_shelving_is_listed(stage):
    gas = {"role": "gas", "direction": "rises"}
    channels = {"co_ppm": gas, MARKUP: gas, "battery": {"role": "unwatched"}}
    shelving = {"shelved_until": now_ms() + 3_600_000, "reason": "painting", "raised_at": now_ms()}
    stage.show(state(channels=channels), alarm(event="cleared", acknowledged=True, **shelving))
    assert len(stage.http.get("/api/alarms").json()["alarms"]) == 1

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_program("chromium")).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.goto(stage.url)
        expect(page.locator("#set-aside")).to_contain_text("no longer active", timeout=PATIENCE_MS)

        page.goto(f"{stage.url}/device?site=plant&device=boiler-1")
        page.get_by_role("button", name="Record a calibration").click()
        dialog = page.get_by_role("dialog")
        assert dialog.locator("option").all_text_contents()[1:] == ["co_ppm", MARKUP]
        dialog.get_by_label("Channel").select_option(MARKUP)
        for label, text in {"As left": "48", "Test gas (optional)": "50", "Tolerance": "5"}.items():
            dialog.get_by_label(label).fill(text)
        dialog.get_by_role("button", name="Record").click()
        refused = stage.answer(ok=False, message="a leak alarm stands")
        expect(dialog.get_by_role("alert")).to_contain_text("stands", timeout=PATIENCE_MS)
        dialog.get_by_label("the air is clean").check()
        dialog.get_by_role("button", name="Record").click()
        confirmed = stage.answer()

    sent = {"channel": MARKUP, "as_left": 48, "test_gas": 50, "tolerance_percent": 5}
    assert refused.items() >= {**sent, "air_is_clean": None}.items()
    assert confirmed.items() >= {**sent, "air_is_clean": True}.items()
