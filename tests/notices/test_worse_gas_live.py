"""Worse gas gets past operators and restarts, on a real broker and through to a webhook."""

import time
from contextlib import suppress

import httpx

from firedamp_schemas.names import DeviceKey
from support.listener import Listener
from support.plant import ALARMS, BOILER, Sensor, events, order
from support.processes import free_port, run_firedamp
from support.waiting import wait_until
from support.webhook import Webhook


def told(hook, *words):
    """Wait for a notice that has all these words."""

    def has_arrived():
        texts = [notice["title"] + notice["message"] for notice in hook.received]
        return any(all(word in text for word in words) for text in texts)

    wait_until(has_arrived, f"a notice with {words}")


def first_undoubted_list(port):
    """Ask as fast as the console answers, since a false all-clear would be brief."""
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120) as http:
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            with suppress(httpx.ConnectError):
                if not (answer := http.get("/api/alarms").json())["doubts"]:
                    return answer["alarms"]
            time.sleep(0.02)
    raise AssertionError("the console never stopped doubting")


def test_no_action_restart_or_open_incident_hides_worse_gas(mosquitto, start_firedamp, tmp_path):
    rows = [f"{1_600_000_000 + 10 * n},old,{200 if 300 < n < 330 else 2}" for n in range(900)]
    (tmp_path / "history.csv").write_text("\n".join(["time,device,co_ppm", *rows]))
    assert run_firedamp("import", "history.csv", cwd=tmp_path).returncode == 0

    def start_up(target, url):
        settings = {f"FIREDAMP_NOTIFICATIONS__TARGETS__{target}__URL": url}
        settings["FIREDAMP_DETECTION__SILENT_AFTER_S"] = "86400"
        return start_firedamp("up", "--broker", mosquitto.url, "--console-port", port, env=settings)

    port = free_port()
    with Webhook() as hook, Webhook() as renamed, Listener(mosquitto.port, ALARMS) as listener:
        up = start_up("FIRST", hook.url)
        assert first_undoubted_list(port) == []

        # One sensor's puffs keep the site's incident open, and the target refuses their notice.
        hook.refuses = "valve: "
        valve, boiler = Sensor(listener, "valve"), Sensor(listener, "boiler")
        valve.send(3600)
        for _ in range(6):
            valve.send(60, ppm=40)
            valve.send(1140)
        boiler.send(3600)
        boiler.send(6 * 1200)
        boiler.send(60, ppm=3000)
        told(hook, "Leak", "boiler: ch4_ppm is 3,000")
        assert "air is clean" in order(mosquitto, "rebaseline").message

        boiler.send(60, ppm=5000)
        told(hook, "Limit", "boiler", "(high)")
        assert order(mosquitto, "shelve", kind="limit", reason="known", duration_s=3600).ok
        boiler.send(60, ppm=9000)
        told(hook, "Limit", "boiler", "critical", "more than was shelved")

        # A test on another sensor is quiet, although its result comes while the gas is there.
        tank, tested = Sensor(listener, "tank", site="yard"), DeviceKey("yard", "tank")
        tank.send(3600)
        wait_until(lambda: order(mosquitto, "start_test", tested).ok)
        tank.send(60, ppm=22_000)
        assert order(mosquitto, "calibrate", tested, as_left=22_000, test_gas=22_000).ok
        tank.send(60, ppm=22_000)
        tank.send(20)
        wait_until(lambda: events(listener, "limit", "tank", "in_service"), "the test's end")

        assert up.stop() == 0
        mosquitto.kill()
        mosquitto.start()
        start_up("SECOND", renamed.url)
        standing = [one for one in first_undoubted_list(port) if one["active"]]
        assert {(one["device"], one["kind"]) for one in standing} >= {
            (BOILER.device, "leak"),
            (BOILER.device, "limit"),
        }
        told(renamed, "Limit", "boiler", "critical")
        told(renamed, "valve: ")
    assert "tank" not in str(hook.received + renamed.received)
