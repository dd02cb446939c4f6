from playwright.sync_api import expect

DAY_WITH_COOKING = [60] * 140 + [1000] * 12 + [60] * 136


def test_a_habit_is_listed_and_revoked_on_the_devices_page(page, open_room):
    room = open_room("home", {"kitchen": ["hob"]}, 4 * 86_400, 300)
    room.read(4 * 288, {"hob": 4 * DAY_WITH_COOKING}, "tvoc_ppb", noise=1)
    page.goto(f"{room.stage.url}/device?site=home&device=hob")
    habits = page.locator("#habits")
    expect(habits).to_contain_text("Seen on 4 days")
    habits.get_by_role("button", name="Revoke").click()
    expect(habits).to_contain_text("Revoked: it raises leak alarms")
