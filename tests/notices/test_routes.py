"""A route that matches nothing is found before an alarm needs it."""

import pytest

from firedamp.operations.doctor.notices import check_notices
from firedamp.settings import Settings
from firedamp_schemas import topics
from support.listener import Listener
from support.processes import run_firedamp
from support.samples import state
from support.webhook import Webhook

INVENTORY = "site,device,zone\nplant,boiler-1,Boiler room\nyard,tank,Tanks\n"


@pytest.fixture
def check(tmp_path, mosquitto):
    (tmp_path / "devices.csv").write_text(INVENTORY)

    def verdicts(inventory=tmp_path / "devices.csv", **route):
        notifications = {"url": "json://127.0.0.1", **route}
        settings = Settings(broker=mosquitto.url, inventory=inventory, notifications=notifications)
        return [(one.verdict, one.observation) for one in check_notices(settings)]

    return verdicts


def test_zones_must_be_listed_and_sites_listed_or_reporting(check, mosquitto):
    assert check(sites=["plant", "yard", "_services"])[0][0] == "ok"
    (verdict, typo), (caution, unheard), (_, services) = check(zones=["boiler room", "Tanks"])
    assert (verdict, caution) == ("FAIL", "warn")
    assert typo.endswith("(did you mean 'Boiler room'?)")
    assert unheard.endswith("1 device, such as plant/boiler-1")
    assert "own services" in services
    assert check(sites=["plant"], zones=["Tanks"])[0][0] == "FAIL"
    assert check(inventory=None, zones=["Tanks"])[0][0] == "FAIL"

    assert check(sites=["depot"])[0][0] == "FAIL"
    assert check(inventory=None, sites=["depot"])[0][0] == "warn", "no device is known yet"
    with Listener(mosquitto.port) as listener:
        device = state(site="depot")
        listener.publish(topics.state(device.key), device.model_dump_json(), retain=True)
    assert check(inventory=None, sites=["depot", "_services"])[0][0] == "ok"
    assert check(inventory=None, sites=["Depot"])[0][0] == "FAIL"


def test_notify_fails_for_it(tmp_path):
    (tmp_path / "devices.csv").write_text(INVENTORY)
    with Webhook() as hook:
        (tmp_path / "firedamp.toml").write_text(
            f'inventory = "devices.csv"\n[notifications]\nurl = "{hook.url}"\nzones = ["roof"]\n'
        )
        result = run_firedamp("notify", cwd=tmp_path)
    assert (result.returncode, "the zone 'roof'" in result.stderr) == (1, True)
