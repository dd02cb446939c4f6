"""Edits to the settings and the inventory while the services run."""

import time
from contextlib import closing

import pytest

from firedamp.alarms.inputs import Tick
from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.config import DetectionConfig
from firedamp.domain.errors import FiredampError
from firedamp.domain.inventory import ChannelProfile, DeviceProfile, Inventory
from firedamp.runtime.health import Monitor
from firedamp.settings import load_settings
from firedamp.settings.watching import SettingsWatch, as_edited
from firedamp.store import open_store
from firedamp.store.upkeep import read_upkeep
from firedamp.stream.delistings import Delistings
from firedamp.stream.reloading import Reloader
from firedamp_schemas.names import DeviceKey
from support.detection import HOUR, MINUTE, SENSOR
from support.listener import Listener
from support.plant import ALARMS, Sensor, events, fault_causes, order
from support.processes import free_port, run_firedamp
from support.rig import Rig
from support.waiting import wait_until
from support.webhook import Webhook

DEVICES = "site,device,zone,channel,low\nplant,boiler,boilers,,\nplant,gate,yard,co_ppm,20\n"
SETTINGS = 'inventory = "devices.csv"\nnotifications.url = "json://127.0.0.1:1"\n'


@pytest.fixture
def files(tmp_path):
    (tmp_path / "devices.csv").write_text(DEVICES)
    (tmp_path / "firedamp.toml").write_text(SETTINGS)
    return tmp_path


def test_a_zone_has_limits_between_those_of_all_devices_and_those_of_one(files):
    (files / "devices.csv").write_text(f"{DEVICES}plant,shed,yard,,\nport,crane,yard,,\n")
    (files / "firedamp.toml").write_text(
        f"{SETTINGS}channels.co_ppm = {{ low = 50, high = 200 }}\n"
        'zones."port/yard".channels.co_ppm.low = 10\nzones.Yard.channels.CO.low = 30\n'
    )
    inventory = load_settings(files / "firedamp.toml").load_inventory()
    limits = {key.device: inventory.channel(key, "co_ppm") for key in inventory.devices}
    assert {name: one.low for name, one in limits.items()} == {
        "boiler": 50, "gate": 20, "shed": 30, "crane": 10,
    }  # fmt: skip
    assert {one.high for one in limits.values()} == {200}


@pytest.mark.parametrize(
    ("place", "setting", "row"),
    [
        ("channels", "channels.co_ppm = { low = 350, high = 200 }", ""),
        ("zone yard", "zones.yard.channels.co_ppm = { low = 350, high = 200 }", ""),
        ("plant/shed", "", "plant,shed,yard,co_ppm,350,200"),
    ],
)
def test_a_low_limit_above_the_high_one_is_refused_where_gas_rises(files, place, setting, row):
    falling = "site,device,zone,channel,low,high\nplant,gate,yard,o2_percent,19.5,18\n"
    (files / "devices.csv").write_text(falling + row)
    (files / "firedamp.toml").write_text(SETTINGS + setting)
    with pytest.raises(FiredampError, match=rf"{place}.*co_ppm.*low \(350\) is above"):
        load_settings(files / "firedamp.toml").load_inventory()


def test_a_zone_without_devices_is_refused(files):
    (files / "firedamp.toml").write_text(f"{SETTINGS}zones.yrad.channels.co_ppm.low = 30")
    with pytest.raises(FiredampError, match="no listed device is in 'yrad'"):
        load_settings(files / "firedamp.toml").load_inventory()


def test_later_work_sees_a_zone_leave_the_settings_and_the_inventory_together(files):
    (files / "firedamp.toml").write_text(f"{SETTINGS}zones.yard.channels.co_ppm.low = 30")
    settings = load_settings(files / "firedamp.toml")
    (files / "firedamp.toml").write_text(SETTINGS)
    (files / "devices.csv").write_text("site,device\nplant,boiler\n")
    assert as_edited(settings).load_inventory().zones == {}


def test_a_file_is_read_once_it_has_stopped_changing(files):
    watch = SettingsWatch(load_settings(files / "firedamp.toml"))
    assert [watch.is_edited() for _ in range(3)] == [False, True, False]
    for rows in ("plant,a,,,\n", "plant,a,,,\nplant,b,,,\n"):
        (files / "devices.csv").write_text(DEVICES + rows)
        assert not watch.is_edited()
    assert [watch.is_edited() for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("devices.csv", f"{DEVICES}plant,shed,,co_ppm,lots\n", "line 4"),
        ("devices.csv", None, "devices.csv"),
        ("firedamp.toml", None, "firedamp.toml"),
        ("firedamp.toml", "", "no longer names an inventory"),
        ("firedamp.toml", 'inventory = "devices.csv"', "no notification target"),
        ("firedamp.toml", f"{SETTINGS}[chanels.co]\nlow = 1", "did you mean channels"),
        ("firedamp.toml", SETTINGS.replace("json:", "jason:"), "Apprise cannot use"),
    ],
)
def test_a_bad_edit_is_refused_whole_and_reported_until_it_is_mended(files, name, text, why):
    settings, monitor = load_settings(files / "firedamp.toml"), Monitor("stream")
    reloader = Reloader(settings, settings.load_inventory(), monitor)
    good = (files / name).read_text()
    (files / name).unlink() if text is None else (files / name).write_text(text)
    reloader.reload()
    assert why in monitor.report().problems["settings"]
    (files / name).write_text(good)
    reloader.reload()
    assert (monitor.report().problems, reloader.ready.empty()) == ({}, True)


def test_flags_still_win_and_other_settings_are_said_to_need_a_restart(files):
    settings = load_settings(files / "firedamp.toml", sites="plant")
    monitor = Monitor("stream")
    reloader = Reloader(settings, settings.load_inventory(), monitor)
    (files / "firedamp.toml").write_text(f'{SETTINGS}sites = "port"\nretention_days = 9')
    reloader.reload()
    assert monitor.report().problems == {
        "restart": "the edit to retention_days takes effect only at a restart"
    }


def reload(rig, inventory):
    rig.give(snapshot=True)
    rig.engine.replace_panel(AlarmPanel(DetectionConfig(), inventory))
    return rig.tick()


def test_standing_alarms_outlive_a_reload_and_a_crash_after_it_changes_nothing(tmp_path):
    rig, stricter = Rig(tmp_path), {"low": 120, "high": 140}
    rig.start(low=130)
    rig.hold(HOUR)
    rig.hold(MINUTE, 150)
    rig.order("acknowledge", kind="leak")
    before = rig.told()
    assert {kind for kind, active, _ in before[0].values() if active} == {"leak", "limit"}

    assert reload(rig, Inventory(channels={"gas": ChannelProfile(**stricter)})) == []
    assert rig.told() == before
    assert ("limit", "escalated") in rig.hold(MINUTE, 150)
    after = rig.told(), rig.state(), rig.engine.panel.alarms()
    assert after[0][0].keys() == before[0].keys()
    assert rig.start(**stricter) == []
    assert (rig.told(), rig.state(), rig.engine.panel.alarms()) == after


@pytest.mark.parametrize(
    ("then", "is_kept"), [("silent", False), ("reporting", True), ("in gas", True)]
)
def test_a_device_that_leaves_the_inventory_goes_with_its_faults_if_it_is_gone(
    tmp_path, then, is_kept
):
    rig, never_heard = Rig(tmp_path), DeviceKey("plant", "spare")
    listed = Inventory([DeviceProfile(**key._asdict()) for key in (SENSOR, never_heard)])

    def wait(delistings):
        for _ in range(3):
            rig.give(Tick(wall_ms=rig.now_ms, listened_s=HOUR))
            alarms = {}
            for event in rig.engine.panel.alarms():
                alarms.setdefault(event.key, {})[event.kind] = event
            rig.give(*delistings.review(rig.engine.panel, alarms, rig.now_ms))

    reload(rig, listed)
    rig.hold(HOUR)
    rig.hold(MINUTE, 150 if then == "in gas" else 100)
    list(Delistings(rig.database, listed).review(rig.engine.panel, {}, rig.now_ms))
    reload(rig, Inventory())
    delistings = Delistings(rig.database, Inventory())  # As after a restart.
    if then == "reporting":
        rig.give(*delistings.review(rig.engine.panel, {}, rig.now_ms))
        rig.hold(MINUTE)
    wait(delistings)
    assert rig.engine.panel.devices == [SENSOR] * is_kept
    faults = [one.key for one in rig.engine.panel.alarms() if one.kind == "fault" and one.active]
    assert faults == [SENSOR] * is_kept


def test_a_site_is_changed_while_up_runs(files, mosquitto, start_firedamp):
    def state(device):
        return (listener.payloads(f"firedamp/plant/{device}/state") or [{}])[-1]

    def command(*arguments):
        result = run_firedamp(*arguments, cwd=files)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def edit(name, text):
        (files / "new").write_text(text)
        (files / "new").replace(files / name)

    base = f'broker = "{mosquitto.url}"\ninventory = "devices.csv"\n'
    edit("firedamp.toml", base)
    with Webhook() as hook, Listener(mosquitto.port, ALARMS, "firedamp/+/+/state") as listener:
        up = start_firedamp("up", "--console-port", free_port()).wait_for_output("watching")
        boiler = Sensor(listener, "boiler", start_ms=int(time.time() - 3600) * 1000)
        boiler.send(1200)
        boiler.send(60, ppm=40)
        (leak,) = wait_until(lambda: events(listener, "leak", change="raised"))

        edit("devices.csv", "site,device\nplant,boiler\nplant,boiler/2\n")
        up.wait_for_output("an edit was refused")
        edit("devices.csv", "site,device,zone,name\nplant,boiler,boilers,Old boiler\n")
        routes = f'notifications.url = "{hook.url}"\nnotifications.kinds = "leak"\n'
        routes += f'notifications.heartbeat_url = "http://127.0.0.1:{hook.port}/beat"\n'
        routes += f'notifications.targets.boss = {{ url = "{hook.url}", after_s = 1 }}\n'
        edit("firedamp.toml", f"{base}{routes}zones.boilers.channels.ch4_ppm.low = 30")
        wait_until(lambda: {"Leak", "Unanswered"} <= {one.split()[0] for one in hook.titles()})
        wait_until(lambda: "/beat" in hook.fetched)
        wait_until(lambda: state("boiler").get("name") == "Old boiler")
        boiler.send(10, ppm=40)
        wait_until(lambda: events(listener, "limit", change="raised"))
        up.wait_for_output("the settings problem is over")
        assert not order(mosquitto, "in_service", DeviceKey("plant", "gate")).ok
        assert {(one["id"], one["active"]) for one in events(listener, "leak")} == {
            (leak["id"], True)
        }

        began = int(time.time()) - 7200
        rows = "".join(f"{began + 10 * n},plant,tank,{2 + n % 7 / 100}\n" for n in range(600))
        edit("history.csv", f"time,site,device,ch4_ppm\n{rows}")
        assert "Handed the baselines of 1 device" in command("import", "history.csv")
        wait_until(lambda: state("tank").get("channels", {}).get("ch4_ppm", {}).get("baseline"))
        assert fault_causes(listener, "tank") == set()

        edit("devices.csv", "site,device,zone\nplant,boiler,boilers\nplant,tank,\n")
        wait_until(lambda: state("tank")["listed"])
        assert order(mosquitto, "bump_test", DeviceKey("plant", "tank"), passed=True).ok
        edit("devices.csv", "site,device,zone,formerly\nplant,boiler,boilers,\nplant,vat,,tank\n")
        wait_until(lambda: not state("tank")["listed"])
        Sensor(listener, "vat", start_ms=int(time.time() - 10) * 1000).send(5)
        up.wait_for_output("the history of plant/tank is now under plant/vat")
        wait_until(lambda: state("vat").get("maintenance"))
        assert state("vat")["channels"]["ch4_ppm"]["baseline"]
        with closing(open_store(load_settings(data_dir=files / "firedamp-data"))) as store:
            vat = DeviceKey("plant", "vat")
            assert [key.device for key in store.devices()] == ["boiler", "vat"]
            assert sum(map(len, store.read_readings(vat))) == 605
            assert [record.action for record in read_upkeep(store, vat)] == ["bump_test"]

        assert "Report: " in command("nightly", "--once")
