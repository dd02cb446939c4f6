from pathlib import Path

import pytest

from firedamp.domain.errors import FiredampError
from firedamp.settings import load_settings
from firedamp.settings.watching import SettingsWatch


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_flags_beat_variables_which_beat_the_file(monkeypatch):
    Path("firedamp.toml").write_text(
        'broker = "mqtt://file"\nsites = ["file"]\nretention_days = 9\n'
        '[console]\nport = 1\nhost = "file"\n'
    )
    monkeypatch.setenv("FIREDAMP_BROKER", "mqtt://variable")
    monkeypatch.setenv("FIREDAMP_SITES", "a, b")
    monkeypatch.setenv("FIREDAMP_CONSOLE__PORT", "2")
    settings = load_settings(broker="mqtt://flag", store=None, console={"port": None})
    assert (settings.broker, settings.sites, settings.retention_days) == (
        "mqtt://flag",
        ["a", "b"],
        9,
    )
    assert (settings.console.host, settings.console.port) == ("file", 2)


def test_secrets_come_from_files_and_are_never_shown(monkeypatch):
    Path("etc").mkdir()
    Path("etc/secret").write_text("hunter2\n")
    Path("etc/site.toml").write_text('store_password_file = "secret"\ndata_dir = "data"')
    monkeypatch.setenv("FIREDAMP_BROKER_PASSWORD_FILE", "etc/secret")
    monkeypatch.setenv("FIREDAMP_CONSOLE__PASSWORD_FILE", "etc/secret")
    settings = load_settings(Path("etc/site.toml"))
    secrets = settings.store_password, settings.broker_password, settings.console.password
    assert [secret.get_secret_value() for secret in secrets] == ["hunter2"] * 3
    assert settings.data_dir == Path("etc/data")
    assert "hunter2" not in f"{settings!r} {settings.broker_address()!r}"


def test_a_file_saved_by_notepad_reads_the_same():
    Path("firedamp.toml").write_bytes(b'\xef\xbb\xbfbroker = "mqtt://pi"\r\nmqtt_version = 5\r\n')
    assert load_settings().broker_address().version == "5"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('brokr = "mqtt://pi"', "unknown setting brokr; did you mean broker?"),
        ("[console]\nprot = 1", "unknown setting console.prot; did you mean console.port?"),
        ('broker = "http://pi"', "bad setting broker: expected mqtt://"),
        ('broker = "mqtt://pi:port"', "bad setting broker"),
        ('broker = "mqtt://me:hunter2@pi"', "a login does not belong in the address"),
        ('store = "http://pi:8086"', "expected http://HOST:PORT/DATABASE"),
        ("retention_days = -1", "bad setting retention_days"),
        ("console = 3", "bad setting console"),
        ("broker = ", "cannot read firedamp.toml: Invalid value"),
        ('broker_password_file = "absent"', "cannot read absent: No such file"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_the_cause(text, message):
    Path("firedamp.toml").write_text(text)
    with pytest.raises(FiredampError) as failure:
        load_settings()
    assert message in str(failure.value)
    assert "\n" not in str(failure.value)
    assert "hunter2" not in str(failure.value)


def test_a_misspelt_variable_is_refused(monkeypatch):
    monkeypatch.setenv("FIREDAMP_BROKR", "mqtt://pi")
    with pytest.raises(FiredampError, match="did you mean FIREDAMP_BROKER"):
        load_settings()


@pytest.mark.parametrize("named", [None, Path("firedamp.toml")])
def test_a_relative_path_in_an_untouched_file_is_no_edit(named):
    Path("firedamp.toml").write_text('data_dir = "data"\nbroker_ca_file = "ca.pem"\n')
    Path("ca.pem").touch()
    assert SettingsWatch(load_settings(named)).read().needs_restart == []
