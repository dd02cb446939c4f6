import numpy as np
from typer.testing import CliRunner

from firedamp.cli.app import build_app
from firedamp_schemas.times import to_iso
from support.detection import DAY, START_MS, noisy


def test_a_changed_setting_shows_the_alarms_gained_and_lost(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = ["time,device,gas"]
    for seed, device in enumerate("ab"):
        signal = noisy(2 * DAY, interval=60, seed=seed)
        signal[2000:2030] += {"a": 7, "b": 20}[device]
        signal[2500:2530] += 300
        times = START_MS - 60 * DAY * 1000 + 60_000 * np.arange(len(signal))
        lines += [f"{time},{device},{value}" for time, value in zip(times, signal, strict=True)]
    (tmp_path / "log.csv").write_text("\n".join(lines))
    (tmp_path / "devices.csv").write_text("site,device,zone\nplant,a,hall\nplant,b,hall\n")
    (tmp_path / "firedamp.toml").write_text('inventory = "devices.csv"\n')
    (tmp_path / "new.toml").write_text(
        'inventory = "devices.csv"\n[zones.hall]\nsensitivity = 0.2\n'
    )

    def run(*words):
        result = CliRunner().invoke(build_app(), words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    run("import", "log.csv", "--site", "plant")
    assert "0 alarms gained, 0 lost" in run("what-if", "--sensitivity", "1")
    duller = run("what-if", "new.toml")
    assert "0 alarms gained" in duller
    assert "2 kept" in duller
    assert any(line.startswith("lost") and "plant/b" in line for line in duller.splitlines())
    assert "1 alarm gained, 0 lost" in run("what-if", "--sensitivity", "2", "--device", "a")
    just_before_the_gas = to_iso(int(times[1999]))
    late_start = run("what-if", "new.toml", "--from", just_before_the_gas)
    assert late_start.partition("readings:")[2] == duller.partition("readings:")[2]
    assert "0 lost, and 2 kept" in run("what-if", "new.toml", "--from", to_iso(int(times[2400])))
