"""What the tests in Chromium share."""

import re

from playwright.sync_api import expect

PATIENCE_MS = 120_000
PHONE = {"width": 360, "height": 740}
expect.set_options(timeout=PATIENCE_MS)


def button(page, label):
    return page.get_by_role("button", name=re.compile(f"^{label}"))
