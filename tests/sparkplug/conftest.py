from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def peer_environment():
    """For a process that uses pysparkplug, which needs an older paho than Firedamp's."""
    folder = Path(__file__).parents[2] / ".tools/pysparkplug"
    if not (folder / "pysparkplug").is_dir():
        pytest.skip("pysparkplug is not in .tools; `make test` installs it")
    return {"PYTHONPATH": str(folder)}
