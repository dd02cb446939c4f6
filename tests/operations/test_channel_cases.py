"""What a user sees of channels' names, in `replay`, `doctor` and a live stream."""

import pytest
from typer.testing import CliRunner

from firedamp.bus.requests import read_retained
from firedamp.cli.app import build_app
from firedamp.operations.doctor.limits import check_limits
from firedamp_schemas import topics
from support.listener import Listener
from support.plant import fault_causes
from support.samples import state
from support.waiting import wait_until
from support.webhook import Webhook


@pytest.fixture
def replay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(header, *rows, inventory=None):
        lines = [f"{1_800_000_000 + 60 * minute},{row}" for minute, row in enumerate(rows)]
        (tmp_path / "log.csv").write_text("\n".join([f"time,{header}", *lines, ""]), "utf-8")
        if inventory:
            (tmp_path / "devices.csv").write_text(inventory, "utf-8")
            (tmp_path / "firedamp.toml").write_text('inventory = "devices.csv"')
        return CliRunner().invoke(build_app(), ["replay", "log.csv"], catch_exceptions=False).stdout

    return run


@pytest.mark.parametrize(
    ("header", "rows", "alarms"),
    [
        ("hydrogen_cyanide_ppm", ["500"], "1 limit, 0 drift, 0 fault"),
        ("rco2,atmp,rhum", ["640,22,40", "11500,22,40"], "1 limit, 0 drift, 0 fault"),
        ("H2Oconcentration_ppm,CH4concentration_ppm", ["12400,2"], "0 limit, 0 drift, 0 fault"),
        ("CO2 (mg/m3)", ["5400"], "0 limit, 0 drift, 0 fault"),
        ("gas,linkquality", ["false,90", "true,90"], "1 limit, 0 drift, 0 fault"),
        ("gas,operation", ["none,normal", "heavy,fault"], "1 limit, 0 drift, 1 fault"),
        ("co,fault_alarm", ["0,false", "0,true"], "0 limit, 0 drift, 1 fault"),
    ],
)
def test_alarms_follow_from_the_names(replay, header, rows, alarms):
    assert f"Alarms: 0 leak, {alarms}" in replay(header, *rows)


def test_a_raw_voc_signal_falls_with_gas(replay):
    clean = [str(31_390 + 7 * minute % 25) for minute in range(180)]
    assert "Alarms: 1 leak" in replay("tvocRaw", *clean, *["26500", "26490"] * 5)


def test_names_that_differ_only_in_case_or_a_no_break_space_are_one(replay):
    inventory = "device,channel,low,high\nPUMP ROOM,h2s_ppm,1,5\n"
    printed = replay("device,H2S", "Pump room,7", "Pump\u00a0room,8", inventory=inventory)
    assert "from 1 device" in printed
    assert "critical" in printed


def test_replay_names_the_limits_that_are_not_in_force(replay):
    inventory = "device,channel,high\npump,head_1,5\nPump rm 2,co_ppm,5\n"
    printed = replay("device,h2s", "pump,7", "pump room 2,7", inventory=inventory)
    assert "no limits (give its unit or limits): h2s" in printed
    assert "head_1 of default/pump, co_ppm of default/Pump rm 2" in printed


def test_doctor_names_a_dangerous_gas_that_has_no_limits(mosquitto):
    channels = {
        "h2s": {"role": "gas", "gas": "h2s"},
        "n2o": {"role": "gas", "gas": "n2o"},
        "co_ppm": {"role": "gas", "gas": "co", "unit": "ppm", "limits": {"low": 35}},
        "co_mv": {"role": "gas", "gas": "co", "unit": "mV"},
    }
    device = state(channels=channels)
    with Listener(mosquitto.port) as listener:
        listener.publish(topics.state(device.key), device.model_dump_json(), retain=True)
        (warning,) = wait_until(lambda: list(check_limits(mosquitto.address)))
    assert warning.observation.startswith(
        "h2s measures a dangerous gas, and has no limits on plant/"
    )


def test_a_shelly_that_is_listed_in_other_letters_tells_of_gas_and_of_its_fault(
    mosquitto, start_firedamp, tmp_path
):
    (tmp_path / "devices.csv").write_text("device,zone\nSHELLYGAS-1,kitchen\n")
    (settings := tmp_path / "shelly.toml").write_text(
        'inventory = "devices.csv"\n[[sources]]\nformat = "number"\n'
        'topic = "shellies/{device}/sensor/{channel}"\n'
    )
    listed = "firedamp/default/SHELLYGAS-1/state"
    with Webhook() as hook, Listener(mosquitto.port, "firedamp/default/#") as listener:
        start_firedamp(
            *("stream", "--broker", mosquitto.url, "--config", settings),
            env={"FIREDAMP_NOTIFICATIONS__URL": hook.url, "FIREDAMP_NOTIFICATIONS__KINDS": "limit"},
        ).wait_for_output("listening")
        wait_until(lambda: listed in read_retained(mosquitto.address, [listed]))
        for field, word in ("gas", "none"), ("operation", "fault"), ("gas", "heavy"):
            listener.publish(f"shellies/shellygas-1/sensor/{field}", word)
        assert "critical" in hook.titles(1)[0]
        wait_until(lambda: fault_causes(listener, "shellygas-1") == {"reported"})
        wait_until(lambda: not read_retained(mosquitto.address, [listed]))
