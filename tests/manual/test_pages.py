"""The manual against the product."""

import doctest
import importlib
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from firedamp.cli.app import build_app
from firedamp.settings import load_settings
from firedamp.settings.reference import MARKER, reference
from support.processes import free_port, run_firedamp
from support.servers import find_program

ROOT = Path(__file__).parents[2]
DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    table = (ROOT / "README.md").read_text("utf-8").partition("## Manual")[2]
    assert [page.name for page in DOCS if f"(docs/{page.name})" not in table] == []


@every_page
def test_the_commands_and_options_that_are_shown_exist(page):
    for line in re.findall(r"(?:^|`)firedamp ([^`#|>\n]+)", page.read_text("utf-8"), re.MULTILINE):
        command, words = typer.main.get_command(build_app()), line.split()
        while hasattr(command, "commands") and words and not words[0].startswith(("-", ".")):
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        known = {name for one in command.params for name in (*one.opts, *one.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= known | {"--help"}, line


def test_the_configuration_reference_is_current_and_its_example_loads(tmp_path):
    page = ROOT / "docs/configuration.md"
    generated = page.read_text("utf-8").partition(MARKER)[2]
    assert generated == f"{reference()}\n", "run: python -m firedamp.settings.reference"
    assert "|  |\n" not in generated, "a setting has no description"
    (tmp_path / "example.toml").write_text(blocks(page, "toml")[0])
    assert load_settings(tmp_path / "example.toml").channels["ch4_lel"].high == 40


def test_the_demo_takes_its_port_from_the_variable_that_the_readme_names(monkeypatch):
    (variable,) = set(re.findall(r"FIREDAMP_\w+PORT", (ROOT / "README.md").read_text("utf-8")))
    ports = []
    monkeypatch.setattr("firedamp.operations.demo.run_demo", lambda *given: ports.append(given[-1]))
    CliRunner().invoke(build_app(), ["demo"], env={variable: "18470"})
    assert ports == [18470]


def test_the_first_steps_lead_to_an_acknowledged_alarm(start_firedamp, tmp_path):
    port = free_port()
    up = start_firedamp("up", "--port", port, "--console-port", 0).wait_for_output("ready")
    env, outputs = {"FIREDAMP_BROKER": f"mqtt://127.0.0.1:{port}"}, []
    for line in "".join(blocks(ROOT / "docs/start.md", "sh")).splitlines():
        program, *arguments = shlex.split(line)
        if program == "firedamp":
            up.wait_for_output("limit raised on home/boiler")
            result = run_firedamp(*arguments, env=env, cwd=tmp_path)
            assert result.returncode == 0, result.stderr
            outputs.append(result.stdout)
        else:
            subprocess.run([find_program(program), "-p", str(port), *arguments], check=True)
    up.wait_for_output("limit acknowledged on home/boiler")
    assert "co_ppm" in outputs[0]
    assert "co_ppm" in outputs[-1]


@pytest.mark.parametrize(
    "module", ["firedamp.domain.phrases", "firedamp.payloads.patterns", "firedamp.simulator.site"]
)
def test_the_examples_in_docstrings_hold(module):
    result = doctest.testmod(importlib.import_module(module))
    assert result.attempted
    assert not result.failed
