import re
from pathlib import Path

import pytest

from firedamp_edge.pi.settings import Settings

MANUAL = (Path(__file__).parents[2] / "docs/edge-agent.md").read_text()
EXAMPLES = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
PREAMBLE = 'site = "s"\ndevice = "d"\nbroker.url = "mqtt://127.0.0.1"\n'


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_each_example_is_a_valid_configuration(example, tmp_path):
    path = tmp_path / "edge.toml"
    path.write_text(example if example.startswith("site") else PREAMBLE + example)
    assert Settings(path).samplers
