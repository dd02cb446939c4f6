import os
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from firedamp.cli.app import build_app
from support.processes import FIREDAMP, Process
from support.servers import InfluxDB, Mosquitto

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything, so a skip there is a test that has silently stopped running."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report


def _folder_from(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set; see docs/contributing.md")
    return Path(os.environ[variable]).resolve()


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public recordings."""
    return _folder_from("FIREDAMP_TEST_DATA")


@pytest.fixture(scope="session")
def specs_dir():
    """The folder of published schemas."""
    return _folder_from("FIREDAMP_TEST_SPECS")


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path / "mosquitto") as server:
        yield server


@pytest.fixture
def influxdb(tmp_path):
    with InfluxDB(tmp_path / "influxdb") as server:
        yield server


@pytest.fixture
def firedamp(tmp_path, monkeypatch):
    """Runs a command in this process, in the test's folder, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    app = build_app()

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


@pytest.fixture
def start_firedamp(tmp_path):
    """Starts `firedamp ARGUMENTS` in the test's folder, and kills it when the test ends."""
    numbers = count()
    with ExitStack() as stack:

        def start(*arguments, env=None, program=FIREDAMP):
            log = tmp_path / f"{arguments[0]}-{next(numbers)}.log"
            return stack.enter_context(Process([*program, *arguments], log, env, tmp_path))

        yield start
